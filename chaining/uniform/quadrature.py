"""A SciPy distribution as finitely many weighted atoms, and the weight of its far tails."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from chaining.errors import InputError

NODES = 16  # per panel
MAX_ATOMS = 10**7
REACH = 1e4  # how far the panels go past the central quantiles, in interquartile ranges


def panels(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (panels, NODES) Gauss–Legendre nodes and weights between successive edges."""
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + nodes), half * weights


def atoms(distribution: Any) -> tuple[np.ndarray, np.ndarray]:
    """Values and log weights that integrate like the distribution."""
    with _far_out():
        build = _lattice if _is_discrete(distribution) else _continuous
        values, log_weights = build(distribution)
    kept = np.isfinite(log_weights)
    if not abs(np.exp(log_weights[kept]).sum() - 1) < 1e-6:
        raise InputError("distribution could not be integrated: estimate the norm from samples")
    return values[kept], log_weights[kept]


def tail_scale(distribution: Any, q: float) -> float:
    """The K with a density like exp(−(|x|/K)^q) far out; infinite if it falls more slowly."""
    discrete = _is_discrete(distribution)
    log_density = distribution.logpmf if discrete else distribution.logpdf
    with _far_out():
        centre, spread = distribution.median(), _spread(distribution)
        if not np.isfinite(centre + spread):
            raise InputError("distribution has invalid parameters")
        distances = 2.0 ** np.arange(200) * (max(1, round(spread)) if discrete else spread)
        scales = [
            _decay_scale(distances, log_density(centre + side * distances), q)
            for side, end in zip((-1, 1), distribution.support(), strict=True)
            if math.isinf(end)
        ]
    return max(scales, default=0.0)


def _decay_scale(distances: np.ndarray, log_densities: np.ndarray, q: float) -> float:
    """From the last three doublings of the distance at which the density can still be computed."""
    known = int(np.cumprod(np.isfinite(log_densities)).sum())
    if known < 3:
        return 0.0
    earlier, later = -np.diff(log_densities[known - 3 : known])
    # A shift of x, or a power of x before the exponential, moves the exponent by this margin.
    if earlier <= 0 or later < 20 or math.log2(later / earlier) < q - 1e-6 - 2 * later ** (-1 / q):
        return math.inf
    return float(distances[known - 1] * ((1 - 2**-q) / later) ** (1 / q))


def _is_discrete(distribution: Any) -> bool:
    from scipy import stats

    family = getattr(distribution, "dist", None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(
            "distribution must be a frozen SciPy distribution, such as scipy.stats.norm(0, 1)"
        )
    return isinstance(family, stats.rv_discrete)


def _spread(distribution: Any) -> float:
    return float(np.ptp(distribution.ppf([0.25, 0.75])))


def _lattice(distribution: Any) -> tuple[np.ndarray, np.ndarray]:
    centre, (low, high) = distribution.median(), distribution.support()
    reach = 1000 + 10 * np.ptp(distribution.ppf([1e-9, 1 - 1e-9]))
    steps = max(low - centre, -reach), min(high - centre, reach) + 1
    if not steps[1] - steps[0] <= MAX_ATOMS:
        raise InputError(f"distribution is spread over more than {MAX_ATOMS:,} values")
    values = centre + np.arange(*steps)
    return values, distribution.logpmf(values)


def _continuous(distribution: Any) -> tuple[np.ndarray, np.ndarray]:
    from scipy import special

    quantiles = distribution.ppf(special.expit(np.linspace(-14, 14, 113)))
    outward = _spread(distribution) * np.geomspace(1e-2, REACH, 100)
    edges = np.concatenate([quantiles[0] - outward, quantiles, quantiles[-1] + outward])
    edges = np.append(edges, np.clip(0, edges.min(), edges.max()))  # |x| has a kink at 0
    edges = np.unique(np.clip(edges, *distribution.support()))
    values, weights = panels(edges)
    log_weights = np.log(weights) + distribution.logpdf(values).clip(-1e300, 1e3)
    # Each panel gets its exact mass where the cdf resolves it, which absorbs a singular density.
    masses = np.diff(distribution.cdf(edges))
    resolved = masses > 1e-8
    log_weights[resolved] = special.log_softmax(log_weights[resolved], axis=1)
    log_weights[resolved] += np.log(masses[resolved, None])
    return values.ravel(), np.where(log_weights > -1e299, log_weights, -np.inf).ravel()


@contextmanager
def _far_out() -> Iterator[None]:
    """SciPy warns of overflow this far into a tail. Values that are not finite are dropped."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield
