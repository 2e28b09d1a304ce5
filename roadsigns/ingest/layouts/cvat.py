"""CVAT for images: one XML file of all photos and their shapes."""

import math
import posixpath
import re
from xml.etree.ElementTree import Element

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box
from roadsigns.ingest.files import Files, well_formed
from roadsigns.ingest.sample import Reading, Sample, around, from_centre, from_corner, stated_size
from roadsigns.ingest.split_names import split_word


def read(files: Files) -> Reading:
    reading = Reading("CVAT")
    for name in files.with_suffix(".xml"):
        root = files.xml(name, "annotations")
        if root is not None and root.find("track") is not None:
            raise UserError(f"{name} is CVAT's format for video. Export the task as `CVAT for images`.")
        if root is not None and root.find("image") is not None:
            reading.files.add(name)
            with well_formed(name, "CVAT XML"):
                for image in filter(len, root.findall("image")):
                    _add(reading, files, name, image)
    return reading


def _add(reading: Reading, files: Files, name: str, image: Element) -> None:
    split = split_word(image.get("subset", ""))[0] or files.splits.of_file(name)
    photo = files.photo([image.attrib["name"]], posixpath.dirname(name), name, reading, split)
    if photo is None:
        return
    split, size = split or files.splits.of_photo(photo), stated_size(image.get("width"), image.get("height"))
    has_shapes = any(shape.tag != "tag" for shape in image)
    for shape in image:
        box = _box(shape)
        if box or not has_shapes:
            reading.samples.append(Sample(photo, shape.attrib["label"], split, "", box, size))
        else:
            reading.skip("tags beside shapes" if shape.tag == "tag" else "points and lines", photo)


def _box(shape: Element) -> Box | None:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    if shape.tag == "polygon":
        return around(list(map(float, re.split("[,;]", shape.attrib["points"]))))
    if shape.tag == "mask":
        return from_corner(*numbers("left", "top", "width", "height"))
    angle = math.radians(float(shape.get("rotation", 0)))
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return from_centre(
            x, y, 2 * math.hypot(across * cos, down * sin), 2 * math.hypot(across * sin, down * cos)
        )
    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        width, height = right - left, bottom - top
        return from_centre(
            left + width / 2, top + height / 2, width * cos + height * sin, width * sin + height * cos
        )
    return None
