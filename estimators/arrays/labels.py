"""Number the distinct values of an array, and group the rows that share one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

FEW_VALUES = 16  # a table of two such variables has at most 256 entries
MOST_UNSEEN = 0.03  # the chance of a new value, up to which values count as discrete


class Labels(NamedTuple):
    """`codes` numbers the distinct values from 0 in ascending order, and `counts` counts each."""

    codes: np.ndarray
    counts: np.ndarray

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def rows(self) -> int:
        return len(self.codes)

    @property
    def starts(self) -> np.ndarray:
        """Where each label's rows begin in `grouped`."""
        return np.cumsum(self.counts) - self.counts

    def grouped(self, order: np.ndarray | None = None) -> np.ndarray:
        """The positions, among the rows taken in `order`, sorted stably by label."""
        # numpy sorts integers of up to 16 bits in linear time, and they stay in the cache.
        codes = self.codes.astype(np.min_scalar_type(self.size - 1))
        return np.argsort(codes if order is None else codes.take(order), kind="stable")

    def examples(self) -> np.ndarray:
        """One row for each label."""
        return one_member(self.codes)


def label(values: np.ndarray) -> Labels:
    """The labels of a one-dimensional array. Integers in a narrow range need no sort."""
    if values.size and np.can_cast(values.dtype, np.int64):
        lowest = int(values.min())
        if int(values.max()) - lowest < 4 * len(values):
            offsets = np.subtract(values, lowest, dtype=np.int64)
            counts = np.bincount(offsets)
            occupied = counts > 0
            codes = offsets if occupied.all() else (np.cumsum(occupied) - 1)[offsets]
            return Labels(codes, counts[occupied])
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return Labels(codes, counts)


def lone_share(codes: np.ndarray, fewer_than: int = 2) -> float:
    """The share of the rows that have a rare value."""
    sizes = np.bincount(codes.ravel())
    return float(sizes[sizes < fewer_than].sum() / codes.size)


def is_discrete(codes: np.ndarray) -> bool:
    """Whether the values recur. The share seen once is the chance of a new one (Good, 1953)."""
    return lone_share(codes) <= MOST_UNSEEN


def has_few_values(labels: Labels) -> bool:
    """Whether they are categories, and not measurements that happen to be equal."""
    return labels.size <= min(FEW_VALUES, max(2, 2 * labels.rows / 3))


def label_codes(values: np.ndarray) -> np.ndarray:
    """Each value's rank among the distinct values, in an array of any shape."""
    return label(values.ravel()).codes.reshape(values.shape)


def one_member(codes: np.ndarray) -> np.ndarray:
    """For each code from 0 on, the index of one row that has it."""
    rows = np.empty(codes.max() + 1, dtype=np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


def joint_labels(parts: Iterable[Labels]) -> Labels:
    """The labels of the tuples formed row by row from `parts`, in lexicographic order."""
    remaining = iter(parts)
    first = next(remaining)
    if first.size == first.rows:
        return first
    keys, span = first.codes, first.size
    for part in remaining:
        if span * part.size >= 2**63:
            dense = label(keys)
            keys, span = dense.codes, dense.size
        keys, span = keys * part.size + part.codes, span * part.size
    return first if keys is first.codes else label(keys)


def label_rows(sample: np.ndarray) -> Labels:
    """The labels of the distinct rows of an (N, d) array."""
    return joint_labels(label(column) for column in sample.T)


def label_packed_rows(rows: np.ndarray) -> np.ndarray:
    """Labels 0..K-1 for the K distinct rows of an (n, j) array of non-negative integers.

    Each row is packed into one key, which suits very wide rows. The labels are in no set order.
    """
    spans = rows.max(axis=0) + 1
    if np.log2(spans).sum() > 62:
        packed = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")
        return label_codes(packed.ravel())
    return label_codes(rows @ (np.cumprod(spans) // spans))


def refine(cells: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Labels of the partition that splits each of `cells` by `parts`. Both are (n,) labels."""
    return label_codes(cells.astype(np.int64) * (int(parts.max()) + 1) + parts)
