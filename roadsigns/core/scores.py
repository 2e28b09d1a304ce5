"""The one scoring function, and what it is made of.

Importing scikit-learn's metrics would add over half a second to each stage that scores.
"""

import numpy as np


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with true classes down and predicted ones across."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def per_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    right, true, said = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    return {
        "precision": right / np.maximum(said, 1),
        "recall": right / np.maximum(true, 1),
        "f1": 2 * right / np.maximum(true + said, 1),
        "support": true,
    }


def score(logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Accuracy, macro F1 over the classes that occur in `labels`, and log-loss."""
    predicted = logits.argmax(axis=1)
    classes = per_class(confusion(labels, predicted, logits.shape[1]))
    scores = {
        "accuracy": np.mean(predicted == labels),
        "macro_f1": classes["f1"][classes["support"] > 0].mean(),
        "loss": -log_softmax(logits)[np.arange(len(labels)), labels].mean(),
    }
    return {name: round(float(value), 6) for name, value in scores.items()}


def grouped_error(values: np.ndarray, groups: np.ndarray) -> float:
    """The standard error of the mean of `values`, when those in one group rise and fall together."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    return float(np.sqrt(totals @ totals * len(totals) / max(len(totals) - 1, 1)) / len(values))


def accuracy_interval(right: np.ndarray, groups: np.ndarray, z: float = 1.96) -> tuple[float, float]:
    """Wilson's 95% interval, with the sample size cut to what grouped images are worth."""
    accuracy, error = float(right.mean()), grouped_error(right, groups)
    worth = accuracy * (1 - accuracy) / error**2 if error > 1e-12 else len(np.unique(groups))
    count = min(worth, len(right))
    centre = (accuracy + z**2 / (2 * count)) / (1 + z**2 / count)
    half = z * np.sqrt(accuracy * (1 - accuracy) / count + z**2 / (4 * count**2)) / (1 + z**2 / count)
    return max(float(centre - half), 0), min(float(centre + half), 1)
