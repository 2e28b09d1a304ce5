"""Signs that are lost or listed twice, in clips that zoom into GTSDB's scenes and pan across them.

python -m benchmarks.video GTSDB SCRATCH [--finder FILE] [--part val] [--clips N]
"""

import argparse
import time
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import Project, gtsdb_scenes
from roadsigns import Detector
from roadsigns.core.boxes import centres, overlaps, sides
from roadsigns.core.dataset import PARTS
from roadsigns.core.scenes import Scene
from roadsigns.predict.video import write_video

SIZE, RATE, FRAMES = (1280, 720), 30, 60
_SHAKE = 2  # pixels


def camera_path(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """The window of each frame: from the whole scene, past its first sign."""
    width = scene.photo().width
    widths = width / np.geomspace(1, rng.uniform(1.5, 3), FRAMES)[:, None]
    extents = widths * [1, SIZE[1] / SIZE[0]]
    target = centres(scene.boxes[0]) + rng.uniform(-0.2, 0.2, 2) * width
    room = scene.photo().size - extents
    starts = room * (target / scene.photo().size).clip(0, 1) + rng.normal(0, _SHAKE, (FRAMES, 2))
    starts = starts.clip(0, room)
    return np.hstack([starts, starts + extents])


def counted(detector: Detector, scene: Scene, path: Path, rng: np.random.Generator) -> Counter[str]:
    photo, windows = scene.photo(), camera_path(scene, rng)
    frames = (photo.resize(SIZE, Image.Resampling.BILINEAR, tuple(window)) for window in windows)
    with path.open("wb") as file:
        write_video(file, ((at / RATE, frame) for at, frame in enumerate(frames)), Fraction(RATE))
    start = time.perf_counter()
    signs = detector.detect(path)
    counts = Counter({"seconds": time.perf_counter() - start, "signs": len(scene.boxes)})
    rows_each, is_accepted = np.zeros((2, len(scene.boxes)), int)
    for sign in signs:
        window = windows[sign.best_frame]
        box = np.tile(window[:2], 2) + np.multiply(sign.box, np.tile(sides(window) / SIZE, 2))
        fits = overlaps(box[None], scene.boxes)[0]
        is_right = fits.max() >= 0.5 and sign.class_id == scene.labels[fits.argmax()]
        rows_each[fits.argmax()] += fits.max() >= 0.3
        is_accepted[fits.argmax()] |= is_right and sign.accepted
        counts["false and accepted"] += sign.accepted and not is_right
    counts.update(lost=sum(rows_each == 0), doubled=sum(rows_each > 1), accepted=sum(is_accepted))
    return counts


def main(source: Path, scratch: Path, finder: Path | None, part: str, clips: int) -> None:
    project = Project(scratch, data__source=str(source.resolve()))
    project.run("ingest", "split")
    scenes = [scene for scene in gtsdb_scenes(project, PARTS.index(part)) if len(scene.boxes)][:clips]
    detector, rng, total = Detector(finder=finder), np.random.default_rng(0), Counter[str]()
    for scene in scenes:
        total.update(counted(detector, scene, scratch / "clip.mp4", rng))
    print(f"{len(scenes) * FRAMES / total.pop('seconds'):.0f} frames a second in {len(scenes)} clips")
    print({name: int(count) for name, count in total.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("source", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--finder", type=Path)
    parser.add_argument("--part", default="test")
    parser.add_argument("--clips", type=int, default=40)
    main(**vars(parser.parse_args()))
