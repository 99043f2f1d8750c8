"""A score averaged over the examples, or taken once on all of them pooled, with its interval."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from chaining.engine import certificates
from chaining.engine.design import CHUNK
from chaining.engine.examples.outputs import Outputs
from chaining.engine.examples.scores import Score, Tally
from chaining.engine.terms import Term
from chaining.engine.units import Units

REPLICATED = 200_000  # items on which the half-samples are taken
FEWEST_COLUMNS = 64
RUNS_PER_CELL = 25  # with fewer, a plug-in value is mostly bias
MAX_BATCHES = 256

ByColumn = Callable[[np.ndarray, np.ndarray], np.ndarray]

FEW_RUNS = (
    "with so few runs per example the plug-in value errs high; more runs lower it, and /pooled "
    "needs few"
)


class Averages:
    def __init__(self, outputs: Outputs, units: Units) -> None:
        self.outputs, self.units = outputs, units
        order = np.argsort(units.pools, kind="stable")
        self.pools = np.split(order, np.cumsum(np.bincount(units.pools))[:-1])
        self.runs_per_pool = len(order) / len(self.pools)
        self.pooled_units = units.over_pools() if units.pools_vary else units

    def chunks(self, rows: np.ndarray, cells: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        step = max(1, CHUNK // 4 // (max(len(rows), 2 * cells) * self.outputs.width))
        for start in range(0, self.outputs.columns, step):
            yield self.outputs.read(rows, slice(start, start + step))

    def _scores(self, score: ByColumn, rows: np.ndarray, cells: int) -> np.ndarray:
        return np.concatenate(
            [_where_both_sides(score, *chunk) for chunk in self.chunks(rows, cells)]
        )

    def by_example(
        self,
        score: ByColumn,
        cells: int,
        *,
        floor: float = 0.0,
        smooth: bool = False,
        rare: float = 0.0,
    ) -> Term:
        """The mean over examples and pools. `rare` is what a score of `floor` may be hiding."""
        cells = min(cells, math.ceil(self.runs_per_pool))
        scores = [self._scores(score, rows, cells) for rows in self.pools]
        by_pool = np.array([each.mean() for each in scores if len(each)] or [floor])
        whole, margin = float(by_pool.mean()), 0.0
        if self.units.pools_vary and len(by_pool) > 1:
            margin = (
                self.units.quantile(len(by_pool) - 1)
                * by_pool.std(ddof=1)
                / math.sqrt(len(by_pool))
            )
        term = self.units.debias(
            whole, whole + self._growth(score), smooth=smooth, floor=floor, margin=margin
        )
        hidden = rare * np.mean(np.concatenate([*scores, [math.inf]]) <= floor + 1e-12)
        term = replace(term, high=term.high + float(hidden))
        if self.runs_per_pool >= RUNS_PER_CELL * min(cells, 8):
            return term.by("counts for each example, less their bias")
        value = whole * self.runs_per_pool / max(self.runs_per_pool - 1, 1)
        high = term.high + value - whole
        return Term(value, floor, max(high, value), "ceiling", "plug-in for each example", FEW_RUNS)

    def _growth(self, score: ByColumn) -> np.ndarray:
        """(S, 2) how much higher the mean score is on half of the runs, for some examples."""
        pools = self.pools[: max(1, int(REPLICATED / self.runs_per_pool / FEWEST_COLUMNS))][:16]
        count = max(
            FEWEST_COLUMNS, int(REPLICATED / self.runs_per_pool / len(pools) / self.outputs.width)
        )
        columns = np.sort(
            np.random.default_rng(self.units.seed).permutation(self.outputs.columns)[:count]
        )
        growth = np.zeros(self.units.halves.shape[:2])
        for rows in pools:
            values, bits = self.outputs.read(rows, columns)
            whole = _where_both_sides(score, values, bits)
            for index in np.ndindex(growth.shape):
                half = self.units.halves[index][self.units.batch[rows]]
                if len(part := _where_both_sides(score, values[half], bits[half])):
                    growth[index] += (part.mean() - whole.mean()) / len(pools)
        return growth

    def pooled_tally(self, score: Score) -> Tally:
        """All the examples of each batch of runs in one context."""
        batch = self.pooled_units.batch
        rows, count = np.arange(len(batch)), int(batch.max()) + 1
        return reduce(
            add, (score.tally(*chunk, batch[:, None], count) for chunk in self.chunks(rows))
        )

    def pooled(
        self, score: Score, tally: Tally, *, floor: float = 0.0, smooth: bool = False
    ) -> Term:
        units = self.pooled_units
        whole = float(score.of(tally.merged(np.ones((1, len(tally.counts)))))[0])
        halves = score.of(tally.merged(units.halves.reshape(-1, len(tally.counts)))).reshape(-1, 2)
        return units.debias(whole, halves, smooth=smooth, floor=floor).by(
            "pooled counts, less their bias"
        )

    def batch_means(self, score: ByColumn, one_sided: float) -> tuple[np.ndarray, int]:
        """The mean score on disjoint batches of independent runs, and the runs per pool in each."""
        independent = certificates.independent_runs(self.units)
        pools = np.split(independent, np.cumsum(np.bincount(self.units.pools[independent]))[:-1])
        fewest = min(map(len, pools))
        batches = min(
            fewest // certificates.batch_size(fewest, 2), max(1, MAX_BATCHES // len(pools))
        )
        size, means = fewest // max(batches, 1), np.zeros(batches)
        for batch, rows in np.ndindex(batches, len(pools)):
            scores = self._scores(score, pools[rows][batch * size : (batch + 1) * size], 2)
            total = scores.sum() + one_sided * (self.outputs.columns - len(scores))
            means[batch] += total / self.outputs.columns / len(pools)
        return means, max(size, 2)


def _where_both_sides(score: ByColumn, values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The scores of the columns that were seen both in and out of training."""
    both = bits.any(axis=0) & ~bits.all(axis=0)
    return score(values, bits)[both] if both.any() else np.empty(0)
