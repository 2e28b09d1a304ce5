"""Real DVC, in temporary repositories."""

import functools
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from roadsigns import Classifier
from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.project.validation import check_params
from tests.conftest import ROOT, Project, run, save, sign, write_signs

EXPERIMENTS = "--glob=refs/exps/??/*"


@pytest.fixture
def project(small, tmp_path):
    return small.copy(tmp_path / "a project")


def test_only_what_changed_reruns(project):
    assert project.repro("evaluate") == set()
    before = project.metrics()
    project.set(**{"cnn.lr": 5e-5})
    assert project.repro("evaluate") == {"train@cnn-rgb", "rank", "evaluate"}  # it does not ship
    project.set(**{"extract.hog.orientations": 6})
    assert project.repro("evaluate") == {"train@logreg-rgb", "rank", "refit", "export", "evaluate"}
    project.set(**{"cnn.lr": 0.002, "extract.hog.orientations": 9})
    assert project.repro("evaluate") == set()  # the rest comes from the run cache
    assert project.metrics() == before
    for name in ("report/page.css", "predict/classifier.py", "evaluate/model_figures.py"):
        with (project / "roadsigns" / name).open("a") as file:
            file.write("\nEDITED = 1\n")
    assert project.repro("evaluate") == {"evaluate"}


def test_models_decide_what_runs_and_what_is_shown(project):
    choices = ("-S", "models=[lenet]", "-S", "colors=[gray]", "-S", "lenet.lr=5e-5")
    done = project.run("dvc", "exp", "run", *choices)
    ran = [line.split("'")[1] for line in done.stdout.splitlines() if line.startswith("Running stage")]
    assert ran == "plan train@lenet-gray rank refit export detect evaluate robustness report".split()
    assert set(project.metrics()) == {
        "lenet-gray.json",
        "export.json",
        "finder.json",
        "detections.csv",
        "leaderboard.csv",
        "predictions.csv",
        "split.csv",
    }
    assert Classifier(project / "data/export/model.onnx").metadata.color == "gray"
    card = json.loads((project / "data/export/card.json").read_text())
    ending = done.stderr[done.stderr.rindex("Exported lenet-gray") :]
    for part in (f"{card['test_accuracy']:.2%}", "95% interval", "Weakest", "model.onnx", "report.html"):
        assert part in ending
    assert b"cnn" not in project.metrics()["leaderboard.csv"]
    shown = project.run("dvc", "metrics", "show").stdout
    assert "lenet-gray" in shown and "cnn" not in shown
    assert max(map(len, shown.splitlines())) <= 120
    assert "lenet.lr" in project.run("dvc", "params", "diff").stdout
    assert "lenet-gray" in project.run("dvc", "metrics", "diff").stdout
    assert "train@lenet-gray" in project.run("dvc", "dag", "--mermaid").stdout
    for command in ("show", "diff"):
        plots = json.loads(project.run("dvc", "plots", command, "--json").stdout)
        assert not plots.get("errors")
        assert {"curves", "confusion", "figures"} <= {Path(name).parts[1] for name in plots["data"]}
        assert "metrics/leaderboard.csv" in plots["data"]
    project.run("dvc", "plots", "show")
    assert (project / "dvc_plots").exists() and "dvc_plots" not in project.run("git", "status", "-s").stdout


def test_a_users_images_are_watched_and_test_images_fit_nothing(project, signs, tmp_path):
    source = shutil.copytree(signs, tmp_path / "signs")
    project.set(**{"data.source": str(source)})
    assert project.repro("evaluate") == {"ingest"}
    fitted = [
        "data/models/logreg-rgb/model.onnx",
        "data/models/cnn-rgb/model.onnx",
    ]
    before = [(project / name).read_bytes() for name in fitted]
    write_signs(source, [("test", 5)], seed=9000)
    assert "train@logreg-rgb" in project.repro("evaluate")
    assert [(project / name).read_bytes() for name in fitted] == before
    image = source / "train/give-way/0.png"
    renamed = image.with_name("x.png")
    for change in (lambda: save(sign("give-way", 999), image), lambda: image.rename(renamed), renamed.unlink):
        change()
        assert "ingest" in project.repro("ingest")


def test_a_queued_run_uses_its_own_code_and_finds_untracked_data(project, signs):
    shutil.copytree(signs, project / "mine")
    stage = project / "stages/train.py"
    original = stage.read_text()
    stage.write_text(original.replace('json", metrics)', 'json", metrics | {"marker": 1})'))
    project.run(
        "dvc", "exp", "run", "--queue", "-n", "queued", "-S", "data.source=mine", "-S", "models=[cnn]"
    )
    stage.write_text(original)
    project.run("dvc", "exp", "run", "--run-all", timeout=300)
    project.run("dvc", "exp", "apply", "queued")
    assert json.loads(project.metrics()["cnn-rgb.json"])["marker"] == 1
    assert len(list((project / "mine").rglob("*.png"))) == len(list(signs.rglob("*.png")))
    assert "mine" not in project.run("git", "log", EXPERIMENTS, "--name-only", "--format=").stdout


def test_a_users_files_are_neither_committed_nor_cleared_away(project, signs):
    archive = Path(shutil.make_archive(project / "my [signs]", "zip", signs))
    content = archive.read_bytes()
    own = [
        save(sign("danger"), project / name) for name in ("data/models/mine/a.png", "data/models/b-rgb/b.png")
    ]
    project.set(**{"data.source": archive.name, "models": ["cnn"]})
    project.run("dvc", "exp", "run", "ingest")
    assert ".zip" not in project.run("git", "log", EXPERIMENTS, "--name-only", "--format=").stdout
    [row] = json.loads(project.run("roadsigns", "sweep", "--format=json").stdout)
    project.run("dvc", "exp", "apply", row["experiment"])
    assert archive.read_bytes() == content and all(path.exists() for path in own)


def test_changes_behind_a_linked_folder_are_seen(project, signs, tmp_path):
    source = shutil.copytree(signs, tmp_path / "signs")
    (project / "mine").mkdir()
    for split in source.iterdir():
        (project / "mine" / split.name).symlink_to(split)
    project.set(**{"data.source": "mine"})
    project.repro("ingest")
    os.utime(source / "train/give-way/0.png")
    assert project.repro("ingest") == set()
    save(sign("give-way", 999), source / "train/give-way/0.png")
    assert project.repro("ingest") == {"ingest"}


def test_data_where_the_pipeline_writes_is_refused_and_kept(project):
    own = save(sign("danger"), project / "data/split/mine/a/1.png")
    project.set(**{"data.source": "data/split/mine"})
    assert "the pipeline overwrites" in project.run("dvc", "repro", code=255).stderr
    assert own.exists()


@pytest.mark.parametrize(("name", "old", "new"), [("params.yaml", "dropout: 0.2", "dropout: 0.1"),
                                                  ("roadsigns/models/cnn.py", "256", "128")])  # fmt: skip
def test_a_stage_fails_when_its_params_or_code_change_under_it(project, name, old, new):
    model = project / "roadsigns/models/cnn.py"
    edit = (
        f"p = __import__('pathlib').Path({name!r}); p.write_text(p.read_text().replace({old!r}, {new!r}, 1))"
    )
    model.write_text(model.read_text().replace("    data = job.data\n", f"    data = job.data; {edit}\n", 1))
    done = project.run("dvc", "repro", "train@cnn-rgb", code=255)
    assert "changed during this run" in done.stderr
    assert "train@cnn-rgb" in json.loads(project.run("dvc", "status", "--json").stdout)


def test_experiments_work_after_discarding_results_that_differ_from_the_lock(project, tmp_path):
    lock = project / "dvc.lock"  # as another machine would have written it
    lock.write_text(re.sub(r"md5: \w{4}(?=\w{28}\.dir)", "md5: 0000", lock.read_text()))
    project.commit()
    project.repro("export")
    project.run("git", "checkout", ".")
    project.run("dvc", "exp", "run", "-S", "cnn.lr=5e-4", "export")
    assert "lr: 0.0005" in lock.read_text()


@pytest.mark.parametrize("command", ["python -m stages.train cnn rgb", "roadsigns audit demo"])
@pytest.mark.parametrize("module", ["numpy", "torch"])
def test_ctrl_c_during_imports_prints_no_traceback(project, tmp_path, command, module):
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\n"
        f"sys.addaudithook(lambda e, a: e == 'import' and a[0] == {module!r} and signal.raise_signal(2))"
    )
    done = project.run(*command.split(), code=130, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.stderr.startswith("Interrupted")


def test_a_clone_that_pulls_has_nothing_to_run(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    project.commit()
    project.run("dvc", "push")
    run("git", "clone", project.folder, tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert clone.repro() == set()


def test_a_kill_or_a_full_disk_leaves_nothing_that_counts_as_done(project):
    before = project.metrics()
    shutil.rmtree(project / "data")
    shutil.rmtree(project / ".dvc/cache")
    cap = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100_000, 100_000))
    assert "The disk is full" in project.stage("ingest", code=1, preexec_fn=cap).stderr
    for output in ("ingest", "split", "models/cnn-rgb", "export"):
        process = subprocess.Popen(
            ["dvc", "repro", "-q", "evaluate"], cwd=project.folder, start_new_session=True
        )
        while not (project / "data" / output).exists():
            assert process.poll() is None
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    project.repro("evaluate")
    assert project.metrics() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dropout: 0.35", "dropout: 1", "`lenet.dropout` is 1: it should be less than 1"),
        (
            "dropout: 0.35",
            "dropout: 0.35\n  rate: 1",
            "`lenet.rate` is unknown: remove it, or use one of lr,",
        ),
        ("logreg, mlp,", "logreg, resnet,", "'resnet' is not among the models. Choose from cnn,"),
        ("[rgb, gray]", "[rgb, grey]", "'rgb' or 'gray'"),
        ("\nseed: 0", "\nseed: 0\nsede: 1", "`sede` is unknown"),
        ("reduced: [hog]", "reduced: [sift]", "asks for the feature 'sift'"),
    ],
)
def test_bad_params_get_one_clear_message(tmp_path, old, new, message):
    (tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        check_params(ParamsFile(tmp_path / "params.yaml"))


def test_a_missing_folder_stops_before_any_work(project):
    project.set(**{"data.source": "/no/such/folder"})
    done = project.run("dvc", "repro", code=None)
    assert done.returncode and "'/no/such/folder', which does not exist" in done.stderr
    assert done.stdout.count("Running stage") == 1


def test_every_recipe_variant_is_ranked_and_chosen_on_validation(full):
    from roadsigns.core.store import read_csv
    from roadsigns.models import logreg, mlp
    from tests.conftest import DEFAULTS

    assert len(DEFAULTS.get("logreg", logreg.Params).combinations()) == 15
    assert len(DEFAULTS.get("mlp", mlp.Params).combinations()) == 7
    rows = [row for row in read_csv(full / "metrics/leaderboard.csv") if row["model"] == "logreg"]
    assert {row["variant"].rstrip(" 0123456789") for row in rows} == {"C", "H", "C+H", "H top", "H PCA"}
    metrics = json.loads(full.metrics()["logreg-rgb.json"])
    assert metrics["val_accuracy"] == max(float(row["val_accuracy"]) for row in rows) > 0.6
    assert rows[0]["chosen"] == "True" and metrics["test_accuracy"] == float(rows[0]["test_accuracy"])


def test_data_that_changed_since_the_plan_is_not_recorded_under_it(project, signs, tmp_path):
    source = shutil.copytree(signs, tmp_path / "signs")
    project.set(**{"data.source": str(source)})
    project.repro("plan")
    (source / "train/give-way/0.png").unlink()
    assert "The data changed" in project.run("dvc", "repro", "--single-item", "ingest", code=255).stderr


def test_photos_added_to_tracked_data_reach_the_cache(project, signs):
    shutil.copytree(signs, project / "Straße (1)")
    project.run("dvc", "add", "Straße (1)")
    project.commit()
    added = save(sign("give-way", 999), project / "Straße (1)/train/give-way/new.png")
    project.run("dvc", "exp", "run", "-S", 'data.source="Straße (1)"', "ingest")
    shutil.rmtree(project / "Straße (1)")
    assert project.repro("ingest") == set() and added.exists()
