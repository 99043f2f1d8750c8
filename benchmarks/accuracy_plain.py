"""The plain pipeline: what a loop over scikit-learn and POT gives, with ξ = 1 or a 0/1 loss."""

import numpy as np
import ot
from scipy import special
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.neighbors import KDTree
from sklearn.preprocessing import scale

from toys.common import Log

NEIGHBOURS = 3


def individual_mi(log: Log) -> float:
    """One k-NN estimate for each position."""
    w, s = log["w"], log["s"]
    if w.shape[1] == s.shape[2] == 1:
        estimator = mutual_info_classif if _is_discrete(w) else mutual_info_regression
        target = np.unique(w[:, 0], return_inverse=True)[1] if _is_discrete(w) else w[:, 0]
        information = estimator(
            s[..., 0], target, discrete_features=_is_discrete(s[:, 0]), random_state=0
        )
    else:
        information = np.array([_ksg(w, s[:, i]) for i in range(s.shape[1])])
    return float(np.sqrt(2 * information).mean())


def full_mi(log: Log) -> float:
    w, s = log["w"], log["s"]
    return (2 * _ksg(w, s.reshape(len(s), -1)) / s.shape[1]) ** 0.5


def individual_wasserstein(log: Log) -> float:
    """Transport for each position and each of about R^(1/3) quantile cells of a 1-D W."""
    w = log["w"][:, 0]
    cuts = np.quantile(w, np.linspace(0, 1, round(len(w) ** (1 / 3)) + 1))
    cells = np.searchsorted(np.unique(cuts)[1:], w) if not _is_discrete(w) else w
    members = [cells == cell for cell in np.unique(cells)]
    per_position = [
        sum(inside.mean() * ot.emd2_1d(x, x[inside], metric="euclidean") for inside in members)
        for x in log["s"][..., 0].T
    ]
    return float(np.mean(per_position))


def loss_difference_mi(log: Log) -> float:
    """A plug-in table for each pair."""
    differences, first = log["loss"][:, 1::2] - log["loss"][:, ::2], log["member"][:, ::2]
    tables = np.array(
        [[((differences == d) & (first == u)).mean(axis=0) for u in (0, 1)] for d in (-1, 0, 1)]
    )
    independent = tables.sum(axis=0) * tables.sum(axis=1, keepdims=True)
    information = special.rel_entr(tables, independent).sum(axis=(0, 1))
    return float(np.sqrt(2 * information.clip(0)).mean())


def _is_discrete(values: np.ndarray) -> bool:
    return len(np.unique(values)) <= len(values) / 10


def _ksg(x: np.ndarray, y: np.ndarray) -> float:
    """scikit-learn's estimator, written for vectors with its own neighbour search."""
    x, y = scale(x), scale(y)
    joint = np.hstack([x, y])
    distances = KDTree(joint, metric="chebyshev").query(joint, NEIGHBOURS + 1)[0]
    radii = np.nextafter(distances[:, -1], 0)
    counts = [KDTree(z, metric="chebyshev").query_radius(z, radii, count_only=True) for z in (x, y)]
    baseline = special.digamma(len(x)) + special.digamma(NEIGHBOURS)
    return max(0.0, baseline - special.digamma(counts).mean(axis=1).sum())
