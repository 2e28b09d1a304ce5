"""The first model of the leaderboard, calibrated, as one file."""

from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import BEST, EXPORT, EXPORTED_MODEL, METRICS, REFIT, VALIDATED_MODEL
from roadsigns.core.progress import say
from roadsigns.core.stage import run_stage
from roadsigns.core.store import write_json
from roadsigns.export.params import Params
from roadsigns.export.ship import export

# Few, so that `dvc metrics show` stays narrow.
METRICS_SHOWN = ("val_accuracy", "test_accuracy", "test_accepted", "threshold")


def main(params: ParamsFile) -> None:
    data = Dataset.load()
    exported = export(BEST, REFIT, data, params.get("export", Params))
    write_json(EXPORT / "card.json", exported.card)
    EXPORTED_MODEL.write_bytes(exported.model)
    VALIDATED_MODEL.write_bytes(exported.validated)
    write_json(METRICS / "export.json", data.marked({key: exported.card[key] for key in METRICS_SHOWN}))
    say(f"Exported {exported.card['model']} to {EXPORTED_MODEL}")


if __name__ == "__main__":
    run_stage(main)
