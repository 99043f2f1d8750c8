"""Limits in words and in few digits, rounded outward so that they stay true."""

import math
from collections.abc import Callable

Range = tuple[float, float]


def rounded(value: float, direction: Callable[[float], int]) -> float:
    """To three significant digits, by `math.floor` or `math.ceil`."""
    if not 0 < abs(value) < math.inf:
        return value
    unit = 10.0 ** (math.floor(math.log10(abs(value))) - 2)
    return direction(round(value / unit, 9)) * unit


def in_times(gain: Range | None) -> str:
    """A range of factors. It is blank if it says nothing."""
    least, most = gain or (0, math.inf)
    low, high = f"{rounded(least, math.floor):g}", f"{rounded(most, math.ceil):g}"
    if math.isinf(most):
        return f"at least {low} times" * (1 < least < math.inf)
    if least > 1 and low != high:
        return f"{low} to {high} times"
    return "at most " * (least <= 1) + f"{high} times"
