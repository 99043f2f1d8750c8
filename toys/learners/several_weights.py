"""Learners with three weights or more, smooth and rough."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from toys.learners.learner import Learner, Shape, gaussian
from toys.learners.ranks import noisy_maximum, quantile
from toys.learners.symbols import all_counts
from toys.learners.truth import Posterior, Truth, midpoints, quadrature, with_errors
from toys.learners.vectors import side_by_side


def precision_matrix(name: str, m: int, d: int) -> Learner:
    """The upper triangle of the inverse of the second moments, for centred normal points.

    Let S be the sum of their outer products. Given S, the point u = S^(−1/2) x has a density in
    proportion to (1 − ‖u‖²)^((m − d − 2)/2). The true covariance does not affect the information.
    """
    rows, columns = np.triu_indices(d)
    mixing = np.linalg.cholesky(0.5 ** np.abs(np.subtract.outer(range(d), range(d)))).T

    def data(rng: Generator, shape: Shape) -> np.ndarray:
        return rng.standard_normal((*shape, d)) @ mixing

    def fit(s: np.ndarray, _: Generator) -> np.ndarray:
        return np.linalg.inv(s.mT @ s / m)[:, rows, columns]

    whole, rest = m / 2, (m - d) / 2
    information = (
        (d - special.digamma((m - np.arange(d)) / 2).sum()) / 2
        + (math.lgamma(whole) - math.lgamma(rest))
        + (rest - 1) * (special.digamma(rest) - special.digamma(whole))
    )
    truth = Truth(float(information), None, None, 0.0, "closed form")
    return Learner(name, m, data, fit, lambda _: truth)


def thompson(name: str, m: int, means: tuple[float, float, float]) -> Learner:
    """A draw from the posterior of ridge regression of a reward on a uniform one-hot arm.

    Given one point and how often the others pull each arm, the weights are independent and normal.
    """
    arms = np.eye(3)

    def data(rng: Generator, shape: Shape) -> np.ndarray:
        pulled = rng.choice(arms, shape)
        return np.dstack([pulled, rng.normal(pulled @ means)])

    def fit(s: np.ndarray, rng: Generator) -> np.ndarray:
        pulled, rewards = s[..., :3], s[..., 3:]
        precision = 1 + pulled.sum(axis=1)
        return rng.normal((pulled * rewards).sum(axis=1) / precision, precision**-0.5)

    def posterior(factor: int) -> Posterior:
        counts, chances = all_counts(m - 1, np.full(3, 1 / 3))
        w = np.linspace(min(means) - 4, max(means) + 4, 14 * factor)[:, None, None]
        columns = []
        for arm in arms:
            precision = 1 + counts + arm
            spread = np.sqrt(counts + precision) / precision
            for noise in np.linspace(-5, 5, 21):
                centre = (counts * means + arm * (arm @ means + noise)) / precision
                densities = stats.norm.pdf(w, centre, spread).T
                joint = np.einsum("n,na,nb,nc->abc", chances, *densities, optimize="optimal")
                columns.append(stats.norm.pdf(noise) * joint.ravel())
        return Posterior.of(np.column_stack(columns), None)

    return Learner(name, m, data, fit, lambda _: quadrature(posterior))


def best_subset(name: str, m: int, d: int, kept: int) -> Learner:
    """The mean of standard normal points, with all but its `kept` largest coordinates set to 0.

    Let Z be √m times the mean, and t the least size that is kept. Given W, the coordinates of a
    point are independent, and of a dropped one it is known only that |Z| < t.
    """

    def fit(s: np.ndarray, _: Generator) -> np.ndarray:
        mean = s.mean(axis=1)
        return mean * (np.abs(mean) >= np.sort(np.abs(mean), axis=1)[:, -kept, None])

    def information(nodes: int) -> float:
        t = midpoints(np.linspace(0, 6, nodes + 1))
        x = np.linspace(-8, 8, nodes)[:, None]
        size, variance = stats.halfnorm(), 1 - 1 / m
        density = size.pdf(t) * size.sf(t) ** (kept - 1) * size.cdf(t) ** (d - kept)
        squares = t**2 + (kept - 1) * (1 + t * size.pdf(t) / size.sf(t))
        shown = (squares - kept) / (2 * m) - kept * math.log(variance) / 2
        z = stats.norm(x / math.sqrt(m), math.sqrt(variance))
        ratio = (z.cdf(t) - z.cdf(-t)) / size.cdf(t)
        dropped = np.average(special.xlogy(ratio, ratio), 0, stats.norm.pdf(x[:, 0]))
        return float(np.average(shown + (d - kept) * dropped, weights=density))

    def derive(_: Learner) -> Truth:
        coarse, fine = information(200), information(400)
        return with_errors(np.array([fine]), np.array([abs(fine - coarse)]), "quadrature")

    return Learner(name, m, gaussian(*[1] * d), fit, derive)


def rotated(learner: Learner, turn: np.ndarray) -> Learner:
    """The data and the weights on other orthogonal axes, which leaves the truth as it is."""
    return replace(
        learner,
        data=lambda rng, shape: learner.data(rng, shape) @ turn,
        fit=lambda s, rng: learner.fit(s @ turn.T, rng) @ turn,
    )


def summaries(name: str, m: int) -> Learner:
    """The mean of one column, the variance about 0 of a second, the upper quartile of a third."""
    truth = Truth(math.log(m / (m - 1)) / 2, None, None, 0.0, "closed form")
    mean = Learner("column-mean", m, gaussian(3), lambda s, _: s.mean(axis=1), lambda _: truth)
    precision = precision_matrix("column-variance", m, 1)
    variance = replace(precision, fit=lambda s, _: (s**2).mean(axis=1))
    quartile = quantile("column-quartile", m, stats.logistic(), 0.75)
    return side_by_side(name, [mean, variance, quartile])


TURN = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3

LEARNERS = (
    precision_matrix("precision-matrix", 20, 3),
    thompson("thompson", 12, (0.0, 0.5, 1.0)),
    best_subset("best-subset", 15, 8, 2),
    rotated(side_by_side("rotated-maxima", 3 * [noisy_maximum("one-maximum", 12, 0.02)]), TURN),
    summaries("three-summaries", 16),
)
