"""`signnet` on 152 very uneven classes of generated signs, of which many differ by one small digit.

python -m benchmarks.long_tail SCRATCH [SETTINGS...]

Each of the SETTINGS, such as `size=32,steps=900`, is one run with those `signnet` params.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from ruamel.yaml import YAML

from benchmarks.common import Project
from roadsigns.core.dataset import DRAWING_SIZE
from roadsigns.core.paths import MODELS
from roadsigns.core.sampling import stream
from roadsigns.core.store import read_json
from roadsigns.render.invented import BLACK, RED, WHITE, invented
from roadsigns.render.plate import made, worn
from roadsigns.render.scene import background, staged

CLASSES, SIZE, LARGEST_CLASS, SMALLEST_CLASS, HELD_OUT = 152, 96, 1500, 5, 10
# The large part of each text, and the small part after it.
LIMITS = [(f"{whole}.", f"{tenth}m") for whole in (2, 3, 4, 5) for tenth in range(10)]
LIMITS += [(str(tonnes), "t") for tonnes in (2, 5, 8, 10, 13, 15, 20, 25, 30, 35, 40, 46, 49, 50, 55)]
LIMITS += [(str(speed), "") for speed in (5, 10, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100, 110)]


def limit_sign(large: str, small: str) -> np.ndarray:
    drawing, middle = np.zeros((DRAWING_SIZE, DRAWING_SIZE, 4), np.uint8), DRAWING_SIZE // 2
    for radius, colour in [(middle - 1, RED), (middle * 4 // 5, WHITE)]:
        cv2.circle(drawing, (middle, middle), radius, (*colour, 255), cv2.FILLED)
    texts, font = [(large, 1.9), (small, 1.25)], cv2.FONT_HERSHEY_SIMPLEX
    widths = [cv2.getTextSize(text, font, scale, 3)[0][0] for text, scale in texts]
    for (text, scale), left in zip(texts, middle - sum(widths) // 2 + np.array([0, widths[0]]), strict=True):
        cv2.putText(drawing, text, (int(left), middle + 19), font, scale, (*BLACK, 255), 3)
    return drawing


def photo(drawing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Kinder than the renderer's camera, since a labelled set holds only signs that someone could read."""
    plate = worn(made(drawing, SIZE, rng), rng)
    scene = staged(plate, np.zeros_like(plate), background(SIZE, rng), rng)
    side = int(rng.integers(36, SIZE))
    small = cv2.GaussianBlur(cv2.resize(scene, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 0.5)
    return cv2.convertScaleAbs(small * rng.uniform(0.4, 1.2) + rng.normal(0, 2, small.shape))


def write_data(folder: Path) -> None:
    rng = stream(1, "long tail")
    others, labels = invented(2 * CLASSES, rng)
    distinct = rng.permutation(np.unique(labels, return_index=True)[1])[: CLASSES - len(LIMITS)]
    drawings = np.stack([*(limit_sign(*text) for text in LIMITS), *others[distinct]])
    sizes = rng.permutation(
        np.maximum(LARGEST_CLASS / np.arange(1, CLASSES + 1) ** 1.1, SMALLEST_CLASS)
    ).astype(int)
    for part, counts in [("train", sizes), ("val", HELD_OUT), ("test", HELD_OUT)]:
        for number, label in enumerate(np.arange(CLASSES).repeat(counts)):
            (folder / part / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo(drawings[label], rng)).save(folder / part / str(label) / f"{number}.bmp")


def main(scratch: str, *settings: str) -> None:
    signs = Path(scratch, "signs").resolve()
    if not signs.exists():
        write_data(signs)
    for setting in settings or ["profile=default"]:
        pairs = (pair.split("=") for pair in setting.split(","))
        given = {f"signnet__{key}": YAML(typ="safe").load(value) for key, value in pairs}
        project = Project(Path(scratch, "project"), data__source=str(signs), models=["signnet"], **given)
        project.prepare()
        seconds = project.run("train signnet rgb")
        [scores] = read_json(project.folder / MODELS / "signnet-rgb/summary.json")["variants"]
        print(
            setting,
            f"{seconds:.0f} s",
            {key: value for key, value in scores.items() if "loss" not in key},
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
