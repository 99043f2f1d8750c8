"""Enumeration against independently computed values, and samplers against enumeration."""

import numpy as np
import pytest

from toys import DIVERGENCES, VIEWS, FiniteProblem, Gibbs

COLUMNS = ["mi", "wasserstein", "power", "chi2", "tv", "lautum", "power-centred"]
TERMS = {
    "full": [0.7501865, 0.5066008, 1.2497427, 0.6746906, 0.5696282, 0.9721315, 0.7495711],
    "individual": [0.4885214, 0.3123915, 1.1101108, 0.4158548, 0.3666264, 0.5365890, 0.4820229],
    "supersample": [0.5456067, 0.3141650, 1.1288692, 0.4167997, 0.3835611, 0.6754429, 0.5237803],
    "pair": [0.3440000, 0.1592240, 1.0529563, 0.2143311, 0.2143311, 0.3807289, 0.3297227],
}
TERMS_OF_SIGN = {
    "full": [0.6379858, 0.4687889, 1.1692025, 0.5755220, 0.5123040, 0.7735458, 0.6058337],
    "individual": [0.4233258, 0.3123915, 1.0853546, 0.4007854, 0.3471927, 0.4398953, 0.4218940],
    "supersample": [0.4606223, 0.2741558, 1.0913095, 0.3492553, 0.3163651, 0.5382056, 0.4369857],
    "pair": [0.2980628, 0.1561957, 1.0416698, 0.2082746, 0.2082746, 0.3122737, 0.2916779],
}
BOUNDS = {
    "full": [0.3978465, 0.4477761, 1.3540974, 0.3246675, 0.4272212, 0.7290986, 0.3975201],
    "individual": [0.3663911, 0.3904894, 0.7554669, 0.2830029, 0.2749698, 0.4024418, 0.3280324],
    "supersample": [0.5787033, 0.5553706, 2.4462617, 0.4420829, 0.5753417, 1.0131643, 0.5555529],
    "pair": [0.5160000, 0.3980599, 1.5794345, 0.3214966, 0.3214966, 0.5710933, 0.4945841],
}


@pytest.mark.parametrize("view", VIEWS)
def test_gibbs_matches_the_reference(view):
    toy, close = Gibbs(), {"abs": 1e-7}
    assert toy.gap == pytest.approx(0.18847742524064542)
    assert [toy.term(d, view) for d in COLUMNS] == pytest.approx(TERMS[view], **close)
    of_sign = [toy.term(d, view, cells=[0, 0, 1, 1]) for d in COLUMNS]
    assert of_sign == pytest.approx(TERMS_OF_SIGN[view], **close)
    assert [toy.bound(d, view) for d in COLUMNS] == pytest.approx(BOUNDS[view], **close)


def test_the_gradient_constants_of_the_squared_loss_are_those_of_x():
    xi = Gibbs().xi
    assert xi["gradient.lipschitz"] == pytest.approx(1)
    assert xi["gradient.bound"] == pytest.approx(1)
    assert xi["gradient.std"] == pytest.approx((0.7 - 0.3**2) ** 0.5)


@pytest.mark.parametrize("seed", range(12))
def test_every_bound_holds_on_random_problems(seed):
    toy, power = FiniteProblem.random(seed), [1.5, 2, 3][seed % 3]
    w = toy.hypotheses.ravel()
    parents = w[[1, 1, 2, 2]]
    radii = [np.abs(parents - w[1]).max(), np.abs(w - parents).max()]
    for divergence in (*DIVERGENCES, "power-centred"):
        for view in VIEWS:
            chained = toy.chained_bound(divergence, view, [0, 0, 1, 1], radii, power)
            assert min(toy.bound(divergence, view, power), chained) >= abs(toy.gap) - 1e-12


@pytest.mark.parametrize("seed", range(4))
def test_both_samplers_follow_the_kernel(seed):
    toy, runs = FiniteProblem.random(seed), 40_000
    pools = toy.sample_pools(runs, seed)
    assert pools["member"].reshape(runs, -1, 2).sum(axis=2).tolist() == [[1] * toy.m] * runs
    held_out = pools["loss"][~pools["member"]].mean() - pools["loss"][pools["member"]].mean()
    assert held_out == pytest.approx(toy.gap, abs=0.01)
    own = toy.sample(runs, seed)
    trained = pools["x"][pools["member"]].reshape(runs, toy.m, 1)
    for w, s in [(own["w"], own["s"]), (pools["w"], trained)]:
        for indices, expected in zip(toy.samples, toy.kernel, strict=True):
            chosen = w[(s == toy.symbols[indices]).all(axis=(1, 2))]
            counts = (chosen == toy.hypotheses.T).sum(axis=0)
            assert np.abs(counts - len(chosen) * expected).max() <= 2.5 * len(chosen) ** 0.5


def test_a_learner_that_copies_its_bit():
    toy = FiniteProblem([-1, 1], [0.5, 0.5], 1, [-1, 1], [[-1, 1], [1, -1]], np.eye(2))
    assert toy.gap == toy.bound("tv", "full") == toy.bound("wasserstein", "pair") == 1
    assert toy.term("lautum", "full") == np.inf


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Gibbs(m=10**6), "too many"),
        (lambda: Gibbs(m=7).term("mi", "supersample"), "too large"),
        (lambda: Gibbs(probabilities=[0.5, 0.5, 0.5]), "sum to 1"),
        (lambda: Gibbs(hypotheses=[1, 1]), "distinct"),
        (lambda: Gibbs().bound("kl", "full"), "unknown divergence"),
        (lambda: Gibbs().bound("mi", "half"), "unknown view"),
    ],
)
def test_bad_problems_are_refused(make, complaint):
    with pytest.raises(ValueError, match=complaint):
        make()
