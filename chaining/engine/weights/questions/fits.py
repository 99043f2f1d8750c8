"""What is fitted to fresh samples once, and read by several methods. Runs follow `order_of`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chaining.engine.weights.questions.data import Data
from chaining.engine.weights.questions.question import Description, remembered
from chaining.theory.views import VIEWS
from estimators.arrays.features import one_hot, standardize
from estimators.fitted import gaussian
from estimators.fitted.additive import AdditiveModel
from estimators.fitted.bilinear import Bilinear
from estimators.fitted.convolution import gaussian_information
from estimators.fitted.edges import edges
from estimators.fitted.linear_fit import SIGNIFICANT, Fit, is_gaussian
from estimators.fitted.ratio import Ratio, fitted_runs
from estimators.fitted.towers import Towers
from estimators.ladder import RUNS_TO_FIND_NOTHING
from estimators.neighbours.across_runs import AcrossRuns

MAX_RUNS = 20_000  # past this the allowance for a model is larger than the noise
MAX_COORDINATES = 8  # of data that are ranked along one line
FEW_DIMENSIONS = 2  # of W and of the data, in which a ladder can check a model
FEWEST_RUNS, MAX_INPUTS = 80, 128  # of a critic
CONTROL_STEPS = 30
# Both are calibrated by `python -m benchmarks.many_weights`.
ACCOUNTED = 0.95  # of what an exact sum would hold. A critic that finds this much needs no second
TOLERATED = 0.015  # the share of its information that a critic may be shown to miss


@remembered
def line_of(data: Data) -> AcrossRuns | None:
    seen = data.seen
    if not seen.fresh or seen.coordinates > MAX_COORDINATES:
        return None
    return AcrossRuns(seen.points, np.random.default_rng(seen.seed))


def in_few_dimensions(about: Description) -> bool:
    if about.points is not None and not about.discrete and about.points.shape[1] > FEW_DIMENSIONS:
        return False
    return (line := line_of(about.data)) is not None and line.dimensions <= FEW_DIMENSIONS


def on_single_points(about: Description) -> bool:
    seen = about.data.seen
    return seen.fresh and seen.independent and (seen.m == 1 or not seen.view.whole_sample)


@remembered
def by_points(about: Description) -> Description:
    """The same runs in the individual view. Where no pool is held fixed, its points are fresh."""
    seen = about.data.seen
    if not seen.view.given and (seen.m == 1 or not seen.view.whole_sample):
        return about
    data = replace(about.data, seen=replace(seen, view=VIEWS["individual"]), memo={})
    return replace(about, data=data, real=about.real and by_points(about.real), memo={})


@remembered
def order_of(data: Data) -> np.ndarray:
    """The runs that are fitted, in a random order. The log's own order may follow W."""
    return np.random.default_rng(data.seen.seed).permutation(len(data.seen))[:MAX_RUNS]


@remembered
def model_of(data: Data) -> AdditiveModel:
    return AdditiveModel(data.seen.samples(order_of(data)))


@remembered
def fit_of(about: Description) -> Fit | None:
    """Labels have no scale of their own. They are fitted if they are two, or name exact sums."""
    if not on_single_points(about):
        return None
    order = order_of(about.data)
    w = None if about.points is None else about.points[order]
    if about.labels.max() == 1:
        w = about.labels[order, None].astype(float)
    elif about.discrete:
        w = model_of(about.data).sums_named_by(about.labels[order])
    return None if w is None else model_of(about.data).fit(w, richer=not about.control)


@dataclass(frozen=True, eq=False)
class Sum:
    """The fit as Σ aᵢ f(Xᵢ) plus noise, along the k canonical axes that it explains."""

    fit: Fit
    outputs: np.ndarray  # (R, k)
    terms: np.ndarray  # (r, m, k) f(X) with variance 1, in the first runs
    shares: list[np.ndarray]  # (k,) the value, and the two ends
    weights: np.ndarray  # (n,) the a of each group of positions
    masses: np.ndarray  # (n,) the share of the positions in each group

    def correlations(self, shares: np.ndarray) -> np.ndarray:
        return np.outer(self.weights, np.sqrt(shares))

    @cached_property
    def ratio(self) -> Ratio:
        rho, (runs, m, _) = self.correlations(self.shares[0]), self.terms.shape
        critic = gaussian.sum_ratio(self.outputs, self.terms, rho, self.masses)
        return Ratio.of(critic, self.outputs[:runs], m)

    @cached_property
    def has_gaussian_terms(self) -> bool:
        return is_gaussian(self.terms.reshape(-1, self.terms.shape[2]))


@remembered
def sum_of(about: Description) -> Sum:
    """Only where `fit_of` has a fit."""
    fit, m = fit_of(about), about.data.seen.m
    assert fit is not None
    k = int(np.clip(np.count_nonzero(fit.canonical[0]), 1, MAX_INPUTS))
    axes, shares = fit.canonical[1][:, :k], [each[:k] for each in fit.share_ends(about.data.z)]
    terms = model_of(about.data).terms(fit, axes)
    terms = standardize(terms.reshape(-1, k)).reshape(terms.shape)
    groups = gaussian.grouped(np.full(m, m**-0.5) if fit.positions is None else fit.positions)
    return Sum(fit, fit.outputs @ axes, terms, shares, *groups)


@remembered
def leaves_noise(about: Description) -> bool:
    """Whether a sum is found, and tests with the power to object take the rest for noise."""
    fit = None if about.discrete else fit_of(about)
    if fit is None or len(fit.basis) < RUNS_TO_FIND_NOTHING:
        return False
    found = fit.canonical[0].sum() > SIGNIFICANT * fit.error
    return bool(found and fit.leaves_noise and fit.ignores(sum_of(about).terms))


@dataclass(frozen=True, eq=False)
class Challenge:
    """The critic that scores best on held-out runs. Scores are nats, with a standard error."""

    critic: Bilinear | Towers
    bilinear: Bilinear  # whose statistics are searched for edges
    ratio: Ratio
    fitted: int
    exact_sum: float  # what W would hold as an exact sum of Gaussian terms

    @property
    def own(self) -> tuple[float, float]:
        return self.ratio.information(slice(self.fitted))

    @property
    def held_out(self) -> tuple[float, float]:
        return self.ratio.information(slice(self.fitted, None))

    def floor(self, z: float) -> float:
        """Half a standard error more pays for choosing the critic, and when to stop it."""
        return max(self.held_out[0] - (z + 0.5) * self.held_out[1], 0)

    @property
    def accounts_for_w(self) -> bool:
        return self.held_out[0] >= ACCOUNTED * self.exact_sum

    @cached_property
    def misses_edges(self) -> bool:
        """About a hundred places are searched, which costs one standard error more."""
        found = edges(self.critic, self.bilinear, starts=3 if self.accounts_for_w else 8)
        least = max(nats - (SIGNIFICANT + 1) * error for nats, error in found)
        return bool(least > TOLERATED * max(self.own[0], 0))


@remembered
def challenge(about: Description) -> Challenge | None:
    """For independent runs. A control briefly trains the critic that won on the real runs."""
    seen, w = about.data.seen, about.points
    if about.discrete and about.labels.max() < MAX_INPUTS:
        w = one_hot(about.labels)
    if w is None or len(w) < FEWEST_RUNS or max(w.shape[1], seen.coordinates) > MAX_INPUTS:
        return None
    rng, order = np.random.default_rng(seen.seed), order_of(about.data)
    w, points = w[order], seen.points[order]
    if not (np.ptp(w, axis=0).any() and np.ptp(points, axis=(0, 1)).any()):
        return None
    fitted, k = fitted_runs(*points.shape[:2]), points.shape[1]
    steps = {"steps": CONTROL_STEPS} if about.control else {}
    bilinear = Bilinear(w, points, fitted, rng, **steps)
    exact_sum = bilinear.w.shape[1] * float(gaussian_information(1, 1 if k == 1 else seen.m))

    def scored(critic: Bilinear | Towers) -> Challenge:
        return Challenge(
            critic, bilinear, Ratio.of(critic, bilinear.w, k).clipped(), fitted, exact_sum
        )

    if about.real:
        real = challenge(about.real)
        by_towers = real is not None and real.critic is not real.bilinear
        return scored(Towers(w, points, fitted, rng, **steps) if by_towers else bilinear)
    first = scored(bilinear)
    if first.accounts_for_w:
        return first
    return max(first, scored(Towers(w, points, fitted, rng)), key=lambda each: each.held_out[0])
