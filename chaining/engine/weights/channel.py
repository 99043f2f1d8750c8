"""The channel from data to hypothesis: picks the method that the runs can support."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from chaining.engine.chain import Profile
from chaining.engine.terms import Term, exactly, infinite, least, unresolved
from chaining.engine.units import Units
from chaining.engine.weights import caps, singular
from chaining.engine.weights.continuous import ContinuousData
from chaining.engine.weights.hypotheses import Hypotheses
from chaining.engine.weights.metric import Metric
from chaining.engine.weights.refinement import refine_to_limit
from chaining.engine.weights.smooth import smooth_information
from chaining.engine.weights.tables import Table
from chaining.engine.weights.transport import DataLimits, SampledTransport
from chaining.engine.weights.views import Observations
from chaining.theory.divergences import Divergence
from estimators.additive import AdditiveEstimate

FEW_VALUES = 8  # a W with no more values than this is regressed as one-hot features

IDENTIFIED = (
    "in a finite pool, exact weights can identify the training set; this is the value if they "
    "do, as for a deterministic learner"
)
TOO_FINE = (
    "these runs cannot resolve how W depends on the data here; try the individual view, "
    "a chained bound, losses in a pool design, or many more runs"
)
SINGULAR = (
    "W is an exact function of continuous data, as far as these runs resolve; chaining is finite"
)


@dataclass(eq=False)
class Data:
    """One view of some runs. It does not depend on W, so the shuffled control shares it."""

    seen: Observations
    units: Units
    metric: Metric
    limits: DataLimits
    risk: float  # the chance that one certified limit may fail

    def take(self, rows: np.ndarray, *, quick: bool) -> "Data":
        """`quick` is for choosing among chains, where rough intervals do."""
        units = self.units.take(rows, splits=1) if quick else self.units.take(rows)
        return replace(self, seen=self.seen.take(rows), units=units)

    @cached_property
    def continuous(self) -> ContinuousData:
        return ContinuousData(self.seen, self.units, self.metric)

    @cached_property
    def sampled(self) -> SampledTransport:
        return SampledTransport(self.seen, self.units, self.metric)


@dataclass(eq=False)
class Channel:
    data: Data
    hypotheses: Hypotheses
    control: bool = False  # the weights are shuffled, so finding nothing is no cause for doubt
    whole: "Channel | None" = None  # the channel of all the runs, if this one has only a part
    _tables: dict[bytes, Table] = field(default_factory=dict)
    _profiles: dict[tuple[Divergence, bytes | None], Profile | None] = field(default_factory=dict)

    def measure(self, cells: np.ndarray, divergence: Divergence) -> Profile | None:
        """An estimate of D(P_Z, P_Z|cell), or None if these cells are too fine for the runs."""
        key = divergence, cells.astype(np.min_scalar_type(cells.max())).tobytes()
        if key not in self._profiles:
            self._profiles[key] = self._measure(cells, divergence, key[1])
        return self._profiles[key]

    def _measure(self, cells: np.ndarray, divergence: Divergence, key: bytes) -> Profile | None:
        data, seen = self.data, self.data.seen
        if not cells.any():
            nothing = exactly(divergence.floor)
            return lambda _: nothing
        if seen.symbols is not None:
            table = self._tables.setdefault(
                key, Table(seen.symbols, cells, data.units, data.metric)
            )
            if table.supports(divergence):
                return table.profile(divergence, data.risk)
        if not divergence.is_transport and self.deterministic:
            cap = caps.cell_cap(cells, divergence, seen, data.units)
            return cap if cap is None or cap(None).resolved else lambda _: infinite(SINGULAR)
        if not seen.low_dimensional:
            return None
        if (
            not divergence.is_transport
            and seen.m > 1
            and self._additive
            and self._additive.fine_structure
        ):
            return None  # atoms and windows would blur it away
        return data.continuous.profile(cells, divergence)

    def ceiling(self, cells: np.ndarray, divergence: Divergence) -> Profile | None:
        """A ceiling that comes from the cells alone."""
        if not divergence.is_transport:
            return caps.cell_cap(cells, divergence, self.data.seen, self.data.units)
        return self.data.sampled.on_cells(cells, divergence)

    @cached_property
    def deterministic(self) -> bool:
        w, seen = self.hypotheses.points, self.data.seen
        return not self.control and singular.is_function_of_data(w, seen)

    @cached_property
    def _additive(self) -> AdditiveEstimate | None:
        """What regression finds, as a check on the methods that cut the data into cells."""
        seen = self.data.seen
        if self.whole:
            return self.whole._additive
        if self.control or not seen.fresh or (seen.view.whole_sample and not seen.low_dimensional):
            return None
        return seen.additive.information(self.hypotheses.points)

    def smooth(self, w: np.ndarray, divergence: Divergence) -> Term | None:
        term = smooth_information(w, self.data.seen, self.data.units, control=self.control)
        return None if term is None else term.scaled(divergence.scale)

    def exact(self, divergence: Divergence) -> Profile:
        """D(P_Z, P_Z|W): an estimate, or else a ceiling, or else the reason for having neither."""
        if self.whole and divergence.root > 1:
            return self.whole.exact(divergence)  # it takes no weights, and is not chosen from any
        if (profile := self._profiles.get((divergence, None))) is None:
            profile = self._profiles[divergence, None] = self._exact(divergence)
        return profile

    def _exact(self, divergence: Divergence) -> Profile:
        w, seen = self.hypotheses, self.data.seen
        if not w.labels.any():
            return lambda _: exactly(divergence.floor, "W is constant")
        if not (w.discrete or divergence.is_transport) and (tied := self._singular(divergence)):
            return lambda _: tied
        few = w.labels.max() < FEW_VALUES
        features = np.eye(w.labels.max() + 1)[w.labels, 1:] if few else w.points
        smooth = self.smooth(features, divergence) if divergence.is_information else None
        if seen.identifiable and not w.discrete:
            return self._capped(divergence, smooth.low if smooth else 0, IDENTIFIED)
        if w.discrete:
            direct = self.measure(w.labels, divergence)
            low = direct(None).low if direct else 0.0
        elif smooth and (self.control or smooth.width < 0.05 * smooth.value):
            direct, low = None, 0.0  # the regression left nothing for another method to find
        else:
            direct, low = refine_to_limit(
                w.refinements,
                lambda cells: self.measure(cells, divergence),
                divergence,
                dependent=not divergence.is_bounded
                and bool(self._additive and self._additive.significant),
            )

        # Regression sees only what its features see. Cells that find more overrule it.
        sharper = (
            smooth
            and direct
            and direct(None).width < smooth.width
            and smooth.low <= direct(None).high
        )
        if smooth and low <= (smooth.value + smooth.high) / 2 and not sharper:
            term = replace(smooth, certified=direct(None).certified if direct else math.inf)
            return lambda _: term
        if direct is None:
            return self._capped(divergence, low, TOO_FINE)
        own = self._own_data(divergence)
        return lambda weights: _within(direct(weights), own(weights))

    def _singular(self, divergence: Divergence) -> Term | None:
        top = float(divergence.revealed(math.inf))
        if self.deterministic and math.isfinite(top):
            return exactly(top, "the law given W is singular")
        tied = self.deterministic or singular.copies_a_point(self.hypotheses.points, self.data.seen)
        return infinite(SINGULAR) if tied and math.isinf(top) else None

    def _own_data(self, divergence: Divergence) -> Profile:
        data = self.data
        if divergence.is_transport:
            return data.sampled.own_data(divergence, data.limits, data.risk)
        return caps.data_cap(divergence, data.seen, data.units)

    def _capped(self, divergence: Divergence, low: float, reason: str) -> Profile:
        data, w, own = self.data, self.hypotheses, self._own_data(divergence)
        of_values = self.ceiling(w.labels, divergence) if w.discrete else None

        def average(weights: np.ndarray | None) -> Term:
            term = least(own(weights), *([of_values(weights)] if of_values else []))
            below = low if weights is None else 0.0
            if divergence.is_transport:
                below = max(below, data.sampled.projected(w.points, weights) ** divergence.root)
            if not term.resolved and reason is IDENTIFIED:
                return replace(
                    unresolved(f"{IDENTIFIED}, and it is infinite or too large to hold"), low=below
                )
            return term.as_ceiling(reason, below)

        return average


def _within(estimate: Term, ceiling: Term) -> Term:
    """An estimate, cut down to a ceiling that it cannot truly exceed."""
    if not estimate.resolved:
        return estimate
    value, high = min(estimate.value, ceiling.high), min(estimate.high, ceiling.high)
    certified = estimate.certified if estimate.certified < math.inf else ceiling.certified
    return replace(
        estimate, value=value, low=min(estimate.low, value), high=high, certified=certified
    )
