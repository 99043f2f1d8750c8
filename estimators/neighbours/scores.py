"""Normal scores of ranks, the space in which neighbours are sought, and counts in its boxes."""

import numpy as np

from estimators.arrays.workers import map_threads

_MARGIN = 1e-12  # above the rounding of a distance, and far below any gap between two scores
_GOLDEN_RATIO_BITS = np.uint64(0x9E3779B97F4A7C15)
_TILE_ROWS, _QUERY_BATCH = 1024, 4096  # sets of bits that fit the processor's cache


def score_grid(rows: int) -> np.ndarray:
    """A normal score from each rank's 1/N of the mass. Even spacing would tie left and right."""
    from scipy.special import ndtri

    rank = np.arange(rows // 2, dtype=np.uint64)
    scatter = (rank + 1) ** 2 * _GOLDEN_RATIO_BITS / 2.0**64
    lower = ndtri((rank + 0.25 + scatter / 2) / rows)
    return np.concatenate([lower, np.zeros(rows % 2), -lower[::-1]])


def count_within(
    ranks: np.ndarray, grid: np.ndarray, centres: np.ndarray, radius: np.ndarray, threads: int
) -> np.ndarray:
    """How many points of `ranks` (d, N) lie strictly inside each cube round `centres` (d, M)."""
    reach = np.maximum(radius - _MARGIN, _MARGIN)
    low, high = _ranks_below(grid, centres - reach), _ranks_below(grid, centres + reach)
    if len(ranks) == 1:
        return high[0] - low[0]
    low, high, tiles = low.astype(np.int32), high.astype(np.int32), _tiles(ranks)

    def count(share: list[np.ndarray]) -> np.ndarray:
        counts = np.zeros(len(radius), dtype=np.int64)
        for tile in share:
            _add_tile(counts, tile, low, high, len(grid))
        return counts

    threads = min(threads, len(tiles))
    return np.sum(map_threads(count, [tiles[i::threads] for i in range(threads)], threads), axis=0)


def _ranks_below(grid: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`numpy.searchsorted(grid, scores)`, in constant time for each score."""
    from scipy.special import ndtr

    rank = np.minimum((len(grid) * ndtr(scores)).astype(np.intp), len(grid) - 1)
    return rank + (grid.take(rank) < scores)


def _tiles(ranks: np.ndarray) -> list[np.ndarray]:
    """Split the points at medians into compact tiles."""
    if ranks.shape[1] <= _TILE_ROWS:
        return [ranks]
    widest = ranks[np.ptp(ranks, axis=1).argmax()]
    halves = np.array_split(np.argpartition(widest, len(widest) // 2), 2)
    return [tile for half in halves for tile in _tiles(ranks.take(half, axis=1))]


def _add_tile(
    counts: np.ndarray, tile: np.ndarray, low: np.ndarray, high: np.ndarray, rows: int
) -> None:
    """Add the tile's points with low ≤ rank < high in every coordinate, 64 points to a word."""
    first, last = (edge.astype(np.int32)[:, None] for edge in (tile.min(1), tile.max(1)))
    touching = np.flatnonzero(((low <= last) & (high > first)).all(axis=0))
    below, sets = _prefix_sets(tile, rows)
    for start in range(0, len(touching), _QUERY_BATCH):
        boxes = touching[start : start + _QUERY_BATCH]
        inside = np.full((len(boxes), sets.shape[2]), ~np.uint64(0))
        for place, points, lo, hi in zip(below, sets, low, high, strict=True):
            slab = points.take(place.take(hi.take(boxes)), axis=0)
            slab ^= points.take(place.take(lo.take(boxes)), axis=0)
            inside &= slab
        counts[boxes] += np.einsum("ij->i", np.bitwise_count(inside), dtype=np.uint16)


def _prefix_sets(tile: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """`sets[j, below[j, r]]` has a bit for each point whose rank in coordinate j is under r."""
    dimensions, size = tile.shape
    order, coordinate = np.argsort(tile, axis=1), np.arange(dimensions)[:, None]
    edges = np.empty((dimensions, size + 2), dtype=np.intp)
    edges[:, 0], edges[:, 1:-1], edges[:, -1] = -1, tile[coordinate, order], rows
    places = np.tile(np.arange(size + 1, dtype=np.uint16), dimensions)
    below = np.repeat(places, np.diff(edges).ravel()).reshape(dimensions, rows + 1)
    bits = np.zeros((dimensions, size + 1, (size + 63) // 64), dtype=np.uint64)
    bits[coordinate, np.arange(1, size + 1), order >> 6] = 1 << (order & 63).astype(np.uint64)
    return below, np.bitwise_or.accumulate(bits, axis=1)
