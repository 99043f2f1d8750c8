"""Proposition 16 of Clerico et al., and the kl-inverse bound."""

import math

import numpy as np
from numpy.typing import ArrayLike

from chaining.arguments import (
    checked_range,
    count,
    non_negative,
    non_negative_or_infinite,
    number,
    numbers,
    positive,
    surprise,
)
from chaining.binary_kl import kl_upper_inverse
from chaining.errors import InputError
from chaining.reports import Guarantee

GRID_RATIO = 1.5  # the nearest λ on such a grid is within 2.1% of the best one's bound


def unchained_bound(
    kl: float, *, m: int, delta: float, xi: float, lam: ArrayLike | None = None
) -> Guarantee:
    """Proposition 16, a bound on the posterior's gap.

    Args:
        kl: The posterior's KL divergence from the prior, in nats.
        m: The number of training examples.
        delta: The probability with which the bound may fail.
        xi: Half the width of the loss's range.
        lam: λ, fixed before the data. Of several values the best is taken, and they share δ. By
            default they are a grid that depends only on m and δ.
    """
    kl, m, xi = non_negative_or_infinite("kl", kl), count("m", m), non_negative("xi", xi)
    grid = _grid(m, surprise(delta)) if lam is None else numbers("lam", lam, positive)
    cost = kl + surprise(delta) + sharing_cost("lam", grid)
    best = min(grid, key=lambda lam: lam + cost / lam)
    value = link_bound(xi, m, best, cost)
    return Guarantee(
        "Proposition 16",
        "error",
        value,
        claim("gap", delta),
        vacuous=value >= 2 * xi,
        terms={"KL": kl, "lambda": best, "values of lambda": len(grid)},
        inputs={"m": m, "delta": delta, "xi": xi},
        chained=False,
    )


def kl_bound(
    empirical_risk: float,
    kl: float,
    *,
    m: int,
    delta: float,
    loss_range: tuple[float, float] = (0.0, 1.0),
) -> Guarantee:
    """The largest risk with kl(empirical risk ‖ risk) ≤ (KL + log(2√m/δ))/m, on a unit scale.

    Args:
        empirical_risk: The posterior's mean loss on the training examples.
        kl: The posterior's KL divergence from the prior, in nats.
        m: The number of training examples.
        delta: The probability with which the bound may fail.
        loss_range: The least and the largest possible loss.
    """
    kl, m = non_negative_or_infinite("kl", kl), count("m", m)
    low, high = checked_range(loss_range)
    risk = number("empirical_risk", empirical_risk, low, high)
    budget = (kl + math.log(2 * math.sqrt(m)) + surprise(delta)) / m
    share = kl_upper_inverse((risk - low) / (high - low), budget)
    value = low + share * (high - low)
    return Guarantee(
        "kl-inverse bound",
        "risk",
        value,
        claim("risk", delta),
        vacuous=share == 1,
        terms={"KL": kl, "gap": value - risk},
        inputs={"empirical_risk": risk, "m": m, "delta": delta, "loss_range": (low, high)},
        chained=False,
    )


def link_bound(half_range: float, m: int, lam: float, cost: float) -> float:
    """The right side of Proposition 16, where cost = KL + log(1/δ). Each link of a chain is one."""
    return half_range / math.sqrt(2 * m) * (lam + cost / lam) if half_range else 0.0


def sharing_cost(name: str, candidates: list[float]) -> float:
    """What a union bound over the candidates adds to log(1/δ)."""
    if not candidates:
        raise InputError(f"{name} must hold at least one value")
    return math.log(len(set(candidates)))


def claim(subject: str, delta: float) -> str:
    return f"With probability ≥ 1 − {float(delta):g}, the posterior's {subject} is at most this."


def _grid(m: int, nats: float) -> list[float]:
    """From the best λ for KL = 0 up to √(m/2), past which the best bound is vacuous."""
    first = math.sqrt(max(nats, 1))
    steps = max(0, math.ceil(math.log(math.sqrt(m / 2) / first, GRID_RATIO)))
    return (first * GRID_RATIO ** np.arange(steps + 1)).tolist()
