"""The least confidence that is accepted.

It is worked out on margins: the log odds of the best class against the mean of the others. Known signs
crowd around one margin, and unknown ones fall short of it, even where both round to a confidence of 1.
"""

import numpy as np
from scipy.special import expit, logit

_USUAL = 0.75  # as a share of the median margin
_HALF_USUAL_AT = 10  # images, whose median is a matter of luck too
_ESTIMATE_WEIGHT = 3  # as many validation signs below the threshold would have
_TAIL_START = 0.2


def fit_threshold(probabilities: np.ndarray, groups: np.ndarray, accept_share: float) -> float:
    """The confidence that `accept_share` of the validation images reach, steadied where they are few.

    On a hundred images that quantile is the luck of two of them, so it is drawn towards an estimate
    from the bulk of the images.
    """
    count, classes = probabilities.shape
    margins = logit(probabilities.max(axis=1).astype(float).clip(max=1 - 1e-6)) + np.log(classes - 1)
    refused = max(1 - accept_share, 1e-9)
    quantile, start, median = np.quantile(margins, [refused, _TAIL_START, 0.5], method="lower")
    # A weak model's margins spread further than is usual. An exponential tail says how far.
    extrapolated = start - (median - start) * np.log(_TAIL_START / refused) / np.log(0.5 / _TAIL_START)
    estimate = min(_USUAL * median * count / (count + _HALF_USUAL_AT), extrapolated)
    # Frames of one sign are worth more than one image, and less than as many signs.
    evidence = refused * np.sqrt(count * len(np.unique(groups)))
    margin = np.average([quantile, estimate], weights=[evidence, _ESTIMATE_WEIGHT])
    # However weak the model, an answer nearer to a guess than to certainty is not accepted.
    return round(max(float(expit(margin - np.log(classes - 1))), (1 + 1 / classes) / 2) - 1e-6, 6)
