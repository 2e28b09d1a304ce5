"""Time and peak memory of each step on 40,000 and on 400,000 distinct images: 32 px, 43 classes.

python -m benchmarks.scale SCRATCH
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import Project


def generate(folder: Path, count: int) -> None:
    """Each class is a coarse pattern, and each image adds its own."""
    rng = np.random.default_rng(0)
    for label, pattern in enumerate(rng.integers(128, size=(43, 6, 6, 3), dtype=np.uint8)):
        (folder / str(label)).mkdir(parents=True)
        for index, own in enumerate(rng.integers(128, size=(count // 43, 6, 6, 3), dtype=np.uint8)):
            pixels = cv2.resize(pattern + own, (32, 32)).tobytes()
            (folder / f"{label}/{index}.ppm").write_bytes(b"P6\n32 32\n255\n" + pixels)


def main(scratch: str) -> None:
    for count in (40_000, 400_000):
        source = Path(scratch, f"images-{count}").resolve()
        if not source.exists():
            generate(source, count)
        project = Project(
            Path(scratch, str(count)),
            data__source=str(source),
            models=["signnet"],
            colors=["rgb"],
            signnet__profile="quick",
        )
        project.set(signnet__steps=int(0.72 * count) // 192)  # one epoch of the training split
        for stage in ("ingest", "split", "render", "train signnet rgb"):
            time = project.run(stage)
            print(f"{count:,} {stage}: {time:.1f} s, {project.peak_gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
