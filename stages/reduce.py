"""Give each model its features, with their training statistics and reductions."""

import shutil
import sys
from functools import cache

import numpy as np
from safetensors.numpy import save

from roadsigns.core.dataset import EXTRACT, PLAN, REDUCE, SPLIT, TRAIN
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.store import read_array, read_json, write_json
from roadsigns.reduce import Params, reduction, standardisation


def main(color: str) -> None:
    params = ParamsFile().get("reduce", Params)
    parts = read_array(SPLIT / "rows.npy")["part"]

    @cache
    def fitted(feature: str, reduced: bool) -> bytes:
        values = read_array(EXTRACT / color / feature / "values.npy")
        rows = np.concatenate([np.flatnonzero(parts == TRAIN), np.arange(len(parts), len(values))])
        statistics = standardisation(values, rows)
        return save(statistics | (reduction(values, rows, statistics, params) if reduced else {}))

    for model, features in read_json(PLAN / "reduce.json").items():
        out = REDUCE / color / model
        about = {name: read_json(EXTRACT / color / name / "about.json") for name in features}
        write_json(out / "features.json", about)
        for name, reduced in features.items():
            (out / f"{name}.safetensors").write_bytes(fitted(name, reduced))
            # A copy lets `train` depend on this folder alone. DVC's cache stores it once.
            shutil.copyfile(EXTRACT / color / name / "values.npy", out / f"{name}.npy")


if __name__ == "__main__":
    with reported():
        main(*sys.argv[1:])
