"""Making confidence mean what it says, and measuring whether it does."""

import numpy as np
from scipy.optimize import minimize_scalar

from roadsigns.core.scores import log_softmax

BINS = 15
_MISTAKES_PER_SIGN = 5


def fit_temperature(logits: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> float:
    """The divisor of the logits that gives the least log-loss."""
    # One odd sign, wrong in all its frames, must not set the confidence for all others.
    wrong = logits.argmax(axis=1) != labels
    most = max(_MISTAKES_PER_SIGN, wrong.sum() / 10)
    weights = np.where(wrong, most / np.maximum(np.bincount(groups, wrong)[groups], most), 1)
    # As in Platt scaling, allow for one unseen mistake. Otherwise a small set with no mistakes
    # would drive the temperature to zero.
    doubt = 1 / (len(labels) + 2)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(logits / np.exp(log_temperature))
        of_truth = np.average(logs[np.arange(len(labels)), labels], weights=weights)
        return -((1 - doubt) * of_truth + doubt * logs.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))


def reliability(probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Share of the images, mean confidence and accuracy, for each confidence bin in use."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    confidences, accuracies = (
        np.bincount(bins, values)[used] / counts[used] for values in (confidence, right)
    )
    return counts[used] / len(labels), confidences, accuracies


def calibration_error(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The expected calibration error, over equal-width bins."""
    shares, confidences, accuracies = reliability(probabilities, labels)
    return float(shares @ np.abs(confidences - accuracies))
