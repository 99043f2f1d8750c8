"""Numbering the occupied cells of a partition."""

import numpy as np

from estimators.partition import compact as label_codes


def label_rows(rows: np.ndarray) -> np.ndarray:
    """Labels 0..K-1 for the K distinct rows of an (n, j) array of non-negative integers."""
    spans = rows.max(axis=0) + 1
    if np.log2(spans).sum() > 62:
        packed = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")
        return np.unique(packed.ravel(), return_inverse=True)[1]
    return label_codes(rows @ (np.cumprod(spans) // spans))


def refine(cells: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Labels of the partition that splits each of `cells` by `parts`. Both are (n,) labels."""
    return label_codes(cells * (int(parts.max()) + 1) + parts)


def one_member(cells: np.ndarray) -> np.ndarray:
    """The index of one member of each cell."""
    members = np.empty(cells.max() + 1, dtype=np.intp)
    members[cells] = np.arange(len(cells))
    return members
