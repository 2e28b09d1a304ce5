"""Running a sweep's experiments on a Dask cluster.

Code travels to a worker, and the experiment's commit back, as git bundles. Stage outputs travel
through the project's default DVC remote.
"""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.ingest.source import dvc_file, sources
from roadsigns.project.commands import dvc, git
from roadsigns.project.experiments import Experiment, experiment_refs

_IDENTITY = ("-c", "user.name=roadsigns", "-c", "user.email=roadsigns@localhost")
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class Snapshot:
    bundle: bytes
    shallow: str
    """In a shallow clone, the commits whose parents it lacks."""
    head: str
    changes: str
    """A stash commit with the uncommitted changes, or ''."""
    remote: str
    remote_url: str
    options: list[str]
    """For `dvc exp run`."""


def run_on_cluster(experiments: list[Experiment], address: str) -> Iterator[tuple[Experiment, str | None]]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise UserError("--scheduler needs Dask. Install roadsigns with its [cluster] extra.") from None
    snapshot = _snapshot()
    try:
        client = Client(address, timeout=10)
    except OSError, ValueError:
        raise UserError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        if not client.nthreads():
            say(f"The scheduler has no workers. Waiting for one: `dask worker {address} --nthreads 1`.")
        futures = {
            client.submit(_run_on_worker, snapshot, experiment, pure=False): experiment
            for experiment in experiments
        }
        for future in as_completed(futures):
            try:
                _receive(future.result(), futures[future])
            except Exception as error:  # whatever a worker or the remote raises ends only this run
                yield futures[future], str(error) or repr(error)
            else:
                yield futures[future], None


def _snapshot() -> Snapshot:
    from dvc.config import Config

    config = Config.from_cwd()
    remote = config["core"].get("remote")
    if not remote:
        raise UserError("Workers share results through a DVC remote. Add one: `dvc remote add -d NAME URL`.")
    head, changes = git("rev-parse", "HEAD").strip(), git(*_IDENTITY, "stash", "create").strip()
    ref = f"refs/sweep/{changes or head}"
    git("update-ref", ref, changes or head)
    try:
        bundle = _bundle(Path(), ref)
    finally:
        git("update-ref", "-d", ref)
    listed = Path(git("rev-parse", "--git-path", "shallow").strip())
    shallow = listed.read_text() if listed.exists() else ""
    return Snapshot(bundle, shallow, head, changes, remote, config["remote"][remote]["url"], _data_options())


def _data_options() -> list[str]:
    """Data at a relative path that neither git nor DVC carries to a worker is read where it is here."""
    options = []
    for key, name in sources(ParamsFile()).items():
        path = Path(name)
        if path.is_absolute() or dvc_file(path):
            continue
        if ".." in path.parts or not git("--literal-pathspecs", "ls-files", "--", path):
            options += ["-S", f"{key}={json.dumps(path.resolve().as_posix(), ensure_ascii=False)}"]
    return options


def _run_on_worker(snapshot: Snapshot, experiment: Experiment) -> bytes:
    import psutil

    home = Path.cwd() / "roadsigns-worker"
    home.mkdir(exist_ok=True)
    for left in home.glob("run-*-*"):  # by a worker that was killed
        if not psutil.pid_exists(int(left.name.split("-")[1])):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=home, prefix=f"run-{os.getpid()}-") as name:
        folder = Path(name)
        git("init", cwd=folder)
        for setting in _IDENTITY[1::2]:
            git("config", *setting.split("="), cwd=folder)
        if snapshot.shallow:
            (folder / ".git/shallow").write_text(snapshot.shallow, newline="\n")
        _fetch(snapshot.bundle, "refs/sweep/*:refs/sweep/*", folder)
        git("checkout", "-B", "sweep", snapshot.head, cwd=folder)
        if snapshot.changes:
            git("stash", "apply", snapshot.changes, cwd=folder)
        dvc("cache", "dir", "--local", home / "cache", cwd=folder)
        dvc(
            "remote",
            "add",
            "--local",
            "--default",
            "--force",
            snapshot.remote,
            snapshot.remote_url,
            cwd=folder,
        )
        with contextlib.suppress(UserError):  # what the remote lacks is computed here
            dvc("pull", "--run-cache", "--allow-missing", cwd=folder)
        # Dask's nanny sets these to 1, for many small tasks at once. A run has the machine to itself.
        set_by_nanny = [name for name in _THREAD_COUNTS if os.environ.get(name) == "1"]
        experiment.run(*snapshot.options, cwd=folder, unset=set_by_nanny)
        dvc("push", "--run-cache", cwd=folder)
        return _bundle(folder, experiment_refs(folder)[experiment.name], f"^{snapshot.head}")


def _receive(bundle: bytes, experiment: Experiment) -> None:
    """Its commit and its outputs, both of which `dvc exp apply` needs."""
    from dvc.repo import Repo

    _fetch(bundle, "refs/exps/*:refs/exps/*", Path())
    ref = experiment_refs()[experiment.name]
    try:
        with Repo() as repo:
            repo.fetch(revs=[ref], workspace=False)
    except BaseException:
        git("update-ref", "-d", ref)  # or the next sweep would take the run as finished
        raise


def _bundle(repository: Path, *revisions: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        git("bundle", "create", Path(folder, "bundle"), *revisions, cwd=repository)
        return Path(folder, "bundle").read_bytes()


def _fetch(bundle: bytes, refs: str, repository: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bundle").write_bytes(bundle)
        git("fetch", Path(folder, "bundle"), refs, cwd=repository)
