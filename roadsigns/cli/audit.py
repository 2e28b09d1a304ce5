"""`roadsigns audit`: printing and drawing the findings."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.audit import audit
from roadsigns.cli.output import printable
from roadsigns.core.dataset import EXPORT
from roadsigns.core.errors import UserError
from roadsigns.core.progress import say
from roadsigns.predict import Classifier

_LISTED = 10


def run(path: Path, style: str, plot: Path | None, model: Path | None, layout: str) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist. Give the folder or zip that holds your signs.")
    if plot:
        from roadsigns.drawing import check_target

        check_target(plot)
    if model is None and (EXPORT / "model.onnx").exists():
        model = EXPORT / "model.onnx"
    if model:
        say(f"Model: {model}")
    report, pairs = audit(path, layout, Classifier(model) if model else None)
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
        "Images that training leaves out, as they repeat held-out ones": report["left_out"],
    }
    if "suspects" in report:
        findings["Likely wrong labels, most likely first"] = [
            "{path}: labelled {label}, looks like {suggested} ({score:.2f})".format(**suspect)
            for suspect in report["suspects"]
        ]
    for title, items in findings.items():
        lines += ["", f"{title}: {len(items):,}", *(f"  {item}" for item in items[:_LISTED])]
        if len(items) > _LISTED:
            lines.append("  … `--format json` lists them all")
    return lines


def _draw(pairs: list[tuple[str, str, np.ndarray]], path: Path) -> None:
    from roadsigns.drawing import montage, panels, save, shortened, show

    figure, axes = panels(max(len(pairs), 1), 4, 2.8, 1.9)
    if not pairs:
        show(axes[0], np.full((1, 2, 3), 255), "No duplicates")
    for axis, (first, second, images) in zip(axes, pairs, strict=False):
        show(
            axis, montage(images, 2), f"{shortened(printable(first), 36)}\n{shortened(printable(second), 36)}"
        )
    save(figure, path)
