"""Recipe A's multi-layer perceptron, on each feature combination and on reduced features."""

from pydantic import PositiveInt

from roadsigns.core.params import Fraction
from roadsigns.features.reduce import most_variable
from roadsigns.training.feature_study import Features, StudyParams
from roadsigns.training.job import Job, Trained


class Params(StudyParams):
    variance_kept: Fraction
    reduced_hidden: list[PositiveInt]


def hidden_widths(inputs: int, classes: int) -> list[int]:
    """Each a third of the layer before, while at least twice the classes; never none."""
    widths = []
    while (inputs := inputs // 3) >= 2 * classes:
        widths.append(inputs)
    return widths or [2 * classes]


def train(job: Job, params: Params) -> list[Trained]:
    features = Features(job)
    trained = []
    for names in params.combinations():
        kept = most_variable(features.statistic(names, "variance"), params.variance_kept)
        hidden = hidden_widths(len(kept), len(job.data.classes))
        trained.append(features.fit_perceptron(features.view(names, kept), hidden, params))
    for name in params.reduced:
        _, view = features.reduced_views(name)
        trained.append(features.fit_perceptron(view, params.reduced_hidden, params))
    return trained
