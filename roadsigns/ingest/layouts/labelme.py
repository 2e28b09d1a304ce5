"""LabelMe: one JSON file of shapes beside each photo."""

import math
import posixpath
from typing import Any

from roadsigns.core.images import Box
from roadsigns.ingest.files import Files, read_json_files
from roadsigns.ingest.labels import as_label
from roadsigns.ingest.sample import Reading, Sample, around, from_centre, stated_size

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read(files: Files) -> Reading:
    return read_json_files(files, "LabelMe", {"shapes", "imagePath"}, _add)


def _add(reading: Reading, files: Files, name: str, content: dict[str, Any]) -> None:
    folder, stem = posixpath.split(name[: -len(".json")])
    # The file's own name goes first: `imagePath` goes stale when files are renamed.
    photo = files.photo([stem, content["imagePath"]], folder, name, reading)
    if photo is None:
        return
    split, size = (
        files.splits.of_photo(photo),
        stated_size(content.get("imageWidth"), content.get("imageHeight")),
    )
    for shape in content["shapes"]:
        if shape.get("shape_type") in _WITHOUT_AREA:
            reading.skip("points and lines", photo)
        else:
            reading.samples.append(Sample(photo, as_label(shape["label"]), split, "", _box(shape), size))
    if not content["shapes"]:  # a photo that is classified whole
        flags = content.get("flags") or {}
        reading.samples += [
            Sample(photo, flag, split) for flag in flags if flags[flag] and flag != "__ignore__"
        ]


def _box(shape: dict[str, Any]) -> Box:
    if shape.get("shape_type") == "circle":
        centre, on_rim = shape["points"]
        diameter = 2 * math.dist(centre, on_rim)
        return from_centre(centre[0], centre[1], diameter, diameter)
    return around([float(number) for point in shape["points"] for number in point])
