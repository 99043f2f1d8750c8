"""The mean Wasserstein distance between the law of x and its law within a cell."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from estimators.inputs import as_cells, as_pair, as_sample
from estimators.labels import Labels, label, label_rows
from estimators.result import CellEstimate, Estimate, Level, first_status
from estimators.semidiscrete import gather_cost
from estimators.tables import Table
from estimators.ties import is_discrete
from estimators.transport import MAX_COST_ENTRIES, check_metric, check_transport_size, ground_cost
from estimators.workers import map_threads, single_threaded_blas, thread_count

MAX_TOTAL_COST_ENTRIES = 5e9

_COUNTING_METRICS = ("hamming", "discrete")
_BATCH_ROWS = 3000


def cell_wasserstein(
    x: ArrayLike, cells: ArrayLike, *, metric: str = "euclidean", n_jobs: int | None = None
) -> CellEstimate:
    """Σ_c P(c) · W1(P_X, P_X|c) for each row of `cells` (levels, N), exact for the sample."""
    check_metric(metric)
    x = as_sample("x", x)
    cells = as_cells(cells, len(x))
    if _needs_solver(x, metric):
        levels = _Space(x, metric).levels([label(level) for level in cells], n_jobs)
    else:
        sample = _Symbols(x) if metric in _COUNTING_METRICS else _Line(x[:, 0])
        levels = map_threads(sample.level, list(cells), thread_count(n_jobs, cells.size / 10))
    return CellEstimate.from_levels(levels)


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
    check_metric(metric)
    batched = _needs_solver(x, metric) and label_rows(x).size > _BATCH_ROWS
    count = math.ceil(len(x) / _BATCH_ROWS) if batched else 1
    cells = label_rows(y)
    binned = not (discrete or is_discrete(cells))
    depth = _depth(len(x) / count, x.shape[1], y.shape[1])
    codes = _median_cells(y, depth) if binned else cells.codes
    batches = _batches(x, codes, count, np.random.default_rng(rng))
    results = [cell_wasserstein(x[b], codes[b], metric=metric, n_jobs=n_jobs) for b in batches]
    value = np.average([result.value[0] for result in results], weights=list(map(len, batches)))
    method, status = results[0].method[0], results[0].status[0]
    if binned and status == "estimate" and depth < 2 * y.shape[1]:
        status = "high-dimension"
    return Estimate(float(value), f"binned {method}" if binned else method, status)


def _needs_solver(x: np.ndarray, metric: str) -> bool:
    return x.shape[1] > 1 and metric != "discrete"


class _Symbols:
    """Under the metric that is 0 or 1, the Wasserstein distance is the total variation."""

    def __init__(self, x: np.ndarray) -> None:
        self.atoms = label_rows(x)

    def level(self, level: np.ndarray) -> Level:
        cells = label(level)
        table = Table(self.atoms, cells)
        return Level(
            table.variations() * cells.counts / cells.rows, cells.counts, "counts", table.status
        )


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
        self.atoms = 1 + int(np.count_nonzero(self.x[1:] != self.x[:-1]))

    def level(self, level: np.ndarray) -> Level:
        cells = label(level)
        distances = np.add.reduceat(self._member_costs(cells), cells.starts) / cells.rows
        return _level(distances, cells.counts, "sort", dimensions=1, atoms=self.atoms)

    def _member_costs(self, cells: Labels) -> np.ndarray:
        sizes, starts, place = cells.counts, cells.starts, cells.grouped(self.order)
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
        self.metric, self.dimensions = metric, x.shape[1]
        atoms = label_rows(x)
        # The solver is much slower on sorted points, so they are numbered in a fixed random order.
        self.atoms = label(np.random.default_rng(0).permutation(atoms.size)[atoms.codes])
        points = x[self.atoms.examples()].astype(float)
        # A power of two rescales exactly, and keeps squared differences within range.
        extent = 1.0 if metric == "hamming" else np.abs(points).max()
        self.unit = math.ldexp(1.0, math.frexp(extent)[1] - 1)
        self.points = points / self.unit

    def levels(self, partitions: list[Labels], n_jobs: int | None) -> list[Level]:
        threads = self._threads(partitions, n_jobs)
        members = [list(self._members(cells)) for cells in partitions]
        # A cell that recurs on several levels is solved once, and the largest go first.
        jobs = sorted({cell: None for level in members for cell in level}, key=len, reverse=True)
        with single_threaded_blas(self.atoms.size**2 / 10):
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
        """Refuse work past the limits, and keep the problems in hand together under them."""
        atoms, rows = self.atoms.size, self.atoms.rows
        sizes = np.concatenate([cells.counts for cells in partitions])
        sinks = np.minimum(np.minimum(sizes, rows - sizes), atoms // 2)
        largest, work = int(sinks.max()), float(sinks.sum()) * atoms
        check_transport_size(atoms - largest, largest)
        if work > MAX_TOTAL_COST_ENTRIES:
            raise ValueError(
                f"these cells need {work:.1e} distances in all, past the limit of "
                f"{MAX_TOTAL_COST_ENTRIES:.0e}; use fewer levels, or split the rows into batches"
            )
        room = MAX_COST_ENTRIES // max(1, (atoms - largest) * largest)
        return min(thread_count(n_jobs, atoms**2 / 10), room)

    def _members(self, cells: Labels) -> Iterator[bytes]:
        """The atoms of each cell's rows, in a hashable form."""
        atoms = self.atoms.codes[cells.grouped()]
        return (part.tobytes() for part in np.split(atoms, cells.starts[1:]))

    def _distance(self, cell: bytes) -> float:
        members = np.frombuffer(cell, dtype=self.atoms.codes.dtype)
        size, rows = len(members), self.atoms.rows
        excess = np.bincount(members, minlength=self.atoms.size) * rows - self.atoms.counts * size
        sides = np.flatnonzero(excess > 0), np.flatnonzero(excess < 0)
        sinks, sources = sorted(sides, key=len)  # The distance is the same in either direction.
        moved = np.abs(excess[sinks]).sum()
        if moved == 0:
            return 0.0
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


def _depth(rows: float, x_dimensions: int, y_dimensions: int) -> int:
    """The number of cuts at which the width of a cell matches the noise of transport within it."""
    share = y_dimensions / (y_dimensions + max(2, x_dimensions))
    return max(1, round(math.log2(min(rows**share, rows / 8))))


def _median_cells(y: np.ndarray, cuts: int) -> np.ndarray:
    """Cells of similar mass, cut at medians along each coordinate in turn."""
    columns = [column for column in map(label, y.T) if column.size > 1]
    cells = label(np.zeros(len(y), dtype=int))
    for depth in range(cuts):
        column = columns[depth % len(columns)]
        keys = cells.codes * column.size + column.codes
        ordered = np.sort(keys)
        median = ordered[cells.starts + cells.counts // 2]
        # Tied values stay together, in the upper half unless that would leave the lower empty.
        median += median == ordered[cells.starts]
        cells = label(2 * cells.codes + (keys >= median[cells.codes]))
    return cells.codes


def _batches(
    x: np.ndarray, cells: np.ndarray, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Random batches of rows, each with its share of every cell, whatever the rows' order."""
    if count == 1:
        return [np.arange(len(x))]
    shuffled = rng.permutation(np.lexsort([cells, *x.T]))
    order = shuffled[np.argsort(cells[shuffled], kind="stable")]
    return [order[start::count] for start in range(count)]
