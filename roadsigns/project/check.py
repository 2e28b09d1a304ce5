"""`roadsigns check`: the workspace's results against those at a git revision.

Whatever keeps it from judging is raised as a `UserError`.
"""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from roadsigns.core.errors import UserError, require_training_extra
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import DETECTIONS, EXPORTED_MODEL, METRICS, PREDICTIONS, SCENES, SPLIT_RECORD
from roadsigns.core.records import Record, earlier_positions
from roadsigns.core.scenes import read_scenes
from roadsigns.core.store import parse_csv, read_csv, read_json
from roadsigns.evaluate.detection_gate import judge_detections
from roadsigns.evaluate.gate import EXPORT, Outcomes, Verdict, judge
from roadsigns.evaluate.params import Params
from roadsigns.project.commands import committed, dvc, git
from roadsigns.project.data_changes import compare_data
from roadsigns.project.plan import write_plan

FEWEST_IMAGES = 20
"""To judge a change of data on; or half of the judged split, where that is less."""


@dataclass(frozen=True)
class Review:
    verdicts: list[Verdict]
    notes: list[str]
    changes: dict[str, list[str]]
    """The images that were added, removed and relabelled."""


def check(against: str) -> Review:
    params = ParamsFile()
    settings, names = params.get("check", Params), [*params.runs(), EXPORT]
    _require_results(names, params)
    commit = _commit(against)
    old, new = _table_at(PREDICTIONS, commit), list(read_csv(PREDICTIONS))
    if not old:
        raise UserError(
            f"{PREDICTIONS} is missing at {against}. Commit metrics/ after `dvc repro` to make a baseline."
        )
    old_settings = (YAML(typ="safe").load(committed(Path("params.yaml"), commit) or "") or {}).get(
        "check", {}
    )
    if old_settings.get("split", settings.split) != settings.split:
        raise UserError(
            f"check.split is {old_settings['split']} at {against}. Set that here, or commit a new baseline."
        )
    record = list(read_csv(SPLIT_RECORD))
    changes = compare_data(_table_at(SPLIT_RECORD, commit), record)
    pairs = [
        (old[at], row)
        for at, row in zip(earlier_positions(old, new), new, strict=True)
        if at >= 0 and changes.class_now(old[at]) == row["class"]
    ]
    if len(pairs) < min(FEWEST_IMAGES, len(old) / 2):
        counts = "".join(f", {len(paths):,} {kind}" for kind, paths in changes.images.items())
        raise UserError(
            f"The data differs too much: only {len(pairs)} {settings.split} images are held out with the "
            f"same label both here and at {against}{counts}. Restore the data and split, or commit a new "
            "baseline."
        )
    before, after = (list(rows) for rows in zip(*pairs, strict=True))
    verdicts = [_verdict(name, before, after, new, settings) for name in names]
    if all(verdict.before is None for verdict in verdicts):
        raise UserError(f"None of {', '.join(names)} has results at {against}. Commit a baseline first.")
    old_detections = _table_at(DETECTIONS, commit)
    detections = list(read_csv(DETECTIONS)) if _has_boxes() else []
    paired = {row["id"] for row in detections if row["path"] not in changes.relabelled}
    if detections:
        verdicts += judge_detections(
            [row for row in old_detections if row["id"] in paired], detections, settings
        )
    judged = {verdict.model for verdict in verdicts}
    verdicts += [
        Verdict(
            name,
            None,
            None,
            None,
            ["it has a floor, but is not trained. Train it, or remove it from check.floors"],
        )
        for name in settings.floors
        if name not in judged
    ]
    notes = [f"Judged on {len(pairs):,} {settings.split} images that neither side trained on."]
    if not record:
        notes[0] += " They are rendered signs, not photos."
    if len(pairs) < max(len(old), len(new)):
        notes[0] += f" That split has {len(new):,} images here, and {len(old):,} at {against}."
    notes += [f"The class {was!r} is now called {name!r}." for was, name in changes.renamed.items()]
    old_photos = {row["id"] for row in old_detections}
    if gone := old_photos - paired:
        notes.append(
            f"NOT JUDGED: the finder on {len(gone):,} of the {len(old_photos):,} photos that it has at "
            f"{against}. Here they are not scored, or they, their boxes or their labels differ."
        )
    if unjudged := sorted(set(map(changes.class_now, old)) - {row["class"] for row in after}):
        notes.append(
            f"NOT JUDGED, as all their held-out images were removed or relabelled: {', '.join(unjudged)}."
        )
    return Review(
        verdicts,
        notes + _export_note(before, after) + _loosened(old_settings, settings, against),
        changes.images,
    )


def _verdict(
    name: str, before: list[Record], after: list[Record], whole: list[Record], settings: Params
) -> Verdict:
    def judged(old: Outcomes | None, rows: list[Record], params: Params) -> Verdict:
        classes, groups = (np.array([row[key] for row in rows]) for key in ("class", "group"))
        new = _outcomes(rows, name)
        assert new is not None  # the results are current
        return judge(name, old, new, classes, groups, params)

    paired = judged(_outcomes(before, name), after, settings.model_copy(update={"floors": {}}))
    # A floor is about the figure in `metrics/`, which the new images count in.
    return replace(paired, problems=judged(None, whole, settings).problems + paired.problems)


def _outcomes(rows: list[Record], name: str) -> Outcomes | None:
    columns = [f"{name} {kind}" for kind in ("right", "p", "accepted") if f"{name} {kind}" in rows[0]]
    return (
        Outcomes(*(np.array([row[column] for row in rows], float) for column in columns)) if columns else None
    )


def _export_note(before: list[Record], after: list[Record]) -> list[str]:
    sides = (_outcomes(rows, EXPORT) for rows in (after, before))
    now, *earlier = (f"{side.accepted.mean():.1%}" for side in sides if side and side.accepted is not None)
    model = read_json(EXPORTED_MODEL.with_name("card.json"))["model"]
    return [
        f"The export is {model}, and accepts {now} of them"
        + "".join(f" (before: {share})" for share in earlier)
        + "."
    ]


def _require_results(names: list[str], params: ParamsFile) -> None:
    for path in (
        *(METRICS / f"{name}.json" for name in names),
        EXPORTED_MODEL,
        PREDICTIONS,
        *[DETECTIONS] * _has_boxes(),
        SPLIT_RECORD,
    ):
        if not path.exists():
            raise UserError(f"{path} is missing. Run `dvc repro`.")
        if path.suffix == ".json":
            _require_numbers(path)
    require_training_extra()
    write_plan(params)  # DVC sees changes of code and data through it
    judged = ["evaluate", "detect"] if _has_boxes() else ["evaluate"]
    stale = [
        stage for stage in json.loads(dvc("status", "--json", "--with-deps", *judged)) if stage != "plan"
    ]
    if stale:
        raise UserError(
            f"The results are stale: older than the code, params or data of {', '.join(stale[:6])}. Run "
            "`dvc repro`."
        )


def _has_boxes() -> bool:
    return bool(read_scenes(SCENES))


def _require_numbers(path: Path) -> None:
    try:
        values = dict(json.loads(path.read_bytes()))
    except ValueError, TypeError:
        raise UserError(f"{path} is not a metrics file. Run `dvc repro`.") from None
    for key, value in values.items():
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise UserError(f"{key} in {path} is NaN or not a number. Mend the training and run `dvc repro`.")


def _commit(revision: str) -> str:
    try:
        return git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    except UserError:
        raise UserError(f"{revision!r} is not a git revision here. Fetch it, or name another.") from None


def _table_at(path: Path, commit: str) -> list[Record]:
    return list(parse_csv((committed(path, commit) or "").splitlines(keepends=True)))


def _loosened(old: dict[str, Any], settings: Params, against: str) -> list[str]:
    """Every number of the section lets more pass as it grows, and every floor as it falls."""
    new = settings.model_dump()
    looser = [
        f"{key} from {old[key]} to {value}"
        for key, value in new.items()
        if isinstance(value, float) and value > float(old.get(key, value))
    ]
    looser += [
        f"the floor of {name} from {floor} to {settings.floors.get(name, 'none')}"
        for name, floor in old.get("floors", {}).items()
        if settings.floors.get(name, 0) < float(floor)
    ]
    return [f"The check params are looser than at {against}: {'; '.join(looser)}."] if looser else []
