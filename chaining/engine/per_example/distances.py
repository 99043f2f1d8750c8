"""The levels of a chain on one continuous output, by its distance from the example's median."""

import numpy as np

from chaining.engine.per_example.ranked import Ranked
from chaining.lazy import lazy
from estimators.membership.rank_curves import CELLS

# Each level parts the outputs that lie further than this many spreads from the median.
DISTANCES = (2, 1, 1 / 2, 1 / 4, 1 / 8)
FINEST = len(DISTANCES) + 1


class DistanceLevels:
    """Level 0 is the example's mean, and the finest level is the rank model's own cells."""

    def __init__(self, ranked: Ranked) -> None:
        self.ranked, self.outputs = ranked, ranked.outputs

    def cost(self, start: int, end: int, terms: np.ndarray, root: float) -> np.ndarray:
        """(draws, n) length times divergence: cell by cell, or by Hölder's inequality."""
        lengths = self.lengths(start, end, root)
        if root == 1:
            return np.einsum("nc,dnc->dn", lengths, terms) / terms.shape[2]
        order = root / (root - 1)
        unit = lengths.max() or 1
        norms = unit * np.mean((lengths / unit) ** order, axis=1) ** (1 / order)
        return norms * terms.mean(axis=2) ** (1 / root)

    def lengths(self, start: int, end: int, root: float) -> np.ndarray:
        """(n, cells). Under a root, the last link also spans the spread within each cell."""
        lengths = self.outputs.length(self._centroids(end) - self._centroids(start))
        if end == FINEST and root > 1:
            lengths = np.sqrt(lengths**2 + self._within)
        return lengths * self.stretch[:, None]

    @lazy
    def _within(self) -> np.ndarray | float:
        return (
            self.ranked.model.variances * self.outputs.stretch**2
            if self.outputs.width == 1
            else 0.0
        )

    @lazy
    def stretch(self) -> np.ndarray:
        """(n,) from the spread of the cells to the estimate of the true one."""
        seen = np.mean(self.outputs.length(self.ranked.steps) ** 2 + self._within, axis=1)
        return self.ranked.spread.each / np.sqrt(seen).clip(1e-150)

    def _centroids(self, level: int) -> np.ndarray:
        steps = self.ranked.steps
        if level in (0, FINEST):
            return steps * (level == FINEST)
        return self.merged(steps[None, ..., 0], level)[0, ..., None]

    def merged(self, values: np.ndarray, level: int) -> np.ndarray:
        """(draws, n, cells) values, each replaced by the mean over its cell of this level."""
        if level == FINEST:
            return values
        starts, sizes = self._partitions[level - 1]
        means = np.add.reduceat(values.reshape(len(values), -1), starts, axis=1) / sizes
        return means.repeat(sizes, axis=1).reshape(values.shape)

    @lazy
    def _partitions(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each level, where its cells start among the finest ones, and how many each holds."""
        means = self.ranked.steps[..., 0]
        offsets = means - np.median(means, axis=1, keepdims=True)
        starts, found = np.broadcast_to(np.arange(CELLS) == 0, means.shape), []
        for distance in DISTANCES:
            sides = np.sign(offsets) * (
                np.abs(offsets) > distance * means.std(axis=1, keepdims=True)
            )
            starts = starts | (np.diff(sides, axis=1, prepend=0) != 0)
            places = np.flatnonzero(starts)
            found.append((places, np.diff(places, append=means.size)))
        return found
