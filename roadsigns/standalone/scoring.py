"""`roadsigns evaluate`: model files on labelled data, without training."""

import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.model_file import Metadata
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.core.scenes import UNSCORED, Scene, read_scenes
from roadsigns.core.scores import grouped_error
from roadsigns.core.store import read_array
from roadsigns.evaluate import params as check
from roadsigns.evaluate.assessment import assess
from roadsigns.evaluate.detection import summary
from roadsigns.evaluate.gate import EXPORT, Outcomes, judge
from roadsigns.evaluate.matching import judged_rows
from roadsigns.ingest.labels import label_key
from roadsigns.ingest.params import Params
from roadsigns.ingest.store import describe, ingest
from roadsigns.predict.classifier import Classifier
from roadsigns.predict.detector import Detector
from roadsigns.split.findings import Findings, examine


@dataclass(frozen=True)
class _Answers:
    classifier: Classifier
    probabilities: np.ndarray
    labels: np.ndarray
    """Among the model's classes; -1 where it lacks the image's."""
    detection: dict[str, float] | None

    def outcomes(self, rows: np.ndarray) -> Outcomes:
        """An image of a class that the model lacks is wrong."""
        probabilities, labels = self.probabilities[rows], self.labels[rows]
        of_truth = np.where(labels >= 0, probabilities[np.arange(len(labels)), labels], 0)
        accepted = probabilities.max(axis=1) >= self.classifier.metadata.threshold
        return Outcomes((probabilities.argmax(axis=1) == labels) * 1.0, of_truth, accepted * 1.0)


def evaluate(
    params: ParamsFile, model: Classifier, against: Classifier | None = None, finder: Path | None = None
) -> dict[str, Any]:
    """On the test split where the data has one, and otherwise on all of it."""
    models, answers = [model] + ([against] if against else []), dict[Classifier, _Answers]()
    detectors = {each: Detector(each, finder) for each in models}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for size in {each.metadata.data_size for each in models}:
            folder = Path(scratch, str(size))
            reading = params.get("data", Params).model_copy(update={"size": size})
            info = ingest(reading, folder, for_training=False, scenes=None if answers else folder / "scenes")
            if not answers:
                say(describe(info))
                found, scenes = examine(folder), read_scenes(folder / "scenes")
                if finder and not scenes:
                    raise UserError(
                        f"The data has no boxes to score {finder} on. Give whole photos with boxes."
                    )
            for each in (each for each in models if each.metadata.data_size == size):
                probabilities = each.probabilities(read_array(folder / "images.npy"))
                positions = match_classes(info, each.metadata)
                detection = _detection(detectors[each], scenes, positions)
                answers[each] = _Answers(each, probabilities, positions[found.labels], detection)
    report = {
        "split": "test" if set(info["counts"]) == {"test"} else "all",
        **_assessment(answers[model], found),
    }
    if against:
        comparison = _comparison(answers[against], answers[model], found, params.get("check", check.Params))
        report |= {"against": _assessment(answers[against], found), "comparison": comparison}
    return report


def match_classes(info: dict[str, Any], model: Metadata) -> np.ndarray:
    """For each class of the ingested data its position in the model, or -1: by name, or else by id."""

    def positions(texts: list[str], known: list[str]) -> np.ndarray:
        # Letter case and punctuation count only where they tell two classes apart.
        uses = Counter(map(_words, known))
        loosely = {_words(name): at for at, name in enumerate(known) if uses[_words(name)] == 1}
        exactly = {name: at for at, name in enumerate(known)}
        return np.array([exactly.get(text, loosely.get(_words(text), -1)) for text in texts])

    by_name = positions(info["classes"], model.class_names)
    by_id = positions(info["labels"], list(map(str, model.class_ids)))
    # Two data sets may number their classes differently, so ids count only while no name says otherwise.
    is_contradicted = ((by_name >= 0) & (by_name != by_id)).any()
    if not is_contradicted and (by_id != by_name).any():
        say(
            f"Classes are matched by id, such as {info['classes'][by_id.argmax()]} with "
            f"{model.class_names[by_id.max()]!r}."
        )
    return by_name if is_contradicted else by_id


def _words(name: str) -> str:
    return " ".join(label_key(name).replace("-", " ").replace("_", " ").split())


def _assessment(answers: _Answers, found: Findings) -> dict[str, Any]:
    about, known = answers.classifier.metadata, answers.labels >= 0
    if not known.any():
        raise UserError(
            f"{answers.classifier.path} has none of the data's classes. It knows "
            f"{', '.join(about.class_names[:5])}, …, and the data has {', '.join(found.classes[:5])}. Name "
            "the classes as the model does, or by their ids."
        )
    probabilities, groups = answers.probabilities[known], found.groups[known]
    assessment = assess(probabilities, about.threshold, answers.labels[known], groups, about.class_names)
    unknown = Counter(found.classes[label] for label in found.labels[~known])
    accepted = answers.probabilities[~known].max(axis=1, initial=0) >= about.threshold
    return {
        "model": str(answers.classifier.path),
        **assessment,
        "unknown_classes": unknown,
        "unknown_accepted": int(accepted.sum()),
    } | ({"detection": answers.detection} if answers.detection else {})


def _detection(detector: Detector, scenes: list[Scene], positions: np.ndarray) -> dict[str, float] | None:
    """A sign of a class that the model lacks is not scored."""
    if not scenes:
        return None
    labels = (np.where(scene.labels == UNSCORED, UNSCORED, positions[scene.labels]) for scene in scenes)
    return summary(judged_rows(detector, [replace(scene, labels=next(labels)) for scene in scenes]))


def _comparison(old: _Answers, new: _Answers, found: Findings, params: check.Params) -> dict[str, Any]:
    """By the gate's rule for an export, in both directions."""
    rows = np.flatnonzero((old.labels >= 0) | (new.labels >= 0))
    before, after = old.outcomes(rows), new.outcomes(rows)
    classes, groups = np.array(found.classes)[found.labels[rows]], found.groups[rows]
    params = params.model_copy(update={"split": "test"})
    forward, backward = (
        judge(EXPORT, *pair, classes, groups, params) for pair in [(before, after), (after, before)]
    )
    gains = after.right - before.right
    margin = 1.96 * grouped_error(gains, groups)
    verdicts = {(True, False): "worse", (False, True): "better", (True, True): "mixed"}
    return {
        "verdict": verdicts.get((bool(forward.problems), bool(backward.problems)), "no clear difference"),
        "images": len(rows),
        "difference": round(float(gains.mean()), 6),
        "interval": [round(float(gains.mean() + side * margin), 6) for side in (-1, 1)],
        "only_model_right": int(np.sum(gains > 0)),
        "only_against_right": int(np.sum(gains < 0)),
        "detectable_drop": forward.detectable_drop,
        "regressions": [problem.removeprefix("test_") for problem in forward.problems],
    }
