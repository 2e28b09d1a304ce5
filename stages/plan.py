"""Check all params before any work, and note what the chosen models need."""

import shutil
from pathlib import Path

from roadsigns.core.dataset import EXTRACT, METRICS, MODELS, PLAN, REDUCE
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.store import write_json
from roadsigns.plan import check_params, link_source_into_experiment
from roadsigns.sources.ingest import check_source


def main() -> None:
    params = ParamsFile()
    needs = check_params(params)
    source = params.get("data.source", str)
    link_source_into_experiment(Path(source))
    check_source(source)

    shutil.rmtree(PLAN, ignore_errors=True)
    write_json(PLAN / "ingest.json", {"params_checked": True})  # puts this stage before `ingest`
    write_json(PLAN / "augment.json", {model: need.augmentation for model, need in needs.items()})
    write_json(
        PLAN / "reduce.json",
        {model: {name: name in need.reduced for name in need.features} for model, need in needs.items()},
    )
    features = params.get("extract", dict)
    for feature in features:
        wanted = any(feature in need.features for need in needs.values())
        write_json(PLAN / "extract" / f"{feature}.json", wanted)

    # DVC leaves the outputs of a stage that left the matrix. They stay in its cache.
    runs, colors = params.runs(), list(map(str, params.colors()))
    for folder, current in [(MODELS, runs), (EXTRACT, colors), (REDUCE, colors)]:
        for old in folder.glob("*/"):
            if old.name not in current:
                shutil.rmtree(old)
    for color in ("rgb", "gray"):
        for old in METRICS.glob(f"*-{color}.json"):
            if old.stem not in runs:
                old.unlink()


if __name__ == "__main__":
    with reported():
        main()
