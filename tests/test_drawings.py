"""Reading a catalogue's drawings, and joining them to photos."""

import shutil

import numpy as np
import pytest
from PIL import Image

from roadsigns.core.dataset import SPARE, TEST, TRAIN, VAL, Dataset
from roadsigns.core.errors import UserError
from roadsigns.core.paths import INGEST, SPLIT
from roadsigns.ingest import demo
from roadsigns.ingest.drawing_names import class_labels
from roadsigns.ingest.drawings import read_drawings
from roadsigns.ingest.params import Params
from roadsigns.ingest.store import describe, ingest
from roadsigns.render import params as render_section
from roadsigns.render.store import render
from roadsigns.split import sides
from roadsigns.split.store import split_images
from tests.conftest import DEFAULTS, SIGNS, save, sign, write_drawings, write_signs

RING = """<svg xmlns="http://www.w3.org/2000/svg" {size}>
<circle cx="100" cy="60" r="45" fill="{face}" stroke="#c00" stroke-width="10"/></svg>"""


def prepared(root, source=None, drawings=None, per_class=8, size="auto"):
    given = {"source": source and str(source), "drawings": drawings and str(drawings)}
    ingest(Params(**given, size=size, seed=0), root / INGEST)
    split_images(root / INGEST, DEFAULTS.get("split", sides.Params), 0, root / SPLIT)
    render(root, render_section.Params(per_class=per_class, max_images=10_000), 0, 0)
    return Dataset.load(root)


@pytest.mark.parametrize(
    ("files", "photos", "classes"),
    [
        ("0 1_0 1_1 10_0 10_1 10_2", "", "0 1 1 10 10 10"),
        ("no_entry no_parking speed_30 speed_50", "", "no_entry no_parking speed_30 speed_50"),
        (
            "keep_left_1 keep_left_2 keep_right_a keep_right_b",
            "",
            "keep_left keep_left keep_right keep_right",
        ),
        ("stop stop_2 stop_old stop_v3 stop_winter", "", "stop stop stop stop stop"),
        ("limit limit_30 limit_5", "", "limit limit_30 limit_5"),
        ("3_24 3_27 1_1 1_5", "", "3_24 3_27 1_1 1_5"),
        ("10_0 10_1 10_3 stop stop_03", "", "10 10 10 stop stop"),
        ("Stop stop_old 3 03_1 A1.svg", "", "Stop Stop 3 3 A1"),
        ("png/stop png/yield SVG/stop", "", "stop yield stop"),
        ("catalogue/stop catalogue/yield", "", "stop yield"),
        ("stop/day stop/night", "stop", "stop stop"),
        ("1_1 1_2 1_2_old", "1_1 1_2", "1_1 1_2 1_2"),
        ("give_way_winter end_b", "give_way end", "give_way end"),
        ("lanes_1/a lanes_2/a lanes_2/deeper/b_1", "", "lanes_1 lanes_2 lanes_2"),
    ],
)
def test_names_give_classes_and_variants(files, photos, classes):
    drawings = {f"{name}.png": demo.drawing("danger") for name in files.split()}
    assert class_labels(drawings, photos.split().__contains__) == classes.split()


def test_a_variant_that_looks_like_another_sign_is_not_guessed():
    drawings = {"turn_left.png": demo.drawing("turn-left"), "turn_left_ahead.png": demo.drawing("curve-left")}
    with pytest.raises(UserError, match=r"turn_left_ahead\.png .* turn_left/ or turn_left_ahead/"):
        class_labels(drawings, lambda _: False)


@pytest.mark.parametrize("ground", ["white", "black", "gray", (40, 200, 60)])
@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_plain_ground_and_any_margin_are_cut_away(tmp_path, ground, suffix):
    clean = Image.fromarray(demo.drawing("danger")).resize((256, 256), Image.Resampling.NEAREST)
    page = Image.new("RGB", (500, 340), ground)
    page.paste(clean, (190, 30), clean)
    page.paste("blue", (20, 300, 60, 312))  # a caption
    page.save(tmp_path / f"a.{suffix}", quality=90)
    clean.save(tmp_path / "b.png")
    found, wanted = (drawing.pixels.astype(int) for drawing in read_drawings(tmp_path)[0].values())
    assert np.abs(found[..., 3] - wanted[..., 3]).mean() < 12
    assert np.abs(found - wanted)[wanted[..., 3] == 255].mean() < 15


def test_a_white_plate_without_a_border_and_a_ring_without_a_face_are_whole_signs(tmp_path):
    cross, ring = np.full((90, 90, 3), 255, np.uint8), demo.drawing("no-vehicles")
    cross[20:70, 40:50] = cross[40:50, 20:70] = 0
    ring[ring[..., 1] > 200] = 0
    save(cross, tmp_path / "cross.png"), save(ring, tmp_path / "ring.png")
    found_cross, found_ring = (drawing.pixels for drawing in read_drawings(tmp_path)[0].values())
    assert found_cross[..., 3].min() == 255 and found_ring[64, 64].tolist() == [255] * 4


def test_a_sign_that_fills_its_picture_keeps_its_face_and_an_oblong_one_its_proportion(tmp_path):
    pixels = np.full((50, 150, 3), demo.BLUE, np.uint8)
    pixels[20:30, 20:130] = 255
    save(pixels, tmp_path / "one-way.png")
    stretched, in_square = read_drawings(tmp_path)[0]["one-way.png"].framings()
    assert stretched[..., 3].min() == 255 and tuple(stretched[5, 5, :3]) == demo.BLUE
    assert np.mean(in_square[..., 3] > 0) == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize(
    "size", ['viewBox="0 0 200 120"', 'width="200mm" height="120mm" viewBox="0 0 200 120"']
)
@pytest.mark.parametrize("face", ["white", "none"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_svg_gives_the_drawn_shape_with_a_white_face(tmp_path, size, face, encoding):
    (tmp_path / "ring.SVG").write_text(RING.format(size=size, face=face), encoding=encoding)
    [drawing] = read_drawings(tmp_path)[0].values()
    assert drawing.proportion == pytest.approx(1, abs=0.02)
    assert np.mean(drawing.pixels[..., 3] / 255) == pytest.approx(np.pi / 4, abs=0.01)
    assert drawing.pixels[64, 64].tolist() == [255] * 4 and drawing.pixels[64, 6].tolist() == [204, 0, 0, 255]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.svg", b"<svg", r"a\.svg .* not valid SVG"),
        ("a.svg", b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"/>', r"a\.svg .* blank"),
        ("a.svg", b'<svg><image x="1" xlink:href="b.png"/></svg>', r"a\.svg .* links to another image"),
        ("a.png", b"text", r"a\.png .* not an image"),
        ("notes.txt", b"text", "holds 0 drawings"),
    ],
)
def test_a_bad_drawing_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_drawings(tmp_path)


def test_drawings_join_the_photos_classes_and_are_never_scored(tmp_path):
    source = write_signs(tmp_path / "signs")
    shutil.rmtree(source / "train/speed-50")
    folder = write_drawings(source / "catalogue", ["speed-50", "danger"])  # inside the photos' folder
    save(demo.drawing("give-way"), folder / "Give-Way_old.png")
    data = prepared(tmp_path / "out", source, folder)
    assert data.classes == ["danger", *SIGNS] and data.info["only_drawn"] == ["danger", "speed-50"]
    assert data.photos == 4 * 30 - 18 and max(*data.val, *data.test) < data.photos
    assert np.bincount(data.labels[data.test]).tolist() == [0, 4, 4, 4, 4]
    # The two classes without a drawing have rendered photos, so that the look tells nothing.
    assert np.bincount(data.labels[data.rendered]).tolist() == [8] * 5
    assert data.marked({"test_accuracy": 1}) == {"test_accuracy": 1}


def test_one_photo_per_class_is_enough_beside_drawings(tmp_path):
    source = write_signs(tmp_path / "signs", [("", 1)])
    data = prepared(tmp_path / "out", source, write_drawings(tmp_path / "drawings"))
    assert np.bincount(data.rows["part"][: data.photos]).tolist() == [2, 1, 1]


def test_drawings_alone_hold_out_other_renderings_and_mark_their_figures(tmp_path):
    folder = write_drawings(tmp_path / "drawings")
    data = prepared(tmp_path / "a", drawings=folder)
    assert [np.sum(data.rows["part"] == part) for part in (TRAIN, VAL, TEST)] == [32, 160, 160]
    assert len({image.tobytes() for image in data.images[:]}) == len(data.images)
    assert data.marked({"test_accuracy": 1}) == {"rendered_test_accuracy": 1}
    # So the gate can still judge the old classes when one is added.
    more = prepared(tmp_path / "b", drawings=write_drawings(folder, ["turn-left"]))
    assert np.array_equal(more.images[more.val[:160]], data.images[data.val])


def test_large_images_get_only_as_many_rendered_signs_as_memory_holds(tmp_path):
    data = prepared(tmp_path, drawings=write_drawings(tmp_path / "drawings"), per_class=100, size=512)
    assert len(data.train) * 3 * 512**2 <= 128 << 20 and len(data.rendered) == 400
    assert SPARE in data.rows["part"] and data.images[data.train[:2]].shape == (2, 512, 512, 3)


def test_a_folder_of_drawings_among_the_data_is_pointed_out(tmp_path):
    source = write_signs(tmp_path / "signs")
    params = Params(source=str(source), size=32, seed=0)
    assert "drawings" not in describe(ingest(params, tmp_path / "out"))
    write_drawings(source / "Meta")
    assert "'Meta' in the data seems to hold drawings" in describe(ingest(params, tmp_path / "out"))


def test_photos_of_one_class_join_drawings_and_every_file_is_accounted_for(tmp_path):
    for seed in range(6):
        save(sign("give-way", seed), tmp_path / f"photos/give-way/{seed}.png")
    folder = write_drawings(tmp_path / "drawings", ["danger"])
    save(demo.drawing("give-way"), folder / "give-way_1.png")
    (folder / "bump.eps").write_text("%!PS")
    params = Params(source=str(tmp_path / "photos"), drawings=str(folder), size=32, seed=0)
    said = describe(ingest(params, tmp_path / "out"))
    assert all(
        part in said for part in ("2 classes", "alone: danger", "give-way_1.png of give-way", "bump.eps")
    )
    save(demo.drawing("danger"), folder / "bump.png")
    with pytest.raises(UserError, match="are the same, but of two classes"):
        ingest(params, tmp_path / "out")


def test_drawings_of_other_signs_are_not_mixed_into_the_demo(tmp_path):
    save(demo.drawing("danger"), tmp_path / "drawings/A12.png")
    with pytest.raises(UserError, match="still `demo`"):
        prepared(tmp_path / "out", "demo", tmp_path / "drawings")
