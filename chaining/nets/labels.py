"""Numbering the occupied cells of a partition, and averaging over them."""

import numpy as np

# Codes up to this many times the number of rows are counted in a table, which avoids a sort.
TABLE_FACTOR = 8


def label_rows(rows: np.ndarray) -> np.ndarray:
    """Labels 0..K-1 for the K distinct rows of an (n, j) array of non-negative integers."""
    spans = rows.max(axis=0) + 1
    if np.log2(spans).sum() > 62:
        packed = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")
        return np.unique(packed.ravel(), return_inverse=True)[1]
    return label_codes(rows @ (np.cumprod(spans) // spans))


def label_codes(codes: np.ndarray) -> np.ndarray:
    """Labels 0..K-1, in increasing order, for the K distinct non-negative integers in `codes`."""
    size = int(codes.max()) + 1
    if size > TABLE_FACTOR * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    occupied = np.zeros(size, dtype=bool)
    occupied[codes] = True
    return (np.cumsum(occupied) - 1)[codes]


def refine(cells: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Labels of the partition that splits each of `cells` by `parts`. Both are (n,) labels."""
    return label_codes(cells * (int(parts.max()) + 1) + parts)


def one_member(cells: np.ndarray) -> np.ndarray:
    """The index of one member of each cell."""
    members = np.empty(cells.max() + 1, dtype=np.intp)
    members[cells] = np.arange(len(cells))
    return members


def centroids(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The (K, d) mean of each cell of (n, d) points."""
    sizes = np.bincount(cells)
    ordered = points[np.argsort(cells, kind="stable")]
    return np.add.reduceat(ordered, np.cumsum(sizes) - sizes) / sizes[:, None]
