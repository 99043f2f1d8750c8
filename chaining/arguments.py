"""Checks on numeric arguments. Each returns the number, or raises an error that names it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from chaining.errors import InputError

MAX_COUNT = 10**30

Seed = int | np.random.Generator | None


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number in [low, high]."""
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a number, got {value!r}") from None
    if not math.isfinite(found):
        raise InputError(f"{name} must be finite, got {found}")
    if found < low:
        raise InputError(f"{name} must be at least {low:g}, got {found}")
    if found > high:
        raise InputError(f"{name} must be at most {high:g}, got {found}")
    return found


def non_negative(name: str, value: Any) -> float:
    return number(name, value, low=0)


def non_negative_or_infinite(name: str, value: Any) -> float:
    return math.inf if value == math.inf else non_negative(name, value)


def positive(name: str, value: Any) -> float:
    found = number(name, value)
    if found <= 0:
        raise InputError(f"{name} must be positive, got {found}")
    return found


def probability(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    found = number(name, value)
    if not 0 < found < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, got {found}")
    return found


def count(name: str, value: Any, least: int = 1, most: int = MAX_COUNT) -> int:
    """A whole number from `least` to `most`. It may be written as a float, such as 1e6."""
    found = number(name, value, least)
    if not found.is_integer() or found > float(most):
        limit = f"{most:g}" if most == MAX_COUNT else f"{most:,}"
        raise InputError(f"{name} must be a whole number from {least} to {limit}, got {value}")
    return int(value)


def seed(rng: Seed) -> int:
    """An integer that stands for `rng`, so that it can be recorded."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"the seed `rng` must be a non-negative integer or a Generator, got {rng!r}"
        ) from None
    return int(rng) if isinstance(rng, int | np.integer) else int(generator.integers(2**32))


def numbers(name: str, values: Any, check: Callable[[str, Any], float]) -> list[float]:
    """A number or a flat sequence of numbers as a list, each entry passed through `check`."""
    return [check(name, value) for value in np.atleast_1d(np.asarray(values, dtype=object))]


def finite_array(name: str, values: Any) -> np.ndarray:
    """A non-empty array of finite floats."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if array.size == 0 or not np.isfinite(array).all():
        raise InputError(f"{name} must hold at least one number, and only finite ones")
    return array


def surprise(delta: Any) -> float:
    """log(1/δ)."""
    return -math.log(probability("delta", delta))


def checked_range(loss_range: tuple[float, float]) -> tuple[float, float]:
    ends = numbers("loss_range", loss_range, number)
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
        raise InputError(f"loss_range must be a low end and a higher one, got {loss_range}")
    return ends[0], ends[1]


def range_width(loss_range: tuple[float, float] | None) -> float:
    """The width of the loss's range, at which a bound on an error becomes vacuous."""
    if loss_range is None:
        return math.inf
    low, high = checked_range(loss_range)
    return high - low
