"""The `roadsigns` command. Each command imports what it needs when it runs, so that help is instant."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from roadsigns.core.errors import UserError, reported, require_training_extra

app = typer.Typer(
    help="Train, compare and ship road-sign classifiers.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

RowFormat = StrEnum("RowFormat", ["table", "csv", "json"])
ReportFormat = StrEnum("ReportFormat", ["text", "json"])
CheckFormat = StrEnum("CheckFormat", ["text", "markdown"])

Data = Annotated[str, typer.Argument(metavar="DATA", help="A folder or archive of labelled signs.")]
Drawings = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Catalogue drawings, each named for its class.")
]
ModelFile = Annotated[Path | None, typer.Option(help="An exported model. [default: the ready GTSRB model]")]
FinderFile = Annotated[Path | None, typer.Option(help="A project's own finder. [default: the ready one]")]
Layout = Annotated[str, typer.Option(help="As data.layout, where the files can be read two ways.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=NAME,...", help="As data.columns: a table's own names, such as path=file,label=kind."
    ),
]
SkipUnreadable = Annotated[bool, typer.Option("--skip-unreadable", help="Leave out broken files.")]


def _columns(options: list[str] | None) -> dict[str, str]:
    if not options:
        return {}
    from roadsigns.ingest.params import Columns as Known

    pairs = [pair.partition("=") for option in options for pair in option.split(",")]
    columns = {key.strip(): name.strip() for key, _, name in pairs}
    if not all(columns.values()) or columns.keys() - Known.model_fields.keys():
        raise UserError(
            f"Cannot read --columns {','.join(options)}. Write KEY=NAME, with keys from "
            f"{', '.join(Known.model_fields)}."
        )
    return columns


def _reading(data: str, layout: str, columns: list[str] | None, skip_unreadable: bool = False) -> Any:
    from roadsigns.standalone.settings import default_params

    require_training_extra()
    options = {
        "data.layout": layout,
        "data.columns": _columns(columns),
        "data.skip_unreadable": skip_unreadable,
    }
    return default_params(data, options)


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
    model: ModelFile = None,
    top: Annotated[int, typer.Option(min=1, help="Candidates per sign.")] = 1,
    format: Annotated[RowFormat, typer.Option(help="How to print the results.")] = RowFormat.table,
    boxes: Annotated[
        Path | None, typer.Option(help="A file of boxes in any layout, or a folder of them.")
    ] = None,
    columns: Columns = None,
    plot: Annotated[Path | None, typer.Option(help="Draw each photo beside its probabilities.")] = None,
    sort_into: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the signs into a folder per class.")
    ] = None,
) -> None:
    """Classify photos of one sign each. Exits with 1 if any could not be read."""
    from roadsigns.cli.predict import run

    with reported():
        failures = run(paths, model, top, format, boxes, _columns(columns), plot, sort_into)
    raise typer.Exit(1 if failures else 0)


@app.command()
def detect(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, videos, or folders to search.")
    ],
    model: ModelFile = None,
    finder: FinderFile = None,
    format: Annotated[RowFormat, typer.Option(help="How to print the results.")] = RowFormat.table,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the photos and videos with boxes and names.")
    ] = None,
    crops: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the signs into a folder per class.")
    ] = None,
) -> None:
    """Find and name the signs in whole photos and video. Exits with 1 if any could not be read."""
    from roadsigns.cli.detect import run

    with reported():
        failures = run(paths, model, finder, format, draw, crops)
    raise typer.Exit(1 if failures else 0)


@app.command()
def train(
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the model.")],
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="A folder or archive of labelled signs.")
    ] = None,
    drawings: Drawings = None,
    profile: Annotated[str, typer.Option(metavar="NAME", help="quick, default or best.")] = "default",
    seed: Annotated[int, typer.Option(help="For augmentation and training.")] = 0,
    mirror: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS=CLASS", help="Two classes that mirror each other. Repeat it."),
    ] = None,
    layout: Layout = "auto",
    columns: Columns = None,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Train a signnet model on photos, drawings or both, without a project."""
    from roadsigns.standalone import training

    with reported():
        training.train(
            data,
            output,
            drawings=drawings,
            profile=profile,
            seed=seed,
            layout=layout,
            columns=_columns(columns),
            mirror=[pair.split("=") for pair in mirror or []],
            skip_unreadable=skip_unreadable,
        )


@app.command()
def evaluate(
    data: Data,
    model: ModelFile = None,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another model to compare it with.")
    ] = None,
    finder: FinderFile = None,
    format: Annotated[ReportFormat, typer.Option(help="How to print the scores.")] = ReportFormat.text,
    layout: Layout = "auto",
    columns: Columns = None,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Score a model file on labelled data; where that has boxes, the finder too."""
    with reported():
        params = _reading(data, layout, columns, skip_unreadable)
        from roadsigns.cli.evaluate import run

        run(params, model, against, finder, format)


@app.command()
def audit(
    data: Data,
    format: Annotated[ReportFormat, typer.Option(help="How to print the findings.")] = ReportFormat.text,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the likely wrong labels and the duplicates.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Let this model judge the labels too.")] = None,
    layout: Layout = "auto",
    columns: Columns = None,
) -> None:
    """Look for imbalance, broken files, duplicates, leaks and wrong labels."""
    with reported():
        params = _reading(data, layout, columns)
        from roadsigns.cli.audit import run

        run(params, format, plot, model)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the project.")],
    data: Annotated[Path | None, typer.Option(help="A folder or archive of your signs.")] = None,
    drawings: Drawings = None,
) -> None:
    """Create a DVC project. No file is overwritten."""
    from roadsigns.project.init import init as run

    with reported():
        run(folder, data, drawings)


@app.command()
def upgrade(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project.")] = Path()) -> None:
    """Give a project the pipeline of the installed release."""
    from roadsigns.project.upgrade import upgrade as run

    with reported():
        run(folder)


@app.command()
def check(
    against: Annotated[str, typer.Option(metavar="REV", help="The git revision to compare with.")] = "HEAD",
    format: Annotated[CheckFormat, typer.Option(help="How to print the verdict.")] = CheckFormat.text,
) -> None:
    """Exit with 0 for a pass, 1 for a regression, 2 when it cannot judge."""
    from roadsigns.cli.check import as_markdown, as_text
    from roadsigns.project.check import check as run

    with reported(exit_code=2):
        review = run(against)
    print(as_markdown(review) if format == CheckFormat.markdown else as_text(review))
    raise typer.Exit(1 if any(verdict.problems for verdict in review.verdicts) else 0)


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
    from roadsigns.project.sweep import sweep as run

    with reported():
        rows, failures = run(settings or [], seeds, scheduler)
        print_rows(rows, format)
    raise typer.Exit(1 if failures else 0)
