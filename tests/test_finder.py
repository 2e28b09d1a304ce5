"""Training a finder of one's own."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from roadsigns.core.dataset import TEST, TRAIN, VAL
from roadsigns.core.paths import INGEST, SCENES, SPLIT
from roadsigns.core.scenes import UNSCORED, scenes_by_part
from roadsigns.core.store import read_csv, read_json, write_csv
from roadsigns.finder import training
from roadsigns.finder.scout import loss_per_sign
from roadsigns.ingest.params import Params
from roadsigns.ingest.store import ingest
from roadsigns.predict.runtime import Session
from roadsigns.predict.search import as_logs
from roadsigns.split import sides
from roadsigns.split.store import split_images
from tests.conftest import DEFAULTS, SIGNS, Project, save
from tests.streets import street


def write_streets(folder, count=60):
    """Every tenth has no sign."""
    rng, rows = np.random.default_rng(0), []
    for number in range(count):
        placed = [
            (name, 130 * at + int(rng.integers(50)), int(rng.integers(160)), int(rng.integers(34, 80)))
            for at, name in enumerate(rng.choice(SIGNS, 3 * bool(number % 10)))
        ]
        pixels, boxes = street(placed, (400, 240), number, slant=20)
        light = rng.uniform(0.5, 1, 3) ** 0.3 * rng.uniform(0.5, 1)
        save((pixels * light).astype(np.uint8), folder / f"{number}.jpg")
        for (name, *_), box in zip(placed, boxes, strict=True):
            corners = dict(zip(["x1", "y1", "x2", "y2"], box, strict=True))
            rows.append({"path": f"{number}.jpg", "label": name} | corners)
    write_csv(folder / "boxes.csv", rows)
    return folder


def test_the_scouts_loss_is_least_for_the_true_box():
    raw = torch.zeros(1, 5, 8, 8, requires_grad=True)
    stepper = torch.optim.Adam([raw], 0.05)
    for _ in range(200):
        stepper.zero_grad()
        loss_per_sign(raw, torch.tensor([[[23.0, 10, 51, 30, 1]]])).backward()
        stepper.step()
    assert (raw[0, 0] > 3).nonzero().tolist() == [[2, 4]]  # whose centre is at (36, 20)
    assert raw[0, 1:, 2, 4].tolist() == pytest.approx([1 / 8, 0, 0, np.log(20 / 28)], abs=0.06)


def test_the_file_computes_what_the_networks_do():
    finder, photos = training._Finder().eval(), torch.randint(256, (2, 48, 80, 3), dtype=torch.uint8)
    torch.nn.init.normal_(finder.scout.head.weight)
    views, file = photos[:, :32, :32].contiguous(), Session(training._as_file(finder, 0.2))
    logs = np.vstack([as_logs(Image.fromarray(photo)) for photo in photos.numpy()])
    # What those bytes stand for, by the manual's formula.
    photos = torch.from_numpy(6 * (43.5 ** (logs / np.float32(255)) - 1)).view(photos.shape)
    for name, expected in {"maps": finder.scout(photos), "verdicts": finder.judge(views)}.items():
        np.testing.assert_allclose(file.infer(name, logs, views.numpy()), expected.detach(), atol=1e-3)


def test_log_bytes_follow_the_manuals_formula():
    values = np.arange(256, dtype=np.uint8).repeat(3).reshape(16, 16, 3)
    expected = 255 * np.log(1 + values.ravel() / 6) / np.log(43.5)
    np.testing.assert_allclose(as_logs(Image.fromarray(values)).ravel(), expected, atol=0.5)


def parts_of_scenes(source, root):
    reading = DEFAULTS.get("data", Params).model_copy(update={"source": str(source)})
    ingest(reading, root / INGEST, scenes=root / SCENES)
    split_images(root / INGEST, DEFAULTS.get("split", sides.Params), 0, root / SPLIT)
    return {part: {scene.path for scene in scenes} for part, scenes in scenes_by_part(root).items()}


def test_photos_that_are_not_labelled_yet_do_not_count_as_empty(tmp_path):
    source = write_streets(tmp_path / "streets")
    unlabelled = [f"{number}x.jpg" for number in range(3, 9)] + [f"z{number}.jpg" for number in range(21)]
    for name in unlabelled:
        save(street([("give-way", 9, 9, 40)], (100, 80))[0], source / name)
    write_csv(source / "test.csv", ({"path": name} for name in unlabelled[:6]))
    used = set.union(*parts_of_scenes(source, tmp_path).values())
    assert used == {f"{number}.jpg" for number in range(60)}


def test_scoring_takes_no_unlabelled_photo_from_among_the_training_photos(tmp_path):
    source = write_streets(tmp_path / "streets")
    rows = list(read_csv(source / "boxes.csv"))
    tested = {row["path"] for row in rows[-60:]}
    write_csv(
        source / "boxes.csv", (row | {"split": "test" if row["path"] in tested else "train"} for row in rows)
    )
    reading = DEFAULTS.get("data", Params).model_copy(update={"source": str(source)})
    ingest(reading, tmp_path / INGEST, for_training=False, scenes=tmp_path / SCENES)
    assert {scene["path"] for scene in read_json(tmp_path / SCENES / "scenes.json")} == tested


@pytest.mark.parametrize("label", ["", "NA"])
def test_a_box_without_a_label_is_no_background(tmp_path, label):
    source = write_streets(tmp_path / "streets")
    first, *rows = read_csv(source / "boxes.csv")
    write_csv(
        source / "boxes.csv",
        [first | {"label": label}, dict.fromkeys(first, label) | {"path": "0.jpg"}, *rows],
    )
    parts_of_scenes(source, tmp_path)
    scenes = {scene["path"]: scene for scene in read_json(tmp_path / SCENES / "scenes.json")}
    assert scenes["1.jpg"]["labels"][2:] == [UNSCORED] and not scenes["0.jpg"]["boxes"]
    assert scenes["1.jpg"]["boxes"][2] == [float(first[edge]) for edge in ("x1", "y1", "x2", "y2")]


def test_a_photo_with_one_sign_that_is_tested_does_not_train(tmp_path):
    source = write_streets(tmp_path / "streets")
    shutil.copy(source / "1.jpg", source / "again.jpg")
    rows = [row | {"split": "train"} for row in read_csv(source / "boxes.csv")]
    write_csv(source / "boxes.csv", [*rows, rows[2] | {"path": "again.jpg", "split": "test"}])
    parts = parts_of_scenes(source, tmp_path)
    assert parts[TEST] == {"again.jpg"} and "1.jpg" not in parts[TRAIN] | parts[VAL]


@pytest.mark.slow
def test_data_with_boxes_gets_a_finder_that_is_scored_shown_and_guarded(tmp_path):
    source = write_streets(tmp_path / "streets")
    (tmp_path / "project").mkdir()
    settings = {"finder.steps": 250, "finder.batch_size": 16, "finder.pasted": 0.5}
    project = Project.create(tmp_path / "project", source, models=["kernel"], **settings)
    assert {"finder", "detect", "report"} <= project.repro()
    scores = json.loads(project.metrics()["finder.json"])
    assert scores["test_map50"] > 0.8 and scores["val_map50"] > 0.8
    assert "Whole photos" in (project / "plots/report.html").read_text()
    assert len(read_json(project / "data/scenes/scenes.json")) == 60
    places = {(row["path"], row["part"]) for row in read_csv(project / "data/split/parts.csv")}
    assert len(places) == len(dict(places))  # no photo is on two sides

    files = ("--model=data/export/model.onnx", "--finder=data/finder/finder.onnx", "--format=json")
    report = json.loads(project.run("roadsigns", "evaluate", source, *files).stdout)
    assert report["detection"]["signs"] == 162 and report["detection"]["map50"] > 0.8
    assert json.loads(project.run("roadsigns", "detect", source / "1.jpg", *files).stdout)
    assert not json.loads(project.run("dvc", "plots", "show", "--json").stdout).get("errors")

    project.commit()
    assert "finder-map50" in project.run("roadsigns", "check").stdout
    swept = json.loads(project.run("roadsigns", "sweep", "-S", "finder.steps=2,250", "--format=json").stdout)
    assert [row["setting"] for row in swept] == ["finder.steps=250", "finder.steps=2"]
    project.set(**{"finder.steps": 2})
    assert project.repro() <= {"finder", "detect", "report"}
    assert "val_map50 fell" in project.run("roadsigns", "check", code=1).stdout

    # A corrected label changes what is right, so its photo must not count for or against the finder.
    photo = next(read_csv(project / "metrics/detections.csv"))["path"]
    rows = list(read_csv(source / "boxes.csv"))
    corrected = next(row for row in rows if row["path"] == photo)
    corrected["label"] = next(row["label"] for row in rows if row["label"] != corrected["label"])
    write_csv(source / "boxes.csv", rows)
    project.repro()
    assert "NOT JUDGED: the finder on 1 of" in project.run("roadsigns", "check", code=1).stdout


@pytest.mark.slow
def test_a_sweep_of_the_finder_stops_after_one_run_on_data_without_boxes(small, tmp_path):
    project = small.copy(tmp_path / "project")
    for finished in (0, 1):
        said = project.run("roadsigns", "sweep", "-S", "finder.steps=2,3,4", code=1).stderr
        assert "trained no finder" in said and said.count(": done") == 1 - finished
