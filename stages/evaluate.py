"""Paired predictions for the gate, and curves, confusion matrices and figures."""

from roadsigns.core.dataset import Dataset, read_manifest
from roadsigns.core.drawing import save
from roadsigns.core.params import ParamsFile, Seed
from roadsigns.core.paths import EXPORTED_MODEL, MODELS, PLOTS, PREDICTIONS, VALIDATED_MODEL
from roadsigns.core.stage import run_stage
from roadsigns.core.store import write_csv
from roadsigns.evaluate.data_figures import data_figures
from roadsigns.evaluate.leaderboard import ranked_runs
from roadsigns.evaluate.model_figures import model_figures
from roadsigns.evaluate.runs import Run
from roadsigns.evaluate.tables import confusion_rows, paired_predictions
from roadsigns.predict.runtime import Model


def main(params: ParamsFile) -> None:
    data, manifest = Dataset.load(), read_manifest()
    runs = [Run(MODELS / name, data) for name in sorted(ranked_runs())]
    judged = params.get("check.split", str)
    exported = Model(VALIDATED_MODEL if judged == "val" else EXPORTED_MODEL)
    write_csv(PREDICTIONS, paired_predictions(runs, exported, manifest, judged))
    for run in runs:
        write_csv(PLOTS / "confusion" / f"{run.name}.csv", confusion_rows(run))
        one_step = [{"step": 0, "val_loss": run.chosen["val_loss"]}]
        write_csv(PLOTS / "curves" / f"{run.name}.csv", run.summary["history"] or one_step)
    augment, seed = params.get("augment", dict), params.get("seed", Seed)
    figures = data_figures(runs, augment, params.plain("extract.hog"), seed) | model_figures(runs)
    for name, figure in figures.items():
        if not data.photos:
            figure.suptitle("Rendered signs, not photos")
        save(figure, PLOTS / "figures" / f"{name}.png")


if __name__ == "__main__":
    run_stage(main)
