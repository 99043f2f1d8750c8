"""Exact transport from many points to few, prepared so that the solver has little left to do."""

import numpy as np

from estimators.transport import solve_transport

# These were tuned on `benchmarks/speed.py`. They set the speed alone, never the value.
_TEMPERATURES, _SCALING_STEPS, _MOMENTUM = (0.1, 0.02, 0.004), 16, 0.85
_FEW_SOURCES, _OPEN_PER_SINK, _OPEN_SOURCES = 300, 25, 80


def gather_cost(supply: np.ndarray, demand: np.ndarray, cost: np.ndarray) -> float:
    """The least cost of meeting `demand` (n,) from `supply` (m,), each of total 1.

    `cost` has shape (n, m). At rough prices most sources have a clear best sink, and the solver
    places the others. If each choice is still the best at its exact prices, the plan is optimal.
    """
    if len(demand) <= 2:  # The first sink takes the sources that favour it most.
        extra = cost[0] - cost[-1]
        order = np.argsort(extra)
        taken = np.clip(demand[0] - np.cumsum(supply[order]) + supply[order], 0, supply[order])
        return float(cost[-1] @ supply + extra[order] @ taken)
    if len(supply) < _FEW_SOURCES:
        return solve_transport(supply, demand, cost.T)[0]
    prices = _rough_prices(supply, demand, cost)
    share = (_OPEN_SOURCES + _OPEN_PER_SINK * len(demand)) / len(supply)
    while True:
        # Prices on rows and columns move the optimum by a known amount, and shorten the search.
        reduced = cost - prices[:, None]
        cheapest = reduced.min(axis=0)
        reduced -= cheapest
        known = float(supply @ cheapest + demand @ prices)
        if share > 0.5:
            return known + solve_transport(supply, demand, reduced.T)[0]
        best, settled = _clear_choices(supply, (1 - share) * demand, reduced)
        left = demand - np.bincount(best, supply * settled, len(demand))
        value, change = solve_transport(supply[~settled], left, reduced.T[~settled])
        reduced -= change[:, None]
        if np.all((reduced.min(axis=0) == -change[best])[settled]):
            return known + value
        prices, share = prices + change, 1.5 * share


def _clear_choices(
    supply: np.ndarray, room: np.ndarray, reduced: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each source's best sink, and whether it fits that sink's room when the surest go first."""
    best, sources = reduced.argmin(axis=0), np.arange(len(supply))
    reduced[best, sources] = np.inf
    order = np.argsort(-reduced.min(axis=0))
    reduced[best, sources] = 0
    order = order[np.argsort(best[order].astype(np.uint16), kind="stable")]
    loads, settled = np.bincount(best, supply, len(room)), np.empty(len(supply), dtype=bool)
    settled[order] = np.cumsum(supply[order]) <= (np.cumsum(loads) - loads + room)[best[order]]
    return best, settled


def _rough_prices(supply: np.ndarray, demand: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Sinks' dual prices from a few Sinkhorn steps at falling temperatures, in single precision."""
    prices = cost @ supply
    gain = (prices[:, None] - cost).astype(np.float32)
    gain -= gain.max(axis=0)
    supply, demand = supply.astype(np.float32), demand.astype(np.float32)
    scale, shift = -(demand @ gain @ supply), np.zeros_like(demand)
    with np.errstate(all="ignore"):
        for temperature in _TEMPERATURES:
            kernel = gain + shift[:, None]
            kernel -= kernel.max(axis=0)
            kernel *= 1 / (scale * temperature)
            np.exp(np.maximum(kernel, -30, out=kernel), out=kernel)
            weights = last = demand / (kernel @ (supply / kernel.sum(axis=0)))
            for _ in range(_SCALING_STEPS):
                step = demand / kernel.dot(supply / weights.dot(kernel))
                weights, last = step * (step / last) ** _MOMENTUM, step
            shift += scale * temperature * np.log(weights)
    return prices + shift if np.isfinite(shift).all() else prices
