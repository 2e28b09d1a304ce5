"""`roadsigns check`: printing a review, as text or as Markdown."""

import re
from collections.abc import Callable

from roadsigns.cli.output import printable
from roadsigns.evaluate.gate import Verdict
from roadsigns.project.check import Review

_LISTED = 20


def as_text(review: Review) -> str:
    table = ["{:<18}{:>9}{:>9}{:>17}  {}".format(*row) for row in _cells(review.verdicts)]
    problems = map(printable, _regressions(review.verdicts) or ["No regression."])
    return "\n".join([*table, "", *map(printable, review.notes), *_changes(review, printable), "", *problems])


def as_markdown(review: Review) -> str:
    header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in _cells(review.verdicts))
    problems = [f"- {markdown_text(line)}" for line in _regressions(review.verdicts)]
    title = "### Regression" if problems else "### No regression"
    notes = [f"{markdown_text(note)}\n" for note in review.notes]
    table = [header, "|---|--:|--:|--:|---|", *rows]
    return "\n".join([title, "", *table, "", *problems, "", *notes, *_changes(review, markdown_text)])


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&~@#!$]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def _changes(review: Review, as_plain: Callable[[str], str]) -> list[str]:
    lines = []
    for kind, paths in review.changes.items():
        lines += ["", f"Images {kind}: {len(paths):,}", *(f"- {as_plain(path)}" for path in paths[:_LISTED])]
        if len(paths) > _LISTED:
            lines.append("- … `git diff metrics/split.csv` has them all")
    return lines


def _regressions(verdicts: list[Verdict]) -> list[str]:
    return [f"{verdict.model}: {problem}" for verdict in verdicts for problem in verdict.problems]


def _cells(verdicts: list[Verdict]) -> list[list[str]]:
    rows = [["model", "before", "after", "detectable drop", "result"]]
    for verdict in verdicts:
        figures = [verdict.before, verdict.after, verdict.detectable_drop]
        cells = ["-" if figure is None else f"{figure:.2%}" for figure in figures]
        if verdict.before is not None and verdict.detectable_drop is None:
            cells[-1] = "none"
        result = "REGRESSION" if verdict.problems else "new" if verdict.before is None else "ok"
        rows.append([verdict.model, *cells, result])
    return rows
