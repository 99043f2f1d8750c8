"""The limit of a divergence as cells shrink. Cells lose information, so they err low."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from chaining.engine.chain import Profile
from chaining.engine.terms import Term

COARSE = 0.1  # cells that keep more than this share of the variance cannot stand in for points
FINE = 0.003
STEP = 3.0  # the least ratio between the shares of two levels that are compared
LARGEST_CORRECTION = 0.2

Refinements = list[tuple[np.ndarray, float]]  # cells, and the share of variance left in them


def extrapolate(fine: Term, coarse: Term, fine_share: float, coarse_share: float) -> Term:
    """What cells lose is in proportion to their variance, or at a sharp edge to their width."""
    step = max(fine.value - coarse.value, 0)
    ratio = max(coarse_share / max(fine_share, 1e-12), 2)
    smooth, sharp = 1 / (ratio - 1), 1 / (math.sqrt(ratio) - 1)
    high = fine.high + sharp * (step + (fine.high - fine.value) / 2)
    return replace(
        fine, value=fine.value + step * (smooth + sharp) / 2, high=high, certified=math.inf
    )


def settled(limit: Term, fine: Term) -> bool:
    """Whether the correction is small beside the value, or lost in its noise."""
    return limit.value - fine.value <= max(LARGEST_CORRECTION * fine.value, fine.width / 2)


def coarser(ladder: Refinements, level: int) -> int:
    return max((k for k in range(level) if ladder[k][1] >= STEP * ladder[level][1]), default=0)


def refine_to_limit(
    ladder: Refinements, measure: Callable[[np.ndarray], Profile | None]
) -> tuple[Profile | None, float]:
    """The divergence of the points themselves if the ladder levels off, and a value below it."""
    levels = [k for k, (cells, share) in enumerate(ladder) if k and share <= COARSE]
    first = next((k for k in levels if ladder[k][1] <= FINE and ladder[k][0].max() >= 15), None)
    start = len(ladder) - 1 if first is None else first
    while start > 1 and not _is_estimate(measure(ladder[start][0])):
        start -= 1
    low, rise = 0.0, math.inf
    for level in range(max(start, 1), len(ladder)):
        middle = coarser(ladder, level)
        finest, between, coarsest = (
            measure(ladder[k][0]) for k in (level, middle, coarser(ladder, middle))
        )
        if finest is None or between is None or coarsest is None:
            break
        fine, mid = finest(None), between(None)
        low, noise = max(low, fine.low), fine.width / 2
        if fine.status != "estimate" or noise > rise / 2 or level not in levels:
            break
        rise, earlier = fine.value - mid.value, mid.value - coarsest(None).value
        shares = ladder[level][1], ladder[middle][1]
        if rise <= max(0.7 * earlier, noise) and settled(extrapolate(fine, mid, *shares), fine):
            return _limit(finest, between, shares), low
    return None, low


def _is_estimate(profile: Profile | None) -> bool:
    return profile is not None and profile(None).status == "estimate"


def _limit(fine: Profile, coarse: Profile, shares: tuple[float, float]) -> Profile:
    def average(weights: np.ndarray | None) -> Term:
        term = extrapolate(fine(weights), coarse(weights), *shares)
        return term.by(f"{term.method}; W as the limit of shrinking cells")

    return average
