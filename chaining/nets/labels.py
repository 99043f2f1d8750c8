"""Numbering the occupied cells of a partition."""

import numpy as np

from estimators.labels import label_codes, one_member

__all__ = ["label_codes", "label_rows", "one_member", "refine"]


def label_rows(rows: np.ndarray) -> np.ndarray:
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
    return label_codes(cells * (int(parts.max()) + 1) + parts)
