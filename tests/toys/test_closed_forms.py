"""Closed forms against independently computed values, and samplers against closed forms."""

import numpy as np
import pytest
from scipy import stats

from toys import Circle, Direction, GaussianMean, Gibbs, TwoModes, UniformMean

TOYS = [
    UniformMean(0.3),
    UniformMean(0.25, 4),
    Direction(0.5),
    Direction(8),
    Circle(0.2),
    GaussianMean(5, 3, 2.0),
    Gibbs(),
    TwoModes(1.0, 0.5),
]


@pytest.mark.parametrize("toy", TOYS, ids=lambda toy: type(toy).__name__)
def test_the_sampled_gap_is_the_closed_form(toy):
    log = toy.sample(200_000, rng=0)
    gaps = log["test_loss"] - log["train_loss"]
    assert gaps.mean() == pytest.approx(toy.gap, abs=4 * stats.sem(gaps))
    assert (log["w"].ndim, log["s"].ndim) == (2, 3)
    assert np.array_equal(toy.sample(9, rng=1)["w"], toy.sample(9, np.random.default_rng(1))["w"])


@pytest.mark.parametrize("theta", [1 / 2, 1 / 8, 1 / 256])
def test_example_1(theta):
    toy = UniformMean(theta)
    assert toy.unchained_wasserstein == pytest.approx(2 * theta / 3)
    assert toy.chained_wasserstein("nearest") == pytest.approx(10 / 9 * theta**2, rel=1e-8)
    assert toy.chained_wasserstein("pair") == pytest.approx(1.1265669665 * theta**2, rel=1e-8)
    assert toy.chained_wasserstein("dyadic") == pytest.approx(theta + theta**2 / 9, rel=1e-8)


def test_example_1_in_nine_dimensions():
    toy = UniformMean(1 / 4, 9)
    assert toy.unchained_wasserstein == pytest.approx(2 * (1 + 8 / 4))
    assert toy.chained_wasserstein("nearest") == pytest.approx(10 / 9 * 3 * (1 + 8 / 16))


@pytest.mark.parametrize(
    ("a", "gap", "chains"),
    [
        (2, 0.5837431008, [7.710336, 8.098573, 4.433134]),
        (8, 0.1260133762, [1.560623, 1.642574, 1.144428]),
        (32, 0.0312652925, [0.383691, 0.403945, 0.276272]),
    ],
)
def test_example_2(a, gap, chains):
    toy = Direction(a)
    assert toy.gap == pytest.approx(gap)
    found = [toy.chained_mi(cells) for cells in ("nearest", "pair", "ternary")]
    assert found == pytest.approx(chains, abs=2e-6)


def test_example_2_unchained_and_as_printed():
    toy = Direction(2)
    assert toy.printed_gap == pytest.approx(0.3113596727)
    assert toy.unchained_wasserstein_range == pytest.approx((1.0961901881, 1.6799332889))
    assert toy.printed_unchained_wasserstein_range == pytest.approx((0.7615806027, 2.5666589614))


def test_circle():
    assert Circle(1 / 20).classical_chained_mi == pytest.approx(1.101387, abs=1e-6)
    assert Circle(1 / 100).classical_chained_mi == pytest.approx(0.236445, abs=1e-6)
    assert Circle(1).classical_chained_mi == pytest.approx(19.035241, abs=1e-6)
    assert Circle(1).ternary_chained_mi == pytest.approx(Direction(1e-9).chained_mi("ternary"))


def test_gaussian_mean_against_its_conditional_law():
    toy, posterior = GaussianMean(4, sigma=3.0), stats.norm(0, 3 * 0.75**0.5)
    assert toy.information == pytest.approx(stats.norm(0, 3).entropy() - posterior.entropy())
    u = (np.arange(1000) + 0.5) / 1000
    moves = stats.norm(0, 1.5).ppf(u)[:, None] + posterior.ppf(u) - stats.norm(0, 3).ppf(u)
    assert toy.wasserstein == pytest.approx(np.abs(moves).mean(), rel=1e-3)
    assert 1 < GaussianMean(100, 3, 2.0).centred_mi / GaussianMean(100, 3, 2.0).gap < 1.01


def test_two_modes_puts_every_chain_above_the_unchained_bounds():
    toy = TwoModes()
    log = toy.sample(200_000, rng=0)
    w, x = log["w"].ravel(), log["s"].ravel()
    distance = stats.wasserstein_distance(x, x[w > 0])
    assert distance == pytest.approx(toy.unchained_wasserstein, rel=0.02)
    information = np.log1p(np.sign(w) * x).mean()
    assert np.sin(1) * (2 * information) ** 0.5 == pytest.approx(toy.unchained_mi, rel=0.02)
    assert (w * np.sin(x)).mean() == pytest.approx(toy.chain_floor, rel=0.02)
    assert toy.gap < toy.unchained_wasserstein < toy.unchained_mi < toy.chain_floor


@pytest.mark.parametrize(
    ("toy", "arguments"),
    [
        (UniformMean, [0]),
        (UniformMean, [0.5, 1.5]),
        (Direction, [np.nan]),
        (Circle, [2]),
        (GaussianMean, [1]),
        (TwoModes, [1, 2]),
    ],
)
def test_bad_parameters_are_refused(toy, arguments):
    with pytest.raises(ValueError, match="not"):
        toy(*arguments)
