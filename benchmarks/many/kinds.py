"""Learners with many weights that are recoded, symmetric, or noisy in other ways."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from benchmarks.many.families import (
    DRAWS,
    LOGISTIC,
    POISSON,
    RIDGE,
    Problem,
    from_log_ratios,
    glm,
    least_deviations,
    linear,
    noisy_sum,
    of_information,
    of_toy,
    through_points,
    turned,
)
from toys.common import Log
from toys.learners import LEARNERS


def recoded(problem: Problem, code: Callable[[np.ndarray], np.ndarray]) -> Problem:
    """A one-to-one map of the weights changes no bound."""

    def sample(runs: int, rng: Generator) -> Log:
        log = problem.sample(runs, rng)
        return log | {"w": code(log["w"])}

    return Problem(sample, problem.truths, problem.slack)


def through_a_network(w: np.ndarray, width: int) -> np.ndarray:
    """A layer that is at least as wide as its input loses nothing."""
    rng, d = np.random.default_rng(width), w.shape[1]
    return np.tanh(w / w.std() @ rng.normal(size=(d, width)) / d**0.5 + rng.normal(size=width) / 2)


def fitted_gaussian(blocks: int, d: int, m: int, parameters: Callable) -> Problem:
    """`parameters` recodes the mean and the covariance of each block of d coordinates."""

    def sample(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, blocks, m, d))
        centred = s - (mean := s.mean(axis=2, keepdims=True))
        w = parameters(mean[:, :, 0], centred.mT @ centred / m)
        return {"w": w.reshape(runs, -1), "s": s.swapaxes(1, 2).reshape(runs, m, -1)}

    def entropy(n: int) -> float:
        return d * math.log(n) / 2 + stats.wishart(n - 1, np.eye(d)).entropy()

    return of_information(sample, lambda: blocks * (entropy(m) - entropy(m - 1)))


def natural_parameters(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    precision, (rows, columns) = np.linalg.inv(covariance), np.triu_indices(mean.shape[-1])
    return np.concatenate(
        [(precision @ mean[..., None])[..., 0], precision[..., rows, columns]], -1
    )


def by_density(draw: Callable, log_ratio: Callable) -> Problem:
    """`draw` gives a log, and `log_ratio` the log density ratio of weights and one point."""

    def truths() -> dict[str, float]:
        log = draw(DRAWS // 2, np.random.default_rng(0))
        logs = (log_ratio(w, log["s"][:, 0]) for w in (log["w"], log["w"][::-1]))
        return from_log_ratios("individual", *logs, 1)

    return Problem(draw, truths)


def symmetric(turns: np.ndarray, m: int, noise: float, centre: float) -> Problem:
    """A noisy mean in one of several equivalent forms, as a network's hidden units are."""
    d, variance = turns.shape[1], 1 + noise**2

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, d))
        w = rng.normal(centre * np.arange(d) + s.sum(axis=1) / m**0.5, noise)
        return {"w": (rng.choice(turns, runs) @ w[..., None])[..., 0], "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        forms = w @ turns - centre * np.arange(d)
        given = stats.norm.logpdf(forms, x / m**0.5, (variance - 1 / m) ** 0.5).sum(axis=2)
        alone = stats.norm.logpdf(forms, 0, variance**0.5).sum(axis=2)
        return special.logsumexp(given, axis=0) - special.logsumexp(alone, axis=0)

    return by_density(draw, log_ratio)


def permutations(d: int) -> np.ndarray:
    return np.eye(d)[list(itertools.permutations(range(d)))]


def posterior_draw(chances: list[float], m: int) -> Problem:
    """A draw from the Dirichlet posterior of the symbols' chances."""
    k = len(chances)

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.choice(k, (runs, m, 1), p=chances)
        w = rng.gamma(1 + np.sum(s == np.arange(k), axis=1))
        return {"w": w / w.sum(axis=1, keepdims=True), "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        rest = [n for n in itertools.product(range(m), repeat=k) if sum(n) == m - 1]
        given = []
        for one in np.eye(k):
            logs = stats.multinomial.logpmf(rest, m - 1, chances) + np.log(w) @ (rest + one).T
            given.append(special.logsumexp(logs - special.gammaln(1 + one + rest).sum(1), axis=1))
        alone = special.logsumexp(given, axis=0, b=np.array(chances)[:, None])
        return np.array(given)[x[:, 0], np.arange(len(w))] - alone

    return by_density(draw, log_ratio)


def direction(d: int, m: int, shift: float) -> Problem:
    """The mean, scaled to length 1."""
    centre, lengths = shift * np.eye(d)[0], np.linspace(1e-3, shift + d**0.5 + 6, 120)

    def draw(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, d))
        w = centre + s.sum(axis=1) / m**0.5
        return {"w": w / np.linalg.norm(w, axis=1, keepdims=True), "s": s}

    def density(w: np.ndarray, mean: np.ndarray, variance: float) -> np.ndarray:
        squares = lengths**2 - 2 * np.outer(np.sum(w * mean, axis=1), lengths)
        logs = special.logsumexp((d - 1) * np.log(lengths) - squares / variance / 2, axis=1)
        return logs - np.sum(mean**2, axis=-1) / variance / 2 - d * math.log(variance) / 2

    return by_density(
        draw, lambda w, x: density(w, centre + x / m**0.5, 1 - 1 / m) - density(w, centre, 1)
    )


def sometimes_idle(d: int, m: int, chance: float) -> Problem:
    """With this chance the result is noise of the same law."""

    def draw(runs: int, rng: Generator) -> Log:
        s, idle = rng.normal(size=(runs, m, d)), rng.random((runs, 1)) < chance
        return {"w": np.where(idle, rng.normal(size=(runs, d)), s.sum(axis=1) / m**0.5), "s": s}

    def log_ratio(w: np.ndarray, x: np.ndarray) -> np.ndarray:
        logs = stats.norm.logpdf(w, x / m**0.5, (1 - 1 / m) ** 0.5) - stats.norm.logpdf(w)
        return np.logaddexp(math.log(chance), math.log1p(-chance) + logs.sum(axis=1))

    return by_density(draw, log_ratio)


def gaussian_pool(m: int, d: int, noise: float) -> Problem:
    """So many pairs that the sum of all but one of them is Gaussian."""
    x = np.random.default_rng(m).normal(size=(2 * m, d)) / math.sqrt(m / 2)

    def sample(runs: int, rng: Generator) -> Log:
        second = rng.integers(2, size=(runs, m), dtype=bool)
        member = np.stack([~second, second], axis=2).reshape(runs, -1)
        return {"w": rng.normal(member @ x, noise), "member": member, "x": x, "paired": True}

    def truths() -> dict[str, float]:
        rng, halves = np.random.default_rng(0), (x[1::2] - x[::2]) / 2
        total = halves.T @ halves + noise**2 * np.eye(d)
        own = np.sum(halves @ np.linalg.inv(total) * halves, axis=1)
        odds = np.resize(own / (1 - own), DRAWS)
        odds = 2 * rng.normal(odds, odds**0.5)
        logs = special.log_expit([odds, odds * rng.choice([-1, 1], DRAWS)]) + math.log(2)
        nats = np.linalg.slogdet(total / noise**2)[1] / 2
        return from_log_ratios("pair", *logs, 2) | {"mi/supersample": 2 * (2 * nats / m) ** 0.5}

    return Problem(sample, truths)


def from_a_data_set(size: int, d: int, m: int, noise: float) -> Problem:
    """A noisy mean of points drawn with replacement from a fixed set."""
    x = np.random.default_rng(size).normal(size=(size, d))
    x = (x - x.mean(axis=0)) @ np.linalg.inv(np.linalg.cholesky(np.cov(x.T, bias=True))).T

    def sample(runs: int, rng: Generator) -> Log:
        s = rng.choice(x, (runs, m))
        return {"w": rng.normal(s.sum(axis=1) / m**0.5, noise), "s": s}

    return of_information(sample, lambda: -d * math.log1p(-1 / m / (1 + noise**2)) / 2)


def gibbs(temperature: float) -> Callable:
    """The noise of a posterior draw, whose covariance depends on the sample."""

    def draw(hessian: np.ndarray, rng: Generator) -> np.ndarray:
        normal = rng.normal(0, temperature**0.5, (*hessian.shape[:2], 1))
        return np.linalg.solve(np.linalg.cholesky(hessian).mT, normal)[..., 0]

    return draw


def radial(law) -> Callable:
    """Noise in a uniform direction, with a length from this SciPy law."""

    def draw(hessian: np.ndarray, rng: Generator) -> np.ndarray:
        directions = stats.uniform_direction.rvs(hessian.shape[1], len(hessian), random_state=rng)
        return directions * law.rvs((len(hessian), 1), random_state=rng)

    return draw


def interpolating(s: np.ndarray) -> np.ndarray:
    return (np.linalg.pinv(s[..., :-1]) @ s[..., -1:])[..., 0]


MEAN = linear(np.ones(15), np.array([0.1, 0.5, 1]))
KINDS = {
    "gibbs-ridge-6": glm(RIDGE, 6, 20, gibbs(1)),
    "gibbs-ridge-hot-15": glm(RIDGE, 15, 40, gibbs(4)),
    "gibbs-logistic-10": glm(LOGISTIC, 10, 50, gibbs(1)),
    "gibbs-poisson-4": glm(POISSON, 4, 25, gibbs(2)),
    "pure-private-logistic-5": glm(LOGISTIC, 5, 50, radial(stats.gamma(5, scale=0.25))),
    "pure-private-ridge-12": glm(RIDGE, 12, 60, radial(stats.gamma(12, scale=0.07))),
    "shell-noise-ridge-4": glm(RIDGE, 4, 30, radial(stats.uniform(0.3, 0.4))),
    "laplace-loud-10": noisy_sum(stats.norm(), stats.laplace(0, 5), 10, 15),
    "uniform-noise-5": noisy_sum(stats.norm(), stats.uniform(-8, 16), 5, 15),
    "cauchy-noise-3": noisy_sum(stats.norm(), stats.cauchy(0, 2), 3, 10),
    "naive-bayes-8": fitted_gaussian(4, 1, 20, lambda m, c: np.dstack([m, np.log(c[..., 0])])),
    "natural-parameters-9": fitted_gaussian(1, 3, 25, natural_parameters),
    "bent-mean-3": recoded(MEAN, lambda w: through_a_network(w, 3)),
    "embedded-mean-20": recoded(MEAN, lambda w: through_a_network(w, 20)),
    "redundant-mean-40": recoded(
        MEAN, lambda w: np.float32(w @ np.random.default_rng(0).normal(size=(3, 40)))
    ),
    "random-sign-6": symmetric(np.array([np.eye(6), -np.eye(6)]), 12, 0.3, 1),
    "permuted-units-4": symmetric(permutations(4), 10, 0.3, 2),
    "dirichlet-4": posterior_draw([0.1, 0.2, 0.3, 0.4], 10),
    "direction-8": direction(8, 20, 3),
    "sometimes-idle-5": sometimes_idle(5, 10, 0.3),
    "pool-100-pairs-5": gaussian_pool(100, 5, 1),
    "pool-400-pairs-10": gaussian_pool(400, 10, 1),
    "data-set-6": from_a_data_set(300, 6, 25, 0.7),
    "deviations-3-of-200": turned(through_points(least_deviations, 200, 4)),
    "deviations-5-of-150": through_points(least_deviations, 150, 6),
    "medians-4-of-101": turned(through_points(lambda s: np.median(s, axis=1), 101, 4)),
    "rotated-maxima": of_toy(LEARNERS["rotated-maxima"]),
    "four-medians": of_toy(LEARNERS["four-medians"]),
    "interpolating-20": turned(through_points(interpolating, 8, 21)),
}
