"""How many images change sides when a folder of classes changes, and how its gray copy is split.

python -m benchmarks.splits FOLDER_OF_CLASSES SCRATCH
"""

import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import Project
from roadsigns.core.paths import SPLIT, SPLIT_RECORD
from roadsigns.core.store import read_csv


def sides(project: Project, remember: bool) -> dict[str, str]:
    if not remember:
        (project.folder / SPLIT_RECORD).unlink(missing_ok=True)
    project.set()  # so that the data is looked at again
    project.prepare()
    return {row["id"]: row["part"] for row in read_csv(project.folder / SPLIT_RECORD)}


def describe(title: str, project: Project) -> None:
    rows = list(read_csv(project.folder / SPLIT / "parts.csv"))
    groups = Counter(row["group"] for row in rows)
    print(
        f"{title}: {dict(Counter(row['part'] for row in rows))}, {len(groups)} groups, the largest of "
        f"{max(groups.values())}"
    )


def main(source: str, scratch: str) -> None:
    signs = shutil.copytree(source, Path(scratch, "signs").resolve(), copy_function=shutil.copyfile)
    project = Project(Path(scratch, "project"), data__source=str(signs), models=["kernel"])
    files = np.random.default_rng(0).permutation(sorted(signs.glob("*/*")))
    whole = sides(project, remember=False)
    describe("colour", project)

    def moved(title: str, before: dict[str, str], remember: bool) -> None:
        after = sides(project, remember)
        print(
            f"{title}: {sum(after[image] != part for image, part in before.items())} of {len(before)} moved"
        )

    files = [path.rename(path.with_stem(f"renamed {at}")) for at, path in enumerate(files)]
    project.set(data__size=48)
    moved("renamed and at another size, without the record", whole, remember=False)
    hidden = {path: path.rename(path.with_name(f".{path.name}")) for path in files[: len(files) // 6]}
    fewer = sides(project, remember=False)
    for path, place in hidden.items():
        place.rename(path)
    moved("a fifth more", fewer, remember=True)
    moved("a fifth more, without the record", fewer, remember=False)
    for path in files:
        Image.open(path).convert("L").save(path)
    sides(project, remember=False)
    describe("gray", project)


if __name__ == "__main__":
    main(*sys.argv[1:])
