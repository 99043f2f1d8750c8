"""Exact optimal transport between two finite weighted sets."""

import numpy as np
from numpy.typing import ArrayLike

from estimators.arrays.inputs import as_array
from estimators.arrays.precision import SINGLE_ROUNDING

METRICS = ("euclidean", "manhattan", "chebyshev", "hamming", "discrete")
MAX_COST_ENTRIES = 100_000_000  # the solver needs about 40 bytes for each
_PIVOTS_PER_NODE = 10_000  # far more than any solve needs; it ends one that cycles
_RESOLVED = 1e-6  # an optimum above this share of the largest cost is right to nodes · 1e-9


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise ValueError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")


def check_transport_size(rows: int, columns: int) -> int:
    """How many problems of this size may be in hand at once."""
    if rows * columns > MAX_COST_ENTRIES:
        raise ValueError(
            f"exact transport between {rows:,} and {columns:,} points is past the limit of "
            f"{MAX_COST_ENTRIES:,} pairs; split the rows into batches and average"
        )
    return MAX_COST_ENTRIES // max(1, rows * columns)


def ground_cost(x: ArrayLike, y: ArrayLike, metric: str = "euclidean") -> np.ndarray:
    """The (n, m) distances between the rows of `x` (n, ...) and those of `y` (m, ...).

    `hamming` counts the coordinates that differ, and `discrete` is 1 if any does.
    """
    from scipy.spatial.distance import cdist

    check_metric(metric)
    x, y = (np.asarray(as_array("a set of points", each), dtype=float) for each in (x, y))
    check_transport_size(len(x), len(y))
    x, y = x.reshape(len(x), -1), y.reshape(len(y), -1)
    if metric == "hamming":
        return np.rint(cdist(x, y, "hamming") * x.shape[1])
    if metric == "discrete":
        return np.sign(cdist(x, y, "chebyshev"))
    return cdist(x, y, "cityblock" if metric == "manhattan" else metric)


def transport_cost(a: ArrayLike, b: ArrayLike, cost: ArrayLike) -> float:
    """The least cost of moving the weights `a` (n,) onto `b` (m,), which have the same total."""
    return solve_transport(a, b, cost)[0]


def solve_transport(a: ArrayLike, b: ArrayLike, cost: ArrayLike) -> tuple[float, np.ndarray]:
    """That least cost, and the dual prices (m,) of `b`'s points."""
    a, b, cost = (np.asarray(as_array("an argument", each), dtype=float) for each in (a, b, cost))
    (mass, largest), nodes = _mass_and_largest(a, b, cost), a.size + b.size
    if mass == 0 or largest == 0:
        return 0.0, np.zeros(len(b))
    plan, prices = _simplex(a / mass, b / b.sum(), cost, largest)
    value = float(np.einsum("ij,ij->", plan, cost))
    if value < _RESOLVED * largest:
        # Huge costs hide the others. A move that costs more than a whole cycle of this plan's
        # moves is in no best plan, so it can be made that cheap. The tiniest flows are rounding.
        enough = nodes * cost[plan > nodes * np.finfo(float).eps].max()
        if enough < largest / 2:
            return solve_transport(a, b, np.minimum(cost, enough))
    return value * mass, prices


def _simplex(a: np.ndarray, b: np.ndarray, cost: np.ndarray, top: float) -> tuple[np.ndarray, ...]:
    """The plan and b's prices, optimal to about nodes · 1e-15 of the largest cost, `top`."""
    import ot

    if swapped := len(a) < len(b):  # The solver is faster with the larger set first.
        a, b, cost = b, a, cost.T
    # Its tolerances are absolute, and it can cycle for ever among plans that tie up to rounding.
    # So costs are brought to the scale of 1, and lose their last bits to make their sums exact.
    nodes, unit_cost = len(a) + len(b), np.divide(cost, top, order="C")
    unit_cost += 2.0 * nodes
    unit_cost -= 2.0 * nodes
    pivots = _PIVOTS_PER_NODE * nodes
    plan, log = ot.emd(a, b, unit_cost, pivots, log=True, center_dual=False, check_marginals=False)
    if log["warning"]:
        raise RuntimeError(f"the transport solver stopped short of the optimum: {log['warning']}")
    return (plan.T, log["u"] * top) if swapped else (plan, log["v"] * top)


def _mass_and_largest(a: np.ndarray, b: np.ndarray, cost: np.ndarray) -> tuple[float, float]:
    if a.ndim != 1 or b.ndim != 1 or cost.shape != (a.size, b.size) or cost.size == 0:
        shapes = f"{a.shape}, {b.shape} and {cost.shape}"
        raise ValueError(f"a, b and cost must have nonzero shapes (n,), (m,), (n, m), not {shapes}")
    mass, other = float(a.sum()), float(b.sum())
    if not (a.min() >= 0 and b.min() >= 0 and mass + other < np.inf):
        raise ValueError("the weights a and b must be finite and not negative")
    if abs(mass - other) > SINGLE_ROUNDING * mass:
        raise ValueError(f"a and b must have the same total, not {mass:g} and {other:g}")
    if not (cost.min() >= 0 and (largest := float(cost.max())) < np.inf):
        i, j = np.argwhere(~((cost >= 0) & (cost < np.inf)))[0]
        raise ValueError(f"the cost in row {i}, column {j} is {cost[i, j]}, not finite and ≥ 0")
    return mass, largest
