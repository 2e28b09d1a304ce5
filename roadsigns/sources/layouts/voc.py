"""Pascal VOC: one XML file per photo, beside it or in a sibling folder."""

import posixpath
import re
from xml.etree import ElementTree

from roadsigns.core.errors import UserError
from roadsigns.sources.files import Files
from roadsigns.sources.sample import Reading, Sample, is_split_name, split_named, split_of_folder


def read(files: Files) -> Reading | None:
    samples = []
    splits = listed_splits(files)
    for name in files.with_suffix(".xml"):
        content = files.read(name)
        if b"<annotation" not in content:
            continue
        try:
            root = ElementTree.fromstring(content)
            signs = [(sign.findtext("name", ""), _corners(sign)) for sign in root.findall("object")]
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise UserError(f"{name} is not valid Pascal VOC ({error}). Correct it.") from None
        folder, stem = posixpath.split(name[: -len(".xml")])
        # The XML's own name goes first: <filename> goes stale when files are renamed.
        written = root.findtext("filename", "")
        matches = files.finder.find(stem, folder) or files.finder.find(written, folder)
        photo = only_photo(name, matches)
        split = splits.get(photo) or split_of_folder(posixpath.dirname(photo))
        samples += [Sample(photo, label, split, box=box, drawn_on=_size(root)) for label, box in signs]
    return Reading("Pascal VOC", samples) if samples else None


def only_photo(annotation: str, matches: list[str]) -> str:
    if split := split_of_folder(posixpath.dirname(annotation)):  # never a namesake in another split
        matches = [name for name in matches if split_of_folder(posixpath.dirname(name)) in ("", split)]
    if len(matches) != 1:
        found = f"fits both {matches[0]} and {matches[1]}" if matches else "has no image"
        raise UserError(f"{annotation} {found}. Give it exactly one, or remove it.")
    return matches[0]


def _corners(sign: ElementTree.Element) -> tuple[float, float, float, float]:
    if not sign.findtext("name", "").strip():
        raise ValueError("an object has no name")
    left, top, right, bottom = (
        float(sign.findtext(f"bndbox/{edge}", "").replace(",", "."))
        for edge in ("xmin", "ymin", "xmax", "ymax")
    )
    return left, top, right, bottom


def _size(root: ElementTree.Element) -> tuple[float, float] | None:
    width, height = (root.findtext(f"size/{side}", "").strip() for side in ("width", "height"))
    is_given = width.isdecimal() and height.isdecimal() and int(width) and int(height)
    return (int(width), int(height)) if is_given else None


def listed_splits(files: Files) -> dict[str, str]:
    """The split of each photo that `train.txt` or a sibling lists, as VOC and Darknet keep them."""
    splits = {}
    for name in sorted(files.with_suffix(".txt"), reverse=True):  # a photo in train and test is tested
        folder, stem = posixpath.split(name[: -len(".txt")])
        if is_split_name(stem) and not re.search(r"(?i)imagesets/(?!main$)", folder):
            for line in files.read(name).decode("utf-8-sig", errors="replace").splitlines():
                if len(matches := files.finder.find(line, folder)) == 1:
                    splits[matches[0]] = split_named(stem)
    return splits
