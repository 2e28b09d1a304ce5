"""What a YOLO data set says about itself: the classes' names and the splits, in `data.yaml` or in lists."""

import posixpath
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, YAMLError

from roadsigns.core.errors import UserError
from roadsigns.ingest.files import Files
from roadsigns.ingest.sample import Reading
from roadsigns.ingest.split_lists import listed_photos

_NAME_LISTS = ("classes.txt", ".names", ".labels")
_KEYS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


@dataclass
class Settings:
    splits: dict[str, str]
    """By photo."""
    has_keypoints: bool


def read(files: Files, reading: Reading) -> Settings:
    """Also gives the `reading` its names."""
    described = {
        name: content
        for name in files.with_suffix(".yaml", ".yml")
        if isinstance(content := _parsed(files, name), dict) and content.keys() & {"names", "train"}
    }
    splits = {name: _splits(files, name, content, reading) for name, content in described.items()}
    # One that names these images outranks, say, a model's settings or another data set's.
    own = [name for name in described if splits[name]] or list(described)
    names = {name: _names(described[name]) for name in own if _names(described[name])}
    differing = [name for name in names if names[name] != next(iter(names.values()))]
    if differing:
        raise UserError(
            f"{next(iter(names))} and {differing[0]} name the classes differently. Move away the one that "
            "is not of this data."
        )
    joined: dict[str, str] = {}
    for name in own:
        moved = [photo for photo, split in splits[name].items() if joined.setdefault(photo, split) != split]
        if moved:
            raise UserError(
                f"{name} and another YAML file put {moved[0]} in different splits. Move one of them away."
            )
    reading.files |= {*described, *files.with_suffix(*_NAME_LISTS)}
    reading.names = next(iter(names.values())) if names else _listed_names(files)
    return Settings(joined, any("kpt_shape" in described[name] for name in own))


def _parsed(files: Files, name: str) -> Any:
    try:
        return YAML(typ="base").load(files.required_text(name))
    except (YAMLError, RecursionError) as error:
        raise UserError(f"{name} is not valid YAML. Correct it: {error}") from None


def _names(content: dict[str, Any]) -> dict[str, str]:
    names = content.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names) if isinstance(names, list) else ()
    return {str(number): text for number, text in pairs if isinstance(text, str)}


def _listed_names(files: Files) -> dict[str, str]:
    lists = {
        name: list(filter(None, map(str.strip, files.required_text(name).splitlines())))
        for name in files.with_suffix(*_NAME_LISTS)
    }
    longest = max(lists, key=lambda name: len(lists[name]), default="")
    differing = [name for name, names in lists.items() if names != lists[longest][: len(names)]]
    if differing:
        raise UserError(f"{differing[0]} and {longest} number the classes differently. Relabel to one list.")
    return {str(index): text for index, text in enumerate(lists.get(longest, []))}


def _splits(files: Files, name: str, content: dict[str, Any], reading: Reading) -> dict[str, str]:
    splits: dict[str, str] = {}
    training: set[str] = set()
    missing = []
    for key, split in _KEYS.items():
        entries = content.get(key) or []
        photos: set[str] = set()
        for entry in entries if isinstance(entries, list) else [entries]:
            if isinstance(entry, str) and entry not in ("null", "~"):
                found = _photos_at(files, entry, posixpath.dirname(name), reading)
                photos |= found
                missing += [] if found else [f"{key}: {entry}"]
        # Naming the training images again as `val` only satisfies a loader.
        if photos != training:
            splits |= dict.fromkeys(photos, split)
        training = photos if split == "train" else training
    if (
        splits
        and missing
        and any(photo not in splits and not files.splits.of_photo(photo) for photo in files.images)
    ):
        raise UserError(f"{name} has `{missing[0]}`, where there are no images. Correct the path.")
    return splits


def _photos_at(files: Files, entry: str, home: str, reading: Reading) -> set[str]:
    """Of a folder or a list. Paths from other machines are common, so the longest ending that fits counts."""
    parts = [part for part in entry.replace("\\", "/").casefold().split("/") if part not in ("", ".", "..")]
    is_list = entry.lower().endswith(".txt")
    for ending in ("/".join(parts[start:]) for start in range(len(parts))):
        candidates = files.with_suffix(".txt") if is_list else files.folders
        near = [
            path
            for path in candidates
            if f"/{path}/".casefold().startswith(f"/{posixpath.join(home.casefold(), ending)}/")
        ]
        fitting = set(near or (path for path in candidates if f"/{ending}/" in f"/{path}/".casefold()))
        if fitting and is_list:
            reading.files |= fitting
            return {photo for path in fitting for photo in listed_photos(files, path)}
        if fitting:
            # `train: images` does not take in `images/test`.
            own = {
                path
                for path in fitting
                if files.splits.of_folder(f"/{path}/".casefold().partition(f"/{ending}/")[2]) in ("", "train")
            }
            return {photo for photo in files.images if posixpath.dirname(photo) in own}
    return set()
