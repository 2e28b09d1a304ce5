"""`roadsigns evaluate`: printing a model's scores."""

import json
from pathlib import Path
from typing import Any

from roadsigns.cli.output import print_rows, printable
from roadsigns.core.params import ParamsFile
from roadsigns.evaluate.assessment import describe_accuracy
from roadsigns.evaluate.detection import describe_detection
from roadsigns.predict.classifier import Classifier
from roadsigns.standalone.scoring import evaluate


def run(
    params: ParamsFile, model: Path | None, against: Path | None, finder: Path | None, style: str
) -> None:
    report = evaluate(params, Classifier(model), Classifier(against) if against else None, finder)
    if style == "json":
        print(json.dumps(report, indent=1))
        return
    print_rows(sorted(report["classes"], key=lambda row: row["recall"]), "table")
    if report["confusions"]:
        print("\nWorst confusions:")
        print_rows(report["confusions"], "table")
    scope = "the test split" if report["split"] == "test" else "all images, as the data has no test split"
    lines = ["", f"Scored on {scope}.", *_scores(model or "The ready GTSRB model", report)]
    if against:
        lines += [*_scores(against, report["against"]), "", *_comparison(against, report["comparison"])]
    print("\n".join(map(printable, lines)))


def _scores(name: Path | str, report: dict[str, Any]) -> list[str]:
    lines = [f"{name}: accuracy {describe_accuracy(report)}"]
    if unknown := report["unknown_classes"]:
        lines.append(
            f"  Not scored: {unknown.total():,} images of {len(unknown)} classes that it lacks "
            f"({', '.join(unknown)}). It accepts {report['unknown_accepted']:,} of them."
        )
    if "detection" in report:
        lines.append(f"  With the finder: {describe_detection(report['detection'])}.")
    return lines


def _comparison(against: Path, result: dict[str, Any]) -> list[str]:
    low, high = result["interval"]
    drop = result["detectable_drop"]
    return [
        f"Against {against}: {result['verdict']}.",
        f"  Accuracy differs by {result['difference']:+.2%} (95% interval {low:+.1%} to {high:+.1%}) on "
        f"{result['images']:,} images.",
        f"  Only the model is right on {result['only_model_right']:,}, and only the other on "
        f"{result['only_against_right']:,}.",
        f"  The smallest drop that would show is {drop:.2%}."
        if drop
        else "  The images are too few to show any drop.",
        *(f"  - {problem}" for problem in result["regressions"]),
    ]
