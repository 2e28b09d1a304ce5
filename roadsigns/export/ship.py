"""Put calibration and "I don't know" into a trained model's graph.

The exported probabilities are `s * softmax(logits / temperature) + (1 - s) / classes`, where `s` is
the chance that the image shows a sign at all.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from sklearn.linear_model import LogisticRegression

from roadsigns.augment.corruptions import spoiled_sample
from roadsigns.augment.scenery import scenery
from roadsigns.core.dataset import Dataset
from roadsigns.core.errors import UserError
from roadsigns.core.model_file import Metadata, sealed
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
_SURE = 0.98  # from here on it counts as certain, so that its noise does not drown the classes' evidence
_FEWEST_IMAGES = 30  # for the temperature. Below that, spoiled training images help, or luck would decide
_LEGIBLE = 0.91  # of rendered signs. The rest are worse than photos, and would drag the threshold down
_DETECTOR_IMAGES = 1000
_DETECTOR_RADIUS = 4  # embeddings are scaled to this median length, so that one penalty suits every model
_AGREEMENT = 1e-3


@dataclass(frozen=True)
class Exported:
    model: bytes
    validated: bytes
    """The same before it learned the validation photos, and so the one to score on them."""
    card: dict[str, Any]


def export(validated: Path, refitted: Path, data: Dataset, params: Params) -> Exported:
    """From the folders of one model before and after its refit."""
    before, temperature = calibrated(validated, data, params, SIGN_ODDS)
    trained = (refitted / "model.onnx").read_bytes()
    after = before
    if trained != (validated / "model.onnx").read_bytes():
        after = _sealed(_with_probabilities(trained, data, temperature, SIGN_ODDS), Model(before).metadata)
    logits = read_array(refitted / "test_logits.npy")
    return Exported(after, before, make_card(Model(after), Model(before), logits, data, temperature))


def calibrated(folder: Path, data: Dataset, params: Params, sign_odds: float) -> tuple[bytes, float]:
    """The model file and its temperature, from training and validation images alone."""
    trained = Model(folder / "model.onnx")
    images, logits = data.images[data.val], read_array(folder / "val_logits.npy")
    _check_agreement(trained.run(images, "logits"), logits, trained.metadata.name)
    temperature = _temperature(trained, logits, data)
    model = _with_probabilities((folder / "model.onnx").read_bytes(), data, temperature, sign_odds)
    probabilities = Model(model.SerializeToString()).run(images, "probabilities")
    kept = np.argsort(-probabilities.max(axis=1))[: None if data.photos else round(_LEGIBLE * len(images))]
    threshold = fit_threshold(probabilities[kept], data.groups[data.val[kept]], params.accept_share)
    return _sealed(model, replace(trained.metadata, threshold=threshold)), temperature


def _temperature(trained: Model, val_logits: np.ndarray, data: Dataset) -> float:
    logits, rows = val_logits, data.val
    if len(rows) < _FEWEST_IMAGES:
        spoiled, origins = spoiled_sample(data.images, data.train, 2 * (_FEWEST_IMAGES - len(rows)))
        logits, rows = np.vstack([logits, trained.run(spoiled, "logits")]), np.concatenate([rows, origins])
    return fit_temperature(logits, data.labels[rows], data.groups[rows])


def _with_probabilities(
    trained: bytes, data: Dataset, temperature: float, sign_odds: float
) -> onnx.ModelProto:
    model = onnx.load_from_string(trained)
    weights, bias = _sign_detector(Model(trained), data)
    _append_probabilities(model.graph, temperature, weights, bias + np.log(sign_odds), len(data.classes))
    return model


def _sealed(model: onnx.ModelProto, metadata: Metadata) -> bytes:
    helper.set_model_props(model, metadata.encode())
    onnx.checker.check_model(model)
    return sealed(model.SerializeToString())


def _check_agreement(from_file: np.ndarray, from_training: np.ndarray, name: str) -> None:
    gap = np.abs(np.exp(log_softmax(from_file)) - np.exp(log_softmax(from_training))).max()
    if not gap <= _AGREEMENT:
        raise UserError(
            f"The file of {name} differs from the trained model by {gap:.2g} in probability. "
            f"Train it again with `dvc repro --force --single-item train@{name}`."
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
    constants = {"temperature": temperature, "sign_weights": weights, "sign_bias": bias}
    constants |= {"even": 1 / classes, "sure": _SURE, "one": 1}
    for name, value in constants.items():
        graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
    steps = [
        ("Div", ["logits", "temperature"], "tempered"),
        ("Softmax", ["tempered"], "if_sign"),
        ("Gemm", ["embedding", "sign_weights", "sign_bias"], "sign_odds"),
        ("Sigmoid", ["sign_odds"], "sign_chance"),
        ("Div", ["sign_chance", "sure"], "of_sure"),
        ("Min", ["of_sure", "one"], "is_sign"),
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
