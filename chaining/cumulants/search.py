"""The search for the best λ. Every λ gives a valid bound, so a miss only loosens the result."""

import math
from collections.abc import Callable

STEP = 4.0
SMALLEST, LARGEST = 1e-300, 1e300
GOLDEN = (math.sqrt(5) - 1) / 2
REFINEMENTS = 70  # takes a bracket of ratio STEP² down to the spacing of floats


def minimum(objective: Callable[[float], float], limit: float) -> float:
    """The least value found on (0, limit), for a function that falls and then rises.

    The scale of the minimiser is unknown, and the function may be infinite to the right of it.
    SciPy's scalar minimisers allow neither.
    """

    def inside(point: float) -> float:
        return objective(point) if SMALLEST < point < min(limit, LARGEST) else math.inf

    point = min(1.0, limit / 2)
    while (value := inside(point)) == math.inf and point > SMALLEST:
        point /= STEP
    for factor in (1 / STEP, STEP):
        while (neighbour := inside(point * factor)) < value:
            point, value = point * factor, neighbour
    return min(value, _golden_section(inside, point / STEP, point * STEP))


def _golden_section(objective: Callable[[float], float], low: float, high: float) -> float:
    left, right = high - GOLDEN * (high - low), low + GOLDEN * (high - low)
    at_left, at_right = objective(left), objective(right)
    for _ in range(REFINEMENTS):
        if at_left <= at_right:
            high, right, at_right = right, left, at_left
            left = high - GOLDEN * (high - low)
            at_left = objective(left)
        else:
            low, left, at_left = left, right, at_right
            right = low + GOLDEN * (high - low)
            at_right = objective(right)
    return min(at_left, at_right)
