"""`train`, `evaluate` and `audit`, without a project."""

import json

import numpy as np
import pytest
from PIL import Image

import roadsigns
from roadsigns import Classifier, UserError
from roadsigns.ingest import demo
from tests.conftest import SIGNS, Project, run, save, sign, write_signs

pytestmark = pytest.mark.slow


def evaluation(*arguments):
    return json.loads(run("roadsigns", "evaluate", *arguments, "--format=json").stdout)


def test_train_gives_the_pipelines_model_and_evaluate_its_scores(signs, tmp_path):
    classifier = roadsigns.train(signs, tmp_path / "new/model.onnx", profile="quick")
    assert isinstance(classifier, Classifier) and classifier.predict(sign("give-way", 77)).label == "give-way"
    defaults = {"data.size": "auto", "signnet.steps": None, "signnet.batch_size": None}
    (tmp_path / "project").mkdir()
    project = Project.create(tmp_path / "project", signs, models=["signnet"], **defaults)
    project.repro("export")
    assert (project / "data/export/model.onnx").read_bytes() == (tmp_path / "new/model.onnx").read_bytes()
    scores, metrics = (
        evaluation(signs, "--model", classifier.path),
        json.loads(project.metrics()["export.json"]),
    )
    assert (scores["split"], scores["images"]) == ("test", 16)
    assert (scores["accuracy"], scores["accepted"]) == (metrics["test_accuracy"], metrics["test_accepted"])


def test_train_overwrites_nothing_and_says_so_before_the_work(signs, tmp_path):
    (tmp_path / "mine.onnx").write_text("mine")
    for output, message in [
        (tmp_path / "mine.onnx", "never overwritten"),
        (signs / "m.onnx", "inside the data"),
    ]:
        assert message in run("roadsigns", "train", signs, "--output", output, code=1).stderr
    with pytest.raises(UserError, match="'quick', 'default' or 'best'"):
        roadsigns.train(signs, profile="fast")


@pytest.mark.parametrize(
    "names", [("13", "00017", "38", "99"), ("Give-Way", "no_entry", "keep right", "llama")]
)
def test_evaluate_matches_classes_by_id_or_name_and_counts_the_rest(tmp_path, names):
    for name, drawn in zip(names, ["give-way", "no-entry", "keep-right", "bump"], strict=True):
        for seed in range(3):
            save(sign(drawn, seed, 64), tmp_path / name / f"{seed}.png")
    save(demo.drawing("give-way"), tmp_path / names[1] / "mislabelled.png")
    scores = evaluation(tmp_path)
    assert (scores["split"], scores["accuracy"], scores["unknown_classes"]) == ("all", 0.9, {names[3]: 3})
    assert scores["confusions"] == [{"class": "no entry", "taken_for": "give way", "images": 1}]
    assert [row["recall"] for row in scores["classes"]] == [1, 0.75, 1]
    assert scores["interval"][0] < 0.9 < scores["interval"][1]
    assert "accuracy 90.00% of 10 images" in run("roadsigns", "evaluate", tmp_path).stdout


def test_evaluate_gives_a_paired_verdict(small, tmp_path):
    source, good = write_signs(tmp_path / "signs", [("", 15)], seed=5000), small / "data/export/model.onnx"
    project = small.copy(tmp_path / "project")
    project.set(models=["lenet"])
    project.repro("export")
    weak = project / "data/export/model.onnx"
    for model, other, verdict in [
        (weak, good, "worse"),
        (good, weak, "better"),
        (good, good, "no clear difference"),
    ]:
        scores = evaluation(source, "--model", model, "--against", other)
        paired = scores["comparison"]
        assert paired["verdict"] == verdict
        assert paired["difference"] == pytest.approx(
            scores["accuracy"] - scores["against"]["accuracy"], abs=1e-5
        )
    assert (
        f"Against {weak}: better"
        in run("roadsigns", "evaluate", source, "--model", good, "--against", weak).stdout
    )


def test_audit_finds_wrong_labels_without_a_model(tmp_path):
    source = write_signs(tmp_path / "signs", [("", 40)])
    wrong = {f"{SIGNS[at - 1]}/wrong.png": name for at, name in enumerate(SIGNS)}
    for path, name in wrong.items():
        save(sign(name, 99, 48), source / path)
    report = json.loads(
        run("roadsigns", "audit", source, "--format=json", "--plot", tmp_path / "plot.png").stdout
    )
    assert {row["path"]: row["suggested"] for row in report["suspects"]} == wrong
    assert np.asarray(Image.open(tmp_path / "plot.png")).shape[1] > 1000
