"""Any divergence in many dimensions, from the density ratio that a critic has learned."""

from chaining.engine.inference.counts import needs_support
from chaining.engine.weights.evidence.critics import UNFINISHED, by_critic, challenge, may_estimate
from chaining.engine.weights.evidence.laws import from_ratio
from chaining.engine.weights.evidence.neighbours import in_few_dimensions
from chaining.engine.weights.evidence.regression import may_name_sample
from chaining.engine.weights.evidence.sums import by_points, fit_of, sum_of
from chaining.engine.weights.questions.question import Description, Question
from estimators.bracket import Bracket, floor, refusal


def critic(question: Question) -> Bracket:
    question = question.independent
    about, divergence, seen = question.about, question.divergence, question.data.seen
    if seen.conditional or may_name_sample(about) or about.kind == "cells" or about.data.quick:
        return refusal("it needs weights or their directions, on fresh samples")
    if not seen.view.whole_sample:
        about = by_points(about)
    one_weight = about.points is not None and about.points.shape[1] == 1
    if not about.data.seen.fresh or (one_weight and seen.fresh and in_few_dimensions(about)):
        return refusal("it is for many dimensions, and one point or a fresh sample")
    about_w = about.kind == "weights" and seen.fresh and question.weights is None
    wants_floor = about_w and divergence.is_mean and not divergence.is_transport
    if not (may_estimate(about) or wants_floor):
        return refusal("a floor alone would be of no use")
    found, best = by_critic(about), challenge(about)
    if question.is_fresh_information or best is None:
        return found.scaled(divergence.scale)
    # A smooth critic cannot show that no data are ruled out.
    if not needs_support(divergence) or about.control or _allows_any_point(about):
        read = from_ratio(question, best.ratio, found)
        if read.resolved:
            return read
    least = 0.0
    if wants_floor and divergence.generator:
        value, error = best.ratio.variational(divergence.generator, slice(best.fitted, None))
        least = divergence.scale * (value - about.data.strict_z * error)
    return floor(least, found.method, found.reason or UNFINISHED)


def _allows_any_point(about: Description) -> bool:
    """Gaussian noise can offset what one point adds to W, and so can the others' Gaussian terms."""
    if (fit := fit_of(about)) is None:
        return False
    noisy = fit.leaves_gaussian and not fit.exact
    return noisy or (fit.is_significant and sum_of(about).has_gaussian_terms)
