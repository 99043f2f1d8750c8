"""Learners with many weights that were written after the methods were frozen, at commit ab721e8."""

import math

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from benchmarks.many import families
from benchmarks.many.channels import LOG_COSH, in_unpaired_pool, of_noisy_mean
from benchmarks.many.families import Problem, glm, linear, noisy_sum, through_points, turned
from benchmarks.many.kinds import by_density, gaussian_pool, gibbs, radial, recoded, symmetric
from benchmarks.many.variants import EXPECTILE, PROBIT
from toys.common import Log


def largest_kept(d: int, m: int, kept: int) -> Problem:
    """All but the largest coordinates of a mean are set to 0."""

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, d))
        sizes = np.abs(mean := s.sum(axis=1) / m**0.5)
        return {"w": mean * (sizes >= np.sort(sizes)[:, -kept, None]), "s": s}

    def density(w: np.ndarray, law) -> np.ndarray:
        cut = np.sort(np.abs(w))[:, -kept, None]
        return np.log(np.where(w, law.pdf(w), law.cdf(cut) - law.cdf(-cut))).sum(axis=1)

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        return density(w, stats.norm(x / m**0.5, (1 - 1 / m) ** 0.5)) - density(w, stats.norm())

    return by_density(draw, log_ratio)


def _log_normal(w: np.ndarray, mean: np.ndarray | float, variance: float) -> np.ndarray:
    return stats.norm.logpdf(w, mean, variance**0.5).sum(axis=1)


def random_rate(d: int, m: int, rates: list[float]) -> Problem:
    """One step of descent, with a learning rate that is drawn and not logged."""

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, d))
        return {"w": rng.choice(rates, (runs, 1)) * s.sum(axis=1), "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        given = [_log_normal(w, rate * x, rate**2 * (m - 1)) for rate in rates]
        alone = [_log_normal(w, 0, rate**2 * m) for rate in rates]
        return special.logsumexp(given, axis=0) - special.logsumexp(alone, axis=0)

    return by_density(draw, log_ratio)


def poisson_sampled(d: int, m: int, chance: float, noise: float) -> Problem:
    """A noisy sum of the points that a coin lets in, as in one step of private SGD."""

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, d))
        batch = rng.random((runs, m, 1)) < chance
        return {"w": rng.normal(s.sum(axis=1, where=batch), noise), "s": s}

    def density(w: np.ndarray, mean: np.ndarray | float, others: int) -> np.ndarray:
        sizes = np.arange(others + 1)
        logs = [_log_normal(w, mean, size + noise**2) for size in sizes]
        return special.logsumexp(logs, axis=0, b=stats.binom.pmf(sizes, others, chance)[:, None])

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        sides = density(w, x, m - 1) + math.log(chance), density(w, 0, m - 1) + math.log1p(-chance)
        return np.logaddexp(*sides) - density(w, 0, m)

    return by_density(draw, log_ratio)


def squashed_terms(d: int, m: int, noise: float) -> Problem:
    """A private sum of bounded terms, whose points are logged before they are squashed."""
    problem = noisy_sum(stats.uniform(-1, 2), stats.norm(0, noise), d, m)

    def sample(runs: int, rng: Generator) -> Log:
        log = problem.sample(runs, rng)
        return log | {"s": special.ndtri((log["s"] + 1) / 2)}

    return Problem(sample, problem.truths)


def outer_product(w: np.ndarray) -> np.ndarray:
    rows, columns = np.triu_indices(w.shape[1])
    return w[:, rows] * w[:, columns]


def two_prototypes(s: np.ndarray) -> np.ndarray:
    """The points with the least and the greatest sum of coordinates."""
    sums, runs = s.sum(axis=2), np.arange(len(s))
    return np.hstack([s[runs, sums.argmin(axis=1)], s[runs, sums.argmax(axis=1)]])


def ranked_by_another(s: np.ndarray) -> np.ndarray:
    """Each coordinate of the point whose next coordinate is the median."""
    middle = np.argsort(np.roll(s, 1, axis=2), axis=1)[:, s.shape[1] // 2, None]
    return np.take_along_axis(s, middle, axis=1)[:, 0]


BOXED = (
    lambda v, _: v.clip(-1, 1),
    lambda w, law: np.log(np.select([w <= -1, w >= 1], [law.cdf(w), law.sf(w)], law.pdf(w))),
)
RECTIFIED = lambda v, _: v.clip(0), lambda w, law: np.where(w, law.logpdf(w), law.logcdf(0))

HELD_OUT = {
    "top-3-of-10": largest_kept(10, 15, 3),
    "boxed-7-turned": turned(of_noisy_mean(7, 18, 0.4, *BOXED)),
    "rectified-24": of_noisy_mean(24, 30, 0.2, *RECTIFIED),
    "random-rate-9": random_rate(9, 14, [0.1, 0.3, 1]),
    "poisson-sampled-6": poisson_sampled(6, 20, 0.3, 1),
    "squashed-terms-8": squashed_terms(8, 16, 1.5),
    "noisy-rates-3": noisy_sum(stats.poisson(3), stats.norm(0, 4), 3, 12),
    "softmax-6": recoded(
        linear(np.ones(9), np.full(5, 0.3)),
        lambda w: special.softmax(np.insert(w, 0, 0, axis=1), axis=1),
    ),
    "rank-one-10": recoded(
        symmetric(np.array([np.eye(4), -np.eye(4)]), 12, 0.4, 1.5), outer_product
    ),
    "gibbs-probit-7": glm(PROBIT, 7, 40, gibbs(1)),
    "private-expectile-18": glm(EXPECTILE, 18, 70, radial(stats.gamma(18, scale=0.03))),
    "noisy-sgd-log-cosh-5": glm(LOG_COSH, 5, 25, noise=0.2, epochs=4),
    "poisson-45-turned": turned(glm(families.POISSON, 45, 220)),
    "cyclic-rate-14": linear(1 + np.cos(np.arange(21)), np.geomspace(0.02, 5, 14)),
    "pool-250-pairs-3": gaussian_pool(250, 3, 0.6),
    "pool-9-pairs-7": families.in_pool(9, 7, 0.8),
    "pool-unpaired-4": in_unpaired_pool(13, 4, 4, lambda v: v, stats.norm(0, 0.7)),
    "pool-logistic-noise-2": in_unpaired_pool(11, 5, 2, lambda v: v, stats.logistic(0, 0.4)),
    "two-prototypes-6-turned": turned(through_points(two_prototypes, 20, 3)),
    "ranked-by-another-5-turned": turned(through_points(ranked_by_another, 15, 5)),
}
