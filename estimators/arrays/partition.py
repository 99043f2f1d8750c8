"""A tree of nested cells fitted to points: each cell is cut across its longest direction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from estimators.arrays.labels import label_codes
from estimators.arrays.precision import CHUNK, ROWS_TO_ESTIMATE, TINY

POWER_STEPS = 3


def cell_sums(cells: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The (count, d) sums of (n, d) values over the (n,) labels."""
    if values.shape[1] <= 4:
        return np.stack([np.bincount(cells, column, count) for column in values.T], axis=1)
    from scipy.sparse import csc_array

    n = len(cells)
    return csc_array((np.ones(n), cells, np.arange(n + 1)), shape=(count, n)) @ values


def centroids(cells: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean of each cell; an empty cell gets zeros."""
    sizes = np.bincount(cells)
    return cell_sums(cells, points, len(sizes)) / np.maximum(sizes, 1)[:, None]


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", rows, rows)


def residual_share(cells: np.ndarray, points: np.ndarray) -> float:
    """The share of the points' variance that is left inside the cells."""
    centred = points - points.mean(axis=0)
    total = squared_norms(centred).sum()
    between = np.bincount(cells) @ squared_norms(centroids(cells, centred))
    return max(0.0, float(1 - between / total)) if total else 0.0


@dataclass(frozen=True)
class Cut:
    """One level of the tree. Cell c becomes cell `first[c]`, plus one beyond its plane."""

    centres: np.ndarray  # (K, d)
    normals: np.ndarray  # (K, d), zero for a cell that is left whole
    first: np.ndarray  # (K,)

    def apply(self, cells: np.ndarray, points: np.ndarray) -> np.ndarray:
        offsets = points - self.centres.take(cells, axis=0)
        side = _along_normals(cells, offsets, self.normals)
        return self.first[cells] + (side > 0)


def grow(points: np.ndarray, *, min_size: int = 2) -> Iterator[tuple[Cut, np.ndarray]]:
    """Each level's cut and the cells it leaves, until no cell of `min_size` points can be cut.

    Labels keep the tree's left-to-right order, so nearby labels are nearby cells.
    """
    cells = np.zeros(len(points), dtype=np.intp)
    floor = 1e-24 * squared_norms(points).mean()  # below this a cell is one point, up to rounding
    while True:
        sizes = np.bincount(cells)
        centres = centroids(cells, points)
        offsets = points - centres.take(cells, axis=0)
        spread = cell_sums(cells, offsets**2, len(sizes))
        divisible = (sizes >= min_size) & (spread.sum(axis=1) > floor * sizes)
        if not divisible.any():
            return
        normals = _longest_directions(cells, offsets, spread) * divisible[:, None]
        cut = Cut(centres, normals, np.cumsum(1 + divisible) - 1 - divisible)
        cells = cut.apply(cells, points)
        yield cut, cells


def _along_normals(cells: np.ndarray, offsets: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Each offset's product with the normal of its own cell."""
    return np.einsum("ij,ij->i", offsets, normals.take(cells, axis=0))


def _longest_directions(cells: np.ndarray, offsets: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Each cell's leading principal axis, by power iteration from its widest coordinate."""
    normals = np.eye(offsets.shape[1])[spread.argmax(axis=1)]
    for _ in range(POWER_STEPS if offsets.shape[1] > 1 else 0):
        along = _along_normals(cells, offsets, normals)
        normals = cell_sums(cells, offsets * along[:, None], len(spread))
        normals /= np.maximum(np.abs(normals).max(axis=1, keepdims=True), TINY)
    return normals


def quantize(points: np.ndarray, most: int) -> list[np.ndarray]:
    """Nested labellings of all the points, ever finer, with up to `most` < 2¹⁵ cells."""
    points = points - points.mean(axis=0)
    labels = np.zeros(len(points), dtype=np.intp)
    ladder = [labels.astype(np.int16)]
    for cut, cells in grow(points[:: max(1, len(points) // ROWS_TO_ESTIMATE)]):
        if cells.max() >= most:
            break
        labels = cut.apply(labels, points)
        ladder.append(label_codes(labels).astype(np.int16))
    return ladder


@dataclass(frozen=True)
class CellLadder:
    """Ever finer labellings. `stride` levels halve the cells' width; it is 0 if they are exact."""

    levels: list[np.ndarray]
    stride: int


def halvings(points: np.ndarray, fewest: int, most: int) -> CellLadder:
    """Up to `most` cells of equal size, and of `fewest` points or more, by cuts at medians."""
    n, d = points.shape
    counts = 2 ** np.arange(max(min(n // fewest, most), 1).bit_length())
    place = np.empty(n, np.intp)
    place[np.argsort(points[:, 0])] = np.arange(n)
    levels = [np.zeros(n, np.int8)]
    for count in counts[1:]:
        if d > 1:
            cells = levels[-1]
            offsets = points - centroids(cells, points).take(cells, axis=0)
            normals = _longest_directions(cells, offsets, cell_sums(cells, offsets**2, count // 2))
            along = _along_normals(cells, offsets, normals)
            place[np.argsort(cells + along / (3 * np.abs(along).max() or 1))] = np.arange(n)
        levels.append((place * count // n).astype(np.min_scalar_type(-2 * count)))
    if d == 1 or len(levels) < 4:
        return CellLadder(levels, d)
    # Points on a curve need fewer cuts to halve the width than they have coordinates.
    fine = min(len(levels) - 1, 3 * d)
    before, after = (max(residual_share(levels[k], points), 1e-12) for k in (fine - 3, fine))
    quartered = np.log(4) * 3 / max(np.log(before / after), 1e-3)
    return CellLadder(levels, int(np.clip(round(quartered), 1, d)))


def principal_axes(centred: np.ndarray) -> np.ndarray:
    """Orthonormal columns, longest direction first: d of them, or as many as there are rows."""
    if len(centred) < centred.shape[1]:
        return np.linalg.svd(centred, full_matrices=False)[2].T
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1]


def distinct(points: np.ndarray) -> np.ndarray:
    """Labels 0..K-1 of the distinct rows. Rows that differ only by rounding count as one."""
    keys, rng = np.zeros(len(points)), np.random.default_rng(0)
    step = max(1, CHUNK // len(points))
    for start in range(0, points.shape[1], step):
        part = points[:, start : start + step].astype(float)
        part -= part.min(axis=0)
        span = part.max(axis=0)
        keys += part @ (rng.uniform(1, 2, len(span)) / np.where(span > 0, span, 1))
    values, labels = np.unique(keys, return_inverse=True)
    return np.cumsum(np.diff(values, prepend=values[0]) > 1e-14 * values)[labels]
