"""Bounds on the weights, for one view: unchained, centred and chained."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chaining.engine.chain import Chain, Ladder, follow, link_cost, shortest_path
from chaining.engine.design import Design
from chaining.engine.options import Options
from chaining.engine.terms import unresolved
from chaining.engine.weights.cells import CellLadder, Rules, Varying
from chaining.engine.weights.channel import Channel, Data
from chaining.engine.weights.hypotheses import Hypotheses
from chaining.engine.weights.metric import Metric
from chaining.engine.weights.noise import DirectionLadder
from chaining.engine.weights.transport import DataLimits
from chaining.engine.weights.views import Observations
from chaining.nets import Level, Net
from chaining.nets.fitted import FittedNet
from chaining.theory.divergences import Divergence
from chaining.theory.views import View
from estimators.partition import centroids, lone_share, principal_axes

FEWEST_TO_SPLIT = 8  # blocks; with fewer there is nothing to fit a net on
MAX_FITTED = 50_000
MAX_PROBED = 2_000  # runs that choose a chain's levels, unless it is for MI
GAIN = 0.03  # a longer chain must promise this much, to be worth evaluating on fewer runs
MAX_POINTS = 50_000_000  # coordinates of representatives, over all levels

DEPENDENT = (
    "the points of a sample are not independent, and this bound needs them to be; the individual "
    "view does not"
)


@dataclass(frozen=True)
class Split:
    """Runs that choose the net and its levels, and the other runs, which evaluate them."""

    fit_rows: np.ndarray
    probe_rows: np.ndarray
    test_rows: np.ndarray
    fit: Data
    probe: Data
    test: Data


class ViewData:
    """Everything about a view that does not depend on W."""

    def __init__(self, design: Design, view: View, options: Options) -> None:
        self.design, self.view, self.options = design, view, options
        span = options.data_range[1] - options.data_range[0] if options.data_range else None
        limits = DataLimits(span, options.distance_cumulant)
        seen = Observations.of(design, view)
        self.whole = Data(
            seen, design.units, Metric(options.metric), limits, 1 - options.confidence
        )

    @cached_property
    def split(self) -> Split | None:
        turn = self.design.units.turn
        if turn.max() + 1 < FEWEST_TO_SPLIT * self.design.units.pools.max() + FEWEST_TO_SPLIT:
            return None
        stride = max(2 if len(turn) <= 4000 else 4, math.ceil(len(turn) / MAX_FITTED))
        fit, test = np.flatnonzero(turn % stride == 0), np.flatnonzero(turn % stride)
        probe = np.flatnonzero(turn % (stride * math.ceil(len(fit) / MAX_PROBED)) == 0)
        fitting, probing = (self.whole.take(rows, splits=1, limits=1) for rows in (fit, probe))
        testing = self.whole.take(test, splits=15, limits=64)
        return Split(
            fit, probe, test, fitting, fitting if len(probe) == len(fit) else probing, testing
        )


class WeightBounds:
    """The sums of one view for one assignment of weights to runs: the real one, or a shuffle."""

    def __init__(
        self,
        data: ViewData,
        hypotheses: Hypotheses,
        net: Net | None,
        order: np.ndarray,
        *,
        as_logged: bool,
    ) -> None:
        """`order` permutes the weights. `as_logged` keeps them from being centred pool by pool."""
        self.data, self.net, self.order = data, net, order
        self.paper, design = data.options.form == "paper", data.design
        if (
            design.pool_count > 1
            and not (as_logged or hypotheses.discrete)
            and data.whole.seen.pools_apart
        ):
            hypotheses = _centred_in_pools(hypotheses, design.strata)
        self.unshuffled, self.hypotheses = hypotheses, hypotheses.take(order)
        self.channel = Channel(data.whole, self.hypotheses)

    def chain(self, kind: str | None, divergence: Divergence, varying: Varying | None) -> Chain:
        seen, units = self.data.whole.seen, self.data.whole.units
        if not seen.independent and (
            seen.view.given
            or (seen.view.whole_sample and divergence.sample_kind and not divergence.is_transport)
        ):
            return Chain(unresolved(DEPENDENT))
        if kind is None:
            lengths = varying(self.hypotheses.points, slice(None)) if varying else 1.0
            return Chain(link_cost(lengths, self.channel.exact(divergence), divergence.root, units))
        centred = follow(
            self._cell_ladder(self.channel, slice(None), divergence, varying, one_link=True), [0]
        )
        if kind == "centred":
            return centred
        return (
            self._paper_chain(divergence, varying)
            if self.paper
            else self._best_chain(divergence, varying)
        ) or centred

    @cached_property
    def _net(self) -> Net:
        if self.net is not None:
            return self.net
        split = self.data.split
        return FittedNet(
            self.hypotheses.points[split.fit_rows if split else slice(None)], min_size=8
        )

    @cached_property
    def _axes(self) -> np.ndarray:
        assert self.data.split is not None
        points = self.hypotheses.points[self.data.split.fit_rows]
        return principal_axes(points - points.mean(axis=0))[:, : len(points) - 1]

    @cached_property
    def _levels(self) -> list[Level]:
        """As deep as is of use. A user's cells label the runs as logged, so they are shuffled too."""
        net, levels, size = self._net, [], 0
        for level in net.levels(self.unshuffled.points):
            sparse = lone_share(level.cells) > 0.05 and net.convex and net.nested and not self.paper
            if levels and (sparse or size > MAX_POINTS):
                break
            levels.append(replace(level, cells=level.cells[self.order]))
            size += level.points.size
        return levels

    def _cell_ladder(
        self,
        channel: Channel,
        rows: np.ndarray | slice,
        divergence: Divergence,
        varying: Varying | None,
        *,
        one_link: bool = False,
    ) -> CellLadder:
        net, points = self._net, channel.hypotheses.points
        move = net.convex and net.nested and not self.paper
        levels = CellLadder.on_rows(
            [self._root] if one_link else self._levels, rows, points, move=move
        )
        noise = not one_link and self.data.split is not None and (move or not net.fixed)
        factor = None if varying is None else lambda ends: varying(ends, rows)
        return CellLadder(
            channel,
            levels,
            divergence,
            Rules(net, self.paper, move, self._axes if noise else None, factor, one_link),
        )

    @cached_property
    def _root(self) -> Level:
        return next(self._net.levels(self.unshuffled.points))

    @cached_property
    def _channels(self) -> tuple[Channel, Channel, Channel]:
        split = self.data.split
        assert split is not None
        fit = Channel(split.fit, self.hypotheses.take(split.fit_rows))
        probe = (
            fit
            if split.probe is split.fit
            else Channel(split.probe, self.hypotheses.take(split.probe_rows))
        )
        return fit, probe, Channel(split.test, self.hypotheses.take(split.test_rows))

    def _paper_chain(self, divergence: Divergence, varying: Varying | None) -> Chain | None:
        """Every level, with the radii for lengths."""
        if self.net is not None:
            channel, rows = (
                Channel(replace(self.data.whole, risk=self.data.whole.risk / 64), self.hypotheses),
                slice(None),
            )
        elif self.data.split:
            channel, rows = self._channels[2], self.data.split.test_rows
        else:
            return None
        ladder = self._cell_ladder(channel, rows, divergence, varying)
        return follow(ladder, list(range(ladder.top + 1)))

    def _best_chain(self, divergence: Divergence, varying: Varying | None) -> Chain | None:
        """Chosen on some runs and evaluated on the others. None if it is the chain of one link."""
        if (split := self.data.split) is None:
            return None
        fit, probe, test = self._channels
        chooser, rows = (
            (fit, split.fit_rows) if divergence.is_information else (probe, split.probe_rows)
        )
        pairs: list[tuple[Ladder, Ladder]] = [
            (
                self._cell_ladder(chooser, rows, divergence, varying),
                self._cell_ladder(test, split.test_rows, divergence, varying),
            )
        ]
        if divergence.is_information and varying is None and self.net is None:
            most = DirectionLadder.reach(fit, test)
            pairs.append(
                (
                    DirectionLadder(fit, self._axes, divergence, most),
                    DirectionLadder(test, self._axes, divergence, most),
                )
            )
        (cost, path), ladder = min(
            ((_cheapest(choosing), ladder) for choosing, ladder in pairs),
            key=lambda found: found[0][0],
        )
        one_link = follow(
            self._cell_ladder(chooser, rows, divergence, varying, one_link=True), [0]
        ).term.value
        return (
            follow(ladder, path)
            if cost < (1 - GAIN) * one_link or not math.isfinite(one_link)
            else None
        )


def _cheapest(ladder: Ladder) -> tuple[float, list[int]]:
    return shortest_path(
        ladder.top,
        lambda start, end: ladder.link(start, end).value,
        lambda rung: ladder.tail(rung).value,
    )


def _centred_in_pools(hypotheses: Hypotheses, pools: np.ndarray) -> Hypotheses:
    """With the pool held fixed, each pool's chain may start from its own mean."""
    sizes = np.bincount(pools)[pools, None]
    offsets = hypotheses.points - centroids(pools, hypotheses.points)[pools]
    if sizes.min() < 2:
        return hypotheses
    return replace(hypotheses, points=offsets * np.sqrt(sizes / (sizes - 1)))
