"""One run of a sweep, as a DVC experiment."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from roadsigns.project.commands import dvc, git

_TEMPORARY_COPIES = Path(".dvc/tmp/exps/standalone")


@dataclass(frozen=True)
class Experiment:
    name: str
    setting: tuple[str, ...]
    seed: int

    def run(self, *options: str, cwd: Path = Path(), unset: Collection[str] = ()) -> None:
        overrides = [word for item in (*self.setting, f"seed={self.seed}") for word in ("-S", item)]
        dvc("exp", "run", *options, "--name", self.name, *overrides, cwd=cwd, unset=unset)


def experiment_refs(cwd: Path = Path()) -> dict[str, str]:
    """The git ref of each finished experiment, by name."""
    refs = git("for-each-ref", "--format=%(refname)", "refs/exps/*/*/*", cwd=cwd).split()
    return {ref.rpartition("/")[2]: ref for ref in refs}


def remove_abandoned_copies() -> None:
    """DVC leaves an experiment's copy of the project behind when it is killed."""
    import psutil

    copies = {copy.resolve() for copy in _TEMPORARY_COPIES.glob("tmp*")}
    for process in psutil.process_iter(["cwd", "cmdline"]):
        folder, words = Path(process.info["cwd"] or "/"), process.info["cmdline"] or []
        if folder == Path.cwd() and {"exp", "run"} <= set(words):
            return  # it may be about to enter its copy
        copies -= {folder, *folder.parents}
    for copy in copies:
        shutil.rmtree(copy, ignore_errors=True)
