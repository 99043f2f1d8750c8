import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.uniform import by_search
from chaining import uniform
from chaining.cumulants import Cumulant, orlicz_cosh, sub_gaussian
from chaining.errors import InputError
from chaining.nets import BallNet, BoxNet, GridNet, SphereNet
from chaining.studies import generative
from chaining.uniform.denoising import noise_cumulant

MEAN_SIZE = math.sqrt(2 / math.pi)  # E|y| for a standard normal y
ASSUMPTIONS = {
    "lipschitz": math.sqrt(2 + 2 * MEAN_SIZE),
    "averaged_lipschitz": 1 + MEAN_SIZE,
    "x": sub_gaussian(1),
    "y": Cumulant(lambda lam: 2 * lam**2 / (1 - lam**2), limit=1),
}
LAW = uniform.uniform_law(uniform.ball(5), **ASSUMPTIONS)
DIFFUSION = uniform.Diffusion(2, times=[0.5, 1], weights=0.5)
GAN = uniform.gan(
    uniform.ball(2),
    data_lipschitz=(1, math.sqrt(2)),
    noise_lipschitz=(2 * MEAN_SIZE, 2),
    x=orlicz_cosh(2.780776406404, 1),
    y=orlicz_cosh(2.309401076759, 2),
)


def close(value):
    return pytest.approx(value, rel=1e-8, abs=0)


def score_matching(diffusion=DIFFUSION, **options):
    model = uniform.ScoreModel(1, 1, 1, 1, 1)
    return uniform.score_matching(uniform.ball(6), diffusion, model, data_radius=1, **options)


def test_theorem_3_5():
    assert uniform.ball(1).integral() == close(1.352581358255)
    assert uniform.ball(1).entropy(10**6) * 1000 == close(15.30271120846)
    few, many = (uniform.rademacher_bound(n=n, dimension=5, lipschitz=1) for n in (20, 1000))
    assert (few.value, few.vacuous) == (close(7.158545913595), True)
    assert (many.value, many.vacuous) == (close(1.082065086604), False)
    assert many.value / 2.262741699797 == close(15.30271120846 / 32)  # against (38)


@pytest.mark.parametrize("dimension", [1, 7, 400])
@pytest.mark.parametrize("n", [1, 30, 1000, 10**9])
def test_the_closed_form_agrees_with_a_search_and_a_function(n, dimension):
    value = uniform.rademacher_bound(n=n, dimension=dimension, lipschitz=1).value
    assert value == pytest.approx(by_search(n, dimension), rel=1e-5)
    cover = uniform.function_covering(lambda eps: dimension * math.log1p(6 / eps), diameter=6)
    assert cover.entropy(n) == close(3 * value) == uniform.ball(dimension, 3).entropy(n)


@pytest.mark.parametrize("n", [5, 200, 10**8])
@pytest.mark.parametrize("net", [BoxNet(0, 3, 2), BallNet(1, 9), SphereNet(3), GridNet(0, 1, 6, 2)])
def test_a_net_is_integrated_as_its_steps(net, n):
    radii = np.array([net.radius(level) for level in range(60)])
    sizes = np.array([net.log_size(level) for level in range(60)])
    edges = np.geomspace(1e-9, net.diameter / 2, 400_001)
    heights = np.sqrt(np.minimum(n / 2, sizes[np.searchsorted(-radii, -edges[:-1])]))
    expected = 8 * math.sqrt(2 / n) * heights @ np.diff(edges)
    assert uniform.net_covering(net).entropy(n) == pytest.approx(expected, rel=1e-4)


def test_a_box_is_covered_by_a_grid():
    grid = uniform.function_covering(lambda eps: 2 * math.log(math.ceil(2.5 / eps)), diameter=5)
    assert 1 < uniform.box([3, 4]).entropy(100) / grid.entropy(100) < 1.1


def test_the_uniform_law_and_optimization():
    size = {"n": 1000, "m": 10}
    corollary = uniform.uniform_law(uniform.ball(5), **ASSUMPTIONS, best_eta=False)
    assert LAW.mean(**size).value == close(3.912665309704) == corollary.mean(**size).value
    assert corollary.mean(n=20).value > LAW.mean(n=20).value
    assert LAW.tail(0.2, **size).value == close(6.253956648439e-07)
    training = uniform.optimization(LAW, optimization_error=0.01, form="paper")
    assert training.mean(**size).value == close(7.835330619407)
    assert training.tail(0.2, **size).value == close(0.02811712352379)
    assert training.probability(7.8, **size).vacuous


def test_theorem_5_1():
    size, paper, tight = {"n": 10**6, "m": 10}, score_matching(form="paper"), score_matching()
    assert DIFFUSION.schedule()[2] == close([0.7950600976206501, 0.9298734950321937])
    assert paper.constants == close(
        {
            **{"A_Theta": 4.452034926176, "B_Theta": 6.040922002727, "C_Theta": 2.549243259886},
            **{"D_Theta": 3.496785275592, "A_X": 2.955249650584, "B_X": 3.965613505093},
            **{"A_Y": 6.040922002727, "B_Y": 4.117639812605, "H": 7.925409119647},
            **{"E_L": 22.21178104287, "E_L2": 649.2385967052},
            **{"K_Y": 0.01877485208803, "sigma_Y": 1.183012701892},
        }
    )
    assert (paper.x(0.01) + 10 * paper.y(0.001)) / 0.01**2 == close(315.0979650356)
    assert paper.mean(**size).terms["C"] == close(1.691265869553)
    assert paper.tail(0.5, **size).log_value == close(-49.58775280645)
    assert paper.error(0.05, **size).terms["t"] == close(0.1228950214248)
    assert replace(tight, x=paper.x).tail(0.5, **size).log_value == close(-138.9345461478)
    assert tight.tail(0.5, **size).log_value < -139


def test_the_noise_cumulant():
    assert noise_cumulant(2, 1, 1)(0.05) == close(0.09938930059174)
    for dimension, sigma in [(1, 0.75), (2, 1.183012701892), (10, 4.80577276379)]:
        cumulant = noise_cumulant(dimension, 1, 1)
        assert cumulant.limit == close(1 / (10 * sigma))
        y, other = np.random.default_rng(0).normal(size=(2, 50_000, dimension))
        sizes = np.linalg.norm([y, other, y - other], axis=2)
        lam = cumulant.limit / 2
        measured = np.log(np.cosh(lam * (1 + sizes[0] + sizes[1]) * sizes[2]).mean())
        assert 1 < cumulant(lam) / measured < 1.3


def test_noise_that_varies_with_time():
    diffusion = uniform.Diffusion(1, times=[2], weights=1, drift=0, sigma=lambda time: time)
    assert diffusion.schedule()[2] == close([math.sqrt(8 / 3)])
    assert replace(diffusion, sigma=3).schedule()[2] == close([3 * math.sqrt(2)])


def test_theorems_5_4_and_5_6():
    mean, tail = GAN.mean(n=10**4, m=5), GAN.tail(0.2, n=10**4, m=5)
    assert (mean.terms["C"], mean.value) == close((1.226412513004, 2.452825026008))
    assert tail.value == close(0.2204224155346)
    lam = 0.0030244191
    assert tail.log_value == close(-(10**4) * (lam * 0.1 - GAN.x(lam) - 5 * GAN.y(lam / 5)))


@pytest.mark.parametrize("law", [LAW, GAN, score_matching(), score_matching(form="paper")])
@pytest.mark.parametrize(("delta", "n", "m"), [(0.05, 1000, 7), (1e-200, 30, 2), (0.9, 10**9, 40)])
def test_each_inverse_returns_its_input(law, delta, n, m):
    error = law.error(delta, n=n, m=m).value
    assert 1 - 1e-7 < law.probability(error, n=n, m=m).value / delta <= 1
    assert law.samples(error, delta=delta, m=m).value == n
    assert law.reuse(error, delta=delta, n=n).value == m
    assert law.samples(law.mean(n=n, m=m).value, m=m).value == n


def test_the_samples_for_a_rademacher_complexity():
    target = uniform.rademacher_bound(n=12345, dimension=3, lipschitz=2).value
    assert uniform.rademacher_samples(target, dimension=3, lipschitz=2).value == 12345


def test_the_uniform_law_holds_for_a_product_of_normals():
    """g = θ·(x + y) on the unit ball of R³, so the supremum is the norm of a sample mean."""
    n, m, delta, rng = 50, 4, 0.1, np.random.default_rng(0)
    suprema = np.linalg.norm(rng.normal(size=(4000, 3)), axis=1) * math.sqrt((1 + 1 / m) / n)
    difference = sub_gaussian(math.sqrt(6))  # cosh‖v‖ ≤ Π cosh v_i
    law = uniform.uniform_law(uniform.ball(3), lipschitz=math.sqrt(6), x=difference, y=difference)
    assert suprema.mean() < law.mean(n=n, m=m).value
    t = law.error(delta, n=n, m=m).terms["t"]
    assert np.mean(suprema > suprema.mean() + t) <= delta


def test_the_expected_gap_takes_the_smaller_cover():
    for net, cover in [(BallNet(1, 30), uniform.ball(30)), (SphereNet(2), None)]:
        entropy = (cover or uniform.net_covering(net)).entropy(500)
        assert uniform.expected_gap(net, m=500, lipschitz=3).value == close(6 * entropy)


@pytest.mark.parametrize("study", [generative.dsm_errors, generative.gan_errors])
def test_trained_models_improve_with_data_and_reuse_and_stay_below_the_bound(study, monkeypatch):
    monkeypatch.setattr(generative, "SIZES", (16, 256))
    monkeypatch.setattr(generative, "REUSES", (1, 16))
    sweep = study(rng=1)
    for m in (1, 16):
        errors, bounds = sweep[f"error, m = {m}"], sweep[f"bound, m = {m}"]
        assert 0 < errors.values[1] < errors.values[0] / 2
        assert np.all(np.max(errors.intervals, axis=1) < bounds.values)
    for kind in ("error", "bound"):
        assert sweep[f"{kind}, m = 16"].values[1] < sweep[f"{kind}, m = 1"].values[1]


@pytest.mark.parametrize("train", [generative.train_score_model, generative.train_gan])
def test_training_on_ample_data_reaches_the_population_optimum(train):
    error, slack = train(200_000, 1, np.random.default_rng(0))
    assert 0 < error < (1e-4 if train is generative.train_score_model else 1e-2)
    assert slack < 1e-6


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: uniform.rademacher_bound(n=0, dimension=1, lipschitz=1), "n must"),
        (lambda: uniform.rademacher_bound(n=9, dimension=1.5, lipschitz=1), "dimension"),
        (lambda: uniform.rademacher_bound(n=9, dimension=1, lipschitz=-1), "lipschitz"),
        (lambda: LAW.error(1.5, n=10), "delta"),
        (lambda: LAW.reuse(0.01, delta=0.1, n=10), "no m .* falls only to"),
        (lambda: replace(LAW, x=None).error(0.1, n=10), "^x"),
        (lambda: replace(LAW, y=None).error(0.1, n=10), "^y"),
        (
            lambda: uniform.uniform_law(uniform.ball(1), lipschitz=1, averaged_lipschitz=2),
            "averaged",
        ),
        (lambda: uniform.expected_gap(None, m=10, lipschitz=1), "net is fitted"),
        (lambda: uniform.function_covering(lambda eps: -1, 1).entropy(9), "log_size"),
        (lambda: score_matching(replace(DIFFUSION, times=[0, 1])), "times"),
        (lambda: score_matching(replace(DIFFUSION, weights=[1, -1])), "weights"),
        (lambda: score_matching(replace(DIFFUSION, weights=[1, 1, 1])), "weights"),
        (
            lambda: uniform.gan(uniform.ball(1), data_lipschitz=(2, 1), noise_lipschitz=(1, 1)),
            "data",
        ),
    ],
)
def test_bad_arguments_are_named(call, name):
    with pytest.raises(InputError, match=name):
        call()
