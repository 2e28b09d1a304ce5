"""Recipe A's multinomial logistic regression, on each feature combination and on reduced features."""

from roadsigns.training.feature_study import Features, StudyParams
from roadsigns.training.job import Job, Trained


class Params(StudyParams):
    pass


def train(job: Job, params: Params) -> list[Trained]:
    features = Features(job)
    views = [features.view(names) for names in params.combinations()]
    views += [view for name in params.reduced for view in features.reduced_views(name)]
    return [features.fit_perceptron(view, [], params) for view in views]
