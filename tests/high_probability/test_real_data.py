import math

import numpy as np
from scipy import special
from sklearn.datasets import load_breast_cancer

from chaining import pacbayes
from chaining.nets import BoxNet


def test_logistic_regression_gets_a_finite_chained_bound_above_its_gap():
    """The data set, scaled into the unit ball, is the population. So the gap is exact."""
    x, y = load_breast_cancer(return_X_y=True)
    x = np.tanh((x - x.mean(axis=0)) / x.std(axis=0))[:, [20, 21, 27]] / math.sqrt(3)
    margins, m, net = x * (2 * y - 1)[:, None], 2000, BoxNet(-4, 4, 3)
    rng = np.random.default_rng(0)
    for _ in range(10):
        train, w = margins[rng.integers(len(x), size=m)], np.zeros(3)
        for _ in range(100):
            w = np.clip(w + 4 * special.expit(-train @ w) @ train / m, -4, 4)
        gap = np.logaddexp(0, -margins @ w).mean() - np.logaddexp(0, -train @ w).mean()
        chained = pacbayes.net_bound(w, net, m=m, delta=0.05, xi=1, xi0=0)
        assert gap < chained.value < 1
        assert not chained.vacuous
    plain = pacbayes.unchained_bound(pacbayes.unchained_kl(w, net), m=m, delta=0.05, xi=4)
    assert (plain.value, plain.vacuous) == (math.inf, True)
