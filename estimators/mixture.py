"""Empirical Bayes for many examples that were each seen in few runs.

Each example has two unknown rates of a binary outcome, one for each side (in and out of training).
Thirty runs say little about one example, but thousands of examples pin down how the rates are
spread. That spread is fitted by maximum likelihood on a grid, with no parametric form.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

Posterior = tuple[np.ndarray, np.ndarray]  # the grid points in use (A,), and their weights (n, A)
Average = Callable[[Posterior], float]

GRID = 129  # a coarser grid mistakes its own rounding for differences between the sides
TWO_SIDED = 9.0  # the log-likelihood gain, rare by chance, that shows examples leaning both ways


class RateMixture:
    """The fitted spread of (rate on side 0, rate on side 1) behind (n, 2) counts."""

    def __init__(self, successes: np.ndarray, trials: np.ndarray) -> None:
        from scipy.special import xlog1py, xlogy

        axis = np.sin(np.linspace(0, np.pi / 2, GRID)) ** 2  # equal steps of equal noise
        self.rates = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
        counts = np.hstack([successes, trials])
        keys = np.ravel_multi_index(counts.T, counts.max(axis=0) + 1)
        _, first, self._pattern, weight = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        self._weight = weight / len(keys)
        hits, misses = successes[first, :, None], (trials - successes)[first, :, None]
        logs = xlogy(hits, axis) + xlog1py(misses, -axis)
        self._sides = np.exp(logs - logs.max(axis=2, keepdims=True)).transpose(1, 0, 2).copy()

    @cached_property
    def posterior(self) -> Posterior:
        return self._posterior(self._simplest)

    def interval(
        self, average: Average, slopes: Callable[[Posterior], np.ndarray], deviance: float
    ) -> tuple[float, float]:
        """The range of a posterior average over all fits within `deviance` of the best.

        `slopes` gives the average's rate of change with the weight of each grid point.
        """
        value, free = average(self.posterior), self._posterior(self._free)
        best, slope = average(free), slopes(free)
        low, high = (self._extreme(average, sign * slope, deviance, best) for sign in (1, -1))
        # Where many examples have no difference at all, noise can only add to it, and the
        # likelihood alone would put the lower end too high.
        return max(0.0, min(low, value - (high - value) / 2)), max(high, value)

    @cached_property
    def _free(self) -> np.ndarray:
        return self._fit(np.ones(len(self.rates)))

    @cached_property
    def _simplest(self) -> np.ndarray:
        """The fit in which all examples lean the same way, unless the counts rule that out.

        A free fit turns noise into small differences of both signs, which all count as signal.
        """
        difference = self.rates[:, 0] - self.rates[:, 1]
        lean = difference * np.sign(self._free @ difference)
        one_sided = self._fit(np.where(lean >= 0, 1, np.inf))
        loss = self._log_likelihood(self._free) - self._log_likelihood(one_sided)
        return one_sided if loss < TWO_SIDED else self._free

    def _log_likelihood(self, prior: np.ndarray) -> float:
        used = np.flatnonzero(prior)
        return float(
            len(self._pattern) * self._weight @ np.log(self._likelihood(used) @ prior[used])
        )

    def _likelihood(self, points: np.ndarray) -> np.ndarray:
        """(patterns, points): the chance of each pattern of counts at these grid points."""
        return self._sides[0][:, points // GRID] * self._sides[1][:, points % GRID] + 1e-30

    def _posterior(self, prior: np.ndarray) -> Posterior:
        used = np.flatnonzero(prior)
        joint = self._likelihood(used) * prior[used]
        return used, (joint / joint.sum(axis=1, keepdims=True))[self._pattern]

    def _extreme(self, average: Average, slope: np.ndarray, deviance: float, best: float) -> float:
        """Tilt the fit against `slope` until it has lost `deviance`, and average under it."""
        slope = slope - self._free @ slope
        tilt, prior = 2 * np.sqrt(deviance / len(self._pattern)), self._free
        for _ in range(6):
            prior = self._fit(np.maximum(1 + tilt * slope, 0.05), prior)
            lost = max(2 * (self._log_likelihood(self._free) - self._log_likelihood(prior)), 1e-9)
            if 0.8 < lost / deviance < 1.25:
                break
            tilt *= np.clip(deviance / lost, 1 / 16, 16) ** 0.5
        moved = average(self._posterior(prior)) - best
        return best + moved * float(np.clip(deviance / lost, 0.25, 2) ** 0.5)

    def _fit(self, price: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """Maximise mean log-likelihood − price · prior over priors ≥ 0.

        Each round adds the grid points where the gradient peaks and takes one Newton step.
        """
        prior = self._rough_fit(price) if start is None else start.copy()
        for _ in range(100):
            used = np.flatnonzero(prior)
            ratio = self._weight / (self._likelihood(used) @ prior[used])
            gradient = (self._sides[0].T @ (ratio[:, None] * self._sides[1])).ravel() - price
            active = np.union1d(used, _peaks(gradient.reshape(GRID, GRID)))
            prior[active], gain = _newton_step(
                self._likelihood(active), self._weight, price[active], prior[active]
            )
            if gain * len(self._pattern) < 0.002:
                break
        return prior / prior.sum()

    def _rough_fit(self, price: np.ndarray) -> np.ndarray:
        """A few rounds of EM on a coarse part of the grid."""
        coarse = np.arange(0, GRID, 8)
        points = (coarse[:, None] * GRID + coarse).ravel()
        points = points[np.isfinite(price[points])]
        likelihood, masses = self._likelihood(points), np.ones(len(points))
        for _ in range(30):
            masses *= self._weight / (likelihood @ masses) @ likelihood
        prior = np.zeros(len(price))
        prior[points] = np.where(masses > 1e-7, masses, 0)
        return prior


def _peaks(gradient: np.ndarray) -> np.ndarray:
    from scipy.ndimage import maximum_filter

    return np.flatnonzero((gradient > 0) & (gradient == maximum_filter(gradient, size=3)))


def _newton_step(
    likelihood: np.ndarray, weight: np.ndarray, price: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, float]:
    """New masses, none negative, and what they gained."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls

    def objective(masses: np.ndarray) -> float:
        return weight @ np.log(likelihood @ masses + 1e-300) - price @ masses

    scaled = likelihood * (np.sqrt(weight) / (likelihood @ masses))[:, None]
    curvature = scaled.T @ scaled
    curvature[np.diag_indices_from(curvature)] *= 1 + 1e-9
    root = cholesky(curvature)
    target = root @ masses + solve_triangular(root, np.sqrt(weight) @ scaled - price, trans="T")
    move = nnls(root, target, maxiter=50 * len(target))[0] - masses
    before = objective(masses)
    for step in 0.5 ** np.arange(20):
        if (gain := objective(masses + step * move) - before) >= 0:
            return masses + step * move, gain
    return masses, 0.0
