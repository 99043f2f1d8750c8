"""The channel from data to hypothesis: picks the method that the runs can support."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from chaining.engine.chain import Profile
from chaining.engine.terms import Term, exactly, infinite, least, unresolved
from chaining.engine.weights import caps, singular
from chaining.engine.weights.hypotheses import Hypotheses
from chaining.engine.weights.refinement import first_fine_level, refine_to_limit
from chaining.engine.weights.smooth import FEWEST_POSITIONS, smooth_information
from chaining.engine.weights.split import Data
from chaining.engine.weights.tables import Table
from chaining.theory.divergences import Divergence
from estimators.additive import AdditiveEstimate
from estimators.labels import label_codes

RARE = 3  # a value of W seen fewer times shows nothing of its own dependence
FEW_VALUES = 8  # a W with no more values than this is regressed as one-hot features

IDENTIFIED = (
    "in a finite pool, exact weights can identify the training set; this is the value if they "
    "do, as for a deterministic learner"
)
TOO_FINE = (
    "these runs cannot resolve how W depends on the data; that takes many more runs, or a bound "
    "that needs fewer: chained MI in the individual view, or losses in a pool design"
)
RARE_VALUES = "rare values of W are taken to reveal their data; more runs would tell"
SINGULAR = (
    "W is an exact function of continuous data, as far as these runs resolve; chaining is finite"
)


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
                return table.profile(divergence)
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

    def level(self, cells: np.ndarray, divergence: Divergence) -> Profile | None:
        """`measure` for a level of a chain. Neighbours cannot see MI that is spread thinly."""
        seen = self.data.seen
        thin = seen.fresh and not seen.view.whole_sample and seen.m >= FEWEST_POSITIONS
        if not (thin and divergence.is_information and seen.symbols is None and cells.any()):
            return self.measure(cells, divergence)
        term = self.smooth(_one_hot(cells), divergence) if cells.max() < FEW_VALUES else None
        return None if term is None else lambda _: term

    def ceiling(self, cells: np.ndarray, divergence: Divergence) -> Profile | None:
        """A ceiling that comes from the cells alone."""
        if not divergence.is_transport:
            return caps.cell_cap(cells, divergence, self.data.seen, self.data.units)
        return self.data.sampled.on_cells(cells, divergence)

    @cached_property
    def deterministic(self) -> bool:
        if self.whole:
            return self.whole.deterministic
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
        if not (w.discrete or divergence.is_transport) and (tied := self._singular(divergence)):
            return lambda _: tied
        few = 0 < w.labels.max() < FEW_VALUES
        features = _one_hot(w.labels) if few else w.points
        smooth = (
            self.smooth(features, divergence)
            if divergence.is_information and w.labels.any()
            else None
        )
        if seen.identifiable and not w.discrete:
            return self._capped(divergence, smooth.low if smooth else 0, IDENTIFIED)
        if (
            smooth
            and not w.discrete
            and (self.control or (smooth.width < 0.15 * smooth.value and seen.m > 1))
        ):
            return lambda _: smooth  # the regression left nothing for cells to find
        direct, low = self._on_values(divergence) if w.discrete else self._in_the_limit(divergence)

        by_cells = direct(None) if direct else unresolved(TOO_FINE)
        if smooth and _regression_prevails(smooth, by_cells, low, seen.m):
            return lambda _: replace(smooth, certified=by_cells.certified)
        if direct is None:
            return self._capped(divergence, low, TOO_FINE)
        own = self._own_data(divergence)
        return lambda weights: _within(direct(weights), own(weights))

    def _on_values(self, divergence: Divergence) -> tuple[Profile | None, float]:
        """Discrete W. Its rare values, and those not yet seen, may reveal anything."""
        labels = self.hypotheses.labels
        sizes, runs = np.bincount(labels), len(labels)
        rare = sizes[labels] < RARE
        common = self.measure(label_codes(np.where(rare, sizes.argmax(), labels)), divergence)
        if common is None or rare.mean() > 0.2:
            return None, 0.0
        own = self._own_data(divergence)
        most = math.inf if divergence.is_transport else float(divergence.revealed(math.log(runs)))

        unseen = 3 / runs if sizes.max() == np.count_nonzero(~rare) else 0  # one value so far
        certified = self.certify(labels, divergence)

        def average(weights: np.ndarray | None) -> Term:
            term, top = replace(common(weights), certified=certified), min(own(weights).high, most)
            weighted = weights is not None and weights.any()
            share = float(np.average(rare, weights=weights if weighted else None))
            if not (term.resolved and share + unseen):
                return term
            if math.isinf(top):
                return unresolved(TOO_FINE)
            added = share * top * (divergence.root == 1)
            term = replace(term, value=term.value + added, high=term.high + (share + unseen) * top)
            term = term.by(term.method or "W has one usual value")
            return term.as_ceiling(RARE_VALUES, term.low) if 2 * added > term.value else term

        return average, common(None).low

    def certify(self, cells: np.ndarray, divergence: Divergence) -> float:
        data, symbols = self.data, self.data.seen.symbols
        if symbols is None or self.control:
            return math.inf
        return Table(symbols, cells, data.units, data.metric).certify(divergence, data.risk)

    def _in_the_limit(self, divergence: Divergence) -> tuple[Profile | None, float]:
        dependent = not divergence.is_bounded and bool(
            self._additive and self._additive.significant
        )
        ladder, measure = self.hypotheses.refinements, partial(self.measure, divergence=divergence)
        if self.control:
            return first_fine_level(ladder, measure), 0.0
        return refine_to_limit(ladder, measure, divergence, dependent=dependent)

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


def _regression_prevails(smooth: Term, by_cells: Term, at_least: float, m: int) -> bool:
    """Each method sees only part of what there may be, so one that surely finds more prevails.

    With many positions cells are noisy, and must find clearly more. Otherwise the sharper wins.
    """
    if at_least > (
        1.3 * smooth.high if m >= FEWEST_POSITIONS else (smooth.value + smooth.high) / 2
    ):
        return False
    return smooth.width <= by_cells.width or smooth.low > by_cells.high


def _one_hot(labels: np.ndarray) -> np.ndarray:
    return np.eye(labels.max() + 1)[labels, 1:]


def _within(estimate: Term, ceiling: Term) -> Term:
    """An estimate, cut down to a ceiling that it cannot truly exceed."""
    if not estimate.resolved:
        return estimate
    value, high = min(estimate.value, ceiling.high), min(estimate.high, ceiling.high)
    certified = estimate.certified if estimate.certified < math.inf else ceiling.certified
    return replace(
        estimate, value=value, low=min(estimate.low, value), high=high, certified=certified
    )
