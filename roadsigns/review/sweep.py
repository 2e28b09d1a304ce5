"""`roadsigns sweep`: a grid of settings, each run with several seeds as a DVC experiment."""

import hashlib
import itertools
import json
import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadsigns.commands import dvc, git, require_training_extra
from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.local_data import is_untracked
from roadsigns.project import library_digest
from roadsigns.sources.files import walk

MAX_RUNS = 10_000


@dataclass(frozen=True)
class Experiment:
    name: str
    setting: tuple[str, ...]
    seed: int
    fixed: tuple[str, ...]
    """Overrides that every run of the sweep has."""

    def run(self, *options: str, cwd: Path = Path()) -> None:
        items = (*self.fixed, *self.setting, f"seed={self.seed}")
        overrides = [word for item in items for word in ("-S", item)]
        dvc("exp", "run", *options, "--name", self.name, *overrides, cwd=cwd)


def sweep(axes: list[str], seeds: int, scheduler: str | None) -> tuple[list[dict[str, Any]], int]:
    """The ranking, and how many runs failed."""
    require_training_extra()
    experiments = plan(axes, seeds)
    finished = experiment_refs()
    waiting = [experiment for experiment in experiments if experiment.name not in finished]
    say(f"{len(experiments)} runs, of which {len(experiments) - len(waiting)} are already finished.")
    if scheduler:
        from roadsigns.review.cluster import run_on_cluster

        outcomes = run_on_cluster(waiting, scheduler)
    else:
        outcomes = _run_here(waiting)
    failures = 0
    for done, (experiment, error) in enumerate(outcomes, 1):
        what = f"{experiment.name} ({' '.join(experiment.setting)} seed={experiment.seed})"
        say(f"{done}/{len(waiting)} {what}: {f'failed. {error}' if error else 'done'}")
        failures += bool(error)
    return ranking(experiments), failures


def plan(axes: list[str], seeds: int) -> list[Experiment]:
    params = ParamsFile()
    choices = [_choices(axis, params) for axis in axes]
    if seeds * math.prod(map(len, choices)) > MAX_RUNS:
        raise UserError(f"That is more than {MAX_RUNS:,} runs. Sweep fewer values or seeds.")
    first_seed = params.get("seed", int)
    sources = [
        item.partition("=")[2] for items in choices for item in items if item.startswith("data.source=")
    ]
    source = Path(params.get("data.source", str))
    state = _state(sources or [str(source)])
    is_left_behind = not sources and source.exists() and is_untracked(source)
    absolute = json.dumps(source.resolve().as_posix(), ensure_ascii=False)
    fixed = (f"data.source={absolute}",) if is_left_behind else ()
    return [
        Experiment(f"sweep-{_digest(state, *sorted(setting))[:8]}-seed{seed}", setting, seed, fixed)
        # Seeds outermost, so that neighbouring runs share their augmentation and features.
        for seed in range(first_seed, first_seed + seeds)
        for setting in itertools.product(*choices)
    ]


def _choices(axis: str, params: ParamsFile) -> list[str]:
    key, _, values = (part.strip() for part in axis.partition("="))
    if not values:
        raise UserError(f"Cannot read -S {axis!r}. Write it like -S cnn.lr=1e-3,5e-4.")
    if key == "seed":
        raise UserError("A sweep sets `seed` itself. Use --seeds for the number of seeds.")
    try:
        params.get(key, Any)
    except UserError:
        raise UserError(f"-S {key}: params.yaml has no such key. Check its spelling there.") from None
    items = [""]
    for piece in re.split(r"(,)", values):  # a comma inside brackets belongs to a list
        is_open = sum(map(items[-1].count, "[{")) > sum(map(items[-1].count, "]}"))
        if piece == "," and not is_open:
            items.append("")
        else:
            items[-1] += piece
    return [f"{key}={item}" for item in dict.fromkeys(filter(None, map(str.strip, items)))]


def _state(sources: list[str]) -> str:
    """Changes with the code, params and data, so that a finished run is skipped only if it still holds."""
    code = git("diff", "HEAD", "--", ".", ":!dvc.lock", ":!metrics", ":!*.gitignore")
    files = [
        file
        for source in map(Path, sources)
        for file in ([source / name for name in walk(source)] if source.is_dir() else [source])
        if file.exists()
    ]
    stamps = (f"{file} {(stat := file.stat()).st_size} {stat.st_mtime_ns}" for file in files)
    return _digest(git("rev-parse", "HEAD"), code, library_digest(), *stamps)


def _digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def _run_here(experiments: list[Experiment]) -> Iterator[tuple[Experiment, str | None]]:
    for experiment in experiments:
        try:
            experiment.run("--temp")
        except UserError as error:
            yield experiment, str(error)
        else:
            yield experiment, None


def experiment_refs(cwd: Path = Path()) -> dict[str, str]:
    """The git ref of each finished experiment, by name."""
    refs = git("for-each-ref", "--format=%(refname)", "refs/exps/*/*/*", cwd=cwd).split()
    return {ref.rpartition("/")[2]: ref for ref in refs}


def ranking(experiments: list[Experiment]) -> list[dict[str, Any]]:
    """One row per setting and model, best mean validation accuracy first."""
    refs = experiment_refs()
    results: dict[tuple[tuple[str, ...], str], list[tuple[str, dict[str, float]]]] = {}
    for experiment in (experiment for experiment in experiments if experiment.name in refs):
        ref = refs[experiment.name]
        for path in git("ls-tree", "--name-only", ref, "metrics/").split():
            if path.endswith(".json"):
                metrics = json.loads(git("show", f"{ref}:./{path}"))
                results.setdefault((experiment.setting, Path(path).stem), []).append(
                    (experiment.name, metrics)
                )
    rows = []
    for (setting, model), runs in results.items():
        accuracies = [metrics["val_accuracy"] for _, metrics in runs]
        if _is_swept(model, setting, [other for _, other in results]):
            rows.append(
                {
                    "setting": " ".join(setting),
                    "model": model,
                    "val_accuracy": round(statistics.mean(accuracies), 6),
                    "spread": round(statistics.stdev(accuracies), 6) if len(runs) > 1 else "",
                    "val_loss": round(statistics.mean(metrics["val_loss"] for _, metrics in runs), 6),
                    "seeds": len(runs),
                    "experiment": runs[0][0],
                }
            )
    return sorted(rows, key=lambda row: (-row["val_accuracy"], row["val_loss"]))


def _is_swept(run: str, setting: tuple[str, ...], runs: list[str]) -> bool:
    """A sweep of `cnn.lr` alone ranks the CNN, and leaves out the models that it cannot change."""
    sections = {re.split(r"[.=]", item)[0] for item in setting}
    only_models = sections and sections <= {other.rpartition("-")[0] for other in runs}
    return not only_models or run.rpartition("-")[0] in sections
