import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

from roadsigns.core.params import ParamsFile
from roadsigns.ingest import demo

ROOT = Path(__file__).resolve().parents[1]
DEFAULTS = ParamsFile(ROOT / "params.yaml")
SIGNS = ("give-way", "keep-left", "keep-right", "speed-50")
TINY = {
    "data.size": 32,
    "colors": ["rgb"],
    "augment.copies": 3,
    "logreg.epochs": 30,
    "logreg.features": ["color", "hog"],
    "mlp.epochs": 3,
    "mlp.features": ["edges", "cooccurrence"],
    "cnn.max_steps": 4,
    "lenet.max_steps": 4,
    "signnet.steps": 3,
    "signnet.batch_size": 16,
}

os.environ.update(
    PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    DVC_NO_ANALYTICS="1",
    OMP_NUM_THREADS="1",  # the tests already run on all cores
    ORT_DISABLE_TELEMETRY="1",
    GIT_AUTHOR_NAME="Test",
    GIT_COMMITTER_NAME="Test",
    GIT_AUTHOR_EMAIL="test@localhost",
    GIT_COMMITTER_EMAIL="test@localhost",
)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"small", "full", "clone"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def sign(name, seed=0, size=32):
    return demo.photograph(name, np.random.default_rng([seed, *name.encode()]), size)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_signs(root, counts=(("train", 18), ("val", 8), ("test", 4)), seed=0):
    for number, (split, count) in enumerate(counts):
        for name in SIGNS:
            for index in range(count):
                save(sign(name, seed + 1000 * number + index), root / split / name / f"{index}.png")
    return root


def write_drawings(folder, names=SIGNS):
    for name in names:
        save(demo.drawing(name), folder / f"{name}.png")
    return folder


def run(*command, cwd=None, code=0, **options):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True, **options)
    assert code is None or done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Project:
    """A copy of this repository's pipeline, on tiny data."""

    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def create(cls, folder, source, **params):
        for name in ("roadsigns", "stages"):
            shutil.copytree(ROOT / name, folder / name)
        for name in ("dvc.yaml", "params.yaml", ".dvcignore", ".gitignore"):
            shutil.copy(ROOT / name, folder)
        project = cls(folder)
        project.set(**TINY | {"data.source": str(source)} | params)
        project.run("git", "init", "--initial-branch=main")
        project.run("dvc", "init")
        project.run("dvc", "config", "core.check_update", "false")
        return project

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder)

    def __truediv__(self, name):
        return self.folder / name

    def run(self, *command, **options):
        return run(*command, cwd=self.folder, **options)

    def stage(self, *words, **options):
        self.run("python", "-m", "stages.plan")
        return self.run("python", "-m", f"stages.{words[0]}", *words[1:], **options)

    def set(self, **params):
        yaml = YAML()
        values = yaml.load(self / "params.yaml")
        for key, value in params.items():
            *sections, last = key.split(".")
            section = values
            for name in sections:
                section = section[name]
            section[last] = value
        yaml.dump(values, self / "params.yaml")

    def repro(self, *targets):
        """The stages whose commands ran, other than `plan`, which always does."""
        lines = self.run("dvc", "repro", *targets).stdout.splitlines()
        return {line.split("'")[1] for line in lines if line.startswith("Running stage")} - {"plan"}

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "Results")

    def metrics(self):
        return {path.name: path.read_bytes() for path in (self / "metrics").iterdir()}


@pytest.fixture(scope="session")
def signs(tmp_path_factory):
    return write_signs(tmp_path_factory.mktemp("data") / "my signs")


@pytest.fixture(scope="session")
def small(tmp_path_factory, signs):
    """Reproduced and committed, with one feature model and one network. Copy it before changing it."""
    features = {"color": {"bins": 64}, "hog": {"orientations": 9, "cell": "auto", "block": 2}}
    project = Project.create(
        tmp_path_factory.mktemp("small"),
        signs,
        models=["logreg", "cnn"],
        extract=features,
        **{"mlp.features": ["color"], "check.floors": {}},
    )
    project.repro()
    project.commit()
    return project


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """Every stage and model, run once while recording what each stage reads. One class is `<b>x`."""
    import networkx
    from dvc.repo import Repo

    source = write_signs(tmp_path_factory.mktemp("data") / "signs")
    for folder in source.glob("*/give-way"):
        folder.rename(folder.with_name("<b>x"))
    project = Project.create(tmp_path_factory.mktemp("full"), source)
    project.set(**{"mlp.lr": 1e-9})  # so that the report has mistakes to show
    with Repo(str(project.folder)) as repo:
        stages = list(networkx.dfs_postorder_nodes(repo.index.graph))
    project.reads = {}
    for stage in stages:
        done = project.run("python", ROOT / "tests/trace_stage.py", *stage.cmd.split()[2:])
        project.reads[stage] = json.loads(done.stdout)
    return project
