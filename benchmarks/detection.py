"""The ready classifier behind a finder, on GTSDB's scenes: as they are, changed, and with foreign signs.

python -m benchmarks.detection GTSDB SCRATCH [--finder FILE] [--part val] [--foreign SIGNS20]
"""

import argparse
import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from benchmarks.common import Project, gtsdb_scenes
from roadsigns import Detector
from roadsigns.core.boxes import overlaps
from roadsigns.core.dataset import PARTS
from roadsigns.core.scenes import Scene
from roadsigns.core.threads import on_all_cores
from roadsigns.evaluate.detection import HIT, summary
from roadsigns.evaluate.matching import judged_rows
from tests.references import coco_map50


def _scaled(across: float, down: float) -> Callable[[Image.Image], Image.Image]:
    return lambda photo: photo.resize((round(photo.width * across), round(photo.height * down)))


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "twice the size": _scaled(2, 2),
    "12 megapixels": _scaled(3.3, 3.3),
    "from the side, at 60% of the width": _scaled(0.9, 1.5),
    "a third of the light": lambda photo: ImageEnhance.Brightness(photo).enhance(1 / 3),
    "twice the saturation": lambda photo: ImageEnhance.Color(photo).enhance(2),
    "blurred by 1 px": lambda photo: photo.filter(ImageFilter.GaussianBlur(1)),
}
# The signs of `signs20` that look like a German one, with its number. All are round but the first.
LOOK_ALIKES = {"give-way": 13, "no-entry": 17, "keep-right": 38, "turn-right": 33} | {
    f"speed-limit-{speed}": number for number, speed in enumerate([30, 50, 60, 70, 80], 1)
}
_FOREIGN_SIDES, _SIGN_SHARE = (28, 300), 0.8  # of a pasted crop, and the share of it that the sign fills


def scored(detector: Detector, scenes: list[Scene]) -> str:
    rows, names = judged_rows(detector, scenes), detector.classifier.metadata.class_names
    numbers = {scene.path: number for number, scene in enumerate(scenes)}
    truth = [
        (numbers[scene.path], int(label), box)
        for scene in scenes
        for label, box in zip(scene.labels, scene.boxes, strict=True)
        if label >= 0
    ]
    answers = [
        (numbers[row["path"]], names.index(row["class"]), row["box"].split(), row["confidence"])
        for row in rows
        if row["confidence"]
    ]
    right = sum(row["outcome"] == HIT for row in rows)
    return f"{summary(rows)}, pycocotools {coco_map50(truth, answers):.6f}, {right} found and named"


def changed(scene: Scene, change: Callable[[Image.Image], Image.Image]) -> Scene:
    after = change(before := scene.photo())
    after.save(buffer := io.BytesIO(), "JPEG", quality=90)
    boxes = scene.boxes * np.tile(np.divide(after.size, before.size), 2)
    return replace(scene, boxes=boxes, jpeg=np.frombuffer(buffer.getvalue(), np.uint8))


def foreign(detector: Detector, scenes: list[Scene], folder: Path) -> str:
    """Each test photo of a sign from another country, with a soft edge, somewhere in a scene."""
    files = sorted(folder.glob("test/*/*"))

    def outcome(number: int) -> tuple[bool, bool, bool]:
        rng, photo = np.random.default_rng(number), scenes[number % len(scenes)].photo()
        side = round(np.exp(rng.uniform(*np.log(_FOREIGN_SIDES))))
        corner = rng.integers(np.subtract(photo.size, side))
        mask = Image.new("L", (side, side))
        ImageDraw.Draw(mask).rounded_rectangle([side * 0.03] * 2 + [side * 0.97] * 2, side / 5, 255)
        mask = mask.filter(ImageFilter.GaussianBlur(side / 50))
        photo.paste(Image.open(files[number]).resize((side, side)), tuple(corner), mask)
        box = np.tile(corner + side / 2, 2) + np.array([[-1, -1, 1, 1]]) * side * _SIGN_SHARE / 2
        signs = [sign for sign in detector.signs_in(photo) if overlaps(box, np.array([sign.box])) > 0.4]
        named = [sign for sign in signs if sign.class_id == LOOK_ALIKES.get(files[number].parent.name)]
        return bool(signs), bool(named), any(sign.accepted for sign in named)

    outcomes = np.array(list(on_all_cores(outcome, range(len(files)))))
    alike = outcomes[[file.parent.name in LOOK_ALIKES for file in files]]
    found, named, accepted = alike.mean(axis=0)
    return (
        f"{outcomes[:, 0].mean():.1%} of {len(files)} found. Of the {len(alike)} look-alikes, {found:.1%} "
        f"found, {named:.1%} also named, and {accepted:.1%} also accepted"
    )


def main(source: Path, scratch: Path, finder: Path | None, part: str, signs: Path | None) -> None:
    project = Project(scratch, data__source=str(source.resolve()))
    project.run("ingest", "split")
    scenes, detector = gtsdb_scenes(project, PARTS.index(part)), Detector(finder=finder)
    print(f"as they are: {scored(detector, scenes)}", flush=True)
    for name, change in CHANGES.items():
        print(f"{name}: {scored(detector, [changed(scene, change) for scene in scenes])}", flush=True)
    if signs:
        print(f"foreign signs: {foreign(detector, scenes, signs)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("source", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--finder", type=Path)
    parser.add_argument("--part", default="test")
    parser.add_argument("--foreign", type=Path, dest="signs")
    main(**vars(parser.parse_args()))
