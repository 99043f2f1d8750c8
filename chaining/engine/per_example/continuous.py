"""Bounds on continuous outputs, from the rank model's chance of U = 1 in each cell."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations, pairwise

import numpy as np

from chaining.engine.inference.counts import IMPUTED, needs_support
from chaining.engine.per_example import scores
from chaining.engine.per_example.bounds import ExampleBounds
from chaining.engine.per_example.distances import FINEST, DistanceLevels
from chaining.engine.per_example.outputs import Outputs
from chaining.engine.per_example.ranked import Ranked
from chaining.lazy import lazy
from chaining.results import Link
from chaining.theory.chain import GAIN, Chain, shortest_path
from chaining.theory.divergences import Divergence
from chaining.theory.names import Name
from estimators.bracket import Bracket, combine, exactly, floor
from estimators.membership.rank_curves import CELLS

MISFIT = 0.03  # with 1/runs, the share by which the family's nearest curve was measured to err
PAIR_MISFIT = 0.12  # the same where a pair's two outputs are taken for independent
UNSEEN = 1.5  # past this many times the value, the upper end is made of outcomes that no run showed
METHOD = "empirical Bayes on the ranks of the outputs"
RARE = "it hangs on outputs that hardly ever come with one side, and may be infinite"

OfCurves = Callable[[np.ndarray], np.ndarray]
"""From (draws, n, cells) chances of U = 1 to (draws, n) values."""


def bounds_on(outputs: Outputs, *, pooled: bool) -> ExampleBounds:
    """The sums for these outputs, by the method that suits them. Several families share them."""
    ranked = outputs.is_ranked and not (pooled and outputs.width > 1)
    kind = ContinuousBounds if ranked else ExampleBounds
    key = outputs.on, outputs.pairs, outputs.shuffled, outputs.part, pooled
    return outputs.design.remember(key, lambda: kind(outputs, pooled=pooled))


def by_cell(curves: np.ndarray, divergence: Divergence, rate: float) -> np.ndarray:
    """What the bound averages, for the law of U in each cell."""
    assert divergence.generator is not None
    curves = curves.clip(1e-7, 1 - 1e-7) if needs_support(divergence) else curves
    outside = divergence.generator((1 - curves) / (1 - rate))
    inside = divergence.generator(curves / rate)
    return divergence.averaged(((1 - rate) * outside + rate * inside).clip(0))


def _beyond(whole: Bracket, part: Bracket) -> Bracket:
    """A pair's two losses tell at least what their difference does, which is estimated better."""
    if not (whole.resolved and part.resolved):
        return floor(max(whole.low, part.low), METHOD, RARE)
    more, noise = whole.value - part.value, (whole.value - whole.low) / 2
    value = part.value + (more - noise**2 / more if more > noise else 0)
    return Bracket(
        value, min(max(whole.low, part.low), value), max(whole.high, part.high), method=METHOD
    )


class ContinuousBounds(ExampleBounds):
    def __init__(self, outputs: Outputs, *, pooled: bool) -> None:
        super().__init__(outputs, pooled=pooled)
        self._gap = self._gap if outputs.width == 1 else None

    @lazy
    def ranked(self) -> Ranked:
        return Ranked(self.outputs, pooled=self.pooled)

    @lazy
    def levels(self) -> DistanceLevels:
        return DistanceLevels(self.ranked)

    @property
    def _rarest(self) -> float:
        """The chance imputed to a side that no run showed."""
        return IMPUTED / self.ranked.model.runs.mean()

    def term_of(self, curves: np.ndarray, divergence: Divergence) -> np.ndarray:
        return by_cell(curves, divergence, self.rate).mean(axis=2) ** (1 / divergence.root)

    def _mean(
        self, of: OfCurves, divergence: Divergence, noise: float = 0.0, measured: float = 0.0
    ) -> Bracket:
        """The mean over the examples.

        `noise` is the relative margin of the lengths in it, and `measured` a part of the bound
        that will be added to it.
        """
        ranked, outputs = self.ranked, self.outputs
        fitted, weakest, strongest, roughest = ranked.curves
        # Where the divergence hangs on rare outcomes, only the upper end trusts the model's tails.
        rarest = self._rarest * needs_support(divergence)
        varied = np.array([len(sample.rows) > 1 for sample in ranked.samples])

        def by_pool(curves: np.ndarray) -> np.ndarray:
            return (of(curves).mean(axis=0) * ranked.weights).reshape(len(varied), -1)[varied]

        each = by_pool(fitted.clip(rarest, 1 - rarest))
        value = float(each.mean())
        ends = weakest.clip(rarest, 1 - rarest), strongest, roughest
        weak, strong, rough = (
            value if weakest is fitted else float(by_pool(x).mean()) for x in ends
        )
        margins = [noise * value, outputs.sampling_margin(each.ravel())]
        misfit = MISFIT if outputs.width == 1 else PAIR_MISFIT
        margins.append((value + measured) * (misfit + 1 / ranked.model.runs.mean()))
        margins.append(self.design.units.pool_margin(each.mean(axis=1)))
        low = value - math.hypot(value - min(weak, strong, value), *margins)
        high = value + math.hypot(max(strong, weak, value) - value, max(rough - value, 0), *margins)
        if rarest and strong + measured > UNSEEN * (value + measured) and low + measured > 0:
            return floor(low, METHOD, RARE)
        return Bracket(max(value, 0), max(low, 0), max(high, 0), method=METHOD)

    def unchained(self, divergence: Divergence) -> Bracket:
        found = self._mean(lambda curves: self.term_of(curves, divergence), divergence)
        if self._has_difference:
            found = _beyond(found, self._difference.unchained(divergence))
        return self._challenged(found, divergence)

    def weighted(self, divergence: Divergence) -> Bracket:
        divergence = replace(divergence, root=max(divergence.root, 2))
        sizes, noise = self._sizes, self.ranked.spread_noise
        found = self._mean(lambda x: sizes * self.term_of(x, divergence), divergence, noise)
        return self._with_unseen_tails(found, found.value, 0)

    @property
    def _has_difference(self) -> bool:
        return self.outputs.pairs and self.outputs.on == "losses"

    @property
    def _difference(self) -> ExampleBounds:
        return bounds_on(replace(self.outputs, on="loss-difference"), pooled=self.pooled)

    def by_column(self, divergence: Divergence, name: Name) -> tuple[np.ndarray, np.ndarray]:
        curves = self.ranked.many_curves
        if needs_support(divergence):
            curves = curves.clip(self._rarest, 1 - self._rarest)
        cells = by_cell(curves, divergence.raw, self.rate)
        terms = divergence.averaged(cells)
        if name.chain:
            costs = self.levels.cost(0, FINEST, terms, divergence.root)
        else:
            sizes = self._sizes if name.weighted else 1
            costs = sizes * terms.mean(axis=2) ** (1 / divergence.root)
        count, pools = len(self.outputs.sample(0)), len(self.ranked.samples)
        sampled = np.tile(np.arange(cells.shape[1] // pools) < count, pools)
        return cells.mean(axis=2)[:, sampled], costs.mean(axis=0)[sampled]

    @property
    def _sizes(self) -> np.ndarray:
        return np.sqrt(np.concatenate([sample.squares for sample in self.ranked.samples]))

    def link_by_cell(self, divergence: Divergence) -> Bracket:
        return self._through([0], replace(divergence, root=1)).term

    def tight_chain(self, divergence: Divergence, centred: bool) -> Chain:
        """Coarse levels part the outputs far from the median, and later ones those nearer."""
        one_link = self._through([0], divergence)
        if self._has_difference:
            part = self._difference.tight_chain(divergence, True)
            one_link = one_link.coming_to(_beyond(one_link.term, part.term))
        if centred or not one_link.term.resolved:
            return one_link
        if self.outputs.width == 1:
            found = self._through(self._route(divergence), divergence)
        elif self._has_difference:  # the difference is a coarser description of the pair
            found = self._difference.tight_chain(divergence, False)
        else:
            found = one_link
        found = found if found.term.value < (1 - GAIN) * one_link.term.value else one_link
        # Other levels might do better, so all that the best chain is known to reach is the gap.
        excess = found.excess and replace(found.excess, low=0.0)
        return replace(found, term=replace(found.term, low=0.0), excess=excess)

    def _route(self, divergence: Divergence) -> list[int]:
        """The cheapest levels under the fit. A control takes those of the real runs."""
        if self.outputs.shuffled:
            real = bounds_on(replace(self.outputs, shuffled=False), pooled=self.pooled)
            assert isinstance(real, ContinuousBounds)
            return real._route(divergence)

        def search() -> list[int]:
            costs, fitted = np.zeros((FINEST + 1,) * 2), self.ranked.curves.fitted
            terms = cache(
                lambda level: by_cell(self.levels.merged(fitted, level), divergence, self.rate)
            )
            for start, end in combinations(range(FINEST + 1), 2):
                costs[start, end] = self.levels.cost(start, end, terms(end), divergence.root).mean()
            return shortest_path(costs[:-1, :-1], costs[:-1, -1])[1]

        return self.design.remember((self, divergence), search)

    def _through(self, path: list[int], divergence: Divergence) -> Chain:
        return self.design.remember(
            (self, divergence, *path), lambda: self._follow(path, divergence)
        )

    def _follow(self, path: list[int], divergence: Divergence) -> Chain:
        ranked, steps, scale = self.ranked, list(pairwise([*path, FINEST])), self.factor(divergence)

        def costs(curves: np.ndarray) -> list[np.ndarray]:
            terms = (
                by_cell(self.levels.merged(curves, end), divergence, self.rate) for _, end in steps
            )
            return [
                self.levels.cost(*step, term, divergence.root)
                for step, term in zip(steps, terms, strict=True)
            ]

        def beyond_gap(curves: np.ndarray) -> np.ndarray:
            if self._gap is None:
                return np.sum(costs(curves), axis=0) + self._rounding(divergence)
            changes = self.levels.stretch[:, None] * self.outputs.change(ranked.steps)
            gaps = np.einsum("nc,dnc->dn", changes, self.rate - curves) / curves.shape[2]
            return sum(costs(curves)) - self._sign * gaps / (self.rate * (1 - self.rate) * scale)

        gap = abs(self._gap.value) / scale if self._gap else 0.0
        excess = self._mean(beyond_gap, divergence, ranked.spread_noise, gap)
        *values, tail = (float(np.mean(x * ranked.weights)) for x in costs(ranked.curves.fitted))
        if divergence.root > 1 and excess.resolved:
            excess = self._with_unseen_tails(excess, sum(values) + tail, gap)
        *lengths, left = (math.sqrt(np.mean(self.levels.lengths(*step, 2) ** 2)) for step in steps)
        links = tuple(
            Link(level, 2 * level + 1, length, value / (length or 1), value)
            for level, length, value in zip(path[1:], lengths, values, strict=True)
        )
        summed = Chain(exactly(sum(values) + tail), links, tail, left)
        found = summed.coming_to(self._plus_gap(excess, scale))
        return replace(found, excess=excess if self._gap and excess.resolved else None)

    def _with_unseen_tails(self, excess: Bracket, cost: float, gap: float) -> Bracket:
        """Adds the cost of lengthening the links, less what the measured gap already holds."""
        modelled, spread = max(cost - excess.value, 0), self.ranked.spread
        likely, most = (
            (factor - 1) * cost - np.clip(gap - modelled, 0, (factor - 1) * modelled)
            for factor in (spread.likely, spread.most)
        )
        margin = (excess.high - excess.value) * spread.likely
        high = excess.value + likely + math.hypot(margin, max(most - likely, 0))
        return replace(excess, value=excess.value + likely, high=high)

    def _rounding(self, divergence: Divergence) -> np.ndarray | float:
        """Rounding at random keeps a loss's mean. For predictions it is a tail, which reveals U."""
        top = scores.largest_term(divergence, self.rate)
        if self.outputs.on != "predictions" or math.isinf(top):
            return 0.0
        return top * self.outputs.length(np.ptp(self.ranked.steps, axis=1)) / (4 * CELLS)

    def _challenged(self, found: Bracket, divergence: Divergence) -> Bracket:
        top = scores.largest_term(divergence, self.rate)
        found = combine([found, *self._without_model(divergence)])
        return found.map(lambda end: min(end, top)) if found.resolved else found
