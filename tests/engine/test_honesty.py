"""Coverage, false alarms and certified limits, by simulation; and what the runs cannot tell."""

import math

import numpy as np
import pytest
from scipy import stats

from chaining import Runs, estimate
from chaining.cumulants import orlicz
from toys import DIVERGENCES, Gibbs, UniformMean

NAME = "mi/individual/weights"
GAUSSIAN = -math.log1p(-1 / 20) / 2


def gamma_information(shape):
    return stats.gamma(20 * shape).entropy() - stats.gamma(19 * shape).entropy()


LEARNERS = {
    "mean": (lambda s, rng: s.mean(axis=1), GAUSSIAN, 0.01),
    "noisy": (
        lambda s, rng: s.sum(axis=1) + rng.normal(0, 20**0.5, (len(s), 1)),
        -math.log1p(-1 / 40) / 2,
        0.06,
    ),
    "variance": (lambda s, rng: (s**2).mean(axis=1), gamma_information(0.5), 0.02),
    "steep": (lambda s, rng: np.exp(40 * s.mean(axis=1)), GAUSSIAN, 0.02),
    "flat": (lambda s, rng: s.mean(axis=1) ** 7, GAUSSIAN, 0.02),
    "skewed": (lambda s, rng: -stats.norm.logcdf(s).mean(axis=1), gamma_information(1), 0.03),
    "wiggly": (lambda s, rng: np.cos(30 * s).mean(axis=1), GAUSSIAN, 0.12),
}


@pytest.mark.parametrize("learner", LEARNERS)
def test_400_runs_give_an_accurate_value_and_an_interval_that_covers(learner):
    learn, information, tolerance = LEARNERS[learner]
    truth, bounds = math.sqrt(2 * information), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        s = rng.normal(size=(400, 20, 1))
        bounds.append(estimate(Runs(w=learn(s, rng), s=s), NAME)[NAME])
    assert {bound.status for bound in bounds} == {"estimate"}
    assert math.sqrt(np.mean([(bound.value / truth - 1) ** 2 for bound in bounds])) < tolerance
    assert sum(bound.interval[0] <= truth <= bound.interval[1] for bound in bounds) >= 18


def null_log(kind, rng, paired_masks):
    if kind == "continuous":
        return Runs(w=rng.normal(size=300), s=rng.normal(size=(300, 5))), "individual/weights"
    if kind == "discrete":
        return Runs(w=rng.integers(4, size=300), s=rng.integers(3, size=(300, 2))), "full/weights"
    member = paired_masks(rng, 200, 20)
    if kind == "pool":
        return Runs(
            w=rng.integers(2, size=200), x=rng.random(40), member=member, paired=True
        ), "pair/weights"
    return Runs(loss=rng.integers(3, size=member.shape), member=member, paired=True), f"pair/{kind}"


@pytest.mark.parametrize(
    "kind", ["continuous", "discrete", "pool", "loss-difference", "losses/pooled"]
)
def test_no_divergence_cries_wolf(kind, paired_masks):
    alarms = np.zeros(len(DIVERGENCES))
    for seed in range(40):
        runs, family = null_log(kind, np.random.default_rng(seed), paired_masks)
        report = estimate(runs, [f"{divergence}/{family}" for divergence in DIVERGENCES])
        # Under independence the power term is 1, so that bound is ξ times its coefficient.
        for index, bound in enumerate(report.bounds):
            floor = 0.0
            if bound.name.startswith("power"):
                floor = bound.xi.value * {"continuous": 1, "discrete": math.exp(1 / math.e)}.get(
                    kind, 2
                )
            alarms[index] += bound.value is not None and bound.interval[0] > floor * (1 + 1e-9)
    assert alarms.max() <= stats.binom.ppf(0.99, 40, 0.05)
    assert alarms.mean() <= 0.05 * 40


@pytest.mark.parametrize("divergence", ["mi", "tv", "wasserstein"])
def test_small_discrete_logs_are_covered_and_certified(divergence):
    toy, name = Gibbs(), f"{divergence}/individual/weights"
    truth = toy.bound(divergence, "individual")
    bounds = [estimate(Runs(**toy.sample(300, seed)), name, xi=toy.xi)[name] for seed in range(40)]
    assert sum(bound.interval[0] <= truth <= bound.interval[1] for bound in bounds) >= 36
    assert sum(bound.certified < truth for bound in bounds) <= 2
    assert estimate(Runs(**toy.sample(100_000, 0)), name, xi=toy.xi)[name].certified < 1.3 * truth


def test_continuous_data_are_certified_only_under_a_declared_limit():
    toy, name = UniformMean(0.5), "wasserstein/full/weights"
    runs = Runs(**toy.sample(5000, 0))

    def certified(**limits):
        return estimate(runs, name, xi=toy.xi, **limits)[name].certified

    assert certified() is None
    assert 1 / 3 < certified(data_range=(-0.5, 0.5)) < 1.25 / 3
    deviation = orlicz(1, 2).deviation(math.log(20) / 2500)
    assert certified(data_orlicz=(1, 2)) == pytest.approx(1 / 3 + deviation, abs=0.015)


def test_a_parity_of_the_sample_gets_a_ceiling_and_not_a_small_number():
    s = np.random.default_rng(0).integers(2, size=(400, 30))
    bound = estimate(Runs(w=s.sum(axis=1) % 2, s=s), "mi/full/weights").bounds[0]
    assert bound.status == "ceiling"
    assert bound.value == pytest.approx(math.sqrt(2 * math.log(2) / 30), rel=0.01)


def test_a_parity_within_each_point_is_unresolved():
    s = np.random.default_rng(1).normal(size=(400, 20, 12))
    bound = estimate(Runs(w=np.sign(s).prod(axis=2).mean(axis=1) + s[:, 0, 0] / 1e9, s=s), NAME)[
        NAME
    ]
    assert (bound.status, bound.value) == ("unresolved", None)
    assert "more runs" in bound.reason


@pytest.mark.parametrize("learn", [np.max, np.median, lambda s, axis: np.exp(s[:, 3])])
def test_a_learner_that_copies_one_point_has_infinite_information(learn):
    s = np.random.default_rng(2).normal(size=(200, 9))
    assert estimate(Runs(w=learn(s, axis=1), s=s), NAME)[NAME].status == "infinite"


def test_a_little_noise_makes_information_finite():
    rng = np.random.default_rng(3)
    s = rng.normal(size=(20_000, 1))
    bound = estimate(Runs(w=s + rng.normal(0, 0.1, s.shape), s=s), NAME)[NAME]
    assert bound.value == pytest.approx(math.sqrt(math.log(101)), rel=0.02)


def test_transport_in_ten_dimensions_is_a_ceiling_with_a_lower_value():
    rng = np.random.default_rng(4)
    s = rng.normal(size=(1000, 1, 10))
    name = "wasserstein/full/weights"
    linked = estimate(Runs(w=0.8 * s[:, 0] + 0.6 * rng.normal(size=(1000, 10)), s=s), name)[name]
    null = estimate(Runs(w=rng.normal(size=(1000, 10)), s=s), name)[name]
    assert (linked.status, null.status) == ("ceiling", "ceiling")
    assert 2 < linked.interval[0] < 0.8 * stats.chi(10).mean() + 0.1 < linked.value
    assert null.interval[0] == 0
