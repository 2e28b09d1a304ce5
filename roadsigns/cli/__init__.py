"""The `roadsigns` command. Each command imports what it needs when it runs, so that help is instant."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from roadsigns.core.errors import reported

app = typer.Typer(
    help="Train, compare and ship road-sign classifiers.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

RowFormat = StrEnum("RowFormat", ["table", "csv", "json"])
AuditFormat = StrEnum("AuditFormat", ["text", "json"])
CheckFormat = StrEnum("CheckFormat", ["text", "markdown"])


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"roadsigns {version('roadsigns')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


@app.command()
def predict(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, or folders to search.")],
    model: Annotated[
        Path | None, typer.Option(help="An exported model. [default: the ready GTSRB model]")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Candidates per sign.")] = 1,
    format: Annotated[RowFormat, typer.Option(help="How to print the results.")] = RowFormat.table,
    boxes: Annotated[Path | None, typer.Option(help="A table of path, x1, y1, x2, y2.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw each photo beside its probabilities.")] = None,
) -> None:
    """Classify photos. Exits with 1 if any could not be read."""
    from roadsigns.cli.predict import run

    with reported():
        failures = run(paths, model, top, format, boxes, plot)
    raise typer.Exit(1 if failures else 0)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the project.")],
    data: Annotated[Path | None, typer.Option(help="A folder or zip of your signs.")] = None,
) -> None:
    """Create a DVC project. No file is overwritten."""
    from roadsigns import project

    with reported():
        project.init(folder, data)


@app.command()
def audit(
    path: Annotated[Path, typer.Argument(help="A folder or zip of labelled signs.")],
    format: Annotated[AuditFormat, typer.Option(help="How to print the findings.")] = AuditFormat.text,
    plot: Annotated[Path | None, typer.Option(help="Draw the duplicate pairs.")] = None,
    model: Annotated[
        Path | None,
        typer.Option(help="Rank likely wrong labels with this model. [default: this project's export]"),
    ] = None,
    layout: Annotated[
        str, typer.Option(help="As data.layout, where the files can be read two ways.")
    ] = "auto",
) -> None:
    """Look for imbalance, unreadable files, duplicates and leaks."""
    from roadsigns.commands import require_training_extra

    with reported():
        require_training_extra()
        from roadsigns.cli.audit import run

        run(path, format, plot, model, layout)


@app.command()
def check(
    against: Annotated[str, typer.Option(metavar="REV", help="The git revision to compare with.")] = "HEAD",
    format: Annotated[CheckFormat, typer.Option(help="How to print the verdict.")] = CheckFormat.text,
) -> None:
    """Exit with 0 for a pass, 1 for a regression, 2 when it cannot judge."""
    from roadsigns.review import check as review

    with reported(exit_code=2):
        verdicts = review.check(against)
    print(review.as_markdown(verdicts) if format == CheckFormat.markdown else review.as_text(verdicts))
    raise typer.Exit(1 if any(verdict.problems for verdict in verdicts) else 0)


@app.command()
def sweep(
    settings: Annotated[
        list[str] | None, typer.Option("-S", "--set-param", metavar="KEY=A,B", help="One axis of the grid.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs per setting, counting up from `seed`.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    format: Annotated[RowFormat, typer.Option(help="How to print the ranking.")] = RowFormat.table,
) -> None:
    """Run a grid of DVC experiments, and rank it by validation."""
    from roadsigns.cli.output import print_rows
    from roadsigns.review.sweep import sweep as run

    with reported():
        rows, failures = run(settings or [], seeds, scheduler)
        print_rows(rows, format)
    raise typer.Exit(1 if failures else 0)
