"""The mean Wasserstein distance between the law of x and its law within a cell."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from estimators.inputs import as_cells, as_pair, as_sample
from estimators.labels import Labels, label, label_rows
from estimators.result import CellEstimate, Estimate, Level, first_status
from estimators.semidiscrete import gather_cost
from estimators.ties import is_discrete
from estimators.transport import MAX_COST_ENTRIES, check_metric, check_transport_size, ground_cost
from estimators.workers import map_threads, thread_count

_SCALE_FREE = ("hamming", "discrete")
_BATCH_ROWS = 3000


def cell_wasserstein(
    x: ArrayLike, cells: ArrayLike, *, metric: str = "euclidean", n_jobs: int | None = None
) -> CellEstimate:
    """Σ_c P(c) · W1(P_X, P_X|c) for each row of `cells` (levels, N), exact for the sample."""
    check_metric(metric)
    x = as_sample("x", x)
    cells = as_cells(cells, len(x))
    if x.shape[1] == 1 and metric not in _SCALE_FREE:
        threads = thread_count(n_jobs, cells.size / 10)
        return CellEstimate.from_levels(map_threads(_Line(x[:, 0]).level, list(cells), threads))
    return CellEstimate.from_levels(_Space(x, metric).levels(list(map(label, cells)), n_jobs))


def wasserstein_information(
    x: ArrayLike,
    y: ArrayLike,
    *,
    metric: str = "euclidean",
    rng: "int | np.random.Generator | None" = 0,
    discrete: bool = False,
    n_jobs: int | None = None,
) -> Estimate:
    """E W1(P_X, P_X|Y), in the units of x.

    A discrete y, or any y with `discrete=True`, gives the cells. A continuous one is cut at
    medians. Where transport needs a solver, many distinct rows go in batches drawn by `rng`.
    """
    x, y = as_pair(x, y)
    cells = label_rows(y)
    limit = math.ceil(len(y) ** (y.shape[1] / (y.shape[1] + max(2, x.shape[1]))))
    binned = not (discrete or is_discrete(cells))
    codes = _median_cells(y, min(limit, len(y) // 8)) if binned else cells.codes
    batches = _batches(x, codes, metric, np.random.default_rng(rng))
    results = [cell_wasserstein(x[b], codes[b], metric=metric, n_jobs=n_jobs) for b in batches]
    value = np.average([result.value[0] for result in results], weights=list(map(len, batches)))
    status = results[0].status[0]
    if binned and status == "estimate" and limit ** (1 / y.shape[1]) < 4:
        status = "high-dimension"
    return Estimate(float(value), ("binned " if binned else "") + results[0].method[0], status)


class _Line:
    """One sort of a scalar sample, which serves every cell of every level.

    The j-th smallest of a cell's n members receives the sample's quantiles from j/n to (j + 1)/n.
    What that costs follows from the integral of the quantile function at the two ends.
    """

    def __init__(self, x: np.ndarray) -> None:
        self.order = np.argsort(x)
        ordered = x.take(self.order).astype(float, copy=False)
        self.x = ordered - ordered[len(x) // 2]
        self.total = self.x.sum()
        self.rank = np.arange(len(x), dtype=float)
        # Between ranks i and i + 1, the integral up to t is intercept[i] + t · x[i].
        self.intercept = np.cumsum(self.x) - (self.rank + 1) * self.x
        self.atoms = 1 + np.count_nonzero(self.x[1:] != self.x[:-1])

    def level(self, level: np.ndarray) -> Level:
        cells = label(level.take(self.order))
        distances = np.add.reduceat(self._member_costs(cells), cells.starts) / cells.rows
        return _level(distances, cells.counts, "sort", dimensions=1, atoms=self.atoms)

    def _member_costs(self, cells: Labels) -> np.ndarray:
        sizes, starts, place = cells.counts, cells.starts, cells.grouped()
        width = np.repeat(cells.rows / sizes, sizes)
        low = np.repeat(-starts.astype(float), sizes)
        low += self.rank
        low *= width
        before = self._integral_to(low)
        costs = np.roll(before, -1)
        costs[starts + sizes - 1] = self.total
        costs -= before
        costs -= self.x.take(place) * width
        # That is the cost with a sign, but for the few members that lie within their own slice.
        depth = place - low
        within = np.flatnonzero((depth > 0) & (depth < width))
        turn = place[within]
        below = self.x[turn] * depth[within] - (self._integral_to(turn) - before[within])
        costs[within] += 2 * below
        return np.abs(costs, out=costs)

    def _integral_to(self, position: np.ndarray) -> np.ndarray:
        rank = position.astype(np.intp)
        integral = self.x.take(rank)
        integral *= position
        integral += self.intercept.take(rank)
        return integral


class _Space:
    """A sample as weighted distinct points. Under a metric, mass that two laws share stays put."""

    def __init__(self, x: np.ndarray, metric: str) -> None:
        self.atoms, self.metric, self.dimensions = label_rows(x), metric, x.shape[1]
        points = x[self.atoms.examples()].astype(float)
        # A power of two rescales exactly, and keeps squared differences within range.
        extent = 1.0 if metric in _SCALE_FREE else np.abs(points).max()
        self.unit = math.ldexp(1.0, math.frexp(extent)[1] - 1)
        self.points = points / self.unit

    def levels(self, partitions: list[Labels], n_jobs: int | None) -> list[Level]:
        threads = self._threads(partitions, n_jobs)
        members = [list(self._members(cells)) for cells in partitions]
        # A cell that recurs on several levels is solved once, and the largest go first.
        jobs = sorted({cell: None for level in members for cell in level}, key=len, reverse=True)
        distances = dict(zip(jobs, map_threads(self._distance, jobs, threads), strict=True))
        return [
            _level(
                np.array([distances[cell] for cell in level]),
                cells.counts,
                "transport",
                self.dimensions,
                self.atoms.size,
            )
            for level, cells in zip(members, partitions, strict=True)
        ]

    def _threads(self, partitions: list[Labels], n_jobs: int | None) -> int:
        """Refuse a problem past the limit, and keep those in hand together under it."""
        atoms = self.atoms.size
        if self.metric == "discrete":
            return thread_count(n_jobs, 0)
        sinks = min(
            atoms // 2, max(np.minimum(c.counts, c.rows - c.counts).max() for c in partitions)
        )
        check_transport_size(atoms - sinks, sinks)
        room = MAX_COST_ENTRIES // max(1, (atoms - sinks) * sinks)
        return min(thread_count(n_jobs, atoms**2 / 10), room)

    def _members(self, cells: Labels) -> Iterator[bytes]:
        """The atoms of each cell's rows, in a hashable form."""
        atoms = self.atoms.codes[cells.grouped()]
        return (part.tobytes() for part in np.split(atoms, cells.starts[1:]))

    def _distance(self, cell: bytes) -> float:
        members = np.frombuffer(cell, dtype=self.atoms.codes.dtype)
        size, rows = len(members), self.atoms.rows
        excess = np.bincount(members, minlength=self.atoms.size) * rows - self.atoms.counts * size
        sources, sinks = sorted((np.flatnonzero(excess < 0), np.flatnonzero(excess > 0)), key=len)[
            ::-1
        ]
        moved = np.abs(excess[sinks]).sum()
        if moved == 0 or self.metric == "discrete":
            return moved / (rows * size)
        cost = ground_cost(self.points[sinks], self.points.take(sources, axis=0), self.metric)
        supply, demand = np.abs(excess[sources]) / moved, np.abs(excess[sinks]) / moved
        return gather_cost(supply, demand, cost) * self.unit * moved / (rows * size)


def _level(
    distances: np.ndarray, sizes: np.ndarray, method: str, dimensions: int, atoms: int
) -> Level:
    mass = sizes / sizes.sum()
    # The distance of n independent points from their own law, relative to its spread.
    noise = mass @ np.minimum(sizes ** (-1 / max(2, dimensions)), np.sqrt((atoms - 1) / sizes))
    noisy = len(sizes) > 1 and noise > 0.2
    checks = {
        "singletons": noisy and mass[sizes == 1].sum() > 0.1,
        "high-dimension": noisy and dimensions > 2,
        "small-cells": noisy,
    }
    return Level(mass * np.maximum(distances, 0), sizes, method, first_status(checks))


def _median_cells(y: np.ndarray, limit: int) -> np.ndarray:
    """About `limit` cells of similar mass, cut at medians along each coordinate in turn."""
    columns = [column for column in map(label, y.T) if column.size > 1]
    cells = label(np.zeros(len(y), dtype=int))
    for depth in range(math.ceil(math.log2(max(limit, 2)))):
        column = columns[depth % len(columns)]
        keys = cells.codes * column.size + column.codes
        ordered = np.sort(keys)
        median = ordered[cells.starts + cells.counts // 2]
        # Tied values stay together, in the upper half unless that would leave the lower empty.
        median += median == ordered[cells.starts]
        cells = label(2 * cells.codes + (keys >= median[cells.codes]))
    return cells.codes


def _batches(
    x: np.ndarray, cells: np.ndarray, metric: str, rng: np.random.Generator
) -> list[np.ndarray]:
    """Random batches of rows, each with its share of every cell, whatever the rows' order."""
    if x.shape[1] == 1 or metric == "discrete":
        return [np.arange(len(x))]
    atoms = label_rows(x)
    count = 1 if atoms.size <= _BATCH_ROWS else math.ceil(len(x) / _BATCH_ROWS)
    shuffled = rng.permutation(np.lexsort([cells, atoms.codes]))
    order = shuffled[np.argsort(cells[shuffled], kind="stable")]
    return [order[start::count] for start in range(count)]
