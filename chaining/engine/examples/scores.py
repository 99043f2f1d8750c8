"""Tallies of (V, U), and the plug-in value of each bound on them, context by context."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from chaining.engine.examples.grids import Grid
from chaining.engine.examples.outputs import Outputs
from chaining.engine.laws import cell_divergences
from chaining.theory.divergences import Divergence
from estimators.partition import cell_sums, squared_norms


@dataclass(frozen=True)
class Tally:
    counts: np.ndarray  # (n, cells, 2) by context, cell of V, and U
    sums: np.ndarray  # (n, cells, 2, width) of V; no columns where only the counts are needed
    squares: np.ndarray  # (n, 2) of ‖V‖²

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.counts + other.counts, self.sums + other.sums, self.squares + other.squares
        )

    def merged(self, groups: np.ndarray) -> "Tally":
        """One context for each row of a 0/1 matrix over the contexts."""
        return Tally(
            *(np.tensordot(groups, part, 1) for part in (self.counts, self.sums, self.squares))
        )


@dataclass(frozen=True)
class Score:
    """A statistic of each context, from a tally on a grid."""

    grid: Grid
    of: Callable[[Tally], np.ndarray]
    moments: bool  # it needs the sums of V

    def tally(
        self, values: np.ndarray, bits: np.ndarray, contexts: np.ndarray, count: int
    ) -> Tally:
        labels, size = self.grid.label(values), self.grid.size
        if size > len(values) and not self.moments and contexts.ndim == 1:
            labels, size = _renumbered(labels), len(values)
        keys = ((contexts * size + labels) * 2 + bits).ravel()
        counts = np.bincount(keys, minlength=count * size * 2).reshape(count, size, 2).astype(float)
        if not self.moments:
            return Tally(counts, np.empty((*counts.shape, 0)), np.zeros((count, 2)))
        sums = cell_sums(keys, values.reshape(len(keys), -1), counts.size).reshape(
            *counts.shape, -1
        )
        squares = np.bincount(
            (contexts * 2 + bits).ravel(), squared_norms(values).ravel(), 2 * count
        )
        return Tally(counts, sums, squares.reshape(count, 2))

    def by_column(self, values: np.ndarray, bits: np.ndarray) -> np.ndarray:
        return self.of(self.tally(values, bits, np.arange(bits.shape[1]), bits.shape[1]))


def _renumbered(labels: np.ndarray) -> np.ndarray:
    """Each column's labels as 0, 1, …, so that a table is no larger than the column."""
    order = np.argsort(labels, axis=0)
    ordered = np.take_along_axis(labels, order, axis=0)
    dense = np.empty(labels.shape, np.intp)
    np.put_along_axis(
        dense, order, np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) != 0, axis=0), 0
    )
    return dense


def _masses(tally: Tally) -> np.ndarray:
    sizes = tally.counts.sum(axis=2)
    return sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1)


def _centroids(tally: Tally) -> np.ndarray:
    return tally.sums.sum(axis=2) / np.maximum(tally.counts.sum(axis=2), 1)[..., None]


def divergence_term(grid: Grid, divergence: Divergence) -> Score:
    """The term of the table, such as √(2 I(cell; U))."""

    def of(tally: Tally) -> np.ndarray:
        return np.sum(_masses(tally) * cell_divergences(tally.counts, divergence), axis=1) ** (
            1 / divergence.root
        )

    return Score(grid, of, moments=False)


def first_link(grid: Grid, divergence: Divergence, outputs: Outputs) -> Score:
    """E[length · D] from the context's mean to its cells' centroids, cell by cell."""

    def of(tally: Tally) -> np.ndarray:
        masses, centres = _masses(tally), _centroids(tally)
        lengths = outputs.length(
            centres - np.sum(masses[..., None] * centres, axis=1, keepdims=True)
        )
        return np.sum(
            masses * lengths * cell_divergences(tally.counts, divergence) ** (1 / divergence.root),
            axis=1,
        )

    return Score(grid, of, moments=True)


def remainder(grid: Grid, outputs: Outputs) -> Score:
    """The root mean square length from a cell's centroid to V."""

    def of(tally: Tally) -> np.ndarray:
        mean_square = tally.squares.sum(axis=1) / np.maximum(tally.counts.sum(axis=(1, 2)), 1)
        between = np.sum(_masses(tally) * squared_norms(_centroids(tally)), axis=1)
        return outputs.stretch * np.sqrt((mean_square - between).clip(0))

    return Score(grid, of, moments=True)


def in_out_distance(grid: Grid, outputs: Outputs) -> Score:
    """W1 between the laws of V on the two sides of U.

    On a line it is ∫|F₁ − F₀|, with the sign taken cell by cell. Otherwise it is at most the root
    mean square distance between independent draws.
    """

    def of(tally: Tally) -> np.ndarray:
        sides = np.maximum(tally.counts.sum(axis=1), 1)
        means = tally.sums / sides[:, None, :, None]
        if grid.edges is None:
            first, second = means.sum(axis=1).swapaxes(0, 1)
            return np.sqrt(
                (np.sum(tally.squares / sides, axis=1) - 2 * np.sum(first * second, axis=1)).clip(0)
            )
        below = np.cumsum(tally.counts / sides[:, None], axis=1)
        areas = np.diff(below * grid.edges[1:, None], axis=1, prepend=0) - means[..., 0]
        return outputs.stretch * np.abs(areas[..., 1] - areas[..., 0]).sum(axis=1)

    return Score(grid, of, moments=True)


def sorted_distance(values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The exact W1 between the two sides of each column of scalar values."""
    order = np.argsort(values[..., 0], axis=0)
    ordered, ones = (
        np.take_along_axis(values[..., 0], order, 0),
        np.take_along_axis(bits, order, 0).cumsum(axis=0),
    )
    zeros = np.arange(1, len(bits) + 1)[:, None] - ones
    excess = ones / np.maximum(ones[-1], 1) - zeros / np.maximum(zeros[-1], 1)
    return np.sum(np.abs(excess[:-1]) * np.diff(ordered, axis=0), axis=0)


def revealed_term(divergence: Divergence, rate: float, order: float) -> float:
    """The L^order mean of a cell's divergence term, if V revealed U."""
    rates = np.array([rate, 1 - rate])
    terms = divergence.revealed(-np.log(rates)) ** (1 / divergence.root)
    return float(rates @ terms**order) ** (1 / order) if math.isfinite(terms.max()) else math.inf
