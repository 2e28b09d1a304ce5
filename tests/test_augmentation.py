"""Copies, flips and warps, and how rows are drawn."""

import numpy as np
import pytest
import torch

from roadsigns.augment import affine, copies
from roadsigns.core import planes
from roadsigns.core.dataset import ROW, TEST, TRAIN, VAL, Dataset
from roadsigns.core.sampling import ClassSampler, stream
from roadsigns.ingest import demo
from roadsigns.training.schedule import shuffled_batch
from tests.conftest import DEFAULTS, sign
from tests.test_training import MIRROR, NAMES

AUGMENT = DEFAULTS.get("augment", dict)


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


def test_batches_are_whole_and_an_epoch_repeats_no_row():
    rows = [shuffled_batch(step, 33, 8, 0) for step in range(4)]
    assert len(set(np.concatenate(rows))) == 32
    assert len(shuffled_batch(7, 5, 8, 0)) == 5
