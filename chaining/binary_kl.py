"""The KL divergence between two coins, and its inverse."""

import math

from chaining.arguments import non_negative_or_infinite, number

ROUNDING = 1e-14  # relative; well above the rounding error of the bisection's result


def binary_kl(q: float, p: float) -> float:
    """kl(q‖p), in nats."""
    return max(0.0, _term(q, p, p - q) + _term(1 - q, 1 - p, q - p))


def kl_upper_inverse(q: float, budget: float) -> float:
    """The largest p with kl(q‖p) ≤ budget, rounded upward."""
    q, budget = number("q", q, 0, 1), non_negative_or_infinite("budget", budget)
    if budget == 0:
        return q
    low, high = q, 1.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if binary_kl(q, middle) > budget else (middle, high)
    return min(1.0, high * (1 + ROUNDING))


def _term(a: float, b: float, difference: float) -> float:
    """a·log(a/b). The difference b − a keeps the digits that b loses when the two are close."""
    if a == 0:
        return 0.0
    if b == 0:
        return math.inf
    if abs(difference) < a / 2:
        return -a * math.log1p(difference / a)
    return a * (math.log(a) - math.log(b))
