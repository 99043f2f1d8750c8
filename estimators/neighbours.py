"""Nearest-neighbour estimates of the dependence between two continuous variables.

Take the cube round a point that reaches its k-th neighbour, and let a and b count the points
within that distance in x alone and in y alone. Then kN/(ab) estimates the density ratio R of the
joint law to the product of its margins, and each divergence is a mean of a function of it.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from estimators.result import Estimate, first_status
from estimators.scores import count_within, score_grid

if TYPE_CHECKING:
    from scipy.spatial import KDTree

MAX_SEARCH_WORK = 1e12
MAX_NEIGHBOUR_ENTRIES = 1e10

# The test for saturation has power from the first number of rows, and needs at most the second.
_DRIFT_ROWS = (500, 2000)
_LARGEST_EXPONENT = 300


def check_search(rows: int, dimensions: int, k: int) -> None:
    """Refuse too few rows, or a search that would take hours as a tree decays to a full scan."""
    if rows <= k:
        raise ValueError(
            f"a search for {k} neighbours needs more than {k} distinct rows, not {rows}"
        )
    work = rows * dimensions * min(rows, k * 2.0 ** min(dimensions, 64))
    if work > MAX_SEARCH_WORK or rows * k > MAX_NEIGHBOUR_ENTRIES:
        raise ValueError(
            f"a search for {k} neighbours of {rows:,} rows in {dimensions:,} dimensions is past "
            f"the limit on size; use fewer rows or dimensions"
        )


def too_many_dimensions(rows: float, dimensions: int, k: int) -> bool:
    """Whether k neighbours span over a third of every coordinate's range."""
    return dimensions > 1 and (k / rows) ** (1 / dimensions) > 1 / 3


def build_tree(points: np.ndarray) -> "KDTree":
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=16, balanced_tree=False, compact_nodes=False)


def _significant(gains: np.ndarray, threshold: float, errors: float = 4) -> bool:
    """Whether the mean gain is clearly above 0, and more than `threshold`."""
    return bool(gains.mean() > max(threshold, errors * gains.std() / math.sqrt(len(gains))))


def _unsettled(gains: np.ndarray, value: float) -> bool:
    """Whether a notable value owes a tenth of itself to the last shrinking of the cubes."""
    return value > 0.2 and _significant(gains, 0.1 * value, errors=2)


class Neighbours:
    """The joint sample of x and y, given as (d, N) ranks."""

    def __init__(self, x: np.ndarray, y: np.ndarray, threads: int) -> None:
        self.x, self.y, self.threads = x, y, threads
        self.rows, self.dimensions = x.shape[1], len(x) + len(y)
        self.grid = score_grid(self.rows)
        # In order of the first coordinate, so that no result depends on the order of the rows.
        order = np.empty(self.rows, dtype=np.intp)
        order[x[0]] = np.arange(self.rows)
        self.tree = build_tree(self.grid[np.vstack([x, y]).T[order]])
        self.points = self.tree.data[self.tree.indices]  # Close points are searched together.

    def mutual_information(self, k: int) -> Estimate:
        """The first estimator of Kraskov, Stögbauer and Grassberger (2004)."""
        check_search(self.rows, self.dimensions, k)
        log_ratio = self._log_ratio(self.points, k, own=1)
        return self._estimate(log_ratio.mean(), "ksg", k, self._saturated(log_ratio, k))

    def power_information(self, p: float) -> Estimate:
        """E R^(p − 1) − 1 under the joint law."""
        k = math.ceil(4 * p)  # Keeps the variance of every term small.
        check_search(self.rows, self.dimensions, k)
        terms = self._ratio_power(p - 1, k)
        wide = self._ratio_power(p - 1, min(3 * k, self.rows - 1))
        value = terms.mean() - 1
        return self._estimate(value, "neighbours", k, _unsettled(terms - wide, value))

    def lautum_information(self, rng: np.random.Generator) -> Estimate:
        """−E log R under the product law."""
        k = 3
        check_search(self.rows, self.dimensions, k)
        centres = self._unpaired(rng)
        terms = -self._log_ratio(centres, k, own=0)
        wide = -self._log_ratio(centres, min(3 * k, self.rows), own=0)
        value = terms.mean()
        return self._estimate(value, "neighbours", k, _unsettled(terms - wide, value))

    def total_variation(self, rng: np.random.Generator) -> Estimate:
        """The joint less the product probability of the set where the estimated R exceeds 1."""
        k = min(1 + math.isqrt(self.rows) // 2, 100)
        check_search(self.rows, self.dimensions, k)
        joint = self._log_ratio(self.points, k, own=1)
        product = self._log_ratio(self._unpaired(rng), k, own=0)
        value = float(np.mean(joint > 0) - np.mean(product > 0))
        return self._estimate(value, "neighbours", k, self._saturated(joint, k))

    def _estimate(self, value: float, method: str, k: int, saturated: bool) -> Estimate:
        status = first_status({"saturated": saturated, "high-dimension": self._crowded(k)})
        return Estimate(max(float(value), 0.0), method, status)

    def _saturated(self, log_ratio: np.ndarray, k: int) -> bool:
        """Whether the sample's ratios press on their cap N/k, or still grow as the cubes shrink."""
        information, cap = log_ratio.mean(), math.log(self.rows / k)
        if information > max(cap - math.log(4), cap / 2):
            return True
        fewest, most = _DRIFT_ROWS
        if information < 0.1 or self.rows < fewest or self._crowded(k):
            return False
        centres = self.points[:: math.ceil(self.rows / most)]
        return _significant(self._log_ratio(centres, 1, 1) - self._log_ratio(centres, 5, 1), 0.1)

    def _crowded(self, k: int) -> bool:
        return too_many_dimensions(self.rows, self.dimensions, k)

    def _ratio_power(self, order: float, k: int) -> np.ndarray:
        """R^order at each point. Ratios of gamma functions remove the bias of a plain power."""
        from scipy.special import gammaln

        def log_power(count: np.ndarray | int) -> np.ndarray:
            return gammaln(count) - gammaln(count - order)

        a, b = self._margins(self.points, k, own=1)
        exponent = log_power(k) + log_power(self.rows) - log_power(a) - log_power(b)
        if exponent.max() > _LARGEST_EXPONENT:
            raise ValueError(f"the power information of order {order + 1:g} overflows; lower p")
        return np.exp(exponent)

    def _unpaired(self, rng: np.random.Generator) -> np.ndarray:
        """A sample of the product law: each x with the y of a random row."""
        x, y = np.split(self.points, [len(self.x)], axis=1)
        return np.hstack([x, rng.permutation(y)])

    def _log_ratio(self, centres: np.ndarray, k: int, own: int) -> np.ndarray:
        from scipy.special import digamma

        a, b = self._margins(centres, k, own)
        return digamma(k) + digamma(self.rows + 1 - own) - digamma(a) - digamma(b)

    def _margins(self, centres: np.ndarray, k: int, own: int) -> tuple[np.ndarray, np.ndarray]:
        """The counts a and b, each plus 1. `own` is 1 if the centres are points of the sample."""
        radius = self.tree.query(centres, [k + own], p=np.inf, workers=self.threads)[0][:, 0]
        x, y = np.split(np.ascontiguousarray(centres.T), [len(self.x)])
        a = count_within(self.x, self.grid, x, radius, self.threads)
        b = count_within(self.y, self.grid, y, radius, self.threads)
        return np.maximum(a + 1 - own, k), np.maximum(b + 1 - own, k)
