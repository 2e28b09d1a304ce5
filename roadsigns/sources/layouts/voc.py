"""Pascal VOC: one XML file per photo, beside it or in a sibling folder."""

import posixpath
from xml.etree import ElementTree

from roadsigns.core.errors import UserError
from roadsigns.sources.files import Files
from roadsigns.sources.sample import Reading, Sample, split_named, split_of_folder


def read(files: Files) -> Reading | None:
    samples = []
    splits = _image_sets(files)
    for name in files.with_suffix(".xml"):
        content = files.read(name)
        if b"<annotation" not in content:
            continue
        try:
            root = ElementTree.fromstring(content)
            signs = [(sign.findtext("name", ""), _corners(sign)) for sign in root.findall("object")]
        except (ElementTree.ParseError, ValueError) as error:
            raise UserError(f"{name} is not valid Pascal VOC ({error}). Correct it.") from None
        folder, stem = posixpath.split(name[: -len(".xml")])
        # The XML's own name goes first: <filename> goes stale when files are renamed.
        written = root.findtext("filename", "")
        matches = files.finder.find(stem, folder) or files.finder.find(written, folder)
        photo = only_photo(name, matches)
        split = splits.get(stem) or split_of_folder(posixpath.dirname(photo))
        samples += [Sample(photo, label, split, box=box) for label, box in signs]
    return Reading("Pascal VOC", samples) if samples else None


def only_photo(annotation: str, matches: list[str]) -> str:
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


def _image_sets(files: Files) -> dict[str, str]:
    """The split of each photo, from `ImageSets/Main/train.txt` and its siblings."""
    lists = files.with_suffix("main/train.txt", "main/val.txt", "main/test.txt")
    return {
        stem.strip(): split_named(posixpath.basename(name))
        for name in lists
        for stem in files.read(name).decode("utf-8-sig", errors="replace").splitlines()
    }
