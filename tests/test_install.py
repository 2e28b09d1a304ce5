"""Outside the checkout, in new environments."""

import json
import os
import shutil
import sys
import sysconfig

import pytest

from roadsigns.ingest import demo
from tests.conftest import ROOT, TINY, Project, run, save


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a git repository."""
    folder = tmp_path_factory.mktemp("source")
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    Project(folder).commit()
    return folder


def environment(folder, *requirement):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "bin/python",
        "install",
        "--no-compile",
        *requirement,
    )
    return os.environ | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def test_predicting_from_a_git_url_needs_no_torch(clone, tmp_path):
    env = environment(tmp_path / "env", f"git+{clone.as_uri()}")
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch"))
    photo = save(demo.drawing("no-entry"), tmp_path / "photo.png")
    assert "no entry" in run("roadsigns", "predict", photo, cwd=tmp_path, env=env).stdout
    features = ROOT / "tests/fixtures/format-1-features.onnx"
    assert (
        "photo.png" in run("roadsigns", "predict", photo, "--model", features, cwd=tmp_path, env=env).stdout
    )
    assert run("roadsigns", "--version", env=env).stdout.startswith("roadsigns 0.")
    assert "pip install '.[train]'" in run("roadsigns", "init", tmp_path / "project", env=env, code=1).stderr


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_init_trains_exports_and_notices_an_upgrade(clone, signs, tmp_path, origin):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=clone)
    requirement = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{clone.as_uri()}"
    env = environment(tmp_path / "env", "--no-deps", requirement)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    # Gigabytes of training libraries are borrowed from the test environment; roadsigns itself is not.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    project = Project(tmp_path / "my project")
    run("roadsigns", "init", project.folder, "--data", signs, env=env)
    assert (project / ".github/workflows/review.yml").exists()
    assert not {"roadsigns", "demo", "gtsrb"} & set(os.listdir(project.folder))
    project.set(**TINY | {"models": ["cnn"]})
    edited = (project / "params.yaml").read_bytes()
    run("roadsigns", "init", project.folder, env=env)
    assert (project / "params.yaml").read_bytes() == edited
    project.run("dvc", "repro", "evaluate", env=env)
    code = (
        "from roadsigns import *\nfor m in None, 'data/export/model.onnx': print(Classifier(m).metadata.name)"
    )
    assert project.run("python", "-c", code, env=env).stdout.split() == ["signnet-rgb", "cnn-rgb"]
    if origin == "git":
        return

    module = packages / "roadsigns/training/outputs.py"
    module.write_text(module.read_text().replace('"test_macro_f1"', '"train_loss"'))
    assert "stale" in project.run("roadsigns", "check", env=env, code=2).stderr
    output = project.run("dvc", "repro", "train@cnn-rgb", env=env).stdout
    assert "train_loss" in json.loads(project.metrics()["cnn-rgb.json"])
    assert "Running stage 'ingest'" not in output
