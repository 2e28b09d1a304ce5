"""The boxes of some photos, from annotations in any layout, for `roadsigns predict --boxes`."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box, ImageError, open_image, orientation_of, upright_size
from roadsigns.core.progress import say
from roadsigns.ingest.discover import annotation_readers
from roadsigns.ingest.files import TEXT_SUFFIXES, Files, Places
from roadsigns.ingest.sample import Reading, Sample, require_usable_boxes
from roadsigns.ingest.tables import Named
from roadsigns.ingest.walking import walk


class _LooseFiles(Files):
    """The given photos and the annotations, by absolute path."""

    def photo(
        self, written: Sequence[str], near: str, where: str, reading: Reading, split: str = ""
    ) -> str | None:
        found = super().photo(written, near, where, reading, split)
        exact = posixpath.normpath(posixpath.join(near, written[0].replace("\\", "/")))
        if not found or found == exact:
            return found
        of_other_split = split and self.splits.of_photo(found) not in ("", split, self.splits.of_folder(near))
        if of_other_split or (os.path.isfile(exact) and not os.path.samefile(exact, found)):
            reading.lost.append(where)  # it is about a photo that was not asked for, not about a namesake
            return None
        return found


def boxes_of(photos: list[str], annotations: Path, columns: Named) -> dict[str, list[Box]]:
    """In pixels of the upright photos. `annotations` is a file, or a folder of them."""
    if not annotations.exists():
        raise UserError(f"{annotations} does not exist. Give a file of boxes, or a folder of them.")
    listed = [annotations / name for name in walk(annotations)] if annotations.is_dir() else [annotations]
    given = {Path(os.path.abspath(photo)).as_posix(): photo for photo in photos}
    places: Places = dict(given)
    for path in listed:
        name = Path(os.path.abspath(path)).as_posix()
        # With the folder's other photos, so that their boxes are not taken for a namesake's.
        places[name if name.lower().endswith(TEXT_SUFFIXES) or path != annotations else f"{name}.csv"] = str(
            path
        )
    files = _LooseFiles(annotations, places)
    readings = [read(files) for read in annotation_readers(columns, needs_labels=False).values()]
    boxed = [reading for reading in readings if any(sample.box for sample in reading.samples)]
    if len(boxed) > 1:
        raise UserError(
            f"{annotations} holds both {boxed[0].layout} and {boxed[1].layout} boxes. Give one of them."
        )
    if not boxed and any(reading.lost for reading in readings):
        raise UserError(f"No box in {annotations} names one of the given photos. Check its paths.")
    if not boxed:
        raise UserError(
            f"{annotations} has no boxes in a layout that docs/data.md lists. A table needs a header with "
            "path, x1, y1, x2 and y2, or --columns with its own names for them."
        )
    [reading], boxes = boxed, defaultdict(list)
    require_usable_boxes(reading)
    for sample in reading.samples:
        if sample.box and sample.path in given:
            boxes[given[sample.path]].append(_in_pixels(sample, given[sample.path]))
    if reading.lost or len(boxes) < len(given):
        whole = len(given) - len(boxes)
        say(
            f"{len(reading.lost)} entries of {annotations} name other photos. {whole} photos without a box "
            "are used whole."
        )
    return boxes


def _in_pixels(sample: Sample, photo: str) -> Box:
    assert sample.box
    if not sample.drawn_on:
        return sample.box
    try:
        with open_image(photo) as image:
            left, top, right, bottom = sample.box_in(upright_size(image), orientation_of(image))
    except ImageError:  # it is named when it is classified
        return sample.box
    return round(left, 3), round(top, 3), round(right, 3), round(bottom, 3)
