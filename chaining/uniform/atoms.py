"""Finitely many weighted values that stand for a law in E exp((|X|/K)^q)."""

import math
from dataclasses import dataclass

import numpy as np

ROUNDING = 1e-11  # relative; above the error of the search for K


@dataclass(frozen=True)
class Atoms:
    values: np.ndarray
    log_weights: np.ndarray

    def norm(self, q: float, error: float = 0.0) -> float:
        """The least K that brings the mean of exp((|X|/K)^q) to 2 − error, rounded upward."""
        from scipy import optimize

        held = self.log_weights > -np.inf
        sizes, log_weights = np.abs(self.values[held]), self.log_weights[held]
        # At this K no atom contributes more than e, and one contributes that much.
        least = float(np.max(sizes / (1 - log_weights) ** (1 / q)))
        if least == 0:
            return 0.0
        with np.errstate(divide="ignore"):
            log_powers = q * np.log(sizes / least)

        def excess(log_rate: float) -> float:
            return np.exp(log_weights + np.exp(log_rate + log_powers)).sum() + error - 2

        # If that atom is very far out, the mean at `least` rounds to 2 or less: it is the norm.
        if excess(-ROUNDING) <= 0:
            return least * (1 + ROUNDING)
        log_rate = optimize.brentq(excess, -1 - log_powers.max(), -ROUNDING, xtol=1e-13)
        return least * math.exp(-log_rate / q) * (1 + ROUNDING)
