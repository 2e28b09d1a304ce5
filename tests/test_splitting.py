import io
import json

import numpy as np
import pytest
from PIL import Image

from roadsigns.augment.affine import warp
from roadsigns.core.dataset import LEFT_OUT, TEST, THUMBNAIL_SIZE, TRAIN, VAL
from roadsigns.core.errors import UserError
from roadsigns.core.images import resize_all, to_gray
from roadsigns.core.store import read_csv
from roadsigns.ingest.params import Params as Data
from roadsigns.ingest.store import ingest
from roadsigns.split.copies import find_copies
from roadsigns.split.findings import Findings, examine
from roadsigns.split.neighbours import nearest
from roadsigns.split.sides import NEW, Params, describe, split
from roadsigns.split.store import split_images
from roadsigns.split.tracks import find_tracks
from tests.conftest import DEFAULTS, SIGNS, run, save, sign, write_signs

PARAMS = DEFAULTS.get("split", Params)


def findings(labels, groups, parts=None):
    count = len(labels)
    parts = np.full(count, TRAIN) if parts is None else parts
    classes = [str(label) for label in range(labels.max() + 1)]
    none = np.zeros(count, bool)
    names, alone = np.arange(count).astype(str), np.arange(count)
    return Findings(classes, names, names, labels, parts, groups, groups, alone, alone, none, none)


def thumbnails(images):
    return resize_all(np.stack(images), THUMBNAIL_SIZE, np.arange(len(images)))


def sides(source, size=32, earlier=()):
    """The record of a split, and each file's part by its contents."""
    out = source.with_name("out")
    ingest(Data(source=str(source), size=size, seed=0), out)
    record = split_images(out, PARAMS, 0, out, earlier)
    return record, {(source / row["path"]).read_bytes(): row["part"] for row in read_csv(out / "parts.csv")}


@pytest.mark.parametrize("seed", range(30))
def test_no_group_crosses_a_split_and_every_class_trains(seed):
    rng = np.random.default_rng(seed)
    groups = np.arange(60).repeat(rng.integers(1, 30, 60))
    labels = np.where(rng.random(len(groups)) < 0.03, rng.integers(6, size=len(groups)), groups % 6)
    labels[groups == 0] = 6  # a class of one group
    rows = split(findings(labels, groups), PARAMS, seed)
    assert len(set(zip(rows["group"], rows["part"], strict=True))) == 60
    assert set(rows["label"][rows["part"] == TRAIN]) == set(range(7))
    assert set(rows["part"]) == {TRAIN, VAL, TEST}
    assert np.array_equal(rows, split(findings(labels, groups), PARAMS, seed))
    assert not np.array_equal(rows, split(findings(labels, groups), PARAMS, seed + 1))


def test_validation_is_five_per_class_on_small_data_and_a_tenth_on_large():
    for sizes, track, expected in [([15, 40, 90], 1, [5, 5, 5]), ([210, 600, 2100], 30, [30, 60, 210])]:
        labels = np.append(np.arange(3).repeat(sizes), 0)
        parts = np.append(np.full(sum(sizes), TRAIN), TEST)
        rows = split(findings(labels, np.arange(len(labels)) // track, parts), PARAMS, 0)
        assert np.bincount(labels[rows["part"] == VAL]).tolist() == expected
        assert np.flatnonzero(rows["part"] == TEST).tolist() == [sum(sizes)]


def test_too_few_signs_get_a_clear_error():
    with pytest.raises(UserError, match="enough distinct signs"):
        split(findings(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 1])), PARAMS, 0)


def test_nearest_is_exact_when_small_and_close_when_large():
    from scipy.spatial import KDTree

    for count, recall in [(500, 1), (6000, 0.95)]:
        points = np.random.default_rng(0).normal(size=(count, 4)).astype(np.float32)
        assert np.mean(nearest(points, 2)[:, 0] == KDTree(points).query(points, 2)[1][:, 1]) >= recall


def recompressed(pixels, scale, quality):
    buffer = io.BytesIO()
    Image.fromarray(pixels).resize([round(len(pixels) * scale)] * 2).save(buffer, "JPEG", quality=quality)
    return np.asarray(Image.open(buffer).resize([len(pixels)] * 2))


def test_copies_are_found_and_other_photos_of_a_class_are_not():
    originals = [sign("speed-50", seed, 64) for seed in range(100)]
    copies = [recompressed(image, [1, 0.75, 1.5][at % 3], 80) for at, image in enumerate(originals)]
    found = find_copies(thumbnails(originals + copies + originals))[1]
    assert len(set(found)) == 100
    assert np.array_equal(found, np.tile(found[:100], 3))


def test_frames_of_a_track_are_grouped():
    rng = np.random.default_rng(0)
    zooms = [[[1 + 0.01 * frame, 0, 0.004 * frame], [0, 1 + 0.01 * frame, 0]] for frame in range(20)]
    frames = [
        warp(sign(SIGNS[track % 4], track, 48), np.array(zoom)) for track in range(24) for zoom in zooms
    ]
    order = rng.permutation(len(frames))
    tracks = np.arange(24).repeat(20)[order]
    found = find_tracks(thumbnails(frames)[order], np.arange(len(order)), tracks % 4)
    assert len(set(zip(found, tracks, strict=True))) == 24
    assert len(set(found)) >= 22


@pytest.fixture
def leaky(tmp_path):
    root = write_signs(tmp_path / "signs", [("train", 8), ("test", 2)])
    original = sign("speed-50", 77, 64)
    save(original, root / "train/speed-50/original.png")
    save(recompressed(original, 0.8, 85), root / "test/speed-50/leak.png")
    save(sign("keep-left", 0), root / "train/keep-right/twin.png")
    return root


def test_training_copies_of_test_images_are_left_out(leaky, tmp_path):
    ingest(Data(source=str(leaky), size=32, seed=0), tmp_path / "out")
    found = examine(tmp_path / "out")
    rows = split(found, PARAMS, 0)
    assert found.paths[rows["part"] == LEFT_OUT].tolist() == ["train/speed-50/original.png"]
    assert np.sum(rows["part"] == TEST) == 9


@pytest.mark.slow
def test_audit_reports_without_writing_into_the_data(leaky, tmp_path):
    (leaky / "train/give-way/broken.jpg").write_text("no image")
    before = sorted(leaky.rglob("*"))
    report = json.loads(
        run("roadsigns", "audit", leaky, "--format=json", "--plot=pairs.png", cwd=tmp_path).stdout
    )
    assert report["leaked"] == ["test/speed-50/leak.png"]
    assert report["conflicts"] == [["train/keep-left/0.png", "train/keep-right/twin.png"]]
    assert report["classes"]["speed-50"] == {"train": 9, "test": 3}
    assert report["unreadable"][0].startswith("train/give-way/broken.jpg")
    assert Image.open(tmp_path / "pairs.png").width > 300
    assert "Test images leaked from training: 1" in run("roadsigns", "audit", leaky, cwd=tmp_path).stdout
    assert sorted(leaky.rglob("*")) == before


def test_gray_and_mirrored_copies_are_found():
    originals = [sign("keep-left", seed, 64) for seed in range(60)]
    gray = list(to_gray(np.stack(originals)).repeat(3, axis=3))
    found, unmirrored = find_copies(thumbnails(originals + gray + [image[:, ::-1] for image in originals]))
    assert len(set(found)) == 60 and np.array_equal(found, np.tile(found[:60], 3))
    assert len(set(unmirrored)) == 120


@pytest.mark.parametrize("seed", range(3))
def test_no_guessed_group_takes_over_its_class(seed):
    noise = np.random.default_rng(seed).integers(3, size=(120, THUMBNAIL_SIZE, THUMBNAIL_SIZE, 1))
    alike = (100 + noise).astype(np.uint8).repeat(3, axis=3)
    assert np.bincount(find_tracks(alike, np.arange(120), np.arange(120) % 2)).max() <= 15


def test_neither_names_nor_size_nor_more_images_move_an_image(tmp_path):
    source = tmp_path / "signs"
    for name in SIGNS:
        for index in range(20):
            save(sign(name, index, 160), source / name / f"{index}.jpg")
    record, before = sides(source)
    assert sorted(map(list(before.values()).count, ("val", "test", "train"))) == [16, 20, 44]
    for path in list(source.rglob("*.jpg")):
        path.rename(path.with_name(f"{int(path.stem) * 7 % 20}b.jpg"))
    assert sides(source, size=100)[1] == before

    for name in SIGNS:
        for index in range(10):
            save(sign(name, 100 + index, 160), source / name / f"new {index}.jpg")
    after = sides(source, earlier=[record])[1]
    assert {image: after[image] for image in before} == before
    assert list(after.values()).count("test") == 24


@pytest.mark.parametrize("seed", range(20))
def test_old_images_stay_and_new_ones_follow_their_group(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(90, size=300)
    labels, old = groups % 5, 250
    earlier = split(findings(labels[:old], groups[:old]), PARAMS, seed)["part"]
    rows = split(findings(labels, groups), PARAMS, seed, np.append(earlier, [NEW] * 50))
    assert np.array_equal(rows["part"][:old], earlier)
    assert len(set(zip(groups, rows["part"], strict=True))) == len(set(groups))


def test_rare_classes_keep_their_images_and_are_named():
    found = findings(np.repeat([0, 1, 2], [30, 3, 5]), np.arange(38))
    rows = split(found, PARAMS, 0)
    assert np.bincount(rows["label"][rows["part"] == TRAIN]).tolist() == [19, 3, 4]
    assert "no test images, and cannot be scored there: 1." in describe(rows, found)
    all_rare = split(findings(np.arange(30) // 3, np.arange(30)), PARAMS, 0)
    assert np.bincount(all_rare["part"]).tolist() == [28, 1, 1]


def test_a_class_that_only_repeats_test_images_trains_and_goes_unscored(tmp_path, capsys):
    source = write_signs(tmp_path / "signs", [("train", 8), ("test", 2)])
    for name in ("train/rare/1.png", "test/rare/2.png"):
        save(sign("danger"), source / name)
    parts = {row["path"]: row["part"] for row in sides(source)[0] if row["class"] == "rare"}
    assert parts == {"train/rare/1.png": "train", "test/rare/2.png": "left out"}
    assert "go unscored, as they repeat the only training images of rare" in capsys.readouterr().err


def test_edited_and_converted_images_keep_their_side(tmp_path):
    source = write_signs(tmp_path / "signs", [("", 20)])
    record = sides(source)[0]
    for path in list(source.rglob("*.png")):
        save(np.asarray(Image.open(path))[2:] // 2, path.with_suffix(".jpg"))
        path.unlink()
    assert [row["part"] for row in sides(source, earlier=[record])[0]] == [row["part"] for row in record]
