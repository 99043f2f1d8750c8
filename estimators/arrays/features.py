"""Feature maps and whitening for the regression estimators."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from estimators.arrays.precision import ROWS_TO_TEST, SMALL_CHUNK, TINY

RIDGES = 40
KNOTS = np.array([0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97])


def normal_scores(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The normal quantile of each value's rank along an axis. Equal values get equal scores."""
    from scipy.special import ndtri

    lines, n = np.moveaxis(values, axis, -1), values.shape[axis]
    rows, step = lines.reshape(-1, n), max(1, SMALL_CHUNK // n)
    scores, quantiles = np.empty(rows.shape), ndtri(np.arange(2 * n) / (2 * n))
    for start in range(0, len(rows), step):
        part = np.ascontiguousarray(rows[start : start + step])
        order = np.argsort(part)
        ordered, first = np.take_along_axis(part, order, 1), np.ones(part.shape, bool)
        first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        starts = np.flatnonzero(first)  # of each stretch of equal values
        ties = np.diff(starts, append=first.size)
        middles = np.repeat(2 * (starts % n) + ties, ties).reshape(part.shape)
        np.put_along_axis(scores[start : start + step], order, quantiles[middles], 1)
    return np.moveaxis(scores.reshape(lines.shape), -1, axis)


def standardize(values: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1; a constant column becomes 0."""
    centred = values - values[0]
    centred = centred - centred.mean(axis=0)
    scale = centred.std(axis=0)
    return centred / np.where(scale > 0, scale, 1)


def unit_length(values: np.ndarray, axis: int) -> np.ndarray:
    """Vectors along this axis, scaled to length 1 unless they are 0."""
    lengths = np.linalg.norm(values, axis=axis, keepdims=True)
    return values / np.where(lengths > 0, lengths, 1)


def whitener(centred: np.ndarray) -> np.ndarray:
    """A matrix that makes the columns uncorrelated with variance 1, dropping redundant ones.

    With full rank it is the symmetric root, which keeps each column closest to what it was.
    """
    scale = np.sqrt(np.mean(centred**2, axis=0))
    scale[scale <= 1e-12 * scale.max(initial=0)] = np.inf
    scaled = centred / scale
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    kept = variances > 1e-11 * variances.max(initial=0)
    matrix = axes[:, kept] / np.sqrt(variances[kept]) / scale[:, None]
    return matrix @ axes.T if kept.all() else matrix


def whiten(values: np.ndarray) -> np.ndarray:
    centred = standardize(values)
    return centred @ whitener(centred)


def one_hot(labels: np.ndarray) -> np.ndarray:
    """Indicators of labels, in the order in which they first occur."""
    values, first = np.unique(labels, return_index=True)
    return 1.0 * (labels[:, None] == values[first.argsort()])


def products(values: np.ndarray, *, squares: bool) -> np.ndarray:
    """The products of all pairs of columns."""
    left, right = np.triu_indices(values.shape[-1], 0 if squares else 1)
    return values[..., left] * values[..., right]


@dataclass(frozen=True)
class FeatureSet:
    """A set of functions of one data point: (..., p) to (..., size)."""

    name: str
    size: int
    apply: Callable[[np.ndarray], np.ndarray]
    bends: bool = False  # it is flexible enough to mimic a jump

    def sums(self, samples: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """(R, size) the features of (R, m, p) samples, added up with these (m,) weights."""
        return self.over_runs(samples, lambda features: positions @ features)

    def over_runs(
        self, samples: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """`reduce` of the features of (R, m, p) samples, a few runs at a time."""
        step = max(1, SMALL_CHUNK // (samples.shape[1] * self.size))
        starts = range(0, len(samples), step)
        return np.concatenate(
            [reduce(self.apply(samples[i : i + step].astype(float))) for i in starts]
        )


def feature_sets(points: np.ndarray) -> list[FeatureSet]:
    """Sets of features for (n, p) points, from the simplest to the most flexible."""
    p = points.shape[1]
    knots = np.quantile(points, KNOTS, axis=0)
    centre = np.median(points, axis=0)
    floor = np.where(points.min(axis=0) > 0, TINY, np.inf)
    found = [
        FeatureSet("linear", p, lambda x: x - centre),
        FeatureSet("square", p, lambda x: (x - centre) ** 2),
        FeatureSet("product", p * (p - 1) // 2, lambda x: products(x - centre, squares=False)),
        FeatureSet("cube", p, lambda x: (x - centre) ** 2 * (x - centre), bends=True),
        FeatureSet(
            "log", p * np.isfinite(floor).any(), lambda x: np.log(np.where(x > floor, x, 1))
        ),
        FeatureSet(
            "spline", p * len(knots), lambda x: _hinges(knots - centre, x - centre), bends=True
        ),
        _ridges(points),
    ]
    return [each for each in found if each.size]


def _ridges(points: np.ndarray) -> FeatureSet:
    """Hinges along random directions. On a line they are a finer spline."""
    centre, spread = points.mean(axis=0), points.std(axis=0)
    directions = np.random.default_rng(0).normal(size=(points.shape[1], RIDGES))
    directions /= np.where(spread > 0, spread, np.inf)[:, None]
    along = np.sort((points[:ROWS_TO_TEST] - centre) @ directions, axis=0)
    knots = along[(2 * np.arange(RIDGES) + 1) * len(along) // (2 * RIDGES), np.arange(RIDGES)]

    def apply(x: np.ndarray) -> np.ndarray:
        flat = np.dot((x - centre).reshape(-1, len(centre)), directions)
        return np.maximum(flat, knots, out=flat).reshape(*x.shape[:-1], RIDGES)

    return FeatureSet("ridge", RIDGES, apply, bends=True)


def _hinges(knots: np.ndarray, x: np.ndarray) -> np.ndarray:
    columns = np.moveaxis(x, -1, 0).copy()  # numpy is slow along a short last axis
    hinges = np.maximum(columns, knots.reshape(*knots.shape, *[1] * (x.ndim - 1)))
    return np.moveaxis(hinges.reshape(-1, *x.shape[:-1]), 0, -1)
