"""Rendering, and learning from it."""

import json
from dataclasses import replace

import numpy as np
import pytest

import roadsigns
from roadsigns.core.dataset import ROW, Dataset
from roadsigns.core.images import Joined, resize_all
from roadsigns.ingest import demo
from roadsigns.models.signnet.mixture import Mixture
from roadsigns.render import scene, signs
from roadsigns.render.invented import invented
from tests.conftest import SIGNS, Project, run, sign, write_drawings, write_signs

DRAWINGS = np.stack([demo.drawing(name) for name in ("no-entry", "keep-left")])


def rendered(seed=0, count=300):
    return np.concatenate(list(signs.rendered(DRAWINGS, np.arange(2).repeat(count), 32, seed, "test")))


def test_rendering_is_seeded_whatever_the_number_of_processes(monkeypatch):
    first = rendered()
    assert not np.array_equal(rendered(seed=1), first)
    monkeypatch.setattr(signs, "_BATCHES_PER_PROCESS", 1)
    monkeypatch.setattr(signs, "usable_cores", lambda: 2)
    assert np.array_equal(rendered(), first)


def test_rendered_signs_keep_their_colour_and_vary_in_light():
    middles = rendered()[:, 8:24, 8:24].mean(axis=(1, 2))
    is_red = middles[:, 0] > middles[:, 2]
    assert is_red[:300].mean() > 0.95 and is_red[300:].mean() < 0.1
    dark, bright = np.quantile(middles.mean(axis=1), [0.1, 0.9])
    assert dark < 35 and bright > 140


def test_a_plate_is_pasted_where_its_corners_are():
    plate, picture = np.full((8, 8, 4), (200, 100, 0, 255), np.uint8), np.full((20, 20, 3), 9, np.uint8)
    scene.paste(plate, np.float32([(4, 6), (12, 6), (12, 14), (4, 14)]), 0.5, picture)
    wanted = np.full((20, 20, 3), 9)
    wanted[6:14, 4:12] = (100, 50, 0)
    assert np.array_equal(picture, wanted)


@pytest.mark.parametrize("seed", range(3))
def test_invented_signs_fill_their_square_and_are_mostly_distinct(seed):
    drawings, labels = invented(200, np.random.default_rng(seed))
    assert drawings.shape == (200, 128, 128, 4) and len(set(labels)) > 170
    assert (drawings[..., 3].mean(axis=(1, 2)) > 0.49 * 255).all()  # a triangle's share


def test_joined_images_read_like_one_array():
    rng = np.random.default_rng(0)
    first, second = (rng.integers(256, size=(5, side, side, 3), dtype=np.uint8) for side in (16, 8))
    whole, joined = np.concatenate([first, resize_all(second, 16, range(5))]), Joined(first, second)
    for index in (2, 7, slice(3, 8), np.array([9, 0, 5, 5]), np.array([], int)):
        assert np.array_equal(joined[index], whole[index])
    assert np.array_equal(resize_all(joined, 8, [6]), second[1:2])


def test_the_mixture_by_hand():
    """Class 0 has 20 photos and a drawing, class 1 only 20 photos, and class 2 only a drawing."""
    rows = np.zeros(60, ROW)
    rows["label"] = np.repeat([0, 1, 0, 2], [20, 20, 10, 10])
    images = Joined(np.zeros((40, 4, 4, 3), np.uint8), np.zeros((20, 4, 4, 3), np.uint8))
    data = Dataset(images, rows, {"classes": list("abc"), "drawn": [0, 2]})
    mixture = Mixture(data)
    drawn = mixture.sampler.draw(200_000, np.random.default_rng(0))
    shares = np.bincount(np.searchsorted([20, 40, 50], drawn, side="right")) / len(drawn)
    assert shares == pytest.approx(np.array([0.25, 1, 0.75, 3]) / 5, abs=0.005)
    rivals = mixture.rivals(np.array([0, 1, 0, 2]), np.array([True, True, False, False]))
    assert rivals.tolist() == [[True, True, False]] + [[True] * 3] * 3
    assert Mixture(replace(data, images=images.first, rows=rows[:40])).is_photo.all()


@pytest.mark.slow
def test_drawings_alone_name_photos_and_reject_other_signs(tmp_path):
    folder = write_drawings(tmp_path / "drawings")
    done = run("roadsigns", "train", "--drawings", folder, "--profile=quick", "--output", tmp_path / "m.onnx")
    assert "Test accuracy on rendered signs" in done.stderr
    model = roadsigns.Classifier(tmp_path / "m.onnx")
    # The demo's photos come from other code than the renderer.
    answers = [(name, model.predict(sign(name, seed, 48))) for name in SIGNS for seed in range(25)]
    assert np.mean([answer.label == name and answer.accepted for name, answer in answers]) >= 0.95
    others = [sign(name, seed, 48) for name in ("danger", "ahead-only", "no-entry") for seed in range(25)]
    assert np.mean([answer.accepted for answer in model.predict(others)]) <= 0.15


@pytest.mark.slow
def test_the_pipeline_learns_from_drawings_alone_and_then_with_photos(tmp_path):
    (tmp_path / "project").mkdir()
    folder = write_drawings(tmp_path / "drawings")
    settings = {"data.source": None, "data.drawings": str(folder), "render.per_class": 60}
    project = Project.create(tmp_path / "project", None, models=["kernel", "signnet"], **settings)
    project.repro()
    project.commit()
    for name in ("kernel-rgb.json", "export.json"):
        assert all(key.startswith("rendered_") for key in json.loads(project.metrics()[name]))
    assert b"rendered signs" in project.metrics()["leaderboard.csv"]
    assert "every figure on this page is of rendered signs" in (project / "plots/report.html").read_text()

    project.set(**{"render.per_class": 61})
    assert {"render", "ingest", "split"} & project.repro("evaluate") == {"render"}
    assert "rendered signs, not photos" in project.run("roadsigns", "check").stdout
    write_drawings(folder, ["danger"])
    assert "ingest" in project.repro("ingest")

    project.set(**{"data.source": str(write_signs(tmp_path / "signs")), "models": ["kernel"]})
    project.repro("export")
    assert json.loads(project.metrics()["export.json"])["test_accuracy"] > 0.9
    assert "danger" in roadsigns.Classifier(project / "data/export/model.onnx").metadata.class_names
