"""Bounds on predictions, losses and loss differences, with Z the membership bit."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from chaining.engine import certificates
from chaining.engine.chain import Chain
from chaining.engine.design import Design
from chaining.engine.examples import grids, scores
from chaining.engine.examples.averages import Averages
from chaining.engine.examples.outputs import Outputs
from chaining.engine.examples.rates import Rates
from chaining.engine.laws import cell_divergences, empty_entries, needs_support
from chaining.engine.options import Options
from chaining.engine.terms import Term, exactly, total, unresolved
from chaining.results import Link
from chaining.theory.divergences import MI, TV, Divergence

INFORMATION = replace(MI, scale=1, exponent=1, root=1)  # the mean of I itself, with no root
MAX_DEPTH = 10
MAX_POOLED_CELLS = 4096

CONTINUOUS = (
    "a continuous output can identify the training set, and this is the value if it does; "
    "the /chained bound accounts for the scale"
)
TAIL = "within a cell, the output is taken to reveal membership; more runs allow finer cells"
NO_SUPPORT = "it hangs on rare outcomes that so few runs per example cannot show; try /pooled"


class ExampleBounds:
    """The sums for one kind of output: the real ones, or a shuffle of them across runs."""

    def __init__(self, outputs: Outputs, design: Design, options: Options) -> None:
        self.outputs, self.design, self.options = outputs, design, options
        self.averages = Averages(outputs, design.units)
        self.rates, self.exact_grid = Rates(self.averages), grids.exact_grid(outputs)
        self.rate, self.risk = 0.5 if outputs.pairs else design.rate, 1 - options.confidence

    def chain(self, kind: str | None, divergence: Divergence, *, pooled: bool) -> Chain:
        if kind is None:
            return Chain(self.unchained(divergence, pooled=pooled))
        if self.options.form == "paper":
            return self._paper_chain(
                divergence, pooled, 0 if kind == "centred" else self._depth(pooled)
            )
        depth = self._depth(pooled)
        if self.exact_grid and self.exact_grid.size <= max(
            16, 2**depth * (1 + 15 * (kind == "centred"))
        ):
            grid = self.exact_grid
        else:
            grid = self._fitted_grid(pooled) if kind == "chained" else grids.ONE_CELL
        link = self._divergence(
            scores.first_link(grid, divergence, self.outputs), divergence, pooled, 0.0
        )
        length = self._spread(grids.ONE_CELL, pooled)
        left = exactly(0) if grid.exact else self._spread(grid, pooled)
        tail = exactly(scores.revealed_term(divergence, self.rate, 2)).as_ceiling(TAIL) * left
        first = math.sqrt(max(length.value**2 - left.value**2, 0))
        links = (Link(depth, grid.size, first, link.value / first if first else 0.0, link.value),)
        return Chain(total([link, tail]), links if grid.size > 1 else (), tail.value, left.value)

    def _depth(self, pooled: bool) -> int:
        """Set by the count of items alone, to balance the tail against the noise of the cells."""
        items = (
            len(self.outputs.array) * self.outputs.columns
            if pooled
            else self.averages.runs_per_pool
        )
        return int(
            np.clip(
                round(math.log2(1.5 * items ** (1 / 3)) + (self.outputs.width > 1)), 1, MAX_DEPTH
            )
        )

    def _fitted_grid(self, pooled: bool) -> grids.Grid:
        if pooled:
            return grids.fitted_grid(self.outputs, self._depth(pooled))
        return grids.scaled_grid(self.outputs, self._depth(pooled), self.averages.pools[0])

    def _paper_chain(self, divergence: Divergence, pooled: bool, depth: int) -> Chain:
        """Every level of the dyadic grid, with its radius for the length."""
        outputs, (low, high) = self.outputs, self.outputs.span
        first = (high - low) / 2 * math.sqrt(outputs.width) * outputs.stretch
        levels = range(1, depth // outputs.width + 1)
        terms = [self._term(grids.dyadic_grid(outputs, k), divergence, pooled) for k in levels]
        radii = first / 2 ** np.arange(len(terms) + 1)
        costs = [
            term.scaled(radius)
            for term, radius in zip(
                [*terms, self.unchained(divergence, pooled=pooled)], radii, strict=True
            )
        ]
        links = tuple(
            Link(k, 2 ** (k * outputs.width), radii[k - 1], terms[k - 1].value, costs[k - 1].value)
            for k in levels
        )
        return Chain(total(costs), links, costs[-1].value, radii[-1])

    def unchained(self, divergence: Divergence, *, pooled: bool) -> Term:
        cap = exactly(
            scores.revealed_term(divergence, self.rate, divergence.root),
            "the output reveals membership",
        )
        grid = self.exact_grid
        if grid is None or (pooled and grid.size > MAX_POOLED_CELLS):
            binned = self._term(self._fitted_grid(pooled), divergence, pooled)
            return binned if binned.status == "infinite" else cap.as_ceiling(CONTINUOUS, binned.low)
        term = self._term(grid, divergence, pooled)
        if not term.resolved:
            return term
        certified = min(self._certify(grid, divergence), cap.value)
        return replace(term.map(lambda end: min(end, cap.value)), certified=certified)

    def _term(self, grid: grids.Grid, divergence: Divergence, pooled: bool) -> Term:
        return self._divergence(
            scores.divergence_term(grid, divergence),
            divergence,
            pooled,
            divergence.floor ** (1 / divergence.root),
        )

    def _divergence(
        self, score: scores.Score, divergence: Divergence, pooled: bool, floor: float
    ) -> Term:
        smooth = divergence.is_smooth and divergence.root == 1
        if needs_support(divergence) and (
            failure := self._lacks_support(score, divergence, pooled)
        ):
            return failure
        if pooled:
            return self.averages.pooled(
                score, self.averages.pooled_tally(score), floor=floor, smooth=smooth
            )
        if score.grid.exact and not needs_support(divergence) and self.rates.applies:
            return self.rates.average(score, self.rate, floor)
        # A root is concave, so an example on which nothing ever varied may hide a rare outcome.
        cap = scores.revealed_term(divergence, self.rate, divergence.root)
        hidden = not score.moments and divergence.root > 1 and math.isfinite(cap)
        rare = (
            (cap - floor) / self.averages.runs_per_pool ** (1 / divergence.root) if hidden else 0.0
        )
        term = self.averages.by_example(
            score.by_column, score.grid.size, floor=floor, smooth=smooth, rare=rare
        )
        return (
            unresolved(NO_SUPPORT)
            if needs_support(divergence) and term.status == "ceiling"
            else term
        )

    def _lacks_support(
        self, score: scores.Score, divergence: Divergence, pooled: bool
    ) -> Term | None:
        if pooled:
            counts = self.averages.pooled_tally(score).counts.sum(axis=0, keepdims=True)
        else:
            values, bits = next(self.averages.chunks(self.averages.pools[0], score.grid.size))
            counts = score.tally(values, bits, np.arange(bits.shape[1]), bits.shape[1]).counts
        return empty_entries(counts, cell_divergences(counts, divergence), divergence)

    def _spread(self, grid: grids.Grid, pooled: bool) -> Term:
        score = scores.remainder(grid, self.outputs)
        if pooled:
            return self.averages.pooled(score, self.averages.pooled_tally(score), smooth=True)
        return self.averages.by_example(score.by_column, grid.size, smooth=True)

    def _certify(self, grid: grids.Grid, divergence: Divergence) -> float:
        """For each example apart, which also limits the pooled value. The root is taken last."""
        if divergence.is_information:
            means, size = self.averages.batch_means(
                scores.divergence_term(grid, INFORMATION).by_column, 0
            )
            limit = certificates.information_limit(means, size, 2, self.risk)
            return (divergence.scale * limit) ** divergence.exponent
        if divergence is TV:
            means, size = self.averages.batch_means(scores.divergence_term(grid, TV).by_column, 0)
            return certificates.distance_limit(means, size, 1, self.risk)
        return math.inf

    @cached_property
    def _singly(self) -> "ExampleBounds":
        return ExampleBounds(self.outputs.singly(), self.design, self.options)

    def distance(self, *, pooled: bool, width: float | None) -> Chain:
        """W1 between the outputs in and out of training. `width` is that of their certain range."""
        outputs, averages = self.outputs, self.averages
        if outputs.pairs and outputs.on != "loss-difference":
            return self._singly.distance(pooled=pooled, width=width)
        grid = self.exact_grid if outputs.width == 1 else grids.ONE_CELL
        score = scores.in_out_distance(grid or self._fitted_grid(pooled=True), outputs)

        def by_column(values: np.ndarray, bits: np.ndarray) -> np.ndarray:
            small = grid is not None and grid.size <= 16
            return (
                score.by_column(values, bits)
                if small
                else outputs.stretch * scores.sorted_distance(values, bits)
            )

        if pooled:
            term = averages.pooled(score, averages.pooled_tally(score))
        elif self.rates.applies:
            term = self.rates.average(score, self.rate, 0.0)
        else:
            term = averages.by_example(by_column, grid.size if grid else 8)
        if outputs.width > 1:
            term = term.as_ceiling("vectors in and out of training are coupled independently")
        if width is not None:
            term = replace(
                term,
                certified=certificates.upper_mean(
                    averages.batch_means(by_column, width)[0], width, self.risk
                ),
            )
        return Chain(term)
