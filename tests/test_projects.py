"""Projects from `roadsigns init`: their owners' files, their own models, and upgrading them."""

import json
import re
import shutil
import zipfile

import pytest
from ruamel.yaml import YAML

from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.project.init import init
from tests.conftest import ROOT, TINY, Project, run, save, sign

GUIDE = (ROOT / "docs/extending.md").read_text()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name",
    [
        "data/split/a.png",
        "data/plan/a.png",
        "data/models/cnn-rgb/a.png",
        "plots/figures/a.png",
        "dvc.yaml",
        "metrics/leaderboard.csv",
        "metrics/cnn-rgb.json",
        "stages/train.py",
        "params.yaml",
        "roadsigns/__init__.py",
    ],
)
def test_init_refuses_a_folder_whose_files_a_run_would_cost(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match="Nothing was written"):
        init(tmp_path, None)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


@pytest.mark.slow
def test_plots_are_ignored_beside_a_users_own_gitignore(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log\n")
    save(sign("danger"), tmp_path / "data/raw/a.png")
    init(tmp_path, None)
    assert (tmp_path / ".gitignore").read_text() == "*.log\n"
    assert run(
        "git", "check-ignore", "dvc_plots/index.html", "data/raw/a.png", cwd=tmp_path
    ).stdout.split() == ["dvc_plots/index.html"]


@pytest.mark.parametrize("params", ["", "export:\n"])
def test_upgrade_fills_empty_params_but_leaves_a_clone_alone(tmp_path, params):
    zipfile.ZipFile(ROOT / "tests/fixtures/project-0.2.0.zip").extractall(tmp_path)
    (tmp_path / "params.yaml").write_text(params)
    (tmp_path / "roadsigns/predict/ready").mkdir(parents=True)
    assert "git pull" in run("roadsigns", "upgrade", cwd=tmp_path, code=1).stderr
    (tmp_path / "roadsigns/predict/ready").rmdir()
    run("roadsigns", "upgrade", cwd=tmp_path)
    assert "accept_share: 0.99" in (tmp_path / "params.yaml").read_text()


@pytest.mark.parametrize("params", ["export: 0.95", "finder: false", "split: [5]"])
def test_upgrade_drops_no_value_that_stands_where_a_section_should(tmp_path, params):
    zipfile.ZipFile(ROOT / "tests/fixtures/project-0.2.0.zip").extractall(tmp_path)
    (tmp_path / "params.yaml").write_text(params)
    before = contents(tmp_path)
    assert "must be a section" in run("roadsigns", "upgrade", cwd=tmp_path, code=1).stderr
    assert contents(tmp_path) == before


def test_the_guide_explains_every_name_that_it_imports():
    prose = re.sub(r"```.*?```", "", GUIDE, flags=re.DOTALL)
    names = [
        name for line in re.findall(r"from roadsigns\S+ import (.*)", GUIDE) for name in line.split(", ")
    ]
    assert len(names) > 10 and [name for name in names if f"`{name}" not in prose] == []


@pytest.mark.slow
def test_the_guides_files_belong_to_the_project_and_retrain_only_themselves(signs, tmp_path):
    project = Project(tmp_path / "project")
    run("roadsigns", "init", project.folder, "--data", signs)
    own = dict(re.findall(r"`((?:models|features)/\w+\.py)`:\n\n```python\n(.*?)```", GUIDE, re.DOTALL))
    assert set(own) == {"features/brightness.py", "models/shallow.py", "models/resnet.py"}
    for name, text in own.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    for block in re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL):
        project.set(**YAML(typ="safe").load(block))
    project.set(**TINY | {"models": ["shallow", "resnet", "lenet"], "extract.brightness": {"rows": 8}})
    project.set(**{"shallow.features": ["brightness", "hog"], "resnet.pretrained": False, "resnet.size": 32})
    project.set(**{"resnet.epochs": 1})
    project.repro("export")
    assert json.loads(project.metrics()["shallow-rgb.json"])["val_accuracy"] > 0.6
    photo = signs / "test/give-way/0.png"
    assert (
        "shallow-rgb" in project.run("roadsigns", "predict", photo, "--model=data/export/model.onnx").stderr
    )
    project.commit()
    assert set(own) <= set(project.run("git", "ls-files").stdout.split())

    def trained_after(name, old, new):
        assert old in own[name]
        own[name] = own[name].replace(old, new)
        (project / name).write_text(own[name])
        return {stage for stage in project.repro("rank") if stage.startswith("train")}

    assert trained_after("features/brightness.py", "band.mean", "band.std") == {"train@shallow-rgb"}
    assert trained_after("models/resnet.py", "nn.Identity()", "nn.Dropout(0.1)") == {"train@resnet-rgb"}
    assert {name: (project / name).read_text() for name in own} == own
    project.set(models=["resnet"])
    assert "export" in project.repro("export")  # which checks that the file agrees with the network


@pytest.mark.slow
def test_a_project_of_the_first_release_upgrades_in_one_step(signs, tmp_path):
    """The fixture holds the files that `roadsigns init` wrote at commit 089b118."""
    project = Project(tmp_path / "project")
    zipfile.ZipFile(ROOT / "tests/fixtures/project-0.1.0.zip").extractall(project.folder)
    project.set(**TINY | {"data.source": str(signs), "models": ["shallow"], "cnn.lr": 0.0123})
    project.set(shallow=ParamsFile(project / "params.yaml").values["logreg"] | {"hidden": 64})
    project.run("git", "init", "--initial-branch=main")
    project.commit()
    (project / "roadsigns/models").mkdir(parents=True)
    shutil.copy(ROOT / "roadsigns/models/cnn.py", project / "roadsigns/models")
    [shallow] = re.findall(r"`models/shallow.py`:\n\n```python\n(.*?)```", GUIDE, re.DOTALL)
    (project / "roadsigns/models/shallow.py").write_text(shallow)
    for name in ("__init__.py", "local_data.py"):
        (project / "roadsigns" / name).touch()
    cached = save(sign("danger"), project / ".dvc/cache/files/md5/ab/cdef", format="PNG")
    assert "roadsigns upgrade" in project.run("dvc", "repro", code=255).stderr
    before, old = set(contents(project.folder).values()), ParamsFile(project / "params.yaml").values

    project.run("roadsigns", "upgrade")
    assert before <= set(contents(project.folder).values()) and cached.exists()
    new = ParamsFile(project / "params.yaml").values
    for key, value in old.items():
        assert value == ({inner: new[key][inner] for inner in value} if isinstance(value, dict) else new[key])
    assert [path.name for path in (project / "models").iterdir()] == ["shallow.py"]
    assert {"train@shallow-rgb", "report"} <= project.repro()
    assert (
        "before-upgrade"
        not in project.run("git", "status", "-s").stdout + project.run("dvc", "status").stdout
    )
    shutil.copytree(
        project / "before-upgrade-1/roadsigns", project / "roadsigns"
    )  # as a teammate still has it
    assert "roadsigns upgrade" in project.run("dvc", "repro", code=255).stderr
    project.run("roadsigns", "upgrade")
    assert project.repro() == set()
    assert "up to date" in project.run("roadsigns", "upgrade").stderr


@pytest.mark.slow
def test_a_project_of_the_second_release_upgrades_and_keeps_its_extras(signs, tmp_path):
    """The fixture holds the pipeline's files of release 0.2.0."""
    project = Project(tmp_path / "project")
    zipfile.ZipFile(ROOT / "tests/fixtures/project-0.2.0.zip").extractall(project.folder)
    project.set(**TINY | {"data.source": str(signs), "models": ["lenet"]})
    (project / "requirements.txt").write_text("roadsigns[cluster]==0.2.0\n")
    project.run("git", "init", "--initial-branch=main")
    project.run("dvc", "init")
    assert "roadsigns upgrade" in project.run("dvc", "repro", code=255).stderr
    assert "precision, finder" in project.run("roadsigns", "upgrade").stderr
    assert re.match(r"roadsigns\[cluster\](?!==0.2.0)", (project / "requirements.txt").read_text())
    assert {"train@lenet-rgb", "detect"} <= project.repro("detect")
