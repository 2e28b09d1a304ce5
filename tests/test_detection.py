"""Finding signs in photos with the ready finder, and scoring what is found."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

from roadsigns import Classifier, Detection, Detector, UserError
from roadsigns.core.boxes import overlaps
from roadsigns.core.scenes import UNSCORED, Scene
from roadsigns.evaluate.detection import Tally
from roadsigns.evaluate.detection_gate import judge_detections
from roadsigns.evaluate.matching import scene_rows
from roadsigns.evaluate.params import Params
from roadsigns.ingest import demo
from roadsigns.predict import search, sighting
from roadsigns.predict.classifier import READY_MODEL
from roadsigns.predict.sighting import READY_FINDER
from tests.conftest import DEFAULTS, ROOT, run, save
from tests.references import coco_map50
from tests.streets import street

NUMBERS = {"give-way": 13, "priority-road": 12, "no-entry": 17, "keep-right": 38}
TWO = [("no-entry", 90, 150, 44), ("keep-right", 480, 130, 70)]


@pytest.fixture(scope="module")
def detector():
    return Detector()


def assert_found(signs, placed, boxes):
    accepted = [sign for sign in signs if sign.accepted]
    assert sorted(sign.class_id for sign in accepted) == sorted(NUMBERS[name] for name, *_ in placed)
    fits = overlaps(boxes.astype(float), np.array([sign.box for sign in accepted], float))
    assert [accepted[at].class_id for at in fits.argmax(axis=1)] == [NUMBERS[name] for name, *_ in placed]
    assert fits.max(axis=1).min() > 0.6


@pytest.mark.parametrize(
    ("size", "placed"),
    [
        ((640, 400), TWO),
        ((200, 130), [("no-entry", 120, 20, 20)]),
        ((400, 400), [("no-entry", 0, 0, 400)]),
        ((640, 400), [("give-way", 300, 60, 50), ("no-entry", 300, 108, 50), ("keep-right", 300, 158, 50)]),
        ((640, 400), [("no-entry", 590, 100, 60)]),
        ((3000, 1700), [("no-entry", 1390, 1385, 36), ("keep-right", 2000, 200, 700)]),
    ],
    ids=["street", "thumbnail", "whole frame", "one pole", "cut by the edge", "where tiles meet"],
)
def test_signs_are_found_and_named(detector, size, placed):
    pixels, boxes = street(placed, size)
    assert_found(detector.detect(pixels), placed, boxes)


def test_a_speck_of_a_large_photo_needs_more_evidence(detector):
    photo = Image.new("RGB", (4000, 4000), "gray")
    boxes = np.array([[0, 0, side, side] for side in (10, 20, 40, 400)])
    assert sighting._odds_of_size(boxes, photo) == pytest.approx([0.05, 1 / 16, 1, 1])
    placed = [("no-entry", 120, 20, 20)]
    pixels, boxes = street(placed, (200, 130))
    photo.paste(Image.fromarray(pixels))
    assert_found(detector.detect(photo), placed, boxes)


def test_a_sheet_of_many_signs_gives_them_all(detector):
    sheet = np.tile(np.pad(demo.drawing("no-entry")[::3, ::3], [(8, 8), (8, 8), (0, 0)]), (8, 10, 1))
    assert sum(sign.class_id == 17 for sign in detector.detect(sheet)) == 80


def test_nothing_is_accepted_where_there_is_no_sign(detector):
    noise = np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8)
    photos = [street([], seed=seed)[0] for seed in range(4)] + [noise]
    photos += [np.zeros((*shape, 3), np.uint8) for shape in [(1, 1), (2, 3000), (500, 17)]]
    assert [sign for signs in detector.detect(photos) for sign in signs if sign.accepted] == []
    assert READY_FINDER.stat().st_size < 1_000_000


def test_tiles_give_what_the_whole_photo_gives(detector, monkeypatch):
    pixels, _ = street([("no-entry", 236, 240, 40), ("keep-right", 490, 100, 60)], (700, 500))
    whole = [sign.box for sign in detector.detect(pixels) if sign.accepted]
    monkeypatch.setattr(search, "_TILE", 256)
    tiled = [sign.box for sign in detector.detect(pixels) if sign.accepted]
    assert len(whole) == 2 and np.abs(np.subtract(sorted(tiled), sorted(whole))).max() <= 1


def test_every_kind_of_photo_gives_boxes_on_the_upright_one(detector, tmp_path):
    pixels, boxes = street(TWO)
    exif = Image.Exif()
    exif[274] = 6
    turned = save(np.rot90(pixels), tmp_path / "turned.png", exif=exif)
    first = detector.detect(pixels)
    assert_found(first, TWO, boxes)
    assert [sign.confidence for sign in first] == sorted((sign.confidence for sign in first), reverse=True)
    assert detector.detect([turned, Image.fromarray(pixels)]) == [first, first]
    assert detector.detect(pixels[..., ::-1], bgr=True) == first


def test_another_classifier_names_the_signs_and_lists_what_it_does_not_know():
    model = ROOT / "tests/fixtures/format-1-kernel.onnx"
    pixels, boxes = street([("keep-left", 90, 150, 60), ("priority-road", 480, 130, 70)])
    signs = Detector(model).detect(pixels)
    known, unknown = (signs[at] for at in overlaps(boxes, np.array([s.box for s in signs])).argmax(axis=1))
    assert known.label == "keep-left" and not unknown.accepted


def test_a_finder_and_a_classifier_cannot_be_mixed_up():
    with pytest.raises(UserError, match="is not a finder"):
        Detector(finder=READY_MODEL)
    with pytest.raises(UserError, match="cannot name them"):
        Classifier(READY_FINDER)


def test_the_command_prints_draws_and_crops_and_overwrites_nothing(tmp_path):
    photo = save(street(TWO)[0], tmp_path / "in/=a.jpg", quality=95)
    (tmp_path / "in/bad.jpg").write_text("no image")
    own = save(np.zeros((5, 5, 3), np.uint8), tmp_path / "drawn/=a.jpg")
    before = own.read_bytes(), photo.read_bytes()
    options = ("--draw=../drawn", "--crops=../crops", "--format=csv")
    done = run("roadsigns", "detect", ".", *options, cwd=tmp_path / "in", code=1)
    assert done.stdout.splitlines()[0] == "path,class_id,label,confidence,accepted,x1,y1,x2,y2"
    rows = [row for row in csv.DictReader(io.StringIO(done.stdout)) if row["accepted"] == "true"]
    assert sorted((row["path"], row["class_id"]) for row in rows) == [("'=a.jpg", "17"), ("'=a.jpg", "38")]
    assert "bad.jpg: not an image" in done.stderr
    assert (own.read_bytes(), photo.read_bytes()) == before
    assert Image.open(tmp_path / "drawn/=a (2).jpg").size == (640, 400)
    [crop] = tmp_path.glob("crops/no entry/*.png")
    assert Classifier().predict(crop).class_id == 17
    refused = run("roadsigns", "detect", tmp_path / "in", "--draw", tmp_path / "in/out", code=1)
    assert "never written to" in refused.stderr
    first, *_ = json.loads(run("roadsigns", "detect", photo, "--format=json").stdout)
    assert len(first["box"]) == 4
    assert "roadsigns detect" in run("roadsigns", "predict", photo).stderr


def test_the_longest_name_gets_its_drawing_and_crops(tmp_path):
    photo = save(street(TWO)[0], tmp_path / f"{'ü' * 125}.jpg", quality=95)
    run("roadsigns", "detect", photo, "--draw", tmp_path / "drawn", "--crops", tmp_path / "crops")
    assert len([*tmp_path.glob("drawn/ü*.jpg")]) == 1 and len([*tmp_path.glob("crops/no entry/ü*.png")]) == 1
    assert "Give a folder" in run("roadsigns", "detect", photo, "--draw", photo, code=1).stderr


def random_answers(seed, photos=30, recall=0.8):
    rng, rows, truth, answers = np.random.default_rng(seed), [], [], []
    for photo in range(photos):
        place = np.random.default_rng(photo)
        corners = place.integers(200, size=(place.integers(4), 2))
        boxes, labels = np.hstack([corners, corners + 40]), place.integers(3, size=len(corners))
        truth += [(photo, int(label), box) for label, box in zip(labels, boxes, strict=True)]
        said = [
            (int(label if rng.random() < 0.9 else 3), box + rng.integers(-9, 9, 4), round(rng.random(), 6))
            for label, box in zip(labels.repeat(2), boxes.repeat(2, axis=0), strict=True)
            if rng.random() < recall
        ]
        said.sort(key=lambda answer: -answer[2])
        answers += [(photo, *answer) for answer in said]
        signs = [Detection(label, "abcd"[label], p, p > 0.3, tuple(box), None) for label, box, p in said]
        rows += scene_rows(Scene(str(photo), str(photo), [], boxes, labels, None), signs, "abcd")
    return rows, truth, answers


@pytest.mark.parametrize("seed", range(5))
def test_map_equals_pycocotools(seed):
    rows, truth, answers = random_answers(seed)
    assert Tally.of(rows).scores()["map50"] == pytest.approx(coco_map50(truth, answers), abs=1e-5)


def test_precision_and_recall_worked_by_hand():
    boxes = np.array([[at, 0, at + 10, 10] for at in (0, 20, 40, 60)])
    scene = Scene("a", "a", [], boxes, np.array([0, 0, 0, UNSCORED]), None)
    said = [(0, True), (0, True), (1, False), (3, True)]  # a hit, its double, a shy hit, an unscored sign
    signs = [Detection(0, "a", 0.9, accepted, tuple(boxes[at]), None) for at, accepted in said]
    scores = Tally.of(scene_rows(scene, signs, "a")).scores()
    assert (scores["precision"], scores["recall"]) == pytest.approx((1 / 2, 1 / 3), abs=1e-6)


def test_the_gate_tells_a_worse_finder_from_another_seed():
    old, again, worse = (random_answers(seed, 150, recall)[0] for seed, recall in enumerate([0.8, 0.8, 0.3]))
    params = DEFAULTS.get("check", Params)
    assert not any(verdict.problems for verdict in judge_detections(old, again, params))
    assert "finder-recall" in [one.model for one in judge_detections(old, worse, params) if one.problems]
