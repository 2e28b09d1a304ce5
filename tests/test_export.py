import json
import shutil

import numpy as np
import pytest

from roadsigns import Classifier, UserError
from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.scores import log_softmax
from roadsigns.core.store import read_array, read_csv, read_json
from roadsigns.evaluate.calibration import calibration_error, fit_temperature
from roadsigns.export.params import Params
from roadsigns.export.ship import export
from roadsigns.export.threshold import fit_threshold
from tests.conftest import Project, save, sign, write_signs


@pytest.mark.parametrize("name", ["logreg", "mlp", "kernel", "cnn", "lenet", "signnet"])
def test_any_model_exports_and_predicts_from_files_as_it_did_in_training(full, name, tmp_path):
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
