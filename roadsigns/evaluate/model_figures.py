"""Figures of trained models, with RGB beside gray."""

import numpy as np
import onnx
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator, PercentFormatter

from roadsigns.core.drawing import BLUE, ORANGE, montage, panels, show
from roadsigns.evaluate.calibration import reliability
from roadsigns.evaluate.runs import Run
from roadsigns.predict.runtime import Model

_ACCURACY_MARGIN = 0.05


def model_figures(runs: list[Run]) -> dict[str, Figure]:
    figures = {"cost": _cost(runs), "confusion": _confusions(runs), "calibration": _calibration(runs)}
    if stepped := [run for run in runs if run.summary["history"]]:
        figures["curves"] = _curves(stepped)
    for model in dict.fromkeys(run.model for run in runs):
        own = [run for run in runs if run.model == model]
        if len(own[0].summary["variants"]) > 1:
            figures[f"combinations-{model}"] = _combinations(own)
        if model == "cnn":
            figures["activations"] = _activations(own)
    return figures


def _curves(runs: list[Run]) -> Figure:
    figure, axes = panels(len(runs), 4, 2.6, 2.1)
    for axis, run in zip(axes, runs, strict=True):
        history = run.summary["history"]
        steps = [record["step"] for record in history]
        for key, name, color in [("train_loss", "training", BLUE), ("val_loss", "validation", ORANGE)]:
            axis.plot(steps, [record[key] for record in history], color=color, label=name, linewidth=1)
        axis.set_title(f"{run.name} {run.chosen['variant']}")
        axis.set_ylim(bottom=0)
        axis.xaxis.set_major_locator(MaxNLocator(3))
        axis.yaxis.set_major_locator(MaxNLocator(3))
    axes[0].legend(title="loss by step")
    return figure


def _combinations(runs: list[Run]) -> Figure:
    """Training and validation accuracy of each variant of one model."""
    count = max(len(run.summary["variants"]) for run in runs)
    figure, axes = panels(len(runs), 2, 5, 1 + 0.24 * count)
    for axis, run in zip(axes, runs, strict=True):
        variants = run.summary["variants"]
        places = np.arange(len(variants))
        for shift, key, name, color in [
            (-0.2, "train", "training", BLUE),
            (0.2, "val", "validation", ORANGE),
        ]:
            axis.barh(places + shift, [v[f"{key}_accuracy"] for v in variants], 0.4, color=color, label=name)
        axis.set_yticks(places, [variant["variant"] for variant in variants])
        axis.set(xlim=(0, 1), ylim=(len(variants) - 0.4, -0.6))
        axis.set_title(run.name, loc="left")
        axis.xaxis.set_major_formatter(PercentFormatter(1))
    axes[-1].legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def _activations(runs: list[Run]) -> Figure:
    """What the first block of a convolutional network makes of one validation image."""
    data = runs[0].data
    image = data.images[data.val[:1]]
    figure, axes = panels(1 + len(runs), 3, 3.4, 3.7)
    show(axes[0], image[0], "Input")
    for axis, run in zip(axes[1:], runs, strict=True):
        model = onnx.load(run.folder / "model.onnx")
        first = next(node.output[0] for node in model.graph.node if node.op_type == "Relu")
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(first))
        maps = Model(model.SerializeToString()).run(image, first)[0]
        maps = maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-6)
        show(axis, montage(maps, 4, gap=np.nan), f"First layer of {run.name}", "viridis")
    return figure


def _confusions(runs: list[Run]) -> Figure:
    figure, axes = panels(len(runs), 4, 2.6, 2.7)
    for axis, run in zip(axes, runs, strict=True):
        shares = run.test_confusion / np.maximum(run.test_confusion.sum(axis=1, keepdims=True), 1)
        axis.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # the root shows rare mistakes
        axis.set(title=run.name, xticks=[], yticks=[], xlabel="predicted", ylabel="true class")
    return figure


def _cost(runs: list[Run]) -> Figure:
    figure, axes = panels(2, 2, 5, 3.6)
    models = list(dict.fromkeys(run.model for run in runs))
    costs = {
        "multiply_adds": "multiply-adds per image, without feature extraction",
        "parameters": "parameters",
    }
    for axis, (key, label) in zip(axes, costs.items(), strict=True):
        for run in runs:
            color = f"C{models.index(run.model)}"
            face = color if run.color == "rgb" else "white"
            axis.plot(
                run.chosen[key],
                run.chosen["test_accuracy"],
                "o",
                color=color,
                mfc=face,
                label=run.name,
                clip_on=False,
            )
        axis.set(xscale="log", xlabel=label, ylabel="test accuracy")
        axis.xaxis.set_major_formatter(EngFormatter(sep=""))
        axis.xaxis.set_minor_locator(NullLocator())
        lowest = min(run.chosen["test_accuracy"] for run in runs)
        axis.set_ylim(max(lowest - _ACCURACY_MARGIN, 0), 1)
        axis.yaxis.set_major_formatter(PercentFormatter(1))
        axis.set_xlim(*10 ** np.floor(np.log10(axis.get_xlim()) + [0, 1]))
    axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _calibration(runs: list[Run]) -> Figure:
    figure, axes = panels(len(runs), 4, 2.6, 2.3)
    for axis, run in zip(axes, runs, strict=True):
        shares, confidences, accuracies = reliability(run.test_probabilities, run.test_labels)
        axis.plot([0, 1], [0, 1], color="0.8", linewidth=1)
        axis.scatter(confidences, accuracies, 6 + 120 * np.sqrt(shares), BLUE, alpha=0.7, clip_on=False)
        axis.set(title=run.name, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    axes[0].set(xlabel="confidence", ylabel="accuracy")
    return figure
