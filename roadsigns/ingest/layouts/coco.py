"""COCO: one JSON file of images, annotations and categories, for all photos or for each split."""

import posixpath
from typing import Any

from roadsigns.core.images import Box
from roadsigns.ingest.files import Files, read_json_files
from roadsigns.ingest.labels import as_label, lookalikes
from roadsigns.ingest.sample import Reading, Sample, around, from_corner, stated_size


def read(files: Files) -> Reading:
    return read_json_files(files, "COCO", {"images", "categories"}, _add)


def _add(reading: Reading, files: Files, name: str, content: dict[str, Any]) -> None:
    classes = {str(category["id"]): as_label(category["name"]) for category in content["categories"]}
    reading.distinct |= lookalikes(classes.values())
    images = {f"image {image['id']}": image for image in content["images"]}
    split, photos = files.splits.of_file(name), dict[str, str | None]()
    annotations = content.get("annotations", [])
    all_masks = all(map(_is_crowd, annotations))  # tools mark every painted mask as a crowd
    for annotation in annotations:
        key = f"image {annotation['image_id']}"
        image = images[key]
        if key not in photos:
            photos[key] = files.photo([image["file_name"]], posixpath.dirname(name), name, reading, split)
        if (photo := photos[key]) is None:
            continue
        label, size = (
            classes[str(annotation["category_id"])],
            stated_size(image.get("width"), image.get("height")),
        )
        if _is_crowd(annotation) and not all_masks:
            reading.skip("boxes marked as a crowd", photo)
            if annotation.get("bbox"):
                reading.unscored.append(Sample(photo, label, box=_box(annotation), drawn_on=size))
        else:
            own_split = split or files.splits.of_photo(photo)
            reading.samples.append(Sample(photo, label, own_split, "", _box(annotation), size))


def _is_crowd(annotation: dict[str, Any]) -> bool:
    return bool(int(annotation.get("iscrowd") or 0))


def _box(annotation: dict[str, Any]) -> Box | None:
    """None where the annotation is of the whole image."""
    if annotation.get("bbox"):
        return from_corner(*map(float, annotation["bbox"]))
    if annotation.get("segmentation"):
        return around([float(number) for outline in annotation["segmentation"] for number in outline])
    return None
