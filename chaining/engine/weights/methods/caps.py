"""Caps that hold for every learner, by data processing. Their inputs are plain means."""

import math
from dataclasses import replace

import numpy as np

from chaining.engine.weights.methods import transport
from chaining.engine.weights.questions.data import Data
from chaining.engine.weights.questions.observations import MAX_ITEMS, Observations
from chaining.engine.weights.questions.question import RARE, Description, Question, remembered
from chaining.theory.divergences import Divergence
from estimators.arrays.partition import lone_share
from estimators.bracket import Bracket, exactly, floor, refusal, total
from estimators.divergences import FDivergence

PRESUMED = 0.1  # the most of an estimate that may be presumed for rare labels
FEW_RUNS = 8
UNSEEN = 0.03  # past this share of values seen once, their entropy is not known

IDENTIFIED = (
    "in a finite pool, exact weights can identify the training set; this is the value if they "
    "do, as for a deterministic learner"
)
TOO_FINE = (
    "these runs cannot resolve how W depends on the data; that takes more runs, or a bound that "
    "needs fewer: chained MI in the individual view, or losses in a pool design"
)
RARE_VALUES = "rare values of W may reveal their data; more runs would tell"


def caps(question: Question, *, needed: bool) -> list[Bracket]:
    """Every cap as a ceiling. Those that are slow to find are left out unless they are `needed`."""
    about, divergence, options = question.about, question.divergence, question.data.options
    if divergence.is_transport:
        certifiable = about.kind == "weights" and (options.data_range or options.data_orlicz)
        found = [transport.own_data(question)] if needed or certifiable else []
        found += [transport.by_cell(question)] if needed else []
    else:
        found = [revealed_sample(question), entropy(question)]
    reason = IDENTIFIED if about.may_identify else TOO_FINE
    found = [each.as_ceiling(reason) for each in found]
    if divergence.is_information:
        noised = exactly(about.nats * question.data.seen.share, "the Gaussian noise on W")
        found += [
            each.scaled(divergence.scale).as_ceiling(each.reason or reason)
            for each in (noised, question.data.trajectory)
        ]
    return [each for each in found if each.resolved]


def surprisals(labels: np.ndarray) -> np.ndarray:
    """−log P of each item's label, without the bias of the plain frequency."""
    from scipy.special import digamma

    return (digamma(labels.size) - digamma(np.bincount(labels.ravel()).clip(1)))[labels]


def entropy(question: Question) -> Bracket:
    """The divergence if Z determined the label. For MI the m positions share its entropy."""
    about = question.about
    # Values that never recur may be a continuous part, whose entropy is infinite.
    if np.mean(about.repeats == 1) > UNSEEN or (
        about.kind != "cells" and about.has_continuous_part(1)
    ):
        return refusal("")
    values = _if_determined(about, question.divergence)
    found = question.data.units.mean(values, question.weights).by("the entropy of W or its cells")
    unseen = _unseen(question.about) and _unseen(question.about) * _as_one_label(question)
    return replace(found, high=found.high + unseen)


@remembered
def _if_determined(about: Description, divergence: Divergence) -> np.ndarray:
    share = about.data.seen.share if divergence.is_information else 1
    return divergence.revealed(surprisals(about.labels) * share)


def revealed_sample(question: Question) -> Bracket:
    """The divergence if W revealed the run's whole sample."""
    data, values = question.data, _if_revealed(question.data, question.divergence)
    if values.ndim:
        return data.units.mean(values, question.weights).by("W reveals its training set")
    return exactly(float(values), "W reveals its training set")


@remembered
def _if_revealed(data: Data, divergence: Divergence) -> np.ndarray:
    seen = data.seen
    if not seen.fresh:
        return np.asarray(_revealed_by_design(divergence, seen))
    if (
        seen.values is None
        or len(seen) * seen.pool_size > MAX_ITEMS
        or lone_share(seen.drawn) > UNSEEN
    ):
        return np.asarray(divergence.revealed(math.inf))
    if not seen.view.whole_sample:
        return _own_sample(divergence, seen.drawn)
    if seen.independent:
        return divergence.revealed(surprisals(seen.drawn).sum(axis=1))
    return divergence.revealed(np.full(len(seen), seen.m * math.log(seen.drawn.max() + 1)))


def allow_for_rare_values(question: Question, found: Bracket, fewest: int) -> Bracket:
    """Completes an estimate on the common labels. The rare ones are capped on their own runs.

    `fewest` is the size of a cell for the method that `found` it.
    """
    about, divergence, rare = question.about, question.divergence, question.about.rare
    if not (found.resolved and about.has_labels(fewest)):
        return found
    weights = np.ones(len(rare)) if question.weights is None else question.weights
    share = float(weights @ rare / (weights.sum() or 1))
    # A label of few runs may hide one run's worth, and so may those that have not come up.
    sizes = np.bincount(about.labels)
    hidden = np.count_nonzero((sizes >= RARE) & (sizes < FEW_RUNS)) / len(rare)
    hidden += _unseen(about) if share or len(sizes) == 1 else 0
    if not share + hidden:
        return found
    on_rare, method = replace(question, weights=weights * rare), found.method or "one usual value"
    if divergence.is_transport:
        cap = transport.own_data(on_rare)
        likely, most = cap.value, cap.high
    else:
        cap = revealed_sample(on_rare)
        most = min(cap.high, _as_one_label(question))
        # They are taken to tell the same share of what they could as the common labels do.
        possible = float(_if_determined(about, divergence).mean()) - divergence.floor
        told = (found.value - divergence.floor) / max(possible, 1e-300)
        likely = most * told if told else 0.0
    if share * most <= found.high and share * likely <= PRESUMED * found.high:
        value = found.value + share * likely
        high = max(found.high + (share + hidden) * most, value)
        return replace(found, value=value, high=high, method=method)
    if not cap.resolved:
        return floor(found.low, method, RARE_VALUES)
    # Parting the rare runs from the commonest label moves the law of both.
    moved = cap * Bracket(2 * (share + 1 / len(rare)), 0, 2 * (share + hidden))
    return total([found, moved]).as_ceiling(RARE_VALUES, found.low)


def _unseen(about: Description) -> float:
    """The rule of three: a limit on the chance of a value that has not come up."""
    return 3 / len(about.labels) * (about.kind == "weights")


def _as_one_label(question: Question) -> float:
    """The most that a value of mass 1/R can tell."""
    seen, divergence = question.data.seen, question.divergence
    share = seen.share if divergence.is_information else 1
    return float(divergence.revealed(math.log(len(seen)) * share))


def _revealed_by_design(divergence: Divergence, seen: Observations) -> np.ndarray:
    size, m = seen.pool_size, seen.m
    if seen.view.name == "membership":
        rates = np.array([m / size, 1 - m / size])
        return rates @ divergence.revealed(-np.log(rates))
    if not seen.view.whole_sample:
        return divergence.revealed(math.log(size / m))
    return divergence.revealed(seen.mask_entropy)


def _own_sample(divergence: Divergence, drawn: np.ndarray) -> np.ndarray:
    """(R,) the divergence between the data's law and each run's empirical law."""
    assert divergence.generator is not None
    (runs, m), alphabet = drawn.shape, int(drawn.max()) + 1
    keys, counts = np.unique(np.arange(runs)[:, None] * alphabet + drawn, return_counts=True)
    run, mu = keys // alphabet, (np.bincount(drawn.ravel()) / drawn.size)[keys % alphabet]
    on_law = FDivergence(divergence.name, divergence.generator)
    inside = np.bincount(run, on_law(mu[:, None], counts[:, None] / m))
    outside = np.round(1 - np.bincount(run, mu), 12).clip(0)
    return divergence.averaged(inside + on_law(outside[:, None], 0))
