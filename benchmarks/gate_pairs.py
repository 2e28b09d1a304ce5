"""False alarms of the gate's rule for an export, between the seeds that `benchmarks.training` kept.

python -m benchmarks.gate_pairs SCRATCH_OF_BENCHMARKS_TRAINING PROFILE
"""

import itertools
import sys
from pathlib import Path

import numpy as np

from benchmarks.common import ROOT
from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import VALIDATED_MODEL
from roadsigns.evaluate import params as check
from roadsigns.evaluate.gate import EXPORT, Outcomes, judge
from roadsigns.predict.runtime import Model


def main(scratch: str, profile: str) -> None:
    data, params = Dataset.of_photos(Path(scratch, "photos")), ParamsFile(ROOT / "params.yaml")
    labels, runs = data.labels[data.val], []
    for folder in sorted(Path(scratch, "kept").glob(f"{profile}-*")):
        model = Model(folder / VALIDATED_MODEL.name)
        answers = model.run(data.images[data.val], "probabilities")
        accepted = answers.max(axis=1) >= model.metadata.threshold
        runs.append(
            Outcomes(
                (answers.argmax(1) == labels) * 1.0, answers[np.arange(len(labels)), labels], accepted * 1.0
            )
        )
    settings, groups = params.get("check", check.Params), data.groups[data.val]
    verdicts = [judge(EXPORT, *pair, labels, groups, settings) for pair in itertools.permutations(runs, 2)]
    drop = np.median([verdict.detectable_drop for verdict in verdicts])
    print(
        f"{sum(bool(v.problems) for v in verdicts)} of {len(verdicts)} pairs fail; the detectable drop is "
        f"{drop:.2%}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
