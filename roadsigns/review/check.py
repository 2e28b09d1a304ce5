"""`roadsigns check`: the workspace's results against those at a git revision.

Whatever keeps it from judging is raised as a `UserError`.
"""

import json
import math
import re
import tempfile
from pathlib import Path

import numpy as np

from roadsigns.commands import dvc, git, require_training_extra
from roadsigns.core.dataset import METRICS
from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.core.store import read_csv
from roadsigns.project import LIBRARY_STAGE, library_is_current
from roadsigns.review.gate import Outcomes, Verdict, judge
from roadsigns.review.params import Params

PREDICTIONS = METRICS / "predictions.csv"
_SAME_BRIGHTNESS = 2

Table = dict[str, np.ndarray]


def check(against: str) -> list[Verdict]:
    params = ParamsFile()
    settings, runs = params.get("check", Params), params.runs()
    for run in runs:
        _require_metrics(METRICS / f"{run}.json")
    for name in settings.floors:
        if name.rpartition("-")[0] not in params.values or not name.endswith(("-rgb", "-gray")):
            raise UserError(f"check.floors names {name!r}. Name a model and colour, such as {runs[0]}.")
    _require_current()
    new, old = _table(PREDICTIONS), _table_at(against)
    _require_same_images(old, new, against)
    if not any(_outcomes(old, run) for run in runs):
        raise UserError(f"None of {', '.join(runs)} has results at {against}. Commit a baseline first.")
    verdicts = []
    for run in runs:
        after = _outcomes(new, run)
        assert after is not None  # the results are current
        verdicts.append(judge(run, _outcomes(old, run), after, new["class"], new["group"], settings))
    return verdicts


def _require_metrics(path: Path) -> None:
    if not path.exists():
        raise UserError(f"{path} is missing. Run `dvc repro`.")
    try:
        values = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise UserError(f"{path} is not a metrics file. Run `dvc repro`.") from None
    for key, value in values.items():
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise UserError(f"{key} in {path} is NaN or not a number. Mend the training and run `dvc repro`.")


def _require_current() -> None:
    require_training_extra()
    status = json.loads(dvc("status", "--json", "--with-deps", "evaluate"))
    # `plan` reads all params, thresholds too; what it decides reaches the others through files.
    stale = [stage for stage in status if stage not in ("plan", LIBRARY_STAGE)]
    if not library_is_current():
        stale.insert(0, LIBRARY_STAGE)
    if stale:
        raise UserError(
            f"The results are stale: older than the code, params or data of {', '.join(stale[:6])}. "
            "Run `dvc repro`."
        )


def _table(path: Path) -> Table:
    rows = list(read_csv(path))
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def _table_at(revision: str) -> Table:
    try:
        commit = git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    except UserError:
        raise UserError(f"{revision!r} is not a git revision here. Fetch it, or name another.") from None
    try:
        text = git("show", f"{commit}:./{PREDICTIONS.as_posix()}")
    except UserError:
        raise UserError(
            f"{PREDICTIONS} is missing at {revision}. Commit metrics/ after `dvc repro` to make a baseline."
        ) from None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, PREDICTIONS.name)
        path.write_text(text, encoding="utf-8")
        return _table(path)


def _require_same_images(old: Table, new: Table, against: str) -> None:
    same = all(np.array_equal(old[key], new[key]) for key in ("path", "class"))
    if (
        not same
        or np.abs(old["brightness"].astype(int) - new["brightness"].astype(int)).max() > _SAME_BRIGHTNESS
    ):
        raise UserError(
            f"The data differs: these are not the images or labels that were judged at {against}, "
            "so the runs cannot be compared. Restore the data and split, or commit a new baseline."
        )


def _outcomes(table: Table, run: str) -> Outcomes | None:
    if f"{run} right" not in table:
        return None
    return Outcomes(table[f"{run} right"].astype(float), table[f"{run} p"].astype(float))


def as_text(verdicts: list[Verdict]) -> str:
    lines = ["{:<16}{:>9}{:>9}{:>14}  {}".format(*row) for row in _cells(verdicts)]
    return "\n".join([*lines, "", *(_regressions(verdicts) or ["No regression."])])


def as_markdown(verdicts: list[Verdict]) -> str:
    header, *rows = (f"| {' | '.join(row)} |" for row in _cells(verdicts))
    problems = [f"- {markdown_text(line)}" for line in _regressions(verdicts)]
    title = "### Regression" if problems else "### No regression"
    return "\n".join([title, "", header, "|---|--:|--:|--:|---|", *rows, "", *problems])


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&~@#!$]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def _regressions(verdicts: list[Verdict]) -> list[str]:
    return [f"{verdict.model}: {problem}" for verdict in verdicts for problem in verdict.problems]


def _cells(verdicts: list[Verdict]) -> list[list[str]]:
    rows = [["model", "before", "after", "allowed drop", "result"]]
    for verdict in verdicts:
        figures = [verdict.before, verdict.after, verdict.allowed_drop]
        result = "REGRESSION" if verdict.problems else "new" if verdict.before is None else "ok"
        rows.append([verdict.model, *("-" if x is None else f"{x:.2%}" for x in figures), result])
    return rows
