"""Choose the best model, and put calibration and "I don't know" into its graph.

The exported probabilities are `s * softmax(logits / temperature) + (1 - s) / classes`, where `s` is
the chance that the image shows a sign at all.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from sklearn.linear_model import LogisticRegression

from roadsigns.calibration import calibration_error, fit_temperature
from roadsigns.core.dataset import Dataset, spread
from roadsigns.core.errors import UserError
from roadsigns.core.scores import log_softmax, score
from roadsigns.core.store import read_array
from roadsigns.runtime import Model
from roadsigns.shipping.corruptions import corrupted
from roadsigns.shipping.params import Params
from roadsigns.training.scenes import scenery

_DETECTOR_IMAGES = 1000
_SIGN_ODDS = 200  # a real sign that is hard to read must not lose its calibration for looking odd
_TIE_BREAK_IMAGES = 100
_AGREEMENT = 1e-3


def best_by_validation(folders: list[Path], data: Dataset) -> Path:
    """Small validation sets often tie at 100%. Then the same images, spoiled, decide."""
    labels = data.labels[data.val]
    accuracies = [score(read_array(f / "val_logits.npy"), labels)["accuracy"] for f in folders]
    tied = [f for f, accuracy in zip(folders, accuracies, strict=True) if accuracy == max(accuracies)]
    if len(tied) == 1:
        return tied[0]
    rows = spread(data.val, _TIE_BREAK_IMAGES)
    models = [Model(folder / "model.onnx") for folder in tied]
    right = np.zeros(len(tied))
    for _, _, images in corrupted(data.images[rows]):
        right += [np.sum(m.run(images, "logits").argmax(1) == data.labels[rows]) for m in models]
    return tied[right.argmax()]


def export(folder: Path, data: Dataset, params: Params) -> tuple[bytes, dict[str, Any]]:
    """The model file, and what it achieves."""
    trained = Model(folder / "model.onnx")
    images, logits = data.images[data.val], read_array(folder / "val_logits.npy")
    _check_agreement(trained.run(images, "logits"), logits, folder)

    temperature = fit_temperature(logits, data.labels[data.val], data.groups[data.val])
    model = onnx.load(folder / "model.onnx")
    _append_probabilities(model.graph, temperature, *_sign_detector(trained, data), len(data.classes))
    exported = Model(model.SerializeToString())
    confidence = exported.run(images, "probabilities").max(axis=1)
    # However weak the model, an answer nearer to a guess than to certainty is not accepted.
    halfway = (1 + 1 / len(data.classes)) / 2
    threshold = max(float(np.quantile(confidence, 1 - params.accept_share, method="lower")), halfway)
    threshold = round(threshold - 1e-6, 6)
    helper.set_model_props(model, replace(trained.metadata, threshold=threshold).encode())
    onnx.checker.check_model(model)

    card = {"model": folder.name, "temperature": round(temperature, 4), "threshold": threshold}
    card["val_accepted"] = round(float(np.mean(confidence >= threshold)), 4)
    return model.SerializeToString(), card | _on_test(exported, threshold, folder, data)


def _check_agreement(from_file: np.ndarray, from_training: np.ndarray, folder: Path) -> None:
    gap = np.abs(np.exp(log_softmax(from_file)) - np.exp(log_softmax(from_training))).max()
    if not gap <= _AGREEMENT:
        raise UserError(
            f"{folder}/model.onnx differs from the trained model by {gap:.2g} in probability. "
            f"Train it again with `dvc repro --force --single-item train@{folder.name}`."
        )


def _sign_detector(model: Model, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """A linear layer on the embedding that tells training signs from scenery."""
    signs = data.images[spread(data.train, _DETECTOR_IMAGES)]
    others = scenery(signs, _DETECTOR_IMAGES, np.random.default_rng(1))
    embeddings = np.vstack([model.run(signs, "embedding"), model.run(others, "embedding")])
    is_sign = np.arange(len(embeddings)) < len(signs)
    centre = embeddings[is_sign].mean(axis=0)
    scale = 4 / (np.median(np.linalg.norm(embeddings - centre, axis=1)) + 1e-6)
    detector = LogisticRegression(class_weight="balanced", max_iter=500)
    detector.fit((embeddings - centre) * scale, is_sign)
    weights = detector.coef_.T * scale
    return weights, detector.intercept_ - centre @ weights + np.log(_SIGN_ODDS)


def _append_probabilities(
    graph: onnx.GraphProto, temperature: float, weights: np.ndarray, bias: np.ndarray, classes: int
) -> None:
    constants = {"temperature": temperature, "sign_weights": weights, "sign_bias": bias, "even": 1 / classes}
    for name, value in constants.items():
        graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
    steps = [
        ("Div", ["logits", "temperature"], "tempered"),
        ("Softmax", ["tempered"], "if_sign"),
        ("Gemm", ["embedding", "sign_weights", "sign_bias"], "sign_odds"),
        ("Sigmoid", ["sign_odds"], "is_sign"),
        ("Sub", ["if_sign", "even"], "above_even"),
        ("Mul", ["above_even", "is_sign"], "kept_above_even"),
        ("Add", ["kept_above_even", "even"], "mixed"),
        ("Relu", ["mixed"], "probabilities"),  # rounding can leave a trace below zero
    ]
    graph.node.extend(helper.make_node(kind, inputs, [output]) for kind, inputs, output in steps)
    del graph.output[:]
    graph.output.append(
        helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", classes])
    )


def _on_test(exported: Model, threshold: float, folder: Path, data: Dataset) -> dict[str, float]:
    labels = data.labels[data.test]
    probabilities = exported.run(data.images[data.test], "probabilities")
    accepted, right = probabilities.max(axis=1) >= threshold, probabilities.argmax(axis=1) == labels
    figures = {
        "test_accuracy": right.mean(),
        "test_accepted": accepted.mean(),
        "test_mistakes": np.sum(~right),
        "test_mistakes_not_accepted": np.sum(~right & ~accepted),
        "test_loss_uncalibrated": score(read_array(folder / "test_logits.npy"), labels)["loss"],
        "test_loss": score(np.log(probabilities + 1e-12), labels)["loss"],
        "test_calibration_error": calibration_error(probabilities, labels),
    }
    return {name: round(np.asarray(value).item(), 6) for name, value in figures.items()}
