"""Learners with many weights that vary those of `families`."""

import numpy as np
from scipy import special, stats

from benchmarks.many import families as made
from benchmarks.many.families import Problem, glm, linear, noisy_sum, through_points, turned
from toys.learners import LEARNERS


def _probit_descent(t: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hazard = np.exp(stats.norm.logpdf(t) - special.log_ndtr(y * t))
    return y * hazard, hazard * (hazard + y * t)


def _signs(t: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sign(rng.normal(t))


PROBIT: made.Family = _signs, _probit_descent
SQUARED_HINGE: made.Family = _signs, lambda t, y: (y * (1 - y * t).clip(0), 1.0 * (y * t < 1))
GAMMA: made.Family = (
    lambda t, rng: rng.gamma(2, np.exp(t / 2) / 2),
    lambda t, y: (y * np.exp(-t) - 1, (1 + y * np.exp(-t)) / 2),
)
EXPECTILE: made.Family = (
    lambda t, rng: rng.normal(t),
    lambda t, y: ((y - t) * (0.2 + 0.6 * (y > t)), 0.2 + 0.6 * (y > t)),
)


def momentum_shares(m: int, rate: float, inertia: float) -> np.ndarray:
    """Heavy-ball steps overshoot, so some positions weigh less than nothing."""
    w, speed = np.zeros((2, m))
    for point in np.eye(m):
        speed = inertia * speed + rate * (point - w)
        w = w + speed
    return w


def exponentiated(problem: Problem) -> Problem:
    def sample(runs: int, rng: np.random.Generator) -> dict:
        log = problem.sample(runs, rng)
        return log | {"w": np.exp(log["w"])}

    return Problem(sample, problem.truths)


def medoid(s: np.ndarray) -> np.ndarray:
    """The point nearest to the mean."""
    distances = np.linalg.norm(s - s.mean(axis=1, keepdims=True), axis=2)
    return s[np.arange(len(s)), distances.argmin(axis=1)]


def hinge(s: np.ndarray) -> np.ndarray:
    """A support vector machine on points that hold their own sign, by ascent on its dual."""
    x, duals, w = s + 0.4, np.zeros(s.shape[:2]), np.zeros(s.shape[::2])
    for i in 300 * list(range(s.shape[1])):
        step = (1 - np.sum(w * x[:, i], axis=1)) / np.sum(x[:, i] ** 2, axis=1)
        step = (duals[:, i] + step).clip(0, 0.5) - duals[:, i]
        duals[:, i] += step
        w += step[:, None] * x[:, i]
    return w


VARIANTS = {
    "probit-15": glm(PROBIT, 15, 90),
    "squared-hinge-12-turned": turned(glm(SQUARED_HINGE, 12, 70)),
    "gamma-8": glm(GAMMA, 8, 50),
    "expectile-35": glm(EXPECTILE, 35, 150),
    "private-ridge-12": glm(made.RIDGE, 12, 50, noise=0.12),
    "sgd-robust-6": glm(made.ROBUST, 6, 30, epochs=5),
    "momentum-mean-7": linear(momentum_shares(25, 0.1, 0.9), np.linspace(0.05, 1, 7)),
    "faint-mean-25": linear(np.ones(40), np.full(25, 9.0)),
    "exponentiated-mean-3": exponentiated(linear(np.ones(6), np.array([0.3, 1, 3]))),
    "batches-mean-30": linear(np.arange(24) % 3, np.full(30, 0.5), hidden=True),
    "pool-wide-9": made.in_pool(13, 9, 1.5),
    "fresh-pools-2": made.in_fresh_pools(12, 2, 0.4),
    "chi-squared-25-turned": turned(made.gamma_mean(0.5, 25, 12)),
    "noisy-counts-5": noisy_sum(stats.poisson(0.4), stats.norm(0, 1), 5, 15),
    "noisy-lognormal-10": noisy_sum(stats.lognorm(0.8), stats.norm(0, 3), 10, 25),
    "student-noise-4-turned": turned(noisy_sum(stats.norm(), stats.t(3, 0, 1.5), 4, 12)),
    "exponential-weights": made.of_toy(LEARNERS["exponential-weights"]),
    "medoid-4-turned": turned(through_points(medoid, 15, 4)),
    "minima-7-turned": turned(through_points(lambda s: s.min(axis=1), 25, 7)),
    "hinge-5-turned": turned(through_points(hinge, 30, 5)),
}
