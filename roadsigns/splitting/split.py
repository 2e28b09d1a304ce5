"""Seeded, stratified splits that move whole groups."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from roadsigns.core.dataset import LEFT_OUT, PARTS, ROW, TEST, TRAIN, VAL
from roadsigns.core.errors import UserError
from roadsigns.core.params import Section
from roadsigns.splitting.findings import Findings
from roadsigns.splitting.neighbours import members

Share = Annotated[float, Field(gt=0, le=0.5)]
_MOST_OF_A_CLASS = 1 / 3


class Params(Section):
    val_per_class: PositiveInt
    val_share: Share
    test_share: Share


def split(found: Findings, params: Params, seed: int) -> np.ndarray:
    """One `ROW` per image. Splits that the source gave are kept, and missing ones are made."""
    rng = np.random.default_rng(seed)
    rows = np.zeros(len(found.labels), ROW)
    rows["label"], rows["group"] = found.labels, found.groups
    rows["part"] = np.where(found.left_out, LEFT_OUT, found.parts)
    for part in (TEST, VAL):
        sizes = _training_sizes(rows, found.classes)
        if (rows["part"] == part).any():
            continue
        wanted = sizes * (params.test_share if part == TEST else params.val_share)
        if part == VAL:
            is_large = wanted.mean() > params.val_per_class
            least = np.minimum(params.val_per_class, sizes * _MOST_OF_A_CLASS)
            wanted = np.maximum(wanted, least) if is_large else least
        _hold_out(rows, part, np.maximum(wanted.round(), 1), rng)
        if not (rows["part"] == part).any():
            raise UserError(
                f"No class has enough distinct signs to hold some out as `{PARTS[part]}`: copies and "
                "frames of one sign stay together. Add photos of other signs, or give the splits yourself."
            )
    return rows


def _training_sizes(rows: np.ndarray, classes: list[str]) -> np.ndarray:
    sizes = np.bincount(rows["label"][rows["part"] == TRAIN], minlength=len(classes))
    if not sizes.all():
        raise UserError(
            f"Class {classes[sizes.argmin()]!r} has no training image left: each is unreadable, or repeats a "
            "held-out image or its group. `roadsigns audit` lists them. Add images, remove the class, "
            "or merge the splits so that they are made by group."
        )
    return sizes


def _hold_out(rows: np.ndarray, part: int, wanted: np.ndarray, rng: np.random.Generator) -> None:
    """Move about `wanted[c]` training images of each class to `part`, but never a class's last group."""
    pool = np.flatnonzero(rows["part"] == TRAIN)
    labels = rows["label"][pool]
    group_of = np.unique(rows["group"][pool], return_inverse=True)[1]
    groups, classes = members(group_of), members(labels)
    remaining, moved = np.bincount(labels), np.zeros(len(wanted), int)
    is_moved = np.zeros(len(groups), bool)

    def move(group: int) -> bool:
        counts = np.bincount(labels[groups[group]], minlength=len(wanted))  # a photo may hold several classes
        if is_moved[group] or (counts >= remaining).any():
            return False
        is_moved[group] = True
        remaining[:] -= counts
        moved[:] += counts
        return True

    for label in np.argsort(remaining, kind="stable"):  # rare classes have the least choice
        own, sizes = np.unique(group_of[classes[label]], return_counts=True)
        order = rng.permutation(len(own))
        for at in order:
            if moved[label] >= wanted[label]:
                break
            # Whole tracks rarely add up to the target, so accept what lands nearer to it.
            if moved[label] + sizes[at] <= wanted[label] + (sizes[at] / 2 if sizes[at] > 10 else 0):
                move(own[at])
        if not moved[label]:
            any(move(own[at]) for at in order[np.argsort(sizes[order], kind="stable")])
    rows["part"][pool[is_moved[group_of]]] = part


def describe(rows: np.ndarray, classes: list[str]) -> str:
    sizes = np.bincount(rows["part"], minlength=len(PARTS))
    lines = [f"{sizes[TRAIN]:,} training, {sizes[VAL]:,} validation and {sizes[TEST]:,} test images."]
    if sizes[LEFT_OUT]:
        lines.append(f"Left out {sizes[LEFT_OUT]:,} images that repeat held-out ones or share their group.")
    for part in (VAL, TEST):
        absent = sorted(set(range(len(classes))) - set(rows["label"][rows["part"] == part].tolist()))
        if absent:
            lines.append(f"Classes without {PARTS[part]} images: {', '.join(classes[at] for at in absent)}.")
    return "\n".join(lines)
