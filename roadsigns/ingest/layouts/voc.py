"""Pascal VOC: one XML file per photo, beside it or in a sibling folder."""

import posixpath
from contextlib import suppress
from xml.etree.ElementTree import Element

from roadsigns.core.images import Box
from roadsigns.ingest.files import Files, well_formed
from roadsigns.ingest.sample import Reading, Sample, stated_size


def read(files: Files) -> Reading:
    reading = Reading("Pascal VOC")
    for name in files.with_suffix(".xml"):
        root = files.xml(name, "annotation")
        if root is not None:
            reading.files.add(name)
            with well_formed(name, "Pascal VOC"):
                _add(reading, files, name, root)
    if reading.files:  # `Main` gives the splits, and the other lists are for other tasks
        reading.files |= {name for name in files.with_suffix(".txt") if "imagesets/" in name.lower()}
    return reading


def _add(reading: Reading, files: Files, name: str, root: Element) -> None:
    folder, stem = posixpath.split(name[: -len(".xml")])
    # The XML's own name goes first: <filename> goes stale when files are renamed.
    photo = files.photo([stem, root.findtext("filename", "")], folder, name, reading)
    if photo is None:
        return
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    for sign in root.findall("object"):
        label = sign.findtext("name", "").strip()
        if not label:
            raise ValueError("an object has no name")
        if sign.findtext("difficult", "").strip().lower() in ("1", "true"):
            reading.skip("boxes marked difficult", photo)
            with suppress(ValueError):  # it is skipped, so its box may be missing
                reading.unscored.append(Sample(photo, label, box=_box(sign), drawn_on=size))
        else:
            reading.samples.append(Sample(photo, label, files.splits.of_photo(photo), "", _box(sign), size))


def _box(sign: Element) -> Box:
    """The format counts pixels from 1, and both corners are inside the box."""
    left, top, right, bottom = (
        float(sign.findtext(f"bndbox/{edge}", "").replace(",", "."))
        for edge in ("xmin", "ymin", "xmax", "ymax")
    )
    return left - 1, top - 1, right, bottom
