import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from ruamel.yaml import YAML

from roadsigns.cli.check import as_markdown
from roadsigns.core.scores import accuracy_interval
from roadsigns.core.store import read_csv
from roadsigns.evaluate.gate import Outcomes, judge
from roadsigns.evaluate.params import Params
from roadsigns.evaluate.ranking import ranked, tie_breaks
from roadsigns.project.check import Review
from roadsigns.project.data_changes import compare_data
from tests.conftest import DEFAULTS, ROOT, run, save, sign, write_signs

CHECK = DEFAULTS.get("check", Params)
CLASSES = np.arange(3000) // 30 % 50
WORKFLOW = ROOT / ".github/workflows/review.yml"
SWEEP = ("roadsigns", "sweep", "--format=json", "-S", "models=[cnn]")


def problems(wrong, groups=None, probability=1.0, params=CHECK):
    right = np.ones(3000)
    right[wrong] = 0
    old, new = Outcomes(np.ones(3000), np.ones(3000)), Outcomes(right, right * probability)
    return judge("m-rgb", old, new, CLASSES, np.arange(3000) if groups is None else groups, params).problems


def test_the_same_drop_is_harm_when_spread_out_and_noise_within_one_sign():
    assert problems(np.arange(30) * 100) == ["val_accuracy fell from 100.00% to 99.00%"]
    assert problems(np.arange(30), groups=np.arange(3000) // 30) == []


def test_a_collapsed_class_a_floor_and_lost_certainty_are_regressions():
    assert problems(CLASSES == 7, groups=np.arange(3000) // 30) == ["recall of class 7 fell from 100% to 0%"]
    assert "below its floor" in problems([0], params=CHECK.model_copy(update={"floors": {"m-rgb": 1.0}}))[0]
    assert problems([], probability=0.7) == ["the true class's mean probability fell from 1.00 to 0.70"]


@pytest.mark.parametrize(("model", "count"), [("m-rgb", 25), ("export", 25), ("m-rgb", 100)])
def test_the_detectable_drop_is_the_smallest_that_fails(model, count):
    def verdict(wrong):
        old, new = (Outcomes((np.arange(count) >= n) * 1.0, np.ones(count)) for n in (0, wrong))
        return judge(model, old, new, np.arange(count), np.arange(count), CHECK)

    wrong = round(verdict(0).detectable_drop * count)
    assert wrong > 3 and verdict(wrong).problems and not verdict(wrong - 1).problems


def test_ties_are_broken_by_spoiled_images_and_then_by_loss():
    keys = ("val_accuracy", "val_spoiled_accuracy", "val_loss")
    rows = [
        dict(zip(keys, row, strict=True))
        for row in [(1, 0.9, 0.5), (1, 0.8, 0.1), (1, 0.8, 0.2), (0.9, 1, 0)]
    ]
    assert ranked(rows[::-1]) == rows
    assert tie_breaks(rows) == ["val_spoiled_accuracy", "val_loss", "", ""]


def test_the_workflow_says_what_to_change_for_a_local_install(tmp_path):
    steps = {step.get("name"): step for step in YAML(typ="safe").load(WORKFLOW)["jobs"]["check"]["steps"]}
    (tmp_path / "requirements.txt").write_text("roadsigns[train] @ git+file:///home/me/roadsigns@abc\n")
    assert "commit a wheel" in run("bash", "-ec", steps["Install"]["run"], cwd=tmp_path, code=1).stdout


def test_markdown_keeps_a_class_name_as_text():
    old, new = Outcomes(np.ones(9), np.ones(9)), Outcomes(np.zeros(9), np.zeros(9))
    text = as_markdown(
        Review([judge("m", old, new, np.array(["<b>[x](y)"] * 9), np.arange(9), CHECK)], [], {})
    )
    assert r"class \<b\>\[x\](y) fell" in text


def test_the_interval_is_wilsons_and_widens_for_groups():
    right = np.arange(100) < 90
    assert accuracy_interval(right, np.arange(100)) == pytest.approx((0.8256, 0.9448), abs=2e-3)
    assert accuracy_interval(right, np.arange(100) // 10)[0] < 0.62


@pytest.fixture
def project(small, tmp_path):
    return small.copy(tmp_path / "project")


def test_check_says_why_it_cannot_judge(project):
    def refusal(*options):
        return project.run("roadsigns", "check", *options, code=2).stderr

    assert "No regression" in project.run("roadsigns", "check").stdout
    assert "not a git revision" in refusal("--against", "nowhere")
    metrics = project / "metrics/cnn-rgb.json"
    metrics.write_text('{"val_accuracy": NaN}')
    assert "NaN" in refusal()
    metrics.unlink()
    assert "cnn-rgb.json is missing" in refusal()
    project.run("git", "checkout", "metrics")
    project.set(**{"cnn.lr": 0.1})
    assert "stale" in refusal()
    project.run("git", "checkout", "params.yaml")
    (project / "data/export/model.onnx").unlink()
    assert "model.onnx is missing" in refusal()


def test_a_change_of_data_is_judged_on_what_neither_side_trained_on(project, tmp_path):
    source = write_signs(tmp_path / "signs", [("", 40)])
    project.set(**{"data.source": str(source), "models": ["logreg"]})
    project.repro("evaluate")
    assert "differs too much" in project.run("roadsigns", "check", code=2).stderr
    project.commit()
    trained = [row["path"] for row in read_csv(project / "data/split/parts.csv") if row["part"] == "train"]
    (source / trained[0]).unlink()
    (source / trained[1]).rename(source / "speed-50/moved.png")
    (source / trained[2]).rename(source / "give-way/renamed.png")
    for index in range(30):
        save(sign("keep-left", 500 + index), source / f"keep-left/new {index}.png")
    assert "stale" in project.run("roadsigns", "check", code=2).stderr
    project.repro("evaluate")
    text = project.run("roadsigns", "check").stdout
    assert "Judged on 20 val images" in text and "Images added: 30" in text
    assert f"Images removed: 1\n- {trained[0]}\n" in text
    assert "Images relabelled: 1\n- speed-50/moved.png: give-way to speed-50\n" in text


def test_the_export_is_judged_whichever_model_it_is(project):
    def verdict(code, **params):
        project.run("git", "checkout", "params.yaml")
        project.set(**params)
        project.repro("evaluate")
        return project.run("roadsigns", "check", code=code).stdout

    assert "export: val_accuracy fell" in verdict(1, models=["lenet"])
    assert "export: the accepted share fell" in verdict(1, **{"export.accept_share": 0.02})
    assert "mlp-rgb: it has a floor, but is not trained" in verdict(1, **{"check.floors": {"mlp-rgb": 0.5}})
    assert "looser than at HEAD: z from 3.0 to 9.0" in verdict(0, **{"check.z": 9})


def test_the_workflow_fails_a_regression_and_writes_the_summary(project, tmp_path):
    steps = {step.get("name"): step for step in YAML(typ="safe").load(WORKFLOW)["jobs"]["check"]["steps"]}
    project.run("git", "update-ref", "refs/remotes/origin/main", "HEAD")
    project.set(**{"logreg.lr": 1e-7})
    env = os.environ | {"BASE": "origin/main", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    for name, code in [("Pull", 0), ("Reproduce", 0), ("Check against the base branch", 1)]:
        project.run("bash", "-eo", "pipefail", "-c", steps[name]["run"], env=env, code=code)
    summary = (tmp_path / "summary").read_text()
    assert "- logreg-rgb: val_accuracy fell" in summary and "- cnn-rgb" not in summary


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_passes_actionlint():
    assert run("actionlint", WORKFLOW).stdout == ""


def test_a_sweep_ranks_survives_a_failure_and_resumes(project):
    command = (*SWEEP, "-S", "cnn.lr=1e-3,-1", "--seeds", "2")
    abandoned = project / ".dvc/tmp/exps/standalone/tmpkilled"
    abandoned.mkdir(parents=True)
    done = project.run(*command, code=1)
    assert not abandoned.exists()
    [row] = json.loads(done.stdout)
    assert (row["setting"], row["model"], row["seeds"]) == ("models=[cnn] cnn.lr=1e-3", "cnn-rgb", 2)
    assert done.stderr.count("should be greater than 0") == 2
    assert project.run("git", "status", "--porcelain").stdout == ""
    again = project.run(*SWEEP, "-S", "cnn.lr=1e-3", "--seeds", "2")
    assert "2 are already finished" in again.stderr and json.loads(again.stdout) == [row]
    assert row["experiment"] in project.run("dvc", "exp", "show", "--csv").stdout
    accuracies = []
    for seed in "01":
        project.run("dvc", "exp", "apply", row["experiment"][:-1] + seed)
        accuracies.append(json.loads(project.metrics()["cnn-rgb.json"])["val_accuracy"])
    assert (row["val_accuracy"], row["spread"]) == pytest.approx(
        (np.mean(accuracies), np.std(accuracies, ddof=1)), abs=1e-6
    )


def test_a_cluster_equals_the_local_sweep_even_when_a_worker_dies(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    with (project / "stages/__init__.py").open("a") as file:  # Dask's nanny sets it to 1
        file.write("assert 'MKL_NUM_THREADS' not in __import__('os').environ\n")
    project.commit()
    project.run("dvc", "push")
    project.set(**{"cnn.dropout": 0.3})  # an uncommitted change travels too
    local = project.copy(tmp_path / "local")
    command = (*SWEEP, "-S", "cnn.lr=1e-3,1e-2")
    project.run("git", "fetch", "--depth=1", project.folder.as_uri(), "main")
    assert "--unshallow" in project.run(*command, code=1).stderr
    processes = []

    def start(*words, cwd=tmp_path, **options):
        cwd.mkdir(exist_ok=True)
        processes.append(
            subprocess.Popen(list(map(str, words)), cwd=cwd, start_new_session=True, text=True, **options)
        )
        return processes[-1]

    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    try:
        loopback = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
        about = tmp_path / "scheduler.json"
        start("dask", "scheduler", *loopback, "--port=0", "--scheduler-file", about)
        wait_for(lambda: about.exists() and about.read_text().endswith("}"))
        address = json.loads(about.read_text())["address"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        sweep = start(*command, "--scheduler", address, cwd=project.folder, **pipes)
        assert any("has no workers" in line for line in sweep.stderr)
        doomed, _ = (
            start("dask", "worker", address, *loopback, "--nthreads=1", cwd=tmp_path / name) for name in "ab"
        )
        wait_for(lambda: list(tmp_path.glob("a/roadsigns-worker/*/params.yaml")))
        os.killpg(doomed.pid, signal.SIGKILL)
        rows = json.loads(sweep.communicate(timeout=400)[0])
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    on_all_cores = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    assert len(rows) == 2 and rows == json.loads(local.run(*command, env=on_all_cores).stdout)
    project.run("dvc", "exp", "apply", rows[0]["experiment"])
    assert (project / "data/models/cnn-rgb/model.onnx").exists()


def test_a_renamed_class_is_no_relabelling_but_a_swap_is():
    def record(*classes):
        return [
            {"id": str(at), "path": f"{at}.png", "class": c, "brightness": "9"}
            for at, c in enumerate(classes)
        ]

    changes = compare_data(record(*"aabc"), record(*"xxcb"))
    assert changes.renamed == {"a": "x"}
    assert changes.images == {"relabelled": ["2.png: b to c", "3.png: c to b"]}
    assert changes.relabelled == {"2.png", "3.png"}
