"""A GTSRB model on signs and background from GTSDB, which it never trained on.

python -m benchmarks.photos GTSDB_FOLDER [MODEL]

The folder holds `boxes.csv` (path, x1, y1, x2, y2, class_id), the scenes it names, and `background/`.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from roadsigns import Classifier
from roadsigns.core.images import cut
from roadsigns.core.store import read_csv


def main(folder: str, model: str | None = None) -> None:
    classifier, rng = Classifier(model), np.random.default_rng(0)
    boxed, loose, labels = [], [], []
    for row in read_csv(Path(folder, "boxes.csv")):
        scene = Image.open(Path(folder, row["path"]))
        box = np.array([float(row[edge]) for edge in ("x1", "y1", "x2", "y2")])
        margins = rng.uniform(0.1, 0.4, 4) * np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1]
        boxed.append(cut(scene, tuple(box)))
        loose.append(scene.crop(tuple(np.clip(box + margins, 0, scene.size * 2))))
        labels.append(int(row["class_id"]))
    sets = {
        "cut by their boxes": boxed,
        "10% to 40% of margin": loose,
        "loose, black and white": [image.convert("L") for image in loose],
        "loose, over-exposed 2x": [ImageEnhance.Brightness(image).enhance(2) for image in loose],
    }
    for name, images in sets.items():
        answers = classifier.predict(images)
        right = np.mean([answer.class_id == label for answer, label in zip(answers, labels, strict=True)])
        print(f"{name}: {right:.2%} right, {np.mean([answer.accepted for answer in answers]):.1%} accepted")
    background = classifier.predict(sorted(Path(folder, "background").iterdir()))
    print(f"background: {np.mean([not answer.accepted for answer in background]):.2%} rejected")


if __name__ == "__main__":
    main(*sys.argv[1:])
