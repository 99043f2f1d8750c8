"""Learners with many weights whose result is rounded, shrunk, folded or drawn at random."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from benchmarks.many import families as made
from benchmarks.many.families import Problem, glm, linear, through_points, turned
from benchmarks.many.kinds import by_density, gibbs, radial
from toys.common import Log

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(41)


def of_noisy_mean(d: int, m: int, noise: float, code: Callable, density: Callable) -> Problem:
    """`code` acts on each coordinate of a noisy mean. `density` is the log of the result's law."""

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, d))
        return {"w": code(rng.normal(s.sum(axis=1) / m**0.5, noise), rng), "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        given = stats.norm(x / m**0.5, (1 + noise**2 - 1 / m) ** 0.5)
        return np.sum(density(w, given) - density(w, stats.norm(0, math.hypot(1, noise))), axis=1)

    return by_density(draw, log_ratio)


SHRUNK = (
    lambda v, _: v - v.clip(-0.7, 0.7),
    lambda w, law: np.log(np.where(w, law.pdf(w + 0.7 * np.sign(w)), law.cdf(0.7) - law.cdf(-0.7))),
)
ROUNDED = lambda v, _: v.round(), lambda w, law: np.log(law.cdf(w + 0.5) - law.cdf(w - 0.5))
SIGNS = lambda v, _: np.sign(v), lambda w, law: np.log(np.where(w > 0, law.sf(0), law.cdf(0)))
DROPPED = lambda v, rng: v * (rng.random(v.shape) > 0.3), lambda w, law: (w != 0) * law.logpdf(w)
FOLDED = lambda v, _: np.abs(v + 1.5), lambda w, law: np.log(law.pdf(w - 1.5) + law.pdf(-w - 1.5))
ANGLES = (
    lambda v, _: v % 6,
    lambda w, law: np.log(sum(law.pdf(w + 6 * turn) for turn in range(-2, 2))),
)
RESCALED = (
    lambda v, rng: v * rng.lognormal(0, 0.4, v.shape),
    lambda w, law: np.log(
        sum(mass * law.pdf(w * k) * k for mass, k in zip(WEIGHTS, np.exp(0.4 * NODES), strict=True))
    ),
)


def on_a_random_line(d: int, m: int) -> Problem:
    """One step along a direction that is not logged, as in a search without gradients."""

    def draw(runs: int, rng: Generator) -> Log:
        s, line = rng.normal(size=(runs, m, d)), stats.uniform_direction(d).rvs(runs, rng)
        return {"w": line * np.einsum("rmd,rd->r", s, line)[:, None] / m**0.5, "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        length = np.linalg.norm(w, axis=1)
        shift = np.sum(w * x, axis=1) / length / m**0.5
        return stats.norm.logpdf(length, shift, (1 - 1 / m) ** 0.5) - stats.norm.logpdf(length)

    return by_density(draw, log_ratio)


def of_bits(d: int, m: int, release: Callable, density: Callable) -> Problem:
    """Each feature is 1 three times in ten. `release` acts on its count, with this `density`."""

    def draw(runs: int, rng: Generator) -> Log:
        s = 1.0 * (rng.random((runs, m, d)) < 0.3)
        return {"w": release(s.sum(axis=1), rng), "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        zero, one = (
            sum(stats.binom.pmf(k, m - 1, 0.3) * density(w, k + bit) for k in range(m))
            for bit in (0, 1)
        )
        return np.log(np.where(x, one, zero) / (0.7 * zero + 0.3 * one)).sum(axis=1)

    return by_density(draw, log_ratio)


def rate_posterior(d: int, m: int) -> Problem:
    """A draw of each exponential law's rate from its posterior."""
    others, masses = special.roots_genlaguerre(m, m - 2)

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.exponential(size=(runs, m, d))
        return {"w": rng.gamma(m, 1 / s.sum(axis=1)), "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        # Under the posterior's tilt, the sum of the other points is smaller by 1 + w.
        given = (x[..., None] + others / (1 + w[..., None])) ** m @ masses / masses.sum()
        logs = np.log(given) - w * x + (m + 1) * np.log1p(w) - math.log(special.poch(m, m))
        return logs.sum(axis=1)

    return by_density(draw, log_ratio)


def in_unpaired_pool(size: int, m: int, d: int, bend: Callable, noise) -> Problem:
    """A function of the sum over m examples of a pool, plus noise from a SciPy law."""
    x = np.random.default_rng(size).normal(size=(size, d)) / math.sqrt(m)
    masks = np.eye(size)[list(itertools.combinations(range(size), m))].sum(axis=1)
    means = bend(masks @ (x - x.mean(axis=0)))

    def sample(runs: int, rng: Generator) -> Log:
        drawn = rng.integers(len(masks), size=runs)
        w = means[drawn] + noise.rvs((runs, d), random_state=rng)
        return {"w": w, "member": masks[drawn] > 0, "x": x}

    def truths() -> dict[str, float]:
        log = sample(20_000, np.random.default_rng(0))
        logs = sum(
            noise.logpdf(w[:, None] - mean) for w, mean in zip(log["w"].T, means.T, strict=True)
        )
        points = special.softmax(logs, axis=1) @ masks * size / m
        nats = np.mean(special.xlogy(points, points))
        return {made.MI: math.sqrt(2 * nats) / (1 - m / size)}

    return Problem(sample, truths)


def best_of_exact_fits(s: np.ndarray) -> np.ndarray:
    """Of the planes through consecutive points, that with the least median error."""
    x, y, d = s[..., :-1], s[..., -1:], s.shape[2] - 1
    fits = [np.linalg.solve(x[:, i : i + d], y[:, i : i + d]) for i in range(s.shape[1] - d)]
    errors = [np.median(np.abs(y - x @ w), axis=(1, 2)) for w in fits]
    return np.array(fits)[np.argmin(errors, axis=0), np.arange(len(s)), :, 0]


def farthest_point(s: np.ndarray) -> np.ndarray:
    return s[np.arange(len(s)), np.linalg.norm(s, axis=2).argmax(axis=1)]


LOG_COSH: made.Family = (
    lambda t, rng: rng.laplace(t),
    lambda t, y: (np.tanh(y - t), np.tanh(y - t) / (y - t)),
)
OVERDISPERSED: made.Family = (
    lambda t, rng: rng.negative_binomial(2, 2 / (2 + np.exp(t / 2))),
    lambda t, y: (y - (y + 2) * special.expit(t - math.log(2)), (y + 2) / 4),
)

CHANNELS = {
    "lasso-10": of_noisy_mean(10, 20, 0.3, *SHRUNK),
    "rounded-6": of_noisy_mean(6, 12, 0.2, *ROUNDED),
    "signs-16": of_noisy_mean(16, 15, 0.5, *SIGNS),
    "dropout-8": of_noisy_mean(8, 10, 0.3, *DROPPED),
    "folded-5": of_noisy_mean(5, 10, 0.3, *FOLDED),
    "angles-4": of_noisy_mean(4, 8, 0.3, *ANGLES),
    "rescaled-12-turned": turned(of_noisy_mean(12, 25, 0.2, *RESCALED)),
    "random-line-4": on_a_random_line(4, 6),
    "beta-posterior-14": of_bits(
        14,
        12,
        lambda n, rng: rng.beta(1 + n, 13 - n),
        lambda w, n: stats.beta.pdf(w, 1 + n, 13 - n),
    ),
    "geometric-mechanism-18": of_bits(
        18,
        20,
        lambda n, rng: n + stats.dlaplace.rvs(0.8, size=n.shape, random_state=rng),
        lambda w, n: stats.dlaplace.pmf(w - n, 0.8),
    ),
    "rate-posterior-6": rate_posterior(6, 8),
    "pool-laplace-3": in_unpaired_pool(12, 5, 3, lambda v: v, stats.laplace(0, 0.5)),
    "pool-bent-5": in_unpaired_pool(12, 4, 5, np.tanh, stats.norm(0, 0.4)),
    "log-cosh-30": glm(LOG_COSH, 30, 120),
    "overdispersed-7-turned": turned(glm(OVERDISPERSED, 7, 80)),
    "sgd-log-cosh-12": glm(LOG_COSH, 12, 35, epochs=2),
    "gibbs-overdispersed-9": glm(OVERDISPERSED, 9, 45, gibbs(1.5)),
    "heavy-noise-logistic-6": glm(made.LOGISTIC, 6, 40, radial(stats.lomax(3, scale=1.5))),
    "averaged-iterates-40": linear(np.log(19 / np.arange(1, 19)), np.linspace(0.2, 3, 40)),
    "one-client-of-four-3": linear(np.arange(16) < 4, np.array([0.05, 0.2, 1]), hidden=True),
    "consensus-3-turned": turned(through_points(best_of_exact_fits, 40, 4)),
    "farthest-point-6-turned": turned(through_points(farthest_point, 30, 6)),
}
