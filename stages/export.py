"""The first model of the leaderboard, calibrated, as one file."""

from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import EXPORT, EXPORTED_MODEL, METRICS, MODELS
from roadsigns.core.progress import say
from roadsigns.core.stage import run_stage
from roadsigns.core.store import write_json
from roadsigns.evaluate.leaderboard import ranked_runs
from roadsigns.export.params import Params
from roadsigns.export.ship import export

# Few, so that `dvc metrics show` stays narrow.
METRICS_SHOWN = ("val_accuracy", "test_accuracy", "test_accepted", "threshold")


def main(params: ParamsFile) -> None:
    best = ranked_runs()[0]
    model, card = export(MODELS / best, Dataset.load(), params.get("export", Params))
    write_json(EXPORT / "card.json", card)
    EXPORTED_MODEL.write_bytes(model)
    write_json(METRICS / "export.json", {key: card[key] for key in METRICS_SHOWN})
    say(f"Exported {best} to {EXPORTED_MODEL}")


if __name__ == "__main__":
    run_stage(main)
