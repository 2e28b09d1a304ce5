import csv
import io
import json
import os
import re
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from roadsigns import Classifier, UserError
from roadsigns.core.store import read_json
from roadsigns.ingest import demo
from roadsigns.predict.classifier import READY_MODEL
from tests.conftest import ROOT, run, save, sign

# Drawn by our own code, so the ready model has seen nothing like them.
OFFICIAL = {
    "give-way": 13,
    "priority-road": 12,
    "no-entry": 17,
    "keep-right": 38,
    "keep-left": 39,
    "danger": 18,
}


@pytest.fixture(scope="module")
def ready():
    return Classifier()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("name", ["format-1-network", "format-1-features", "format-1-kernel"])
def test_models_from_released_formats_still_give_their_answers(name):
    folder = ROOT / "tests/fixtures"
    classifier = Classifier(folder / f"{name}.onnx")
    for photo, (label, confidence) in read_json(folder / "answers.json")[name].items():
        prediction = classifier.predict(folder / photo)
        assert (prediction.label, prediction.confidence) == (label, pytest.approx(confidence, abs=1e-3))


def test_the_ready_model_reads_drawings_however_they_are_framed(ready):
    assert READY_MODEL.stat().st_size < 2_000_000
    for name, number in OFFICIAL.items():
        drawing = demo.drawing(name)
        loose = np.pad(drawing, [(20, 45), (50, 25), (0, 0)])
        assert [p.class_id for p in ready.predict([drawing, loose, sign(name, 1, 64)])] == [number] * 3
    assert ready.predict(demo.drawing("give-way")).label == "give way"
    noise = np.random.default_rng(0).integers(256, size=(20, 48, 48, 3), dtype=np.uint8)
    assert not any(p.accepted for p in ready.predict([*noise, np.zeros((9, 9, 3), np.uint8)]))


def test_paths_images_and_arrays_agree(ready, tmp_path):
    pixels = sign("no-entry", size=70)
    path = save(pixels, tmp_path / "a.png")
    first = ready.predict(path)
    for other in [
        *ready.predict([str(path), Image.open(path), pixels]),
        *ready.predict(np.stack([pixels] * 70)),
    ]:
        assert (other.label, other.confidence) == (first.label, pytest.approx(first.confidence, abs=1e-5))
    assert ready.predict([]) == []
    assert ready.predict(path, box=np.array([0, 0, 70, 70])) == first
    with pytest.raises(UserError, match="Give uint8"):
        ready.predict(pixels / 255)


def test_the_command_goes_on_past_a_bad_file(tmp_path):
    save(demo.drawing("give-way"), tmp_path / "photos/deep/=ü.PNG")
    (tmp_path / "photos/bad.jpg").write_text("no image")
    (tmp_path / "photos/notes.txt").write_text("no image")
    done = run(
        "roadsigns",
        "predict",
        ".",
        "--top=2",
        "--format=csv",
        "--plot=../plot.png",
        cwd=tmp_path / "photos",
        code=1,
    )
    assert done.stdout.splitlines()[0] == "path,class_id,label,confidence,accepted"
    first, second = rows_of(done.stdout)
    assert (first["path"], first["class_id"], second["accepted"]) == ("deep/=ü.PNG", "13", "false")
    assert "bad.jpg: not an image" in done.stderr and "ready GTSRB model" in done.stderr
    assert Image.open(tmp_path / "plot.png").width > 300
    photo = tmp_path / "photos/deep/=ü.PNG"
    assert "not an earlier plot" in run("roadsigns", "predict", photo, "--plot", photo, code=1).stderr


def test_the_thinnest_photos_can_be_plotted(tmp_path):
    for shape in [(2, 3000, 3), (3000, 2, 3)]:
        save(np.zeros(shape, np.uint8), tmp_path / f"photos/{shape[0]}.png")
    run("roadsigns", "predict", tmp_path / "photos", "--plot", tmp_path / "plot.png")
    assert Image.open(tmp_path / "plot.png").width > 300


def test_boxes_pick_signs_out_of_a_scene(tmp_path):
    save(np.hstack([sign("no-entry", 1, 80), sign("keep-right", 1, 80)]), tmp_path / "in/scene.png")
    (tmp_path / "boxes.csv").write_text(
        "Path;X1;Y1;X2;Y2\r\nin\\scene.png;88;8;152;72\r\n\r\nin\\scene.png;8;8;72;72\r\n"
    )
    rows = json.loads(
        run(
            "roadsigns", "predict", tmp_path / "in", "--boxes", tmp_path / "boxes.csv", "--format=json"
        ).stdout
    )
    assert [(row["box"][0], row["class_id"]) for row in rows] == [(88, 38), (8, 17)]


def test_foreign_and_newer_files_get_clear_errors(tmp_path):
    model = onnx.load(READY_MODEL)
    for properties, message in [
        ({"format_version": "99"}, "Upgrade roadsigns"),
        ({}, "not a roadsigns model"),
    ]:
        onnx.helper.set_model_props(model, properties)
        onnx.save(model, tmp_path / "model.onnx")
        with pytest.raises(UserError, match=message):
            Classifier(tmp_path / "model.onnx")
    with pytest.raises(UserError, match="not a roadsigns model"):
        Classifier(ROOT / "README.md")


def test_the_documented_lines_run_with_onnx_runtime_alone(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/prediction.md").read_text(), re.DOTALL)
    shutil.copy(READY_MODEL, tmp_path / "model.onnx")
    save(sign("give-way", 1, 90), tmp_path / "photo.jpg")
    assert len(blocks) == 3
    for block in blocks:
        unused = "import sys; assert not {'torch', 'dvc', 'numba'} & set(sys.modules)"
        assert "give way" in run("python", "-c", block + unused, cwd=tmp_path).stdout


def test_a_damaged_model_is_refused(full, tmp_path):
    content = bytearray((full / "data/export/model.onnx").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "flipped.onnx").write_bytes(content)
    model = onnx.load(ROOT / "tests/fixtures/format-1-network.onnx")  # which has no checksum
    weights = next(tensor for tensor in model.graph.initializer if tensor.name == "head.weight")
    weights.raw_data = b"\xff" * len(weights.raw_data)
    onnx.save(model, tmp_path / "nan.onnx")
    for name in ("flipped", "nan"):
        done = run(
            "roadsigns",
            "predict",
            ROOT / "tests/fixtures/keep-left.png",
            "--model",
            tmp_path / f"{name}.onnx",
            code=1,
        )
        assert "is damaged" in done.stderr and "nan" not in done.stdout.lower()


def test_a_stream_reads_each_image_before_the_next_is_made(ready, tmp_path):
    drawings = [sign(name, 1, 64) for name in OFFICIAL] * 20
    expected = list(OFFICIAL.values()) * 20

    def camera():
        frame, box = np.empty((64, 64, 3), np.uint8), [0, 0, 64, 64]
        for drawing in drawings:
            frame[:] = drawing[..., ::-1]
            yield frame, box

    def files():
        for drawing in drawings:
            with Image.open(save(drawing, tmp_path / "frame.png")) as image:
                yield image, None

    assert [answer.class_id for answer in ready.stream(camera(), bgr=True)] == expected
    assert [answer.class_id for answer in ready.stream(files())] == expected
    with Image.open(save(np.hstack(drawings), tmp_path / "scene.png")) as scene:
        boxes = [(scene, (64 * at + 6, 0, 64 * at + 58, 64)) for at in range(120)]
        assert [answer.class_id for answer in ready.stream(boxes)] == expected


def test_what_is_no_photo_or_box_gets_a_message(ready, tmp_path):
    with Image.open(save(sign("danger"), tmp_path / "a.png")) as closed:
        pass
    cases = [(None, None, "NoneType"), (sign("danger"), (1, 2, 3), "four numbers"), (closed, None, "closed"),
             (sign("danger"), (0, 0, np.nan, 9), "four numbers"), (b"\xff\xd8", None, "bytes")]  # fmt: skip
    for photo, box, message in cases:
        with pytest.raises(UserError, match=message):
            ready.predict(photo, box=box)
        [result] = ready.stream([(photo, box)])
        assert isinstance(result, UserError) and message in str(result)


def test_sorting_copies_signs_by_class_and_overwrites_nothing(tmp_path):
    first, second = (
        save(demo.drawing(name), tmp_path / f"in/{at}/a.png")
        for at, name in enumerate(["give-way", "no-entry"])
    )
    save(np.zeros((40, 40, 3), np.uint8), tmp_path / "in/blank.png")
    (tmp_path / "in/twin.png").write_bytes(second.read_bytes())
    own = save(sign("danger"), tmp_path / "out/give way/a.png").read_bytes()
    for _ in range(2):
        run("roadsigns", "predict", tmp_path / "in", "--sort-into", tmp_path / "out")
    found = {
        path.relative_to(tmp_path / "out").as_posix(): path.read_bytes() for path in tmp_path.glob("out/*/*")
    }
    assert found.pop("_not accepted/blank.png")
    assert found == {
        "give way/a.png": own,
        "give way/a (2).png": first.read_bytes(),
        "no entry/a.png": second.read_bytes(),
    }
    assert (
        "never written to"
        in run("roadsigns", "predict", tmp_path, "--sort-into", tmp_path / "x", code=1).stderr
    )


def test_csv_is_utf8_in_any_locale(tmp_path):
    save(demo.drawing("give-way"), tmp_path / "让行.png")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run("roadsigns", "predict", ".", "--format=csv", cwd=tmp_path, env=env, encoding="utf-8")
    assert rows_of(done.stdout)[0]["path"] == "让行.png"


def test_large_and_small_files_keep_their_order(ready, tmp_path):
    sizes = [48, 400, 400, 48, 48, 400]
    paths = [
        save(sign(name, 1, size), tmp_path / f"{name}.bmp")
        for name, size in zip(OFFICIAL, sizes, strict=True)
    ]
    assert [answer.class_id for answer in ready.predict(paths * 8)] == list(OFFICIAL.values()) * 8
