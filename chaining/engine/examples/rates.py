"""Two-valued outputs with few runs per example: a score averaged under empirical Bayes."""

import math
from functools import cached_property

import numpy as np

from chaining.engine.examples.averages import Averages
from chaining.engine.examples.grids import Grid
from chaining.engine.examples.scores import Score, Tally
from chaining.engine.terms import Term
from estimators.mixture import Posterior, RateMixture

MAX_RUNS = 400  # per pool; past this, each example's own counts do well
FEWEST_EXAMPLES, MAX_EXAMPLES = 100, 40_000
MAX_CORRELATION = 0.15
LARGE = 1e12  # a law, written as counts


class Rates:
    """The chance of the higher value on each example, in and out of training."""

    def __init__(self, averages: Averages) -> None:
        self.averages, self.outputs, self.units = averages, averages.outputs, averages.units
        self._real = self

    def follow(self, real: "Rates") -> None:
        """A shuffle ties a pair's outcomes to each other, which must not change the method."""
        self._real = real

    @property
    def applies(self) -> bool:
        outputs, averages = self.outputs, self.averages
        if outputs.levels is None or len(outputs.levels) != 2 or outputs.array.ndim > 2:
            return False
        enough = outputs.member.shape[1] * len(averages.pools) >= FEWEST_EXAMPLES
        return (
            enough
            and 4 <= averages.runs_per_pool <= MAX_RUNS
            and self._real._correlation <= MAX_CORRELATION
        )

    @cached_property
    def _draws(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each pool's (r, n) outcomes and masks. A mask that was used twice counts once."""
        outputs, single, rng = (
            self.outputs,
            self.outputs.singly(),
            np.random.default_rng(self.units.seed),
        )
        count = max(1, MAX_EXAMPLES // len(self.averages.pools) // (1 + outputs.pairs))
        columns = np.sort(rng.permutation(outputs.columns)[:count])
        if outputs.pairs:
            columns = (2 * columns[:, None] + np.arange(2)).ravel()
        draws = []
        for rows in self.averages.pools:
            once = np.unique(
                2 * self.units.blocks[rows] + outputs.member[rows, 0], return_index=True
            )[1]
            values, bits = single.read(rows[once], columns)
            assert outputs.levels is not None
            draws.append((values[..., 0] > outputs.levels.mean(), bits))
        return draws

    @cached_property
    def _correlation(self) -> float:
        """The typical correlation of a pair's two outcomes given U, where it is beyond chance."""
        if not self.outputs.pairs:
            return 0.0
        squares, variances = [], []
        for outcomes, bits in self._draws:
            excess, variance = np.zeros((2, bits.shape[1] // 2))
            for side in (bits[:, ::2], bits[:, 1::2]):
                n, first, second = (
                    side.sum(axis=0).clip(1),
                    outcomes[:, ::2] & side,
                    outcomes[:, 1::2] & side,
                )
                a, b = first.sum(axis=0), second.sum(axis=0)
                excess += (first & second).sum(axis=0) - a * b / n
                variance += a * (n - a) * b * (n - b) / (n**2 * (n - 1).clip(1))
            squares.append(excess**2), variances.append(variance)  # type: ignore[func-returns-value]
        surplus, expected = (
            np.concatenate(squares) - np.concatenate(variances),
            sum(map(np.sum, variances)),
        )
        if surplus.sum() <= 3 * np.linalg.norm(surplus):
            return 0.0
        return math.sqrt(surplus.sum() / expected / self.averages.runs_per_pool)

    @cached_property
    def _mixture(self) -> RateMixture:
        def by_side(mark: np.ndarray, bits: np.ndarray) -> np.ndarray:
            return np.stack([(mark & ~bits).sum(axis=0), (mark & bits).sum(axis=0)], axis=1)

        successes = np.vstack([by_side(outcomes, bits) for outcomes, bits in self._draws])
        return RateMixture(
            successes, np.vstack([by_side(np.ones_like(bits), bits) for _, bits in self._draws])
        )

    def _score_of(self, grid: Grid, score: Score, rate: float, *examples: np.ndarray) -> np.ndarray:
        """The score where each example has these (..., 2) rates, out of training and in it."""
        assert self.outputs.levels is not None
        # In a pair, U = 1 trains on the second example and holds out the first.
        sides = [examples[0][..., ::-1], examples[1]] if self.outputs.pairs else examples
        outcomes = np.array(list(np.ndindex((2,) * len(sides))))
        joint = np.array([1 - rate, rate]) * LARGE
        for column, rates in zip(outcomes.T, sides, strict=True):
            joint = joint * np.where(column[:, None], rates[..., None, :], 1 - rates[..., None, :])
        values = self.outputs.combine(self.outputs.levels[outcomes])
        to_cells = np.eye(grid.size)[grid.label(values[None])[0]]
        flat = joint.reshape(-1, len(outcomes), 2)
        sums = np.einsum(
            "nou,oc,ow->ncuw",
            flat,
            to_cells,
            values[:, : values.shape[1] * score.moments],
            optimize=True,
        )
        tally = Tally(to_cells.T @ flat, sums, np.sum(values**2, axis=1) @ flat)
        return score.of(tally).reshape(joint.shape[:-2])

    def average(self, grid: Grid, score: Score, rate: float) -> Term:
        rates, pairs, floor = self._mixture.rates, self.outputs.pairs, score.floor

        def each(posterior: Posterior) -> np.ndarray:
            used, weights = posterior
            if not pairs:
                return weights @ self._score_of(grid, score, rate, rates[used])
            table = self._score_of(grid, score, rate, rates[used, None], rates[used])
            return np.sum(weights[::2] @ table * weights[1::2], axis=1)

        def slopes(posterior: Posterior) -> np.ndarray:
            if not pairs:
                return self._score_of(grid, score, rate, rates)
            used, masses = posterior[0], posterior[1].mean(axis=0)
            partners = np.random.default_rng(0).choice(used, 3, p=masses)
            return 2 * self._score_of(grid, score, rate, rates[:, None], rates[partners]).mean(
                axis=1
            )

        def mean(posterior: Posterior) -> float:
            return float(each(posterior).mean()) - floor

        value = low = high = mean(self._mixture.posterior)
        if self.outputs.order is None:  # a control needs no interval
            low, high = self._mixture.interval(mean, slopes, self.units.quantile(10**6) ** 2)
        margin = value * (self._real._correlation / 2 + self._run_noise)
        method = "empirical Bayes over the examples' rates"
        return Term(
            floor + value, floor + max(low - margin, 0), floor + high + margin, method=method
        )

    @cached_property
    def _run_noise(self) -> float:
        """What runs or pools differ by as wholes, as a share of the rates' mean difference."""
        gaps = [
            np.mean(outcomes, 1, where=~bits) - np.mean(outcomes, 1, where=bits)
            for outcomes, bits in self._draws
            if (bits.any(1) & ~bits.all(1)).all()
        ]
        means = (
            np.array([each.mean() for each in gaps])
            if self.units.pools_vary
            else np.concatenate([[], *gaps])
        )
        if len(means) < 2:
            return 1.0
        margin = self.units.quantile(len(means) - 1) * means.std(ddof=1) / math.sqrt(len(means))
        return float(margin / max(abs(means.mean()), 2 * margin, 1e-300))
