"""Put calibration and "I don't know" into a trained model's graph.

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

from roadsigns.augment.scenery import scenery
from roadsigns.core.dataset import Dataset
from roadsigns.core.errors import UserError
from roadsigns.core.model_file import sealed
from roadsigns.core.sampling import spread
from roadsigns.core.scores import log_softmax
from roadsigns.core.store import read_array
from roadsigns.evaluate.calibration import fit_temperature
from roadsigns.export.card import make_card
from roadsigns.export.params import Params
from roadsigns.export.threshold import fit_threshold
from roadsigns.predict.runtime import Model

SIGN_ODDS = 50
"""That an image shows a sign. A sign that is hard to read must not lose its calibration for looking odd."""
_DETECTOR_IMAGES = 1000
_DETECTOR_RADIUS = 4  # embeddings are scaled to this median length, so that one penalty suits every model
_AGREEMENT = 1e-3


def export(folder: Path, data: Dataset, params: Params) -> tuple[bytes, dict[str, Any]]:
    """The model file, and what it achieves."""
    content, temperature = calibrated(folder, data, params, SIGN_ODDS)
    return content, make_card(Model(content), read_array(folder / "test_logits.npy"), data, temperature)


def calibrated(folder: Path, data: Dataset, params: Params, sign_odds: float) -> tuple[bytes, float]:
    """The model file and its temperature, from training and validation images alone."""
    trained = Model(folder / "model.onnx")
    images, logits = data.images[data.val], read_array(folder / "val_logits.npy")
    _check_agreement(trained.run(images, "logits"), logits, folder)

    temperature = fit_temperature(logits, data.labels[data.val], data.groups[data.val])
    model = onnx.load(folder / "model.onnx")
    weights, bias = _sign_detector(trained, data)
    _append_probabilities(model.graph, temperature, weights, bias + np.log(sign_odds), len(data.classes))
    probabilities = Model(model.SerializeToString()).run(images, "probabilities")
    threshold = fit_threshold(probabilities, data.groups[data.val], params.accept_share)
    helper.set_model_props(model, replace(trained.metadata, threshold=threshold).encode())
    onnx.checker.check_model(model)
    return sealed(model.SerializeToString()), temperature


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
    scale = _DETECTOR_RADIUS / (np.median(np.linalg.norm(embeddings - centre, axis=1)) + 1e-6)
    detector = LogisticRegression(class_weight="balanced", max_iter=500)
    detector.fit((embeddings - centre) * scale, is_sign)
    weights = detector.coef_.T * scale
    return weights, detector.intercept_ - centre @ weights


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
