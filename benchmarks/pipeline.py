"""The whole pipeline through DVC in a new project, an experiment after it, and training beside other work.

python -m benchmarks.pipeline SCRATCH [--data PATH]
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import seconds, unit
from roadsigns.project.commands import dvc, git
from roadsigns.project.init import init

BUSY_PROCESSES = (0, 1, 4)


def stage_seconds(folder: Path, *command: str) -> Counter[str]:
    """From the line with which DVC starts a stage to the next such line. Colours count together."""
    process = subprocess.Popen(
        [sys.executable, "-um", "dvc", *command],
        cwd=folder,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    times, stage, since = Counter[str](), "dvc", time.perf_counter()
    for line in process.stdout:
        now = time.perf_counter()
        times[stage], since = times[stage] + now - since, now
        if line.startswith("Running stage"):
            stage = line.split("'")[1].partition("-")[0]
    if process.wait():
        sys.exit(f"dvc {' '.join(command)} failed in {folder}")
    times[stage] += time.perf_counter() - since
    return times


def beside(busy: int, folder: Path) -> float:
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy)]
    try:
        return seconds(lambda: dvc("repro", "--force", "--single-item", "train@signnet-rgb", cwd=folder))
    finally:
        for other in others:
            other.kill()


def main(scratch: Path, data: Path | None) -> None:
    init(scratch, data)
    for key, value in {"user.name": "benchmark", "user.email": "benchmark@localhost"}.items():
        git("config", key, value, cwd=scratch)
    one_unit = unit()
    print(f"One unit is {one_unit:.1f} s", flush=True)
    for command in ("repro", "repro", "exp run -S cnn.lr=5e-4"):
        git("add", "--all", cwd=scratch)
        git("commit", "--allow-empty", "--message", "Results", cwd=scratch)
        times = stage_seconds(scratch, *command.split())
        print(f"dvc {command}: {times.total():.1f} s, {times.total() / one_unit:.2f} units")
        print({stage: round(value, 1) for stage, value in times.items()}, flush=True)
    alone, *shared = (beside(busy, scratch) for busy in BUSY_PROCESSES)
    for busy, taken in zip(BUSY_PROCESSES[1:], shared, strict=True):
        print(f"signnet beside {busy} busy processes: {taken:.0f} s, {taken / alone:.1f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--data", type=Path)
    main(**vars(parser.parse_args()))
