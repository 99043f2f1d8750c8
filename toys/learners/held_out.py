"""Learners with one weight that were written after the methods were frozen."""

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from toys.learners.histogram import Histogram
from toys.learners.learner import Learner, Shape, gaussian, labelled, uniform
from toys.learners.stumps import noisy_step
from toys.learners.truth import Posterior, Truth, midpoints, quadrature


def trimmed_mean(s: np.ndarray, _: Generator) -> np.ndarray:
    return stats.trim_mean(s, 0.2, axis=1)


def huber(s: np.ndarray, _: Generator) -> np.ndarray:
    """Ten steps of gradient descent on Huber's loss, from the median."""
    w = np.median(s, axis=1, keepdims=True)
    for _step in range(10):
        w += (s - w).clip(-1.345, 1.345).mean(axis=1, keepdims=True)
    return w


def hodges_lehmann(s: np.ndarray, _: Generator) -> np.ndarray:
    """The median of the means of pairs. No point is paired with itself, which would copy it."""
    first, second = np.triu_indices(s.shape[1], 1)
    return np.median(s[:, first] + s[:, second], axis=1) / 2


def shorth(s: np.ndarray, _: Generator) -> np.ndarray:
    """The middle of the shortest interval that holds more than half of the points."""
    x, half = np.sort(s, axis=1), s.shape[1] // 2
    low, high = x[:, :-half], x[:, half:]
    return (low + high)[np.arange(len(s)), (high - low).argmin(axis=1)] / 2


def midrange(s: np.ndarray, _: Generator) -> np.ndarray:
    return (s.min(axis=1) + s.max(axis=1)) / 2


def _midrange_truth(learner: Learner) -> Truth:
    """The joint density is in proportion to room^(m − 2) + |x − w|^(m − 2), within room of w."""
    m = learner.m

    def posterior(factor: int) -> Posterior:
        edges = np.linspace(0, 1, 500 * factor + 1)
        w = edges[1::2, None]
        room = np.minimum(w, 1 - w)
        offset = (edges - w).clip(-room, room)
        below = offset * (room ** (m - 2) + np.abs(offset) ** (m - 2) / (m - 1))
        return Posterior.of(np.diff(below), midpoints(edges))

    return quadrature(posterior)


def hard_margin(s: np.ndarray, _: Generator) -> np.ndarray:
    """The threshold midway between two separable classes, or 0 or 1 if only one is seen."""
    x, ones = s[..., 0], s[..., 1] == 1
    return ((np.where(ones, -np.inf, x).max(1) + np.where(ones, x, np.inf).min(1)) / 2).clip(0, 1)


def _hard_margin_truth(learner: Learner) -> Truth:
    """W = w and a margin of h have the density 2m(m − 1)(1 − 2h)^(m − 2), for h > |w − 1/2|."""
    m = learner.m

    def posterior(factor: int) -> Posterior:
        edges = np.linspace(0, 1, 200 * factor + 1)
        x, w = midpoints(edges), edges[50 * factor + 1 : 150 * factor : 2, None]
        least, most, distance = np.abs(w - 0.5), np.minimum(w, 1 - w), np.abs(x - w)
        reach = (1 - 2 * distance.clip(least, most)) ** (m - 2)
        on_margin = 2 * reach * ((least < distance) & (distance < most))
        beyond = (1 - 2 * least) ** (m - 2) - reach
        both_classes = (m - 1) * (on_margin + beyond) * 2 / len(x)
        one_class = 2.0 ** (1 - m) * np.array([x > 0.5, x < 0.5])
        return Posterior.of(np.vstack([both_classes, one_class]), np.column_stack([x, x > 0.5]))

    return quadrature(posterior)


def perceptron(s: np.ndarray, rng: Generator) -> np.ndarray:
    """One pass. The start is random, since from 0 a lone update would copy a point."""
    w = rng.standard_normal(len(s))
    for signed in (s[..., 0] * (2 * s[..., 1] - 1)).T:
        w += signed * (w * signed <= 0)
    return w


def early_stopping(s: np.ndarray, _: Generator) -> np.ndarray:
    """Of 0 to 10 steps towards the mean of half of the points, the best on the other half."""
    training, validation = (half.mean(axis=1, keepdims=True) for half in np.split(s, 2, axis=1))
    path = training * (1 - 0.8 ** np.arange(11))
    return path[np.arange(len(s)), np.abs(path - validation).argmin(axis=1)]


def lasso(s: np.ndarray, _: Generator) -> np.ndarray:
    """The slope for labels of ±1, with a penalty that makes it 0 in about a third of the runs."""
    x, y = s[..., 0], 2 * s[..., 1] - 1
    moment = (x * y).mean(axis=1)
    return (moment - moment.clip(-0.35, 0.35)) / (x**2).mean(axis=1)


def bandit(s: np.ndarray, _: Generator) -> np.ndarray:
    """An arm's mean reward. After three pulls, it is left for good once that mean is negative."""
    means = (s.cumsum(axis=1) / np.arange(1, s.shape[1] + 1))[:, 2:]
    stops = means < 0
    stops[:, -1] = True
    return means[np.arange(len(s)), stops.argmax(axis=1)]


def private_mean(s: np.ndarray, rng: Generator) -> np.ndarray:
    """The mean of points clipped at 4, with Laplace noise for ε = 1/2, to one decimal."""
    return rng.laplace(s.clip(0, 4).mean(axis=1), 8 / s.shape[1]).round(1)


def _contaminated(rng: Generator, shape: Shape) -> np.ndarray:
    return rng.normal(0, np.where(rng.random(shape) < 0.1, 5, 1))


def _slightly_positive(rng: Generator, shape: Shape) -> np.ndarray:
    return rng.normal(0.3, 1, shape)


_logistic = labelled(gaussian(), special.expit)

LEARNERS = (
    Learner("trimmed-mean", 10, lambda rng, n: rng.laplace(size=n), trimmed_mean, Histogram()),
    Learner("huber", 50, _contaminated, huber, Histogram(128, 10**8)),
    Learner("hodges-lehmann", 5, gaussian(), hodges_lehmann, Histogram()),
    Learner("shorth", 21, gaussian(), shorth, Histogram()),
    Learner("midrange", 12, uniform, midrange, _midrange_truth),
    Learner("hard-margin", 16, labelled(uniform, noisy_step(0)), hard_margin, _hard_margin_truth),
    Learner("perceptron", 10, _logistic, perceptron, Histogram(128)),
    Learner("early-stopping", 20, _slightly_positive, early_stopping, Histogram(128, 10**8)),
    Learner("lasso", 30, _logistic, lasso, Histogram(128)),
    Learner("bandit", 25, _slightly_positive, bandit, Histogram(128, 10**8)),
    Learner("private-mean", 100, lambda rng, n: rng.lognormal(size=n), private_mean, Histogram()),
)
