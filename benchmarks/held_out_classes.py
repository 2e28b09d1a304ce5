"""Classes whose photos training never saw: rejected as unknown, or learned from their drawings.

python -m benchmarks.held_out_classes GTSRB SCRATCH CLASSES [--drawings DIR] [--profile NAME]

CLASSES is `N`, for every fifth class from N on. Or it is a list such as `2,5`, of the only speed limits
that are kept: then the other speed limits are the unknown ones.
"""

import argparse
from pathlib import Path

import numpy as np

import roadsigns
from benchmarks.common import Project, write_folders
from roadsigns.core.dataset import Dataset

SPEED_LIMITS = [0, 1, 2, 3, 4, 5, 7, 8]


def main(source: Path, scratch: Path, classes: str, drawings: Path | None, profile: str) -> None:
    project = Project(scratch / "all", data__source=str(source.resolve()), models=["kernel"])
    project.run("ingest", "split")
    data = Dataset.of_photos(project.folder)
    numbers, every = [int(number) for number in classes.split(",")], np.arange(len(data.classes))
    held = every[numbers[0] :: 5] if len(numbers) == 1 else np.setdiff1d(SPEED_LIMITS, numbers)
    known = np.setdiff1d(every, held) if len(numbers) == 1 else numbers
    folder = scratch / f"without-{classes}"
    for part, rows in [("train", data.train), ("val", data.val), ("test", data.test)]:
        write_folders(data, rows[np.isin(data.labels[rows], known)], folder / part)
    mirror = [
        (str(one), str(twin))
        for one, twin in enumerate(data.info["mirror"])
        if one in known and twin in known
    ]
    model = roadsigns.train(folder, drawings=drawings, profile=profile, mirror=mirror, layout="folders")

    answers, labels = model.predict(data.images[data.test]), data.labels[data.test]
    right = labels == [answer.class_id for answer in answers]
    accepted, confidence = (
        np.array([getattr(answer, key) for answer in answers]) for key in ("accepted", "confidence")
    )
    for title, chosen in [
        ("With photos", np.isin(labels, known)),
        (f"Held out {held}", np.isin(labels, held)),
    ]:
        shares = f"{right[chosen].mean():.2%} right, {accepted[chosen].mean():.1%} accepted"
        print(f"{title}: {chosen.sum():,} images, {shares}")
    below = confidence[np.isin(labels, held)] < np.quantile(confidence[np.isin(labels, known)], 0.03)
    print(f"At a threshold that accepts 97% of the first, {below.mean():.1%} of the second are rejected")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("source", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("classes")
    parser.add_argument("--drawings", type=Path)
    parser.add_argument("--profile", default="default")
    main(**vars(parser.parse_args()))
