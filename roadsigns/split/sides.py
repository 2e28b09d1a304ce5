"""Seeded, stratified splits that move whole groups, and leave each image where it was before."""

import hashlib
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from roadsigns.core.dataset import LEFT_OUT, PARTS, ROW, TEST, TRAIN, VAL
from roadsigns.core.errors import UserError
from roadsigns.core.params import Section
from roadsigns.split.findings import Findings
from roadsigns.split.neighbours import members

Share = Annotated[float, Field(gt=0, le=0.5)]
NEW = len(PARTS)
"""In place of the earlier part of an image that has none."""
_MOST_OF_A_CLASS = 1 / 3  # in validation
_FEWEST_TRAINING = 4  # images that a class keeps, since a rare class gains more from them than a score would
_LEAST_TRAINING_SHARE = 0.2
_LARGE_GROUP = 10
_FEW_IMAGES = 30


class Params(Section):
    val_per_class: PositiveInt
    val_share: Share
    test_share: Share


def split(found: Findings, params: Params, seed: int, earlier: np.ndarray | None = None) -> np.ndarray:
    """One `ROW` per image. Splits that the source gave are kept, and missing ones are made."""
    parts = np.where(found.left_out, LEFT_OUT, found.parts)
    _require_every_class(found, parts)
    pool = parts == TRAIN
    made = [part for part in (TEST, VAL) if not (parts == part).any()]
    settled = _settled(found, pool, made, np.full(len(parts), NEW) if earlier is None else earlier)
    parts[pool & (settled != NEW)] = settled[pool & (settled != NEW)]
    _return_to_training(found, parts, pool)

    lots = np.array([hashlib.sha256(f"{seed} {id}".encode()).hexdigest()[:16] for id in found.ids])
    lots = np.unique(lots, return_inverse=True)[1]
    for part in made:
        sizes = np.bincount(
            found.labels[pool & ((parts != TEST) | (part == TEST))], minlength=len(found.classes)
        )
        wanted = _wanted(sizes, part, params)
        keep = np.maximum(_FEWEST_TRAINING, _LEAST_TRAINING_SHARE * sizes)
        keep[list(found.drawn)] = np.floor(_LEAST_TRAINING_SHARE * sizes[list(found.drawn)]).clip(1)
        # Settled images move only if the part would be empty, and rare classes only after that.
        for movable, least in [(settled == NEW, keep), (pool, keep)]:
            _hold_out(found, parts, part, movable, wanted, least, lots)
            if (parts == part).any():
                break
        else:
            _hold_out_one(found, parts, part, lots)

    rows = np.zeros(len(parts), ROW)
    rows["label"], rows["part"] = found.labels, parts
    rows["group"] = np.unique(found.groups * len(PARTS) + parts, return_inverse=True)[1]
    return rows


def _require_every_class(found: Findings, parts: np.ndarray) -> None:
    sizes = np.bincount(found.labels[parts == TRAIN], minlength=len(found.classes))
    sizes[list(found.drawn)] += 1
    if not sizes.all():
        raise UserError(
            f"Class {found.classes[sizes.argmin()]!r} has no readable training image. "
            "`roadsigns audit` lists the broken files. Add images, or remove the class."
        )


def _settled(found: Findings, pool: np.ndarray, made: list[int], earlier: np.ndarray) -> np.ndarray:
    """Each image's earlier part, or else its group's. A copy of a training image always trains.

    A guessed track is too weak a reason to move an image that has a part already.
    """

    def first_in(groups: np.ndarray, parts: np.ndarray) -> np.ndarray:
        first = np.full(groups.max() + 1, NEW)
        np.minimum.at(first, groups, parts)
        return first[groups]

    known = first_in(found.known_groups, np.where(pool & np.isin(earlier, [TRAIN, *made]), earlier, NEW))
    return np.where(known == NEW, first_in(found.groups, known), known)


def _return_to_training(found: Findings, parts: np.ndarray, pool: np.ndarray) -> None:
    """A class that has lost its training images, or was formed from held-out ones, must still be learned."""
    untrained = pool & ~np.isin(found.labels, found.labels[parts == TRAIN])
    parts[pool & np.isin(found.known_groups, found.known_groups[untrained])] = TRAIN


def _wanted(sizes: np.ndarray, part: int, params: Params) -> np.ndarray:
    wanted = sizes * (params.test_share if part == TEST else params.val_share)
    if part == VAL:
        least = np.minimum(params.val_per_class, sizes * _MOST_OF_A_CLASS)
        wanted = np.maximum(wanted, least) if wanted.mean() > params.val_per_class else least
    return np.maximum(wanted.round(), 1)


def _training_groups(found: Findings, chosen: np.ndarray, lots: np.ndarray) -> list[np.ndarray]:
    """The rows of each group among the `chosen` images, in the order of their lots."""
    rows = np.flatnonzero(chosen)
    return sorted((rows[group] for group in members(found.groups[rows])), key=lambda group: lots[group].min())


def _hold_out(
    found: Findings,
    parts: np.ndarray,
    part: int,
    movable: np.ndarray,
    wanted: np.ndarray,
    least: np.ndarray,
    lots: np.ndarray,
) -> None:
    """Fill `part` up to about `wanted` images of each class, while `least` stay in training."""
    training, held = (np.bincount(found.labels[parts == p], minlength=len(wanted)) for p in (TRAIN, part))
    by_class: list[list[np.ndarray]] = [[] for _ in wanted]
    for group in _training_groups(found, movable & (parts == TRAIN), lots):
        for label in set(found.labels[group].tolist()):  # a photo may hold several classes
            by_class[label].append(group)

    def move(group: np.ndarray) -> None:
        counts = np.bincount(found.labels[group], minlength=len(wanted))
        if parts[group[0]] == TRAIN and not ((counts > 0) & (training - counts < least)).any():
            parts[group] = part
            training[:] -= counts
            held[:] += counts

    for label in np.argsort(training, kind="stable"):  # rare classes have the least choice
        for group in by_class[label]:
            if held[label] >= wanted[label]:
                break
            # Whole tracks rarely add up to the target, so accept what lands nearer to it.
            size = np.sum(found.labels[group] == label)
            if held[label] + (size / 2 if size > _LARGE_GROUP else size) <= wanted[label]:
                move(group)
        for group in sorted(by_class[label], key=len):
            if held[label]:
                break
            move(group)


def _hold_out_one(found: Findings, parts: np.ndarray, part: int, lots: np.ndarray) -> None:
    """Where every class is rare, the least that lets the pipeline run."""
    training = np.bincount([*found.labels[parts == TRAIN], *found.drawn])

    def left_without(group: np.ndarray) -> int:
        labels, counts = np.unique(found.labels[group], return_counts=True)
        return int((training[labels] - counts).min())

    group = max(_training_groups(found, parts == TRAIN, lots), key=left_without, default=None)
    if group is None or not left_without(group):
        raise UserError(
            f"No class has enough distinct signs to hold some out as `{PARTS[part]}`: copies and "
            "frames of one sign stay together. Add photos of other signs, or give the splits yourself."
        )
    parts[group] = part


def describe(rows: np.ndarray, found: Findings) -> str:
    def named(labels: np.ndarray) -> str:
        return ", ".join(found.classes[label] for label in np.unique(labels))

    sizes = np.bincount(rows["part"], minlength=len(PARTS))
    lines = [f"{sizes[TRAIN]:,} training, {sizes[VAL]:,} validation and {sizes[TEST]:,} test images."]
    if sizes[LEFT_OUT]:
        lines.append(
            f"Left out {sizes[LEFT_OUT]:,} images that repeat one in another split, or share its group."
        )
    if (unscored := found.left_out & (found.parts == TEST)).any():
        lines.append(
            f"Of those, {unscored.sum():,} are test images that go unscored, as they repeat the only "
            f"training images of {named(found.labels[unscored])}."
        )
    for part, name in [(VAL, "validation"), (TEST, "test")]:
        absent = np.setdiff1d(np.arange(len(found.classes)), found.labels[rows["part"] == part])
        if len(absent):
            lines.append(f"These classes have no {name} images, and cannot be scored there: {named(absent)}.")
    if min(sizes[VAL], sizes[TEST]) < _FEW_IMAGES:
        lines.append("With so few held-out images, the scores say little.")
    return "\n".join(lines)
