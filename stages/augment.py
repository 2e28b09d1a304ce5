"""Augmented copies of training images, in one folder per model."""

import shutil

from roadsigns import augment
from roadsigns.core.dataset import AUGMENT, PLAN, Dataset
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile, Seed
from roadsigns.core.store import read_json


def main() -> None:
    params, data = ParamsFile(), Dataset.load()
    settings, seed = params.get("augment", augment.Params), params.get("seed", Seed)
    kinds = read_json(PLAN / "augment.json")
    # The feature models share one set of copies, which `extract` reads. They need only its labels.
    jittered = AUGMENT / "jittered"
    augment.write("jittered" if "jittered" in kinds.values() else None, data, settings, seed, jittered)
    for model, kind in kinds.items():
        folder = AUGMENT / "models" / model
        if kind == "jittered":
            shutil.copytree(jittered, folder, ignore=shutil.ignore_patterns("images.npy"))
        else:
            augment.write(kind, data, settings, seed, folder)


if __name__ == "__main__":
    with reported():
        main()
