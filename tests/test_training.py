import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks import plain
from roadsigns.augment import affine, copies
from roadsigns.core import device, planes
from roadsigns.core.dataset import ROW, TEST, TRAIN, VAL, Dataset
from roadsigns.core.errors import UserError
from roadsigns.core.plugins import load_plugin
from roadsigns.core.sampling import ClassSampler, stream
from roadsigns.core.scores import score
from roadsigns.ingest import demo
from roadsigns.models import cnn, lenet, mlp, signnet
from roadsigns.models.signnet import layers
from roadsigns.models.signnet.params import PROFILES
from roadsigns.training import network, optimizer
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.loop import Task, classification_check, fit
from roadsigns.training.pooled import Pooled
from roadsigns.training.run import make_job
from roadsigns.training.schedule import Schedule, shuffled_batch
from tests.conftest import DEFAULTS, sign

NAMES = ["keep-left", "keep-right", "give-way", "speed-30", "speed-80", "curve-left", "curve-right", "danger"]
MIRROR = [1, 0, 2, -1, -1, 6, 5, 7]
AUGMENT = DEFAULTS.get("augment", dict)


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


def layer_shapes(model, example):
    shapes = []
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear | nn.MaxPool2d):
            layer.register_forward_hook(lambda _, __, output: shapes.append(tuple(output.shape[1:])))
    model.eval()(example)
    return shapes


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_network_shapes_follow_the_recipes(color):
    images = torch.zeros(2, 200, 200, 3, dtype=torch.uint8)
    pixels = network.Pixels(color, images)
    shapes = layer_shapes(cnn.build(pixels, 200, 20, 0.5), images)
    assert [shapes[at] for at in (1, 3, 5, 6, 7)] == [
        (16, 100, 100),
        (32, 50, 50),
        (64, 25, 25),
        (256,),
        (20,),
    ]
    assert layer_shapes(lenet.build(pixels, 43, 0.35), images[:, :32, :32]) == [
        (3, 32, 32), (16, 30, 30), (32, 28, 28), (32, 14, 14), (64, 12, 12), (64, 6, 6),
        (256,), (128,), (43,),
    ]  # fmt: skip


def test_our_lenet_computes_what_the_plain_one_does():
    images = torch.randint(256, (4, 32, 32, 3), dtype=torch.uint8)
    ours, theirs = lenet.build(network.Pixels("rgb", images), 43, 0.35).eval(), plain.lenet().eval()
    with torch.no_grad():
        for source, target in zip(ours.parameters(), theirs.parameters(), strict=True):
            flattened = source.shape == (256, 2304)
            target.copy_(source.view(256, 36, 64).transpose(1, 2).flatten(1) if flattened else source)
        planes = images.permute(0, 3, 1, 2).float()
        standard = (planes - planes.mean((0, 2, 3), True)) / planes.std((0, 2, 3), False, True)
        torch.testing.assert_close(ours(images), theirs(standard))


def gradients(model, inputs):
    outputs = model(inputs)
    weights = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, torch.autograd.grad((outputs * weights).sum(), [inputs, *model.parameters()])


@pytest.mark.parametrize("seed", range(12))
def test_the_sparse_backward_pass_equals_torchs(seed):
    torch.manual_seed(seed)
    count, inputs, outputs, height, width = torch.randint(1, 9, (5,)).tolist()
    layer = nn.Conv2d(inputs, outputs, 3 + seed % 2 * 2, padding=seed % 3, bias=seed < 6)
    planes = torch.randn(count, inputs, height + 5, width + 5, requires_grad=True)
    plain_layers = nn.Sequential(layer, nn.ReLU(), nn.MaxPool2d(2))
    torch.testing.assert_close(
        gradients(Pooled(layer, nn.ReLU()), planes), gradients(plain_layers, planes), atol=1e-4, rtol=1e-4
    )


def test_lenets_shortcuts_in_training_leave_its_gradients_alone():
    torch.manual_seed(0)
    model, images = lenet.build(network.Contrast("rgb"), 5, 0), torch.rand(3, 32, 32, 3, requires_grad=True)
    torch.testing.assert_close(gradients(model.train(), images), gradients(model.eval(), images))


def test_the_small_map_convolution_equals_torch():
    layer, maps = layers.convolution(5, 7)[0], torch.randn(3, 5, 4, 4)
    torch.testing.assert_close(layer(maps), nn.functional.conv2d(maps, layer.weight))


def test_mlp_widths_worked_by_hand():
    assert mlp.hidden_widths(492, 20) == [164, 54]
    assert mlp.hidden_widths(96, 20) == [40]


@pytest.mark.parametrize("flip", ["label-aware", "blind", "none"])
def test_mirroring_keeps_labels_true_unless_blind(flip):
    drawings = np.stack([demo.drawing(name)[::2, ::2, :3] for name in NAMES])
    data = Dataset(
        drawings, np.array([(at, at, TRAIN) for at in range(8)], ROW), {"classes": NAMES, "mirror": MIRROR}
    )
    made = copies.jittered_copies(
        data,
        AUGMENT
        | {"flip": flip, "rotation": 0, "brightness": 0, "copies": 10, "copy_zoom": 0, "copy_shift": 0},
        0,
    )
    labels = made.labels
    looks_like = np.abs(made.images(64)[:, None].astype(int) - drawings).sum(axis=(2, 3, 4)).argmin(axis=1)
    assert np.array_equal(looks_like, labels) == (flip != "blind")
    assert np.array_equal(labels, np.tile(range(8), 10)) == (flip != "label-aware")


def test_balancing_fills_every_class_from_training_images_only():
    rows = np.array([(0, 0, TRAIN)] * 7 + [(1, 1, TRAIN)] * 2 + [(1, 2, VAL), (1, 3, TEST)], ROW)
    images = np.array([10] * 7 + [20] * 2 + [99] * 2, np.uint8).reshape(-1, 1, 1, 1) * np.ones(
        (48, 48, 3), np.uint8
    )
    made = copies.balancing_copies(Dataset(images, rows, {"classes": ["a", "b"]}), AUGMENT, 0)
    assert made.labels.tolist() == [1] * 5
    assert np.array_equal(made.images(32), np.full((5, 32, 32, 3), 20))


def test_rare_classes_are_drawn_as_often_as_the_balance_says():
    labels = np.repeat([0, 1], [90, 10])
    for balance, share in [(0, 0.1), (0.5, 0.25), (1, 0.5)]:
        drawn = ClassSampler(labels, balance).draw(20_000, np.random.default_rng(0))
        assert labels[drawn].mean() == pytest.approx(share, abs=0.01)


def test_random_streams_of_different_purposes_and_steps_differ():
    draws = [
        stream(seed, purpose, step).random()
        for seed in (0, 1)
        for purpose in ("shuffle", "jitter")
        for step in (0, 1)
    ]
    assert len(set(draws)) == 8 and stream(0, "shuffle").random() == draws[0]


def test_the_torch_warp_equals_the_opencv_one():
    image, transform = sign("keep-left"), np.array([[-0.9, 0.2, 0.1], [0.1, 1.1, -0.2]], np.float32)
    warped = planes.warp(
        planes.as_planes(torch.from_numpy(image)[None]), torch.from_numpy(transform)[None], 32
    )
    assert np.abs(warped[0].permute(1, 2, 0).numpy() - affine.warp(image, transform)).max() < 3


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


def test_batches_are_whole_and_an_epoch_repeats_no_row():
    rows = [shuffled_batch(step, 33, 8, 0) for step in range(4)]
    assert len(set(np.concatenate(rows))) == 32
    assert len(shuffled_batch(7, 5, 8, 0)) == 5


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


def test_a_nan_loss_stops_with_a_message():
    with pytest.raises(UserError, match="NaN or infinite"):
        trained("lenet", dataset(6, 2), lr=1e30, **BRIEF["lenet"])


def test_a_setting_overrides_its_profile_and_the_rest_follows_the_data():
    params = signnet.Params(**DEFAULTS.get("signnet", dict) | {"profile": "best", "lr": 0.01})

    def settings(images, classes=43, size=48):
        pixels = np.broadcast_to(np.uint8(0), (images, size, size, 3))
        return params.settings(Dataset(pixels, np.zeros(images, ROW), {"classes": range(classes)}))

    assert settings(35_000) == replace(PROFILES["best"], lr=0.01)
    assert settings(200).steps < settings(35_000).steps < settings(35_000, classes=150).steps
    assert settings(200).pretrained
    params = params.model_copy(update={"profile": "quick"})
    assert settings(35_000).light and not settings(200).light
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
