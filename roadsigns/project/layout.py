"""The files of a project: those that it starts with, and those that the pipeline writes."""

from pathlib import Path

from roadsigns.core import paths
from roadsigns.core.errors import UserError

PIPELINE_FILES = ("dvc.yaml", "stages")
OTHER_FILES = ("params.yaml", ".dvcignore", ".gitattributes", ".gitignore", ".github/workflows/review.yml")
_PLOTS = ("curves", "confusion", "figures", "robustness.csv", "report.html")
_MARK = "# roadsigns pipeline "


def output_paths(folder: Path = Path()) -> list[Path]:
    """All that a run may delete or replace."""
    derived = [paths.PLAN, paths.INGEST, paths.SCENES, paths.SPLIT, paths.RENDER, paths.MODELS]
    derived += [paths.BEST, paths.REFIT, paths.EXPORT, paths.FINDER, paths.DETECT, paths.CHECKPOINTS]
    tables = [paths.SPLIT_RECORD, paths.LEADERBOARD, paths.PREDICTIONS, paths.METRICS / "export.json"]
    tables += [paths.DETECTIONS, paths.FINDER_METRICS]
    metrics = [path for color in ("rgb", "gray") for path in (folder / paths.METRICS).glob(f"*-{color}.json")]
    return [folder / path for path in (*derived, *tables, *(paths.PLOTS / name for name in _PLOTS))] + metrics


def template_files(*names: str) -> dict[str, str]:
    """The text of the template's files, and of those in its folders, by relative path."""
    found = [
        path for name in names for path in [paths.TEMPLATE / name, *sorted((paths.TEMPLATE / name).glob("*"))]
    ]
    return {
        path.relative_to(paths.TEMPLATE).as_posix(): path.read_text(encoding="utf-8")
        for path in found
        if path.is_file() and not paths.is_litter(path.name)
    }


def pipeline_version(folder: Path) -> int | None:
    """From a comment in `dvc.yaml`. None where there is no pipeline of ours."""
    lines = (
        (folder / "dvc.yaml").read_text(encoding="utf-8").splitlines()
        if (folder / "dvc.yaml").is_file()
        else []
    )
    marked = [int(line.removeprefix(_MARK).split()[0]) for line in lines if line.startswith(_MARK)]
    return marked[0] if marked else 1 if any("-m stages.plan" in line for line in lines) else None


def require_current_pipeline(folder: Path = Path()) -> None:
    own, current = pipeline_version(folder), pipeline_version(paths.TEMPLATE)
    if own and current and own != current:
        remedy = "Run `roadsigns upgrade` in its folder." if own < current else "Install a newer roadsigns."
        raise UserError(f"This project's pipeline is from another release of roadsigns. {remedy}")
