"""Check all params before any work, and note what the chosen models need."""

import shutil
from pathlib import Path

from roadsigns import local_data
from roadsigns.core.dataset import EXTRACT, METRICS, MODELS, PLAN, REDUCE
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.plugins import plugin_names
from roadsigns.core.store import write_json
from roadsigns.plan import check_params
from roadsigns.sources.ingest import BUILT_IN, check_source


def main() -> None:
    params = ParamsFile()
    needs = check_params(params)
    source = params.get("data.source", str)
    if source not in BUILT_IN:
        local_data.prepare(Path(source))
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
    for color in ("rgb", "gray"):
        if color not in params.colors():
            shutil.rmtree(EXTRACT / color, ignore_errors=True)
            shutil.rmtree(REDUCE / color, ignore_errors=True)
        for run in {f"{model}-{color}" for model in plugin_names("models")} - set(params.runs()):
            shutil.rmtree(MODELS / run, ignore_errors=True)
            (METRICS / f"{run}.json").unlink(missing_ok=True)


if __name__ == "__main__":
    with reported():
        main()
