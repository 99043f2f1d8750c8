"""Checks on what users pass to a net, and the limits on a net's size."""

import numpy as np
from numpy.typing import ArrayLike

from chaining.errors import InputError

MAX_BITS = 50
"""An axis is cut into at most 2^50 parts, since float64 cannot tell finer cells apart."""

MAX_GRID_POINTS = 10**9
MAX_LEVELS = 1000
MAX_SCALE = 1e150
"""Beyond this, squared distances overflow."""

SLACK = 1e-6
"""How far a point may stray from a domain, relative to the domain's size: float32 rounding."""


def interval(low: float, high: float) -> tuple[float, float]:
    """The two ends of a non-empty, finite interval."""
    if not -MAX_SCALE <= low < high <= MAX_SCALE:
        raise InputError(
            f"a net needs LO < HI, both finite and within ±{MAX_SCALE:g}, not {low} and {high}"
        )
    return float(low), float(high)


def as_points(points: ArrayLike, dimension: int | None = None) -> np.ndarray:
    """A finite (n, d) float array. A last axis of length 1 may be left out."""
    try:
        array = np.asarray(points, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the points are not an array of numbers: {error}") from None
    shape = array.shape
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.size == 0 or dimension not in (None, array.shape[1]):
        raise InputError(f"the net needs points of shape (n, {dimension or 'd'}), not {shape}")
    refuse_rows(~np.isfinite(array).all(axis=1), array, "is not finite")
    return array


def refuse_rows(bad: np.ndarray, points: np.ndarray, complaint: str) -> None:
    """Raise for the first row that `bad` marks."""
    if bad.any():
        row = int(bad.argmax())
        shown = np.array2string(points[row], max_line_width=200, threshold=6, separator=", ")
        raise InputError(
            f"the point in row {row}, {shown}, {complaint} ({bad.sum()} of {len(bad)} rows)"
        )
