"""A scratch project whose stages can be run and timed without DVC, and the unit of time."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from ruamel.yaml import YAML

from roadsigns.core.dataset import Dataset
from roadsigns.core.scenes import UNSCORED, Scene, scenes_by_part
from roadsigns.core.store import read_json

ROOT = Path(__file__).resolve().parents[1]
UNIT_IMAGES = 86_430


class Project:
    def __init__(self, folder: Path, **overrides: Any) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copytree(ROOT / "stages", folder / "stages", dirs_exist_ok=True)
        self.folder = folder
        self.params = YAML(typ="safe").load(ROOT / "params.yaml")
        self.peak_gigabytes = 0.0
        self.set(**overrides)

    def set(self, **overrides: Any) -> None:
        """Keys are those of `params.yaml`, with `__` for the dot."""
        for key, value in overrides.items():
            *sections, last = key.split("__")
            reduce(dict.__getitem__, sections, self.params)[last] = value
        YAML(typ="safe").dump(self.params, self.folder / "params.yaml")
        self.is_planned = False

    def run(self, *stages: str) -> float:
        """Seconds for these stages, such as "train cnn rgb", from process start to exit."""
        if not self.is_planned:
            self.python("-m", "stages.plan")
            self.is_planned = True
        return sum(self.python("-m", *f"stages.{stage}".split()) for stage in stages)

    def python(self, *arguments: str) -> float:
        start = time.perf_counter()
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": path},
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{' '.join(arguments)} failed")
        self.peak_gigabytes = usage.ru_maxrss / 2**20
        return time.perf_counter() - start

    def prepare(self) -> float:
        return self.run("ingest", "split", "render")

    def metrics(self, run: str) -> dict[str, float]:
        return read_json(self.folder / "metrics" / f"{run}.json")


def gtsdb_scenes(project: Project, part: int) -> list[Scene]:
    """With GTSRB's class numbers as labels, which are the ready model's."""
    numbers = np.array(Dataset.of_photos(project.folder).info["class_ids"])
    return [
        replace(scene, labels=np.where(scene.labels == UNSCORED, UNSCORED, numbers[scene.labels]))
        for scene in scenes_by_part(project.folder)[part]
    ]


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The shortest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_fresh_process(function: Callable[..., float], *arguments: Any) -> float:
    """So that a baseline gets nothing from our process settings, nor we from its warm-up."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def unit() -> float:
    """Seconds for one epoch of recipe B's LeNet in plain eager PyTorch."""
    from benchmarks import plain

    return in_fresh_process(plain.lenet_seconds, UNIT_IMAGES)


def quiet_ultralytics(scratch: str | Path) -> None:
    """Import it without its telemetry, and with its settings in `scratch`."""
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(scratch), "YOLO_VERBOSE": "false"}
    import ultralytics

    ultralytics.settings.update(sync=False)


def write_folders(data: Dataset, rows: np.ndarray, folder: Path) -> Path:
    """Some images as a new source: a folder per class number, and in it one per physical sign."""
    for row in rows:
        (sign := folder / str(data.labels[row]) / str(data.groups[row])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(data.images[row]).save(sign / f"{row}.bmp")
    return folder
