import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from roadsigns.core import device
from roadsigns.core.dataset import ROW, TEST, TRAIN, VAL, Dataset
from roadsigns.core.errors import UserError
from roadsigns.core.plugins import load_plugin
from roadsigns.core.scores import score
from roadsigns.models import signnet
from roadsigns.models.signnet.params import PROFILES
from roadsigns.training import optimizer
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.image_training import distorted_batches
from roadsigns.training.job import Job
from roadsigns.training.loop import Task, classification_check, fit
from roadsigns.training.run import make_job
from roadsigns.training.schedule import Schedule
from tests.conftest import DEFAULTS, sign

NAMES = ["keep-left", "keep-right", "give-way", "speed-30", "speed-80", "curve-left", "curve-right", "danger"]
MIRROR = [1, 0, 2, -1, -1, 6, 5, 7]


def dataset(train=30, val=10, test_seed=500, size=32):
    seeds = {TRAIN: range(train), VAL: range(300, 300 + val), TEST: range(test_seed, test_seed + 2)}
    items = [(label, part, seed) for part in seeds for label in range(len(NAMES)) for seed in seeds[part]]
    rows = np.array([(label, at, part) for at, (label, part, _) in enumerate(items)], ROW)
    images = np.stack([sign(NAMES[label], seed, size) for label, _, seed in items])
    return Dataset(images, rows, {"classes": NAMES, "mirror": MIRROR})


def trained(name, data, checkpoints=None, color="rgb", augment=None, **settings):
    model = load_plugin("models", name)
    params = model.Params(**DEFAULTS.get(name, dict) | settings)
    job = make_job(name, data, color, DEFAULTS, params.needs(), checkpoints)
    torch.manual_seed(0)
    return model.train(replace(job, augment=job.augment | (augment or {})), params)[0]


def same_weights(first, second):
    pairs = zip(first.network.state_dict().values(), second.network.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def test_adam_equals_torch_and_muon_flattens_singular_values():
    torch.manual_seed(0)
    ours, theirs, inputs = nn.Linear(5, 3), nn.Linear(5, 3), torch.randn(9, 5)
    theirs.load_state_dict(ours.state_dict())
    stepper, reference = optimizer.Optimizer(ours, 0.1), torch.optim.Adam(theirs.parameters(), 0.1)
    for _ in range(5):
        reference.zero_grad()
        (ours(inputs).square().sum() + theirs(inputs).square().sum()).backward()
        stepper.step(torch.tensor(1.0))
        reference.step()
    torch.testing.assert_close(ours.weight, theirs.weight)
    values = torch.linalg.svdvals(
        optimizer.orthogonalised(torch.randn(20, 8) * torch.linspace(1, 6, 8)).float()
    )
    assert 0.6 < values.min() < values.max() < 1.3


def test_early_stopping_keeps_the_best_check_and_drops_the_rate():
    model = nn.Linear(1, 2, bias=False)
    nn.init.zeros_(model.weight)
    # Training pushes towards class 0 for ever, and validation is best at a share of 3 in 4.
    check = classification_check([torch.ones(4, 1)], torch.tensor([0, 0, 0, 1]))
    task = Task("t", lambda _: [], lambda: model.weight[1, 0] - model.weight[0, 0], check, 0, False)
    history = fit(
        model, task, optimizer.Optimizer(model, 0.11), Schedule(100, 1, patience=4, drop_after=2, drop=0.1)
    )
    assert len(history) == 9
    assert model.weight[0, 0].item() == pytest.approx(0.55, abs=1e-4)  # 2 * 0.55 is nearest to log 3
    rises = np.diff([record["val_loss"] for record in history[4:]])
    assert rises[2] < rises[1] / 3


def test_scores_equal_scikit_learn():
    from scipy.special import softmax
    from sklearn import metrics

    rng = np.random.default_rng(0)
    logits, labels = rng.normal(size=(200, 5)), rng.integers(5, size=200)
    expected = {
        "accuracy": metrics.accuracy_score(labels, logits.argmax(1)),
        "macro_f1": metrics.f1_score(labels, logits.argmax(1), average="macro"),
        "loss": metrics.log_loss(labels, softmax(logits, 1)),
    }
    assert score(logits, labels) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings", "floor"),
    [
        ("signnet", {"steps": 150, "batch_size": 64}, 0.92),
        ("signnet", {"steps": 150, "batch_size": 64, "profile": "quick", "pretrained": False}, 0.8),
        ("kernel", {}, 0.88),
        ("cnn", {"epochs": 50}, 0.85),
        ("lenet", {"epochs": 70}, 0.85),
        ("cnn", {"method": "recipe", "lr": 0.001, "epochs": 20}, 0.7),
        ("lenet", {"method": "recipe", "lr": 0.0005, "epochs": 60}, 0.6),
    ],
)
def test_brief_training_reaches_a_floor(name, settings, floor):
    """Half the classes are mirror pairs, so a flip under the wrong label caps accuracy near 75%."""
    data = dataset(size=48)
    assert score(trained(name, data, **settings).logits["val"], data.labels[data.val])["accuracy"] >= floor


def test_logreg_finds_what_scikit_learn_finds():
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    from tests import references

    data, still = (
        dataset(size=48),
        {"flip": "none", "rotation": 0, "brightness": 0, "copies": 1, "copy_zoom": 0, "copy_shift": 0},
    )
    ours = trained("logreg", data, augment=still, features=["hog"], reduced=[], epochs=600)
    values = np.array([references.hog(image, cell=8) for image in data.images])
    values = StandardScaler().fit(values[data.train]).transform(values)
    theirs = LogisticRegression(alpha=DEFAULTS.get("logreg.weight_decay", float), max_iter=500)
    theirs.fit(values[data.train], data.labels[data.train])
    probabilities = torch.from_numpy(ours.logits["val"]).softmax(1).numpy()
    assert (
        np.abs(probabilities - theirs.predict_proba(values[data.val])).max() < 0.1
    )  # ours also shrinks the bias


def test_the_kernel_follows_the_rotation_param():
    assert not same_weights(*(trained("kernel", dataset(6, 2), augment={"rotation": r}) for r in (0, 30)))


BRIEF = {
    "cnn": {"max_steps": 6, "check_every": 1},
    "lenet": {"max_steps": 6, "check_every": 2},
    "kernel": {},
    "signnet": {"steps": 4, "batch_size": 8, "members": 2, "looks": 2},
}


@pytest.mark.parametrize("name", BRIEF)
def test_other_test_images_change_no_weight(name):
    first, second = (trained(name, dataset(6, 2, seed), color="gray", **BRIEF[name]) for seed in (500, 600))
    assert same_weights(first, second)
    assert not np.array_equal(first.logits["test"], second.logits["test"])


@pytest.mark.parametrize("name", BRIEF)
def test_constant_images_train_without_bfloat16(name, monkeypatch):
    monkeypatch.setattr(device, "_precision", "float32")
    data = dataset(2, 1)
    result = trained(name, replace(data, images=np.full_like(data.images, 7)), **BRIEF[name])
    assert np.isfinite(result.logits["test"]).all()


@pytest.mark.parametrize("name", ["cnn", "signnet"])
def test_a_resumed_training_ends_with_the_same_weights(name, tmp_path, capsys):
    class Interrupted(Checkpoints):
        def save(self, name, tensors, progress):
            super().save(name, tensors, progress)
            if progress["step"] == 2 and not name.endswith(("member 1", "locator")):
                raise KeyboardInterrupt

    data, source = dataset(6, 2), tmp_path / "input"
    source.write_text("one")
    with pytest.raises(KeyboardInterrupt):
        trained(name, data, Interrupted(tmp_path / "saved", [source], 0), **BRIEF[name])
    undisturbed = trained(name, data, **BRIEF[name])
    (tmp_path / "saved/signnet locator.checkpoint").unlink(missing_ok=True)
    saved = max((tmp_path / "saved").iterdir())
    whole = saved.read_bytes()
    damaged = whole[:9000] + b"\xff" * 4000 + whole[13_000:]
    for content, snapshot, resumes in [
        ("two", whole, False),
        ("one", damaged, False),
        ("one", b"", False),
        ("one", whole, True),
    ]:
        source.write_text(content)
        saved.write_bytes(snapshot)
        result = trained(name, data, Checkpoints(tmp_path / "saved", [source], 999), **BRIEF[name])
        assert ("resuming at step 2" in capsys.readouterr().err) == resumes
        assert same_weights(result, undisturbed)
        assert json.dumps(result.history) == json.dumps(undisturbed.history)


@pytest.mark.parametrize("name", ["cnn", "lenet"])
def test_a_refit_goes_on_from_the_first_weights(name):
    data, model = dataset(10, 3), load_plugin("models", name)
    first = trained(name, data, epochs=999, max_steps=100)
    # At this rate nothing can be learned, so all that it knows comes from the state.
    params = model.Params(**DEFAULTS.get(name, dict) | {"lr": 1e-9, "epochs": 999, "max_steps": 500})
    job = make_job(name, data.with_validation_trained(), "rgb", DEFAULTS, params.needs(), None)
    [again] = model.train(replace(job, state=first.state), params)
    assert again.history[-1]["step"] == 60
    assert np.mean(again.logits["val"].argmax(1) == first.logits["val"].argmax(1)) > 0.85


@pytest.mark.parametrize(("state", "share"), [({}, 1 / 2), ({"weight": torch.ones(1)}, 3 / 4)])
def test_only_a_refit_that_goes_on_favours_the_validation_photos(state, share):
    data = dataset(4, 4).with_validation_trained()
    job = Job("own", data, "rgb", 0, {"flip": "none", "rotation": 0}, state=state)
    _, drawn, _ = distorted_batches(job, job.images(data.train, 32), 4000).draw(0)
    assert np.isin(data.train[drawn], data.val).mean() == pytest.approx(share, abs=0.03)


def test_a_nan_loss_stops_with_a_message():
    with pytest.raises(UserError, match="NaN or infinite"):
        trained("lenet", dataset(6, 2), lr=1e30, **BRIEF["lenet"])


def test_a_setting_overrides_its_profile_and_the_rest_follows_the_data():
    params = signnet.Params(**DEFAULTS.get("signnet", dict) | {"profile": "best", "lr": 0.01})

    def data(images, classes=43, size=48):
        pixels = np.broadcast_to(np.uint8(0), (images, size, size, 3))
        return Dataset(pixels, np.zeros(images, ROW), {"classes": range(classes)})

    def settings(*shape, **named):
        return params.settings(data(*shape, **named))

    assert settings(35_000) == replace(PROFILES["best"], lr=0.01)
    assert settings(200).steps < settings(35_000).steps < settings(35_000, classes=150).steps
    assert settings(200).pretrained
    params = params.model_copy(update={"profile": "quick"})
    assert settings(35_000).light and not settings(200).light
    assert (settings(35_000).pretrained, settings(35_000).steps) == (True, 270)
    for change in ({"pretrained": False}, {"width": 16}):
        from_scratch = params.model_copy(update=change).settings(data(35_000))
        assert (from_scratch.light, from_scratch.pretrained, from_scratch.steps) == (True, False, 540)
    assert [settings(900, *case).size for case in [(150, 96), (150, 40), (43, 96)]] == [48, 32, 32]


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_signnet_learns_from_one_photo_per_class(color):
    data = dataset(train=1)
    job = make_job(
        "few", data, color, DEFAULTS, signnet.Params(**DEFAULTS.get("signnet", dict)).needs(), None
    )
    settings = DEFAULTS.get("signnet", dict) | {"steps": 60, "batch_size": 48}
    [result] = signnet.train(job, signnet.Params(**settings))
    assert score(result.logits["val"], data.labels[data.val])["accuracy"] > 0.85
