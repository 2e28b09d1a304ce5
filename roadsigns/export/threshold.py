"""The least confidence that is accepted."""

import numpy as np
from scipy.special import expit, logit

_USUAL = 0.7
_USUAL_WEIGHT = 8  # as many validation signs below the threshold would have


def fit_threshold(probabilities: np.ndarray, groups: np.ndarray, accept_share: float) -> float:
    """The confidence that `accept_share` of the validation images reach, steadied where they are few.

    On a hundred images that quantile is the luck of two of them, so it is drawn towards a usual value.
    """
    count, classes = probabilities.shape
    quantile = np.quantile(probabilities.max(axis=1).astype(float), 1 - accept_share, method="lower")
    # Frames of one sign are worth more than one image, and less than as many signs.
    evidence = (1 - accept_share) * np.sqrt(count * len(np.unique(groups)))
    trust = evidence / (evidence + _USUAL_WEIGHT)
    steadied = expit(trust * logit(np.clip(quantile, 1e-6, 1 - 1e-6)) + (1 - trust) * logit(_USUAL))
    # However weak the model, an answer nearer to a guess than to certainty is not accepted.
    return round(max(float(steadied), (1 + 1 / classes) / 2) - 1e-6, 6)
