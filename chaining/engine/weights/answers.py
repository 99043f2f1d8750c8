"""Puts a question to the methods, and combines what they find."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from chaining.engine.inference.selector import ask, to_replay
from chaining.engine.weights.caps.information import entropy, revealed_sample
from chaining.engine.weights.caps.transport import between_cells, own_data
from chaining.engine.weights.evidence.regression import may_name_sample
from chaining.engine.weights.idle import without_idle_weights
from chaining.engine.weights.methods.additive import gaussian_sum, regression
from chaining.engine.weights.methods.counts import counts
from chaining.engine.weights.methods.critic import critic
from chaining.engine.weights.methods.mask_regression import mask_regression
from chaining.engine.weights.methods.masks import masks
from chaining.engine.weights.methods.neighbours import neighbours, pairs
from chaining.engine.weights.methods.projections import projections
from chaining.engine.weights.methods.singular import singular
from chaining.engine.weights.questions.question import Description, Question
from chaining.lazy import remembered
from chaining.theory.divergences import Divergence
from estimators.bracket import Bracket, combine, exactly, floor, refusal

Method = Callable[[Question], Bracket]

IDENTIFIED = (
    "in a finite pool, exact weights can identify the training set; this is the value if they "
    "do, as for a deterministic learner"
)
TOO_FINE = (
    "these runs cannot resolve how W depends on the data; that takes more runs, or a bound that "
    "needs fewer: chained MI in the individual view, or losses in a pool design"
)

# From the cheapest to the costliest. A tier is asked only while no estimate stands.
TIERS: list[list[Method]] = [
    [singular],
    [regression, gaussian_sum],
    [counts, masks, mask_regression, projections],
    [pairs],
    [neighbours],
    [critic],
]


def answer(question: Question) -> Bracket:
    """What the methods and the caps show together."""
    about, divergence = question.about, question.divergence
    asked = _unweighted(about, divergence) if question.weights is None else _ask(question)
    findings = list(asked.values())
    needed = combine(findings).status != "estimate"
    return combine([refusal(TOO_FINE), *caps(question, needed=needed), *findings])


def caps(question: Question, *, needed: bool) -> list[Bracket]:
    """Every cap as a ceiling. Those that are slow to find are left out unless they are `needed`."""
    about, divergence, options = question.about, question.divergence, question.data.options
    if divergence.is_transport:
        certifiable = about.kind == "weights" and (options.data_range or options.data_orlicz)
        found = [own_data(question)] if needed or certifiable else []
        found += [between_cells(question)] if needed else []
    else:
        found = [revealed_sample(question), entropy(question)]
    reason = IDENTIFIED if may_name_sample(about) else TOO_FINE
    found = [each.as_ceiling(reason) for each in found]
    if divergence.is_information:
        noised = exactly(about.nats * question.data.seen.share, "the Gaussian noise on W")
        found += [
            each.scaled(divergence.scale).as_ceiling(each.reason or reason)
            for each in (noised, question.data.trajectory)
        ]
    return [each for each in found if each.resolved]


@remembered
def _unweighted(about: Description, divergence: Divergence) -> dict[Method, Bracket]:
    return _ask(Question(about, divergence))


def _ask(question: Question) -> dict[Method, Bracket]:
    about, divergence = question.about, question.divergence
    core = replace(question, about=without_idle_weights(about))

    def find(method: Method) -> Bracket:
        found = method(core)
        if found.status == "estimate" and about.data.seen.fresh and may_name_sample(about):
            return floor(found.low, found.method)
        return replace(found, modelled=found.modelled and not about.control)

    # Shuffled labels can be counted even where the real ones have an exact answer.
    replayed = to_replay(_unweighted(about.real, divergence)) | {counts} if about.real else None
    # Past the counts, a ceiling is all that any method finds for transport.
    return ask(TIERS, find, replayed, counts if divergence.is_transport else None)


@dataclass
class Answers:
    """W on one part of the runs, and on all of them."""

    w: Description
    whole: Description

    def about(
        self, description: Description, divergence: Divergence, weights: np.ndarray | None = None
    ) -> Bracket:
        if weights is None:
            return _remembered_answer(description, divergence)
        return answer(Question(description, divergence, weights))

    def about_w(self, divergence: Divergence, weights: np.ndarray | None = None) -> Bracket:
        """Without weights nothing about W itself was chosen from the runs, so all of them serve."""
        return self.about(self.whole if weights is None else self.w, divergence, weights)


@remembered
def _remembered_answer(about: Description, divergence: Divergence) -> Bracket:
    return answer(Question(about, divergence))
