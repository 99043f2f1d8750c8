"""Ranks, and orderings of points in which neighbours are close in space.

Ranking a coordinate changes no f-divergence. Nor does breaking its ties at random.
"""

import math

import numpy as np

from estimators.arrays.labels import has_few_values, label, label_rows
from estimators.arrays.precision import ROWS_TO_TEST


def line_order(points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int, int]:
    """An ordering of (n, p) points along a Hilbert curve, its dimensions, and the count of labels.

    Coordinates with few values are labels. They sort first, and take up no dimension.
    """
    n, few = len(points), is_label(points)
    smooth = points[:, ~few]
    if smooth.shape[1] == 1:
        order = _sorted(smooth[:, 0], rng)
    elif smooth.shape[1]:
        ranks = np.empty(smooth.shape[::-1], np.uint32)
        for rank, column in zip(ranks, smooth.T, strict=True):
            rank[_sorted(column, rng)] = np.arange(n)
        order = np.argsort(_hilbert_keys(ranks))
    else:
        order = rng.permutation(n)
    for column in points[:, few].T:
        order = order[label(column).grouped(order)]
    labels = label_rows(points[:: 1 + n // ROWS_TO_TEST, few]).size if any(few) else 1
    return order, smooth.shape[1], labels


def is_label(points: np.ndarray) -> np.ndarray:
    """(p,) the coordinates that have few values."""
    head = points[:: 1 + len(points) // ROWS_TO_TEST]
    return np.array([has_few_values(label(column)) for column in head.T])


def _sorted(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`argsort`, with ties in a random order."""
    order = np.argsort(values)
    ordered = values[order]
    tied = np.flatnonzero(ordered[1:] == ordered[:-1])
    tied = np.union1d(tied, tied + 1)
    shuffled = rng.permutation(tied)
    order[tied] = order[shuffled[np.argsort(ordered[shuffled], kind="stable")]]
    return order


def _hilbert_keys(ranks: np.ndarray) -> np.ndarray:
    """The places of (p, n) ranks on the curve, by the transform of Skilling (2004)."""
    p, n = ranks.shape
    bits = max(1, min(math.ceil(math.log2(n) / p) + 3, 64 // p))
    x = (ranks * (2**bits / n)).astype(np.uint16)
    for bit in range(bits - 1, 0, -1):
        below = np.uint16((1 << bit) - 1)
        for row in x:
            flipped = ((row >> bit) & 1) * below
            swapped = (x[0] ^ row) & (flipped ^ below)
            row ^= swapped
            x[0] ^= swapped | flipped
    keys, gray = np.zeros(n, np.uint64), np.zeros(n, np.uint16)
    for bit in range(bits - 1, -1, -1):
        for row in x:
            gray ^= (row >> bit) & 1
            keys <<= 1
            keys |= gray
    return keys
