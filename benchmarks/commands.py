"""Time and peak memory of `train`, `evaluate` and `detect`, on an input and on ten times as much.

python -m benchmarks.commands FOLDER_OF_SCENES SCRATCH
"""

import itertools
import shutil
import sys
from pathlib import Path

from PIL import Image

from benchmarks.common import Project
from benchmarks.scale import generate

_SIGNS, _SCENES, _MEGAPIXELS = 1000, 20, 5


def main(scenes: Path, scratch: Path) -> None:
    project, photos = Project(scratch), sorted(scenes.glob("*.jpg"))
    for factor in (1, 10):
        signs, streets, large, model = (
            scratch / f"{factor}-{name}" for name in ("signs", "streets", "large.jpg", "model.onnx")
        )
        generate(signs, factor * _SIGNS)
        streets.mkdir()
        for number, photo in zip(range(factor * _SCENES), itertools.cycle(photos)):
            shutil.copy(photo, streets / f"{number}.jpg")
        height = round((factor * _MEGAPIXELS * 1e6 / 2) ** 0.5)
        Image.open(photos[0]).resize((2 * height, height)).save(large)
        commands = {
            f"{factor * _SIGNS:,} signs": ["train", signs, "--output", model, "--profile", "quick"],
            f"the same {factor * _SIGNS:,}": ["evaluate", signs, "--model", model],
            f"{factor * _SCENES} scenes": ["detect", streets],
            f"{factor * _MEGAPIXELS} megapixels": ["detect", large],
        }
        for name, words in commands.items():
            time = project.python("-m", "roadsigns", *map(str, words))
            print(f"{words[0]}, {name}: {time:.1f} s, {project.peak_gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main(*(Path(path).resolve() for path in sys.argv[1:]))
