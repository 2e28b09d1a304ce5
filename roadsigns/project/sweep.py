"""`roadsigns sweep`: a grid of settings, each run with several seeds as a DVC experiment."""

import itertools
import json
import math
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roadsigns.core.errors import UserError, require_training_extra
from roadsigns.core.fingerprint import digest
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import FINDER_METRICS, LEADERBOARD, PACKAGE
from roadsigns.core.progress import say
from roadsigns.core.store import parse_csv
from roadsigns.evaluate.ranking import CRITERIA, ranked, tie_breaks
from roadsigns.ingest.source import SOURCE_KEYS, listing_digest, sources
from roadsigns.project.cluster import run_on_cluster
from roadsigns.project.commands import committed, git
from roadsigns.project.experiments import Experiment, experiment_refs, remove_abandoned_copies

MAX_RUNS = 10_000


def sweep(axes: list[str], seeds: int, scheduler: str | None) -> tuple[list[dict[str, Any]], int]:
    """The ranking, and how many runs failed."""
    require_training_extra()
    experiments = plan(axes, seeds)
    finished = experiment_refs()
    waiting = [experiment for experiment in experiments if experiment.name not in finished]
    is_of_finder = axes and all(axis.strip().startswith("finder.") for axis in axes)
    if is_of_finder:
        _require_finder([experiment for experiment in experiments if experiment.name in finished])
    say(f"{len(experiments)} runs, of which {len(experiments) - len(waiting)} are already finished.")
    outcomes = run_on_cluster(waiting, scheduler) if scheduler else _run_here(waiting)
    failures = 0
    for done, (experiment, error) in enumerate(outcomes, 1):
        what = f"{experiment.name} ({' '.join(experiment.setting)} seed={experiment.seed})"
        say(f"{done}/{len(waiting)} {what}: {f'failed. {error}' if error else 'done'}")
        failures += bool(error)
        if is_of_finder and not error:
            _require_finder([experiment])
    return (finder_ranking if is_of_finder else ranking)(experiments), failures


def _require_finder(finished: list[Experiment]) -> None:
    """One run shows whether the data has boxes, and spares the others."""
    asked = [run for run in finished if "finder.train=false" not in map(str.lower, run.setting)]
    if asked and not finder_ranking(asked):
        raise UserError(
            f"{asked[0].name} trained no finder. That needs data with boxes, and `finder.train: true`."
        )


def plan(axes: list[str], seeds: int) -> list[Experiment]:
    params = ParamsFile()
    choices = [_choices(axis, params) for axis in axes]
    if seeds * math.prod(map(len, choices)) > MAX_RUNS:
        raise UserError(f"That is more than {MAX_RUNS:,} runs. Sweep fewer values or seeds.")
    first_seed = params.get("seed", int)
    swept = [item.partition("=") for items in choices for item in items]
    state = _state([*sources(params).values(), *(value for key, _, value in swept if key in SOURCE_KEYS)])
    return [
        Experiment(f"sweep-{_digest(state, *sorted(setting))[:8]}-seed{seed}", setting, seed)
        # Seeds outermost, so that a sweep cut short has tried every setting.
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


def _state(paths: list[str]) -> str:
    """Changes with the code, params and data, so that a finished run is skipped only if it still holds."""
    code = git("diff", "HEAD", "--", ".", ":!dvc.lock", ":!metrics", ":!*.gitignore")
    library = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    data = (listing_digest(Path(path.strip("\"'"))) for path in paths)
    return _digest(git("rev-parse", "HEAD"), code, digest(*library), *data)


def _digest(*texts: str) -> str:
    return digest(json.dumps(texts).encode())


def _run_here(experiments: list[Experiment]) -> Iterator[tuple[Experiment, str | None]]:
    if git("rev-parse", "--is-shallow-repository").strip() == "true":
        raise UserError("In a shallow clone, DVC loses a sweep's results. Run `git fetch --unshallow` first.")
    remove_abandoned_copies()
    try:
        for experiment in experiments:
            try:
                experiment.run("--temp")
            except UserError as error:
                yield experiment, str(error)
            else:
                yield experiment, None
    finally:
        remove_abandoned_copies()


def ranking(experiments: list[Experiment]) -> list[dict[str, Any]]:
    """One row per setting and model, with the means over its seeds, best first."""
    refs = experiment_refs()
    results: dict[tuple[tuple[str, ...], str], list[dict[str, str]]] = {}
    for experiment in (experiment for experiment in experiments if experiment.name in refs):
        for row in parse_csv((committed(LEADERBOARD, refs[experiment.name]) or "").splitlines()):
            if row["chosen"] == "True":
                runs = results.setdefault((experiment.setting, f"{row['model']}-{row['color']}"), [])
                runs.append(row | {"experiment": experiment.name})
    rows = ranked(
        {"setting": " ".join(setting), "model": model} | _over_seeds(runs)
        for (setting, model), runs in results.items()
        if _is_swept(model, setting, [other for _, other in results])
    )
    return [row | {"tie_broken_by": reason} for row, reason in zip(rows, tie_breaks(rows), strict=True)]


def finder_ranking(experiments: list[Experiment]) -> list[dict[str, Any]]:
    """One row per setting that trained a finder, by its mean mAP on validation photos."""
    refs, results = experiment_refs(), dict[tuple[str, ...], dict[str, float]]()
    for experiment in (experiment for experiment in experiments if experiment.name in refs):
        if scores := json.loads(committed(FINDER_METRICS, refs[experiment.name]) or "{}"):
            results.setdefault(experiment.setting, {})[experiment.name] = scores["val_map50"]
    rows: list[dict[str, Any]] = [
        {"setting": " ".join(setting)}
        | _mean_and_spread("val_map50", list(runs.values()))
        | {"seeds": len(runs), "experiment": next(iter(runs))}
        for setting, runs in results.items()
    ]
    return sorted(rows, key=lambda row: -row["val_map50"])


def _mean_and_spread(name: str, values: list[float]) -> dict[str, Any]:
    spread = round(statistics.stdev(values), 6) if len(values) > 1 else ""
    return {name: round(statistics.mean(values), 6), "spread": spread}


def _over_seeds(runs: list[dict[str, str]]) -> dict[str, Any]:
    means = {key: round(statistics.mean(float(run[key]) for run in runs), 6) for key in CRITERIA}
    first = _mean_and_spread("val_accuracy", [float(run["val_accuracy"]) for run in runs])
    return first | means | {"seeds": len(runs), "experiment": runs[0]["experiment"]}


def _is_swept(run: str, setting: tuple[str, ...], runs: list[str]) -> bool:
    """A sweep of `cnn.lr` alone ranks the CNN, and leaves out the models that it cannot change."""
    sections = {re.split(r"[.=]", item)[0] for item in setting}
    only_models = sections and sections <= {other.rpartition("-")[0] for other in runs}
    return not only_models or run.rpartition("-")[0] in sections
