"""Statistics of the training rows of a feature: standardisation, a variance filter and PCA."""

import numpy as np

from roadsigns.core.params import Fraction, Section
from roadsigns.core.store import chunks

# A feature that barely varies in training must not explode on the first image where it does.
_LEAST_SPREAD = 0.01


class Params(Section):
    variance_kept: Fraction
    pca_variance: Fraction


def standardisation(values: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    """`mean`, `variance` and `scale` of each column, over `rows`."""
    parts = [rows[part] for part in chunks(len(rows), 8 * values.shape[1])]
    mean = np.sum([values[part].sum(0, np.float64) for part in parts], 0) / len(rows)
    variance = np.sum([np.square(values[part] - mean).sum(0) for part in parts], 0) / len(rows)
    scale = 1 / np.maximum(np.sqrt(variance), max(_LEAST_SPREAD * np.sqrt(variance.mean()), 1e-6))
    statistics = {"mean": mean, "variance": variance, "scale": scale}
    return {name: column.astype(np.float32) for name, column in statistics.items()}


def most_variable(variance: np.ndarray, share: float) -> np.ndarray:
    """The columns to keep. Ranked before standardisation, after which every variance is 1."""
    return np.sort(np.argsort(-variance, kind="stable")[: max(1, round(share * len(variance)))])


def reduction(
    values: np.ndarray, rows: np.ndarray, statistics: dict[str, np.ndarray], params: Params
) -> tuple[np.ndarray, np.ndarray]:
    """The columns to keep, and the principal components (kept, n) of their standardised values."""
    kept = most_variable(statistics["variance"], params.variance_kept)
    scatter = np.zeros((len(kept), len(kept)))
    for part in chunks(len(rows), 8 * values.shape[1]):
        standard = ((values[rows[part]] - statistics["mean"]) * statistics["scale"])[:, kept]
        scatter += standard.T @ standard
    variances, axes = principal_axes(scatter)
    explained = np.cumsum(variances)
    count = np.searchsorted(explained, params.pca_variance * explained[-1]) + 1
    return kept, np.ascontiguousarray(axes[:, :count], np.float32)


def principal_axes(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances and axes (columns), largest first. Importing scikit-learn's PCA takes longer than this."""
    variances, axes = np.linalg.eigh(scatter)
    return variances[::-1].clip(0), axes[:, ::-1]
