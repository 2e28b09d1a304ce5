"""The leaderboard, paired predictions, curves, confusion matrices and figures."""

from roadsigns.core.dataset import AUGMENT, METRICS, MODELS, PLOTS, Dataset, read_paths
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.store import write_csv
from roadsigns.drawing import save
from roadsigns.evaluation import data_figures, model_figures
from roadsigns.evaluation.runs import Run, leaderboard
from roadsigns.evaluation.tables import confusion_rows, paired_predictions
from roadsigns.features import hog


def main() -> None:
    params, data = ParamsFile(), Dataset.load()
    runs = [Run(MODELS / name, data) for name in params.runs()]
    stepped = [run for run in runs if run.summary["history"]]
    write_csv(METRICS / "leaderboard.csv", leaderboard(runs))
    judged = params.get("check.split", str)
    write_csv(METRICS / "predictions.csv", paired_predictions(runs, data, read_paths(), judged))
    for run in runs:
        write_csv(PLOTS / "confusion" / f"{run.name}.csv", confusion_rows(run))
        one_step = [{"step": 0, "val_loss": run.chosen["val_loss"]}]
        write_csv(PLOTS / "curves" / f"{run.name}.csv", run.summary["history"] or one_step)

    figures = {
        "samples": data_figures.samples(data, AUGMENT),
        "classes": data_figures.class_histogram(data, AUGMENT),
        "cost": model_figures.cost(runs),
        "confusion": model_figures.confusions(runs),
        "calibration": model_figures.calibration(runs),
    }
    if stepped:
        figures["curves"] = model_figures.curves(stepped)
    for model in params.models():
        own = [run for run in runs if run.model == model]
        if len(own[0].summary["variants"]) > 1:
            figures[f"combinations-{model}"] = model_figures.combinations(own)
        if model == "cnn":
            figures["activations"] = model_figures.activations(own)
    if any(hog.LETTER in variant["variant"] for run in runs for variant in run.summary["variants"]):
        figures["hog"] = data_figures.hog_picture(data, params.get("extract.hog", hog.Params))
    for name, figure in figures.items():
        save(figure, PLOTS / "figures" / f"{name}.png")


if __name__ == "__main__":
    with reported():
        main()
