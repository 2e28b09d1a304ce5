import numpy as np
import pytest

from roadsigns.core.images import to_gray
from roadsigns.core.plugins import load_plugin
from roadsigns.features import extract
from roadsigns.features.reduce import Params, most_variable, reduction, standardisation
from tests import references
from tests.conftest import DEFAULTS, sign


def compute_feature(name, *arguments):
    return extract(load_plugin("features", name), *arguments)


def pictures(seed, height, width):
    """Noise; dark and posterised images, which are full of ties; a blank; and a sign."""
    rng = np.random.default_rng(seed)
    shape = (height, width, 3)
    made = [rng.integers(256, size=shape), rng.integers(10, size=shape), rng.integers(3, size=shape) * 127]
    made += [np.full(shape, 77), sign("speed-50", seed, max(height, width))[:height, :width]]
    return np.array(made, np.uint8)


def agrees(name, settings, color, images, tolerance):
    inputs = to_gray(images) if color == "gray" else images
    expected = [references.FEATURES[name](image, **settings) for image in inputs]
    np.testing.assert_allclose(compute_feature(name, settings, color, images), expected, atol=tolerance)


@pytest.mark.parametrize("color", ["rgb", "gray"])
@pytest.mark.parametrize("seed", range(8))
def test_features_equal_their_references_at_odd_sizes(color, seed):
    rng = np.random.default_rng(seed)
    images = pictures(seed, *rng.integers(25, 70, 2))
    agrees("color", {"bins": int(rng.choice([64, 10]))}, color, images, 1e-6)
    agrees("edges", {"bins": int(rng.choice([64, 12]))}, color, images, 1e-6)
    agrees(
        "cooccurrence",
        {"levels": int(rng.integers(2, 5)), "distance": int(rng.integers(1, 11))},
        color,
        images,
        1e-6,
    )
    hog = {
        "orientations": [9, 8, 12, 6][seed % 4],
        "cell": int(rng.integers(3, 9)),
        "block": int(rng.integers(1, 4)),
    }
    agrees("hog", hog, color, images, 1e-4)


@pytest.mark.parametrize(
    ("name", "rgb", "gray"),
    [("color", 192, 64), ("edges", 64, 64), ("cooccurrence", 729, 9), ("hog", 900, 900)],
)
def test_defaults_are_recipe_a_at_200_px_and_keep_their_length_when_smaller(name, rgb, gray):
    settings = DEFAULTS.get(f"extract.{name}", dict)
    images = pictures(0, 200, 200)
    expected = [references.FEATURES[name](image) for image in images]
    np.testing.assert_allclose(compute_feature(name, settings, "rgb", images), expected, atol=1e-4)
    for size in (32, 48, 64, 200):
        lengths = [
            compute_feature(name, settings, c, pictures(0, size, size)).shape[1] for c in ("rgb", "gray")
        ]
        assert lengths == [rgb, gray]


def test_cooccurrence_worked_by_hand():
    image = np.array([[0, 255], [0, 128]], np.uint8)[None, ..., None].repeat(3, axis=3)
    matrix = compute_feature("cooccurrence", {"levels": 3, "distance": 1}, "gray", image).reshape(3, 3)
    assert (8 * matrix).tolist() == [[2, 1, 1], [1, 0, 1], [1, 1, 0]]


def test_gradients_of_a_ramp_point_one_way_and_turn_with_it():
    ramp = np.broadcast_to(np.arange(48, dtype=np.uint8)[:, None] * 4 + 20, (1, 48, 48, 3))
    for turns, orientation in [(0, 0), (1, 9), (2, 6), (3, 3)]:
        values = compute_feature("gradients", {"orientations": 12}, "gray", np.rot90(ramp, turns, (1, 2)))
        coarse = values[0, : 12 * 36].reshape(12, 36)
        assert coarse.argmax(axis=0).tolist() == [orientation] * 36


def test_reduction_equals_scikit_learn_and_sees_only_its_rows():
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    rng = np.random.default_rng(0)
    values = (rng.normal(size=(300, 8)) @ rng.normal(size=(8, 40)) * rng.uniform(1, 9, 40)).astype(np.float32)
    rows = np.arange(200)
    values[200:] = 1e6
    statistics = standardisation(values, rows)
    columns, components = reduction(values, rows, statistics, Params(variance_kept=0.3, pca_variance=0.95))
    kept = np.sort(values[rows].var(axis=0).argsort()[-12:])
    assert columns.tolist() == kept.tolist()
    expected = PCA(0.95).fit(scale(values[rows].astype(float))[:, kept]).components_.T
    np.testing.assert_allclose(np.abs(components), np.abs(expected), atol=1e-3)
    assert len(most_variable(np.arange(900.0), 0.3)) == 270
