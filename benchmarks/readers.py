"""Time and peak memory of `ingest` on each layout with boxes, and of `render`, once and at ten times that.

python -m benchmarks.readers DRAWINGS SCRATCH
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import Project

_PHOTOS, _RENDERED, _CLASSES = 500, 5000, 20
_WIDTH, _HEIGHT, _LEFT, _TOP, _SIDE = 640, 480, 300, 200, 64
_RIGHT, _BOTTOM = _LEFT + _SIDE, _TOP + _SIDE
Labels = dict[str, int]
"""The class of the one sign in each photo, by the file's stem."""


def table(labels: Labels) -> dict[str, str]:
    rows = (f"{stem}.jpg,{label},{_LEFT},{_TOP},{_RIGHT},{_BOTTOM}" for stem, label in labels.items())
    return {"labels.csv": "\n".join(["path,label,x1,y1,x2,y2", *rows])}


def coco(labels: Labels) -> dict[str, str]:
    box = [_LEFT, _TOP, _SIDE, _SIDE]
    content = {
        "images": [{"id": stem, "file_name": f"{stem}.jpg"} for stem in labels],
        "categories": [{"id": label, "name": f"sign-{label}"} for label in range(_CLASSES)],
        "annotations": [{"image_id": stem, "category_id": at, "bbox": box} for stem, at in labels.items()],
    }
    return {"annotations.json": json.dumps(content)}


def cvat(labels: Labels) -> dict[str, str]:
    box = f'xtl="{_LEFT}" ytl="{_TOP}" xbr="{_RIGHT}" ybr="{_BOTTOM}"'
    images = (f'<image name="{stem}.jpg"><box label="{at}" {box}/></image>' for stem, at in labels.items())
    return {"annotations.xml": f"<annotations>{''.join(images)}</annotations>"}


def labelme(labels: Labels) -> dict[str, str]:
    box = {"shape_type": "rectangle", "points": [[_LEFT, _TOP], [_RIGHT, _BOTTOM]]}
    return {
        f"{stem}.json": json.dumps({"imagePath": f"{stem}.jpg", "shapes": [box | {"label": str(label)}]})
        for stem, label in labels.items()
    }


def voc(labels: Labels) -> dict[str, str]:
    box = f"<xmin>{_LEFT}</xmin><ymin>{_TOP}</ymin><xmax>{_RIGHT}</xmax><ymax>{_BOTTOM}</ymax>"
    return {
        f"{stem}.xml": f"<annotation><object><name>{label}</name><bndbox>{box}</bndbox></object></annotation>"
        for stem, label in labels.items()
    }


def yolo(labels: Labels) -> dict[str, str]:
    shares = np.divide([_LEFT + _SIDE / 2, _TOP + _SIDE / 2, _SIDE, _SIDE], [_WIDTH, _HEIGHT] * 2)
    texts = {f"{stem}.txt": " ".join(map(str, [label, *shares])) for stem, label in labels.items()}
    return texts | {"data.yaml": f"names: {[f'sign-{label}' for label in range(_CLASSES)]}"}


def write_photos(folder: Path, count: int) -> Labels:
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for number in range(count):
        pattern = rng.integers(256, size=(30, 40, 3), dtype=np.uint8)
        cv2.imwrite(str(folder / f"{number}.jpg"), cv2.resize(pattern, (_WIDTH, _HEIGHT)))
    return {str(number): number % _CLASSES for number in range(count)}


def main(drawings: Path, scratch: Path) -> None:
    for factor in (1, 10):
        source, project = scratch / f"photos-{factor}", Project(scratch / f"project-{factor}")
        labels = write_photos(source, factor * _PHOTOS)
        for layout in (table, coco, cvat, labelme, voc, yolo):
            texts = layout(labels)
            for name, text in texts.items():
                (source / name).write_text(text)
            project.set(data__source=str(source), finder__train=False)
            time = project.run("ingest")
            print(f"{len(labels):,} photos, {layout.__name__}: {time:.1f} s, {project.peak_gigabytes:.2f} GB")
            for name in texts:
                (source / name).unlink()
        count = factor * _RENDERED
        project.set(data__source=None, data__drawings=str(drawings), render__max_images=count)
        project.run("ingest", "split")
        print(f"{count:,} rendered: {project.run('render'):.1f} s, {project.peak_gigabytes:.2f} GB")


if __name__ == "__main__":
    main(*(Path(path).resolve() for path in sys.argv[1:]))
