"""Signs that W is tied to continuous data exactly, which makes an f-divergence its largest."""

import numpy as np

from chaining.engine.weights.views import Observations
from estimators.features import products, standardize

REASON = (
    "W is an exact function of continuous data, as far as these runs resolve; a chain is finite"
)
PATCHES = 48
MAX_LOCAL_DIMENSION = 4


def is_function_of_data(w: np.ndarray, seen: Observations) -> bool:
    """Whether Z, the whole sample, determines W, as far as these runs can resolve."""
    if not seen.fresh or seen.values is not None or not (seen.view.whole_sample or seen.m == 1):
        return False
    if not seen.low_dimensional or (q := seen.points.shape[2]) > MAX_LOCAL_DIMENSION:
        return seen.additive.is_exact(w)
    size = (q + 1) * (q + 2) + 4
    if len(w) < 16 * size:
        return seen.additive.is_exact(w)
    # Noise is the same at every scale, while a smooth function's misfit shrinks with the patch.
    z, values = seen.points[seen.order, 0], standardize(w[:, :32])[seen.order]
    small, large = _local_misfit(z, values, size), _local_misfit(z, values, 4 * size)
    return small <= 1e-6 or small <= min(0.4 * large, 0.01) or seen.additive.is_exact(w)


def _local_misfit(z: np.ndarray, w: np.ndarray, size: int) -> float:
    """What a quadratic in z leaves of w, on three in four patches of neighbouring points."""
    misfits = []
    for start in np.linspace(0, len(z) - size, PATCHES).astype(int):
        near, values = standardize(z[start : start + size]), w[start : start + size]
        basis = np.hstack([np.ones((size, 1)), near, products(near, squares=True)])
        misfits.append(np.std(values - basis @ np.linalg.lstsq(basis, values)[0]))
    return float(np.quantile(misfits, 0.75))


def copies_a_point(w: np.ndarray, seen: Observations) -> bool:
    """Whether a coordinate of W is a monotone map of one point of the sample, as a median is."""
    if not seen.fresh or seen.values is not None or len(w) < 16:
        return False
    samples = seen.samples(slice(300))[..., :16]
    candidates = np.concatenate([samples, np.sort(samples, axis=1)], axis=1)
    for coordinate in w[:300, :16].T:
        if len(np.unique(coordinate)) == len(coordinate):
            steps = np.diff(candidates[np.argsort(coordinate)], axis=0)
            if ((steps > 0).all(axis=0) | (steps < 0).all(axis=0)).any():
                return True
    return False
