"""`roadsigns audit`: printing and drawing the findings."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.cli.output import printable
from roadsigns.core.params import ParamsFile
from roadsigns.predict.classifier import Classifier
from roadsigns.standalone.audit import Pair, audit
from roadsigns.standalone.settings import require_outside

_LISTED = 10


def run(params: ParamsFile, style: str, plot: Path | None, model: Path | None) -> None:
    if plot:
        from roadsigns.core.drawing import check_target

        check_target(plot)
        require_outside(plot, params)
    report, pairs = audit(params, Classifier(model) if model else None)
    print(json.dumps(report, indent=1) if style == "json" else "\n".join(map(printable, _lines(report))))
    if plot:
        _draw(pairs, plot)


def _lines(report: dict[str, Any]) -> list[str]:
    width = max(map(len, report["classes"]))
    sides = report["image_sizes"]
    lines = [f"Layout: {report['layout']}", f"{report['images']:,} images in {report['groups']:,} groups"]
    lines.append("Image sides in pixels: " + ", ".join(f"{name} {value}" for name, value in sides.items()))
    lines += ["", f"{len(report['classes'])} classes:"]
    for name, counts in report["classes"].items():
        lines.append(
            f"  {name:<{width}}  " + ", ".join(f"{count:,} {part}" for part, count in counts.items())
        )
    findings = {
        "Unreadable files": report["unreadable"],
        **{f"Skipped {reason}": paths for reason, paths in report["skipped"].items()},
        "Sets of duplicates": [" = ".join(paths[:4]) for paths in report["duplicates"]],
        "Identical images with different labels": [" = ".join(paths[:4]) for paths in report["conflicts"]],
        "Test images leaked from training": report["leaked"],
        "Images that are left out, as they repeat ones in another split": report["left_out"],
        "Likely wrong labels, most likely first": [
            "{path}: labelled {label}, looks like {suggested} ({score:.2f})".format(**suspect)
            for suspect in report["suspects"]
        ],
    }
    for title, items in findings.items():
        lines += ["", f"{title}: {len(items):,}", *(f"  {item}" for item in items[:_LISTED])]
        if len(items) > _LISTED:
            lines.append("  … `--format json` lists them all")
    return lines


def _draw(pairs: list[Pair], path: Path) -> None:
    from roadsigns.core.drawing import montage, panels, save, shortened, show

    figure, axes = panels(max(len(pairs), 1), 4, 2.8, 2.1)
    if not pairs:
        show(axes[0], np.full((1, 2, 3), 255), "No likely wrong labels, and no duplicates")
    for axis, pair in zip(axes, pairs, strict=False):
        show(
            axis, montage(pair.images, 2), "\n".join(shortened(printable(line), 36) for line in pair.captions)
        )
    save(figure, path)
