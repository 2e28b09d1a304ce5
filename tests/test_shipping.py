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
from roadsigns.core.dataset import Dataset
from roadsigns.core.scores import log_softmax
from roadsigns.core.store import read_array, read_csv, read_json
from roadsigns.evaluate.calibration import calibration_error, fit_temperature
from roadsigns.export.params import Params
from roadsigns.export.ship import export
from roadsigns.export.threshold import fit_threshold
from roadsigns.ingest import demo
from roadsigns.predict.classifier import READY_MODEL
from tests.conftest import ROOT, Project, run, save, sign, write_signs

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


@pytest.mark.parametrize("name", ["logreg", "mlp", "kernel", "cnn", "lenet", "signnet"])
def test_any_model_exports_and_predicts_from_files_as_it_did_in_training(full, name, tmp_path):
    from roadsigns.core.params import ParamsFile

    data, folder = Dataset.load(full.folder), full / f"data/models/{name}-rgb"
    (tmp_path / "model.onnx").write_bytes(export(folder, folder, data, Params(accept_share=0.98)).model)
    source = ParamsFile(full / "params.yaml").get("data.source", str)
    paths = [
        f"{source}/{[row['path'] for row in read_csv(full.folder / 'data/ingest/manifest.csv')][row]}"
        for row in data.test
    ]
    predictions = Classifier(tmp_path / "model.onnx").predict(paths, top=4)
    assert [p.class_id for p in predictions] == read_array(folder / "test_logits.npy").argmax(axis=1).tolist()
    assert [sum(c.confidence for c in p.candidates) for p in predictions] == pytest.approx(
        [1] * len(paths), abs=1e-5
    )


def test_the_export_is_best_on_validation_and_knows_what_is_no_sign(full):
    best = max(json.loads(text)["val_accuracy"] for name, text in full.metrics().items() if "-rgb" in name)
    card = read_json(full / "data/export/card.json")
    assert json.loads(full.metrics()["export.json"])["val_accuracy"] == card["val_accuracy"] == best
    first, *rest = read_csv(full / "metrics/leaderboard.csv")
    assert (f"{first['model']}-{first['color']}", first["shipped"]) == (card["model"], "True")
    assert {row["shipped"] for row in rest} == {"False"}
    others = [np.full((40, 40, 3), level, np.uint8) for level in (0, 128, 255)]
    others += list(np.random.default_rng(0).integers(256, size=(5, 40, 40, 3), dtype=np.uint8))
    assert not any(p.accepted for p in Classifier(full / "data/export/model.onnx").predict(others))


def test_export_stops_when_the_file_disagrees_with_training(full, tmp_path):
    folder = shutil.copytree(full / "data/models/logreg-rgb", tmp_path / "logreg-rgb")
    np.save(folder / "val_logits.npy", np.load(folder / "val_logits.npy")[::-1])
    with pytest.raises(UserError, match="differs from the trained model"):
        export(folder, folder, Dataset.load(full.folder), Params(accept_share=0.98))


def test_temperature_and_calibration_error():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 4)) * 2
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)  # drawn from the softmax itself
    assert fit_temperature(3 * logits, labels, np.arange(20_000)) == pytest.approx(3, rel=0.03)
    assert calibration_error(np.exp(log_softmax(logits)), labels) < 0.015
    assert calibration_error(np.array([[0.9, 0.1]] * 4), np.array([0, 0, 1, 1])) == pytest.approx(0.4)


def test_one_sign_that_is_always_wrong_counts_as_five_mistakes():
    logits, labels = np.tile([1.0, 0], (3030, 1)), np.repeat([0, 1], [3000, 30])
    # Odds of 3,000 to 5, and a half more for the doubt that is always allowed for.
    assert fit_temperature(logits, labels, np.arange(3030) // 30) == pytest.approx(
        1 / np.log(3000 / 5.5), rel=0.01
    )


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


def test_the_threshold_follows_many_signs_and_is_steady_on_few():
    def threshold(confidences, share=0.98):
        probabilities = np.column_stack([confidences, np.zeros((len(confidences), 19))])
        return fit_threshold(probabilities, np.arange(len(confidences)), share)

    assert threshold(np.linspace(0.9, 1, 50_000)) == pytest.approx(0.902, abs=0.002)
    unlucky, lucky = (threshold(np.array([low] * 3 + [0.999] * 97)) for low in (0.75, 0.94))
    assert 0 < lucky - unlucky < 0.04
    spread_out = np.linspace(0.55, 0.999, 100)  # a weak model's usual answers still pass
    assert np.mean(spread_out >= threshold(spread_out)) > 0.95
    assert threshold(np.full(1000, 0.1)) == pytest.approx(0.525, abs=1e-5)
    assert threshold(np.linspace(0.9, 0.999, 100), share=0.02) > 0.99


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


@pytest.mark.slow
def test_the_shipped_model_has_learned_the_validation_photos_but_is_not_scored_on_them(tmp_path):
    source = write_signs(tmp_path / "signs")
    odd = [save(sign("danger", seed), source / f"val/speed-50/odd{seed}.png") for seed in range(12)]
    odd += [save(sign("ahead-only", seed), source / f"val/give-way/odd{seed}.png") for seed in range(12)]
    (tmp_path / "project").mkdir()
    project = Project.create(tmp_path / "project", source, models=["kernel"])
    project.repro("export")
    shipped, validated = (Classifier(project / f"data/export/{name}.onnx") for name in ("model", "validated"))
    assert [answer.label for answer in shipped.predict(odd)] == [path.parent.name for path in odd]
    scores = [json.loads(project.metrics()[name]) for name in ("export.json", "kernel-rgb.json")]
    assert scores[0]["val_accuracy"] == scores[1]["val_accuracy"] < 0.9
    project.set(refit=False)
    assert project.repro("export") == {"refit", "export"}
    assert (project / "data/export/model.onnx").read_bytes() == validated.path.read_bytes()


@pytest.mark.slow
def test_one_wrong_validation_image_does_not_silence_the_model(tmp_path):
    source = write_signs(tmp_path / "signs", [("train", 10), ("test", 4)])
    save(sign("keep-left", 5555), source / "val/give-way/mislabelled.png")
    (tmp_path / "project").mkdir()
    project = Project.create(tmp_path / "project", source, models=["kernel"])
    project.repro("export")
    assert json.loads(project.metrics()["export.json"])["test_accepted"] > 0.8
