"""Telling harm from noise, from two detectors' answers on the same photos."""

from collections.abc import Sequence

import numpy as np

from roadsigns.evaluate.detection import Row, Tally
from roadsigns.evaluate.gate import Verdict
from roadsigns.evaluate.params import Params

_RESAMPLES = 200


def judge_detections(old: Sequence[Row], new: Sequence[Row], params: Params) -> list[Verdict]:
    """One verdict per score. Its noise is how it varies when the shared photos are drawn again."""
    photos = np.intersect1d([row["id"] for row in old], [row["id"] for row in new])
    shared, whole = set(photos.tolist()), Tally.of(new).scores()
    sides = [Tally.of([row for row in rows if row["id"] in shared]) for rows in (old, new) if shared]
    draws = np.random.default_rng(0).poisson(1, (_RESAMPLES, len(photos)))
    places = [np.searchsorted(photos, side.photos) for side in sides]
    resampled = [[side.scores(draw[own]) for draw in draws] for side, own in zip(sides, places, strict=True)]
    verdicts = []
    for score, overall in whole.items():
        name, metric = f"finder-{score}", f"{params.split}_{score}"
        problems = params.below_floor(name, metric, overall)
        if not shared:
            verdicts.append(Verdict(name, None, overall, None, problems))
            continue
        before, after = (side.scores()[score] for side in sides)
        noise = np.std([first[score] - second[score] for first, second in zip(*resampled, strict=True)])
        allowed = params.slack(before) + params.z * float(noise)
        if before - after > allowed:
            problems.append(f"{metric} fell from {before:.2%} to {after:.2%}")
        verdicts.append(Verdict(name, before, after, allowed if allowed < before else None, problems))
    return verdicts
