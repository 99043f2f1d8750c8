"""Exact transport from many points to few, prepared so that the solver has little left to do."""

import numpy as np

from estimators.transport import transport_cost

_FEW_SOURCES = 300
_TEMPERATURES = (0.2, 0.05, 0.015)
_SCALING_STEPS = 16


def gather_cost(supply: np.ndarray, demand: np.ndarray, cost: np.ndarray) -> float:
    """The least cost of meeting `demand` (n,) from `supply` (m,), each of total 1.

    `cost` has shape (n, m). Subtracting a price from each of its rows and columns moves the
    optimum by a known amount and leaves the best plan alone, so rough prices cost no accuracy.
    """
    if len(demand) == 1:
        return float(cost[0] @ supply)
    if len(demand) == 2:
        return _two_sinks(supply, demand, cost)
    if len(supply) < _FEW_SOURCES:
        return transport_cost(supply, demand, cost.T)
    prices = _rough_prices(supply, demand, cost)
    reduced = cost - prices[:, None]
    cheapest = reduced.min(axis=0)
    reduced -= cheapest
    return transport_cost(supply, demand, reduced.T) + float(supply @ cheapest + demand @ prices)


def _two_sinks(supply: np.ndarray, demand: np.ndarray, cost: np.ndarray) -> float:
    """The first sink takes the sources that favour it most."""
    extra = cost[0] - cost[1]
    order = np.argsort(extra)
    before = np.cumsum(supply[order]) - supply[order]
    return float(cost[1] @ supply + extra[order] @ np.clip(demand[0] - before, 0, supply[order]))


def _rough_prices(supply: np.ndarray, demand: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Sinks' dual prices from a few Sinkhorn steps at falling temperatures, in single precision."""
    prices = cost @ supply
    regret = cost - prices[:, None]
    regret -= regret.min(axis=0)
    scale = demand @ regret @ supply
    if scale == 0:
        return prices
    gain = np.divide(regret, -scale).astype(np.float32)
    supply, demand = supply.astype(np.float32), demand.astype(np.float32)
    shift = np.zeros_like(demand)
    for temperature in _TEMPERATURES:
        kernel = gain + shift[:, None]
        kernel -= kernel.max(axis=0)
        kernel *= 1 / temperature
        np.exp(np.maximum(kernel, -30, out=kernel), out=kernel)
        weights = np.ones_like(demand)
        for _ in range(_SCALING_STEPS):
            weights = demand / (kernel @ (supply / (weights @ kernel)))
        shift += temperature * np.log(weights)
    return prices + scale * shift
