"""Every divergence and view of a sum with Gaussian noise, from its explicit ratio.

It stands only where `regression` does, which answers for MI with one point.
"""

from dataclasses import replace

import numpy as np

from chaining.engine.inference.counts import needs_support
from chaining.engine.weights.methods import laws, regression
from chaining.engine.weights.questions.fits import (
    FEWEST_RUNS,
    Sum,
    by_points,
    fit_of,
    in_few_dimensions,
    leaves_noise,
    order_of,
    sum_of,
)
from chaining.engine.weights.questions.question import Description, Question, remembered
from estimators.arrays.features import standardize
from estimators.bracket import Bracket, refusal
from estimators.fitted import gaussian
from estimators.fitted.convolution import gaussian_information
from estimators.fitted.linear_fit import EXACT, is_gaussian

NEARLY_GAUSSIAN = 0.1  # the share of the information that the shape of the terms may add
MAX_RUNS, MAX_POINTS = 1024, 20_000  # whose whole sample is drawn again; that are tested


def gaussian_sum(question: Question) -> Bracket:
    question = question.independent
    divergence, seen, about = question.divergence, question.data.seen, by_points(question.about)
    whole = seen.view.whole_sample or (seen.m == 1 and not seen.view.given)
    answered = question.is_fresh_information and (seen.m == 1 or not whole)
    if answered or about.discrete or about.may_identify or not _holds(about, whole):
        return refusal("")
    model = sum_of(about)
    if divergence.is_transport and not seen.view.given and _is_linear(about.real or about):
        found = _transport(question, model, whole=whole)
    elif whole:
        found = _whole_sample(question, model)
    elif needs_support(divergence) and _may_rule_data_out(model):
        return refusal("")
    else:
        found = laws.from_ratio(question, model.ratio, regression.information(about))
    # On one weight the tests of the residuals have least power, and counts can confirm the model.
    countable = model.fit.outputs.shape[1] == 1 and seen.fresh and in_few_dimensions(question.about)
    return replace(found, modelled=countable and not (whole or model.fit.exact))


def _may_rule_data_out(model: Sum) -> bool:
    """Bounded terms do, if there is no noise."""
    return model.shares[0][0] > 1 - regression.SLIGHT and not model.has_gaussian_terms


def _holds(about: Description, whole: bool) -> bool:
    """With the whole sample, any of the residual that is not noise could tell without limit."""
    seen = about.data.seen
    if len(seen) < FEWEST_RUNS or (fit := fit_of(about)) is None:
        return False
    if about.control:
        return True
    if not (fit.exact or (fit.leaves_gaussian and leaves_noise(about))):
        return False
    shares = fit.canonical[0]
    blurred = seen.continuous.all() or shares[0] <= 1 - 1 / seen.m
    if whole and (fit.bends or not blurred or (shares[0] > 1 - EXACT and not fit.exact)):
        return False
    found, plain = regression.information(about), gaussian_information(shares, seen.m).sum()
    if not found.resolved or (found.modelled and not regression.survives(about, found)):
        return False
    return fit.positions is not None or abs(found.value - plain) <= NEARLY_GAUSSIAN * plain


@remembered
def _is_linear(about: Description) -> bool:
    """Whether the terms are linear in Gaussian data."""
    fit, points = fit_of(about), about.data.seen.points
    linear = fit is not None and len(fit.blocks) == 1
    return linear and is_gaussian(points.reshape(-1, points.shape[2])[:MAX_POINTS])


def _whole_sample(question: Question, model: Sum) -> Bracket:
    divergence, seen, ends, fit = question.divergence, question.data.seen, model.shares, model.fit
    if fit.exact or divergence.is_transport:
        return refusal("")
    if seen.view.given:
        ends = [gaussian.given_pairs(shares, seen.m, fit.positions) for shares in ends]
    nats = [float(gaussian_information(shares, 1).sum()) for shares in ends]
    error = laws.ROUGH + (laws.error_of_bits(nats[0], seen) if seen.view.given else 0)
    if error > 1 or laws.is_out_of_reach(divergence, nats[0]):
        return refusal("")
    if divergence.is_information:
        return laws.with_ends(nats, fit.name, 0, error).scaled(divergence.scale)
    outputs = standardize(model.outputs[:MAX_RUNS])
    values = [laws.of_channel(divergence, outputs, shares) for shares in ends]
    means = [laws.mean_over(question, each) for each in values]
    return laws.with_ends(means, fit.name, divergence.floor, error)


def _transport(question: Question, model: Sum, *, whole: bool) -> Bracket:
    """The mean's shift from below, and the cost of the affine map between the laws from above."""
    metric, seen, (runs, m, k) = question.data.metric, question.data.seen, model.terms.shape
    if not metric.is_norm or (whole and m > 1 and metric.name != "euclidean"):
        return refusal("")
    points = seen.samples(order_of(question.data)[:runs]).reshape(runs * m, -1)
    loadings = model.terms.reshape(-1, k).T @ (points - points.mean(axis=0)) / len(points)
    weights, masses = (np.ones(1), np.ones(1)) if whole else (model.weights, model.masses)
    draws = np.resize(gaussian.normal_draws(k), model.outputs.shape)

    def lengths(moves: np.ndarray) -> np.ndarray:
        return metric.between((moves @ loadings)[..., None, :], np.zeros(1))

    def mapped(shares: np.ndarray) -> np.ndarray:
        rho = np.outer(weights, np.sqrt(shares))[:, None]
        return masses @ lengths(rho * model.outputs - (1 - np.sqrt((1 - rho**2).clip(0))) * draws)

    value, low, high = model.shares
    ends = mapped(value), lengths(masses @ weights * np.sqrt(low) * model.outputs), mapped(high)
    values = [question.divergence.averaged(each) for each in ends]
    means = [laws.mean_over(question, each) for each in values]
    return laws.with_ends(means, model.fit.name, 0)
