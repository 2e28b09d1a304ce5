"""Class folders, with or without split folders above or below them."""

import posixpath
from collections import Counter, defaultdict

from roadsigns.core.errors import UserError
from roadsigns.core.paths import UNACCEPTED_FOLDER
from roadsigns.ingest.files import Files
from roadsigns.ingest.sample import Reading, Sample
from roadsigns.ingest.split_names import SplitNames, is_split_name

Parts = tuple[str, ...]


def read(files: Files, images: list[str] | None = None, outer: bool = False) -> Reading:
    """With `outer`, folders inside a class folder are taken as groups and not as ambiguous."""
    images = files.images if images is None else images
    folders = {tuple(folder.split("/")) for folder in files.folders if folder and not _is_unlabelled(folder)}
    wanted = {tuple(posixpath.dirname(name).split("/")) for name in images}
    meaning: dict[str, tuple[str, str, str]] = {}
    by_split = _by_split(_without_flat_splits(_unwrapped({parts: parts for parts in folders})), files.splits)
    _refuse_classes_outside_splits(files, by_split)
    for split, inner in by_split.items():
        if not wanted.intersection(inner):
            continue
        inner = _unwrapped(inner, keep=1)
        if not outer:
            _refuse_unclear_classes(files, inner)
        for key, parts in inner.items():
            if parts and not _holds_unlabelled(split, inner, files.splits):
                folder = "/".join(key)
                meaning[folder] = (parts[0], split, folder if len(parts) > 1 else "")
    samples = [
        Sample(name, *meaning[posixpath.dirname(name)])
        for name in images
        if posixpath.dirname(name) in meaning
    ]
    return Reading("class folders", samples)


def _is_unlabelled(folder: str) -> bool:
    """As `predict --sort-into` and CVAT name the folder for the rest."""
    return posixpath.basename(folder) in (UNACCEPTED_FOLDER, "no_label")


def _refuse_classes_outside_splits(files: Files, by_split: dict[str, dict[Parts, Parts]]) -> None:
    """A stray folder beside the splits is skipped, but not what looks like the training data."""
    outside = [
        key for key, parts in by_split.get("", {}).items() if not (parts or files.splits.of_name(key[-1]))
    ]
    training = by_split.get("train", {})
    is_plainly_named = any(is_split_name(part) for key in training for part in key)
    if len(outside) >= max(len(training), 2) and not is_plainly_named:
        inside = min(key for split, inner in by_split.items() if split for key in inner)
        raise UserError(
            f"In {files.source}, {'/'.join(inside)} lies in a split and {'/'.join(min(outside))} in none. "
            "Put every class folder under train, val or test."
        )


def _refuse_unclear_classes(files: Files, inner: dict[Parts, Parts]) -> None:
    names = sorted({parts[0] for parts in inner.values() if parts})
    splits = {files.splits.of_name(name) for name in names} - {""}
    if len(splits) > 1 or (splits - {"train"} and any(map(is_split_name, names))):
        mostly_others = 2 * sum(bool(files.splits.of_name(name)) for name in names) < len(names)
        raise UserError(
            f"The folders in {files.source} look like splits and not classes ({', '.join(names[:5])}), and "
            "no labels were found. Add class folders, or a table with the columns path and label."
            + (" If they are all classes, set data.layout=folders." if mostly_others else "")
        )
    with_own_images = {parts[0] for parts in inner.values() if len(parts) == 1}
    nested = {key: parts for key, parts in inner.items() if parts and parts[0] not in with_own_images}
    branches = Counter(parts[0] for parts in nested.values())
    if len(inner) > 1 and nested and (not with_own_images or max(branches.values()) > 1):
        example = min(nested)
        raise UserError(
            f"{files.source} can be read two ways: in {'/'.join(example)}, the class is "
            f"{inner[example][0]!r} or {inner[example][-1]!r}. For the outer folder, set "
            "data.layout=folders. For the inner one, give its parent as the source, or add a table of "
            "path and label."
        )


def _holds_unlabelled(split: str, inner: dict[Parts, Parts], splits: SplitNames) -> bool:
    """`test/images/` and `test/unknown/` exist only to satisfy a loader."""
    fillers = ("images", "imgs", "unknown", "unlabeled", "unlabelled", "data")
    names = [parts[0].lower() for parts in inner.values() if parts]
    return bool(split) and all(name in fillers or splits.of_name(name) == split for name in names)


def _unwrapped(folders: dict[Parts, Parts], keep: int = 0) -> dict[Parts, Parts]:
    """Drop the leading folders that all share, while each has more than `keep` left."""
    while len({parts[:1] for parts in folders.values()}) == 1 and all(
        len(parts) > max(keep, 1) for parts in folders.values()
    ):
        folders = {key: parts[1:] for key, parts in folders.items()}
    return folders


def _without_flat_splits(folders: dict[Parts, Parts]) -> dict[Parts, Parts]:
    """A `TEST/` of loose images, beside one folder that holds the classes, has no labels."""
    flat = {key for key, parts in folders.items() if len(parts) == 1}
    holders = {parts[0] for parts in folders.values() if len(parts) > 1}
    if len(holders) == 1 and all(
        is_split_name(key[-1]) and not key[-1].lower().startswith("train") for key in flat
    ):
        return {key: parts for key, parts in folders.items() if key not in flat}
    return folders


def _by_split(folders: dict[Parts, Parts], splits: SplitNames) -> dict[str, dict[Parts, Parts]]:
    """Folders by split, each with what is left of its path to name a class."""
    found: dict[str, dict[Parts, Parts]] = defaultdict(dict)
    if all(len(parts) > 1 and is_split_name(parts[-1]) for parts in folders.values()):
        for key, parts in folders.items():
            found[splits.of_name(parts[-1])][key] = parts[:-1]
        return found
    # The last folder is a class even when it is called `train` or `train-crossing`.
    above = {
        key: [index for index, part in enumerate(parts[:-1]) if splits.of_name(part)]
        for key, parts in folders.items()
    }
    has_splits = any(above.values())
    for key, parts in folders.items():
        if above[key]:
            index = above[key][-1]
            found[splits.of_name(parts[index])][key] = parts[index + 1 :]
        else:
            found[""][key] = () if has_splits else parts
    return found
