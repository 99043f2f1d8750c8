"""Divergences between cells of W and discrete Z, from tables of counts."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from chaining.engine import certificates
from chaining.engine.chain import Profile
from chaining.engine.laws import cell_divergences, empty_entries
from chaining.engine.terms import Term
from chaining.engine.units import Units
from chaining.engine.weights.metric import Metric
from chaining.engine.weights.views import Symbols
from chaining.theory.divergences import MI, TV, WASSERSTEIN, Divergence
from estimators.transport import transport_cost

MAX_ENTRIES = 600_000
MAX_SOLVES = 300  # transport problems per table, on as many as MAX_ATOMS atoms
MAX_ATOMS = 256
FEW_SPLITS = 7  # where each split costs a round of transport problems
SPARSE = 0.2  # the largest share of the items that may be alone in their entry


class Table:
    """Counts of (context, cell, atom), batch by batch."""

    def __init__(self, symbols: Symbols, cells: np.ndarray, units: Units, metric: Metric) -> None:
        self.symbols, self.cells, self.units, self.metric = symbols, cells, units, metric
        self.shape = tuple(int(part.max()) + 1 for part in (symbols.contexts, cells, symbols.atoms))

    def _count(self, rows: np.ndarray | slice, batch: np.ndarray) -> np.ndarray:
        contexts, cells, atoms = self.shape
        keys = (batch[:, None] * contexts + self.symbols.contexts[rows]) * cells + self.cells[
            rows, None
        ]
        size = (int(batch.max()) + 1) * math.prod(self.shape)
        return np.bincount(
            (keys * atoms + self.symbols.atoms[rows]).ravel(), minlength=size
        ).reshape(-1, *self.shape)

    @cached_property
    def _batches(self) -> np.ndarray:
        return self._count(slice(None), self.units.batch).astype(np.float32)

    @cached_property
    def _whole(self) -> np.ndarray:
        return self._batches.sum(axis=0, dtype=float)

    @property
    def _closed_form(self) -> bool:
        """Whether transport needs no solver: between two atoms, or along one line."""
        points = self.symbols.points
        return points is not None and (
            self.shape[2] <= 2 or (points[0, 0].size == 1 and self.metric.is_norm)
        )

    def supports(self, divergence: Divergence) -> bool:
        """Whether the table is small enough to hold, and full enough for its bias to show."""
        contexts, cells, atoms = self.shape
        if math.prod(self.shape) > MAX_ENTRIES:
            return False
        if divergence.is_transport:
            affordable = atoms <= MAX_ATOMS and contexts * cells * (8 + atoms) <= MAX_SOLVES * 64
            if self.symbols.points is None or not (self._closed_form or affordable):
                return False
        # A distance is steady once each cell has enough items; a density ratio needs each entry.
        counts = self._whole.sum(axis=2) if divergence.is_transport else self._whole
        return bool(
            counts[counts < (8 if divergence.is_transport else 2)].sum() <= SPARSE * counts.sum()
        )

    def _divergences(self, counts: np.ndarray, divergence: Divergence) -> np.ndarray:
        """(C, K) the divergence in each context and cell."""
        return cell_divergences(
            counts, divergence, self._transport if divergence.is_transport else None
        )

    @cached_property
    def _costs(self) -> np.ndarray:
        assert self.symbols.points is not None
        return np.stack([self.metric.matrix(points, points) for points in self.symbols.points])

    def _transport(self, mu: np.ndarray, nu: np.ndarray) -> np.ndarray:
        points, excess = self.symbols.points, nu - mu
        assert points is not None
        if self.shape[2] <= 2:
            return (
                np.abs(excess[..., 0]) * self.metric.between(points[:, 0], points[:, -1])[:, None]
            )
        if self._closed_form:
            order = np.argsort(points[:, None, :, 0, 0], axis=2)
            gaps = np.diff(np.take_along_axis(points[:, None, :, 0, 0], order, axis=2))
            return np.sum(
                np.abs(np.take_along_axis(excess, order, 2).cumsum(axis=2)[..., :-1]) * gaps, axis=2
            )
        # Under a metric, the mass that the two laws share need not move.
        costs = np.zeros(excess.shape[:2])
        for context, cell in np.argwhere(np.abs(excess).max(axis=2) > 1e-9):
            row = excess[context, cell]
            gain, loss = row > 0, row < 0
            costs[context, cell] = transport_cost(
                row[gain], -row[loss], self._costs[context][gain][:, loss]
            )
        return costs

    def profile(self, divergence: Divergence, risk: float | None) -> Profile:
        """`risk` asks for a certified limit that fails with at most that probability."""
        slow = divergence.is_transport and not self._closed_form
        halves = self.units.halves[: FEW_SPLITS if slow else None]
        each = self._divergences(self._whole, divergence)
        if failure := empty_entries(self._whole, each, divergence):
            return lambda _: failure

        def by_cell(counts: np.ndarray, values: np.ndarray) -> np.ndarray:
            sizes = counts.sum(axis=2)
            return (sizes * values).sum(axis=0) / max(sizes.sum(), 1)

        whole = by_cell(self._whole, each)
        parts = (
            self._batches[half].sum(axis=0, dtype=float)
            for half in halves.reshape(-1, halves.shape[2])
        )
        split = np.array([by_cell(part, self._divergences(part, divergence)) for part in parts])
        certified = math.inf if risk is None or slow else self._certify(divergence, risk)
        unseen = self._unseen(each)

        def average(weights: np.ndarray | None) -> Term:
            shares = np.ones(len(whole))
            if weights is not None and weights.any():
                shares = np.bincount(self.cells, weights) / np.bincount(self.cells) / weights.mean()
            margin = 0.0
            if self.units.pools_vary:
                by_run = (
                    each[self.symbols.contexts, self.cells[:, None]].mean(axis=1)
                    * shares[self.cells]
                )
                margin = self.units.margin(by_run - by_run.mean())
            term = self.units.debias(
                whole @ shares,
                (split @ shares).reshape(-1, 2),
                smooth=divergence.is_smooth,
                floor=divergence.floor,
                margin=margin,
            )
            return replace(
                term, high=term.high + unseen, method="counts, less their bias", certified=certified
            )

        return average

    def _unseen(self, each: np.ndarray) -> float:
        """An allowance for contexts that came up too seldom to show their dependence."""
        sizes = self._whole.sum(axis=(1, 2))
        return float(sizes[sizes < 4].sum() / sizes.sum() * each.max())

    def _certify(self, divergence: Divergence, risk: float) -> float:
        _, cells, atoms = self.shape
        fixed_contexts = (self.symbols.contexts == self.symbols.contexts[0]).all()
        rows, alphabet = certificates.independent_runs(self.units), min(cells, atoms)
        size = certificates.batch_size(len(rows), alphabet)
        batches = min(len(rows) // size, 16 * MAX_ENTRIES // math.prod(self.shape))
        if divergence not in (MI, TV, WASSERSTEIN) or not fixed_contexts or not batches:
            return math.inf
        size = len(rows) // batches
        tables = self._count(rows[: batches * size], np.arange(batches).repeat(size))
        plug_ins = np.array(
            [_mean(table, self._divergences(table, divergence)) for table in tables]
        )
        if divergence is MI:
            return 2 * certificates.information_limit(plug_ins / 2, size, alphabet, risk)
        top = float(self._costs.max()) if divergence.is_transport else 2.0
        return certificates.distance_limit(plug_ins, size, top, risk)


def _mean(counts: np.ndarray, values: np.ndarray) -> float:
    return float(np.sum(counts.sum(axis=2) * values) / counts.sum())
