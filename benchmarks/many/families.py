"""Learners with 2 to 50 weights, and the true value of each bound on them for ξ = 1."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from toys.common import Log
from toys.learners import LEARNERS
from toys.learners.least_squares import least_squares

MI = "mi/individual"
DRAWS = 100_000


@dataclass(frozen=True)
class Problem:
    """`truths` gives each bound's value by its divergence and view."""

    sample: Callable[[int, Generator], Log]
    truths: Callable[[], dict[str, float]]
    slack: float = 0.0  # the share by which the truth may exceed a value that is only a floor


def from_log_ratios(view: str, joint: np.ndarray, product: np.ndarray, factor: float) -> dict:
    """Four bounds, from draws of the log density ratio under the joint and the product law."""
    values = {
        "mi": math.sqrt(2 * np.mean(joint + np.expm1(-joint) * (joint.mean() < 0.3))),
        "tv": 2 * np.mean(-np.expm1(-joint.clip(0))),
        "hellinger": 2
        * math.sqrt(2 * np.mean(1 - 1 / np.cosh(np.r_[joint, product].clip(-99, 99) / 2))),
        "lautum": math.sqrt(2 * np.mean(np.expm1(product) * (joint.mean() < 0.3) - product)),
    }
    return {f"{name}/{view}": factor * float(value) for name, value in values.items()}


def of_information(sample: Callable, nats: Callable[[], float], slack: float = 0.0) -> Problem:
    return Problem(sample, lambda: {MI: math.sqrt(2 * nats())}, slack)


def of_toy(toy) -> Problem:
    return of_information(toy.sample, lambda: toy.information)


def turned(problem: Problem) -> Problem:
    """An invertible linear map of the weights and another of the data change no f-divergence."""

    def mix(values: np.ndarray) -> np.ndarray:
        size, rng = values.shape[-1], np.random.default_rng(values.ndim)
        return values @ stats.ortho_group.rvs(size, random_state=rng) * rng.uniform(0.5, 2, size)

    def truths() -> dict[str, float]:
        return {name: each for name, each in problem.truths().items() if "wasser" not in name}

    def sample(runs: int, rng: Generator) -> Log:
        return {key: mix(values) for key, values in problem.sample(runs, rng).items()}

    return Problem(sample, truths, problem.slack)


def sgd_shares(m: int, rate: float, epochs: int) -> np.ndarray:
    """What each position weighs in the result of SGD on a mean, in a fixed order."""
    return (rate * (1 - rate) ** np.arange(epochs * m)[::-1]).reshape(epochs, m).sum(axis=0)


def linear(shares: np.ndarray, noise: np.ndarray, *, hidden: bool = False) -> Problem:
    """Σ aᵢXᵢ plus noise with these (d,) variances, for ‖a‖ = 1. `hidden` shuffles the positions."""
    a, m, d = shares / np.linalg.norm(shares), len(shares), len(noise)

    def sample(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, d))
        return {"w": rng.normal(a @ s, noise**0.5), "s": s}

    def shuffled(runs: int, rng: Generator) -> Log:
        log, order = sample(runs, rng), rng.random((runs, m, 1)).argsort(axis=1)
        return log | {"s": np.take_along_axis(log["s"], order, axis=1)}

    def log_ratios(rho: np.ndarray) -> list[np.ndarray]:
        x, rest = np.random.default_rng(0).normal(size=(2, DRAWS, d))
        drawn, left = np.resize(rho, x.shape), 1 - rho**2
        return [
            special.logsumexp(
                (x * w) @ (rho / left).T
                - (x * x + w * w) @ (rho**2 / left).T / 2
                - np.log(left).sum(axis=1) / 2,
                axis=1,
                b=1 / len(rho),
            )
            for w in (drawn * x + np.sqrt(1 - drawn**2) * rest, rest)
        ]

    def truths() -> dict[str, float]:
        rho = (1 + noise) ** -0.5
        found = from_log_ratios("individual", *log_ratios(np.outer(a, rho)), 1)
        if np.ptp(a) == 0:  # the shift of the mean, which the Gaussian W2 exceeds by little
            shifts = np.random.default_rng(0).normal(size=(DRAWS, d)) * rho * a[0]
            found["wasserstein/individual"] = float(np.linalg.norm(shifts, axis=1).mean())
        if not noise.all():
            return found | {"mi/full": math.inf}
        if hidden:
            return found
        found |= from_log_ratios("full", *log_ratios(rho[None]), 1)
        return found | {"mi/full": found["mi/full"] / math.sqrt(m)}

    return Problem(shuffled if hidden else sample, truths)


def paired_masks(runs: int, m: int, rng: Generator) -> np.ndarray:
    second = rng.integers(2, size=(runs, m), dtype=bool)
    return np.stack([~second, second], axis=2).reshape(runs, -1)


def in_pool(m: int, d: int, noise: float, bend: Callable | None = None) -> Problem:
    """A noisy sum over one point of each of m pairs. `bend` replaces the noise by a function."""
    x = np.random.default_rng(m).normal(size=(2 * m, d)) / math.sqrt(m / 2)

    def sample(runs: int, rng: Generator) -> Log:
        member = paired_masks(runs, m, rng)
        w = bend(member, x) if bend else rng.normal(member @ x, noise)
        return {"w": w, "member": member, "x": x, "paired": True}

    def truths() -> dict[str, float]:
        if bend:
            return dict.fromkeys(("mi/pair", "mi/supersample"), 2 * math.sqrt(2 * math.log(2)))
        rng, masks = np.random.default_rng(0), np.array(list(itertools.product([0, 1], repeat=m)))
        means = masks @ (x[1::2] - x[::2]) / noise
        own, other = rng.integers(len(masks), size=(2, 10_000))
        logs = rng.normal(means[own]) @ means.T - np.sum(means**2, axis=1) / 2
        logs -= special.logsumexp(logs, axis=1, keepdims=True) - m * math.log(2)
        rows, laws = np.arange(len(own)), np.exp(logs)
        bits = np.log(np.stack([laws @ (1 - masks), laws @ masks]) / 2 ** (m - 1) + 1e-300)
        pair = (bits[masks[each], rows[:, None], np.arange(m)].ravel() for each in (own, other))
        found = from_log_ratios("pair", *pair, 2)
        found |= from_log_ratios("supersample", logs[rows, own], logs[rows, other], 2)
        return found | {"mi/supersample": found["mi/supersample"] / math.sqrt(m)}

    return Problem(sample, truths)


def in_fresh_pools(m: int, d: int, noise: float) -> Problem:
    """The same sum, with new pairs in every run. The `pair` view is then given one pair alone."""

    def sample(runs: int, rng: Generator) -> Log:
        x, member = rng.normal(size=(runs, 2 * m, d)), paired_masks(runs, m, rng)
        w = rng.normal(np.sum(x, axis=1, where=member[..., None]) / math.sqrt(m), noise)
        return {"w": w, "member": member, "x": x, "group": np.arange(runs), "paired": True}

    def truths() -> dict[str, float]:
        rng, masks = np.random.default_rng(0), np.array(list(itertools.product([-1, 1], repeat=m)))
        halves = rng.normal(size=(DRAWS, d)) / math.sqrt(2 * (m - 1 + m * noise**2))
        odds = 2 * np.sum(halves * rng.normal(halves), axis=1)
        pair = special.log_expit([odds, odds * rng.choice([-1, 1], DRAWS)]) + math.log(2)
        whole = np.empty((2, DRAWS // 10))
        for draw in whole.T:
            means = masks @ rng.normal(size=(m, d)) / math.sqrt(2 * m) / noise
            logs = -np.sum((rng.normal(means[0]) - means) ** 2, axis=1) / 2
            draw[:] = logs[[0, rng.integers(len(masks))]] - special.logsumexp(logs, b=2.0**-m)
        found = from_log_ratios("pair", *pair, 2) | from_log_ratios("supersample", *whole, 2)
        return found | {"mi/supersample": found["mi/supersample"] / math.sqrt(m)}

    return Problem(sample, truths)


def ridge_on_pool(member: np.ndarray, x: np.ndarray) -> np.ndarray:
    moments = np.einsum("rn,na,nb->rab", member, x, x)
    return np.linalg.solve(moments[:, 1:, 1:] + np.eye(x.shape[1] - 1), moments[:, 1:, :1])[..., 0]


Family = tuple[Callable, Callable]
"""A draw of the label given the true score; the loss's descent and its curvature at a score."""
RIDGE: Family = lambda t, rng: rng.normal(t), lambda t, y: (y - t, 1 + 0 * t)
LOGISTIC: Family = (
    lambda t, rng: 1.0 * (rng.logistic(size=t.shape) < 2 * t),
    lambda t, y: (y - special.expit(t), special.expit(t) * special.expit(-t)),
)
POISSON: Family = lambda t, rng: rng.poisson(np.exp(t / 2)), lambda t, y: (y - np.exp(t), np.exp(t))
ROBUST: Family = (
    lambda t, rng: t + rng.standard_t(3, t.shape),
    lambda t, y: ((y - t) / np.hypot(1, y - t), 1 / np.hypot(1, y - t)),
)


def glm(family: Family, d: int, m: int, noise: float | Callable = 0, epochs: int = 0) -> Problem:
    """Penalised by ‖w‖²/2, or by SGD in random order, with `noise` added to the result.

    The noise is Gaussian with this spread, or else drawn by a function of the fit's curvature.
    """
    label, descent = family

    def sample(runs: int, rng: Generator) -> Log:
        x, w = rng.normal(size=(runs, m, d)), np.zeros((runs, d, 1))
        y = label(x.sum(axis=2, keepdims=True) / math.sqrt(d), rng)
        for _ in range(0 if epochs else 1 if family is RIDGE else 10):
            slope, curvature = descent(x @ w, y)
            hessian = x.mT @ (x * curvature) + np.eye(d)
            w += np.linalg.solve(hessian, x.mT @ slope - w)
        for _ in range(epochs):
            for at in rng.random((m, runs)).argsort(axis=0):
                point, target = x[np.arange(runs), at, None], y[np.arange(runs), at, None]
                w += 0.3 / d * point.mT * descent(point @ w, target)[0]
        w = w[..., 0] + noise(hessian, rng) if callable(noise) else rng.normal(w[..., 0], noise)
        return {"w": w, "s": np.dstack([x, y])}

    def nats() -> float:
        """A floor: by symmetry the ratio depends on a few invariants, which a network is given."""
        from sklearn.neural_network import MLPClassifier

        rng = np.random.default_rng(0)

        def pairs(runs: int) -> np.ndarray:
            log = sample(runs, rng)
            x, y, centre = log["s"][..., :d], log["s"][..., d], log["w"].mean()
            t, size, found = centre * x.sum(axis=2), np.sum(x * x, axis=2) / d, []
            for shift in (0, 1):
                v = np.roll(log["w"], shift, axis=0) - centre
                u = (x @ v[..., None])[..., 0]
                slope, curvature = descent(t + u, y)
                of_run = (0 * u + each[:, None] for each in (v.sum(1), np.sum(v * v, axis=1)))
                found.append([t, u, y, size, slope * u, slope**2 * size, curvature * size, *of_run])
            return np.moveaxis(found, 1, 3).reshape(2, runs * m, -1)

        fitted, scored = pairs(400_000 // m), pairs(600_000 // m)
        centre, spread = fitted.mean(axis=(0, 1)), fitted.std(axis=(0, 1))
        inputs, own = np.vstack((fitted - centre) / spread), np.repeat([1, 0], fitted.shape[1])
        network = MLPClassifier((32, 16), alpha=0, batch_size=1000, random_state=0)
        for rate in (0.01, 0.005, 0.002, 0.001, 0.0003):
            network.partial_fit(inputs, own, classes=[0, 1])
            network._optimizer.learning_rate_init = rate
        chances = (network.predict_proba((each - centre) / spread)[:, 1] for each in scored)
        joint, product = (special.logit(each).clip(-20, 7) for each in chances)
        return float(joint.mean() - np.log(np.exp(product).mean()))

    return of_information(sample, nats, slack=0.04)


def mean_of(draw: Callable, m: int, entropy: Callable[[int], float]) -> Problem:
    """An exact sum holds h(m terms) − h(m − 1 terms). `draw` gives the points and their terms."""

    def sample(runs: int, rng: Generator) -> Log:
        s, terms = draw(rng, (runs, m))
        return {"w": terms.mean(axis=1), "s": s}

    return of_information(sample, lambda: entropy(m) - entropy(m - 1))


def noisy_sum(terms, noise, d: int, m: int) -> Problem:
    """Each coordinate adds m terms and one noise, from these two SciPy laws."""

    def sample(runs: int, rng: Generator) -> Log:
        s = terms.rvs((runs, m, d), random_state=rng)
        return {"w": s.sum(axis=1) + noise.rvs((runs, d), random_state=rng), "s": s}

    def entropy(n: int) -> float:
        edges = np.linspace(-500, 500, 2**18 + 1)
        one, added = (np.fft.rfft(np.diff(law.cdf(edges))) for law in (terms, noise))
        return special.entr(np.fft.irfft(one**n * added).clip(0)).sum()

    return of_information(sample, lambda: d * (entropy(m) - entropy(m - 1)))


def covariance(d: int, m: int) -> Problem:
    def draw(rng: Generator, shape: tuple) -> tuple:
        s, (rows, columns) = rng.normal(size=(*shape, d)), np.triu_indices(d)
        return s, s[..., rows] * s[..., columns]

    problem = mean_of(draw, m, lambda n: stats.wishart(n, np.eye(d)).entropy())
    return problem if m > d else of_information(problem.sample, lambda: math.inf)


def gamma_mean(shape: float, d: int, m: int) -> Problem:
    def draw(rng: Generator, size: tuple) -> list:
        return 2 * [rng.gamma(shape, size=(*size, d))]

    return mean_of(draw, m, lambda n: d * stats.gamma(n * shape).entropy())


def cauchy_mean(d: int, m: int) -> Problem:
    return mean_of(
        lambda rng, size: 2 * [rng.standard_cauchy((*size, d))], m, lambda n: d * math.log(n)
    )


def histogram(cells: int, m: int) -> Problem:
    def draw(rng: Generator, size: tuple) -> list:
        return 2 * [np.eye(cells)[rng.integers(cells, size=size)]]

    return mean_of(draw, m, lambda n: stats.multinomial(n, np.full(cells, 1 / cells)).entropy())


def through_points(fit: Callable[[np.ndarray], np.ndarray], m: int, p: int) -> Problem:
    """A learner that fits some of its points exactly."""

    def sample(runs: int, rng: Generator) -> Log:
        s = rng.normal(size=(runs, m, p))
        return {"w": fit(s), "s": s}

    return of_information(sample, lambda: math.inf)


def least_deviations(s: np.ndarray) -> np.ndarray:
    """By reweighted least squares, then exactly through the points that it fits best."""
    x, y, weights = s[..., :-1], s[..., -1:], np.ones((*s.shape[:2], 1))
    for _ in range(30):
        w = np.linalg.solve(x.mT @ (weights * x), x.mT @ (weights * y))
        weights = 1 / np.abs(y - x @ w).clip(1e-6)
    best = np.take_along_axis(s, np.argsort(-weights, axis=1)[:, : x.shape[2]], axis=1)
    return np.linalg.solve(best[..., :-1], best[..., -1:])[..., 0]


FAMILIES = {
    "ridge-20": glm(RIDGE, 20, 100),
    "ridge-50": glm(RIDGE, 50, 200),
    "logistic-10": glm(LOGISTIC, 10, 50),
    "logistic-20-turned": turned(glm(LOGISTIC, 20, 100)),
    "poisson-5": glm(POISSON, 5, 40),
    "robust-10-turned": turned(glm(ROBUST, 10, 60)),
    "private-logistic-8": glm(LOGISTIC, 8, 60, noise=0.4),
    "sgd-logistic-10": glm(LOGISTIC, 10, 40, epochs=3),
    "least-squares-10": of_toy(least_squares("least-squares-10", 30, 10)),
    "least-squares-8": of_toy(least_squares("least-squares-8", 400, 8)),
    "noisy-mean-5": linear(np.ones(20), np.full(5, 4.0)),
    "noisy-mean-50": linear(np.ones(30), np.full(50, 1.0)),
    "gibbs-mean-2": linear(np.ones(10), np.array([0.1, 2])),
    "quiet-mean-6-turned": turned(linear(np.ones(12), np.geomspace(1e-4, 1, 6))),
    "exact-mean-10": linear(np.ones(15), np.zeros(10)),
    "sgd-mean-20": linear(sgd_shares(20, 0.3, 3), np.zeros(20)),
    "langevin-mean-8-turned": turned(linear(sgd_shares(30, 0.1, 2), np.geomspace(0.1, 10, 8))),
    "subsampled-mean-10": linear(np.arange(20) < 5, np.full(10, 0.3), hidden=True),
    "pool-noisy-4": in_pool(10, 4, 1.0),
    "pool-sharp-6": in_pool(11, 6, 0.4),
    "fresh-pools-4": in_fresh_pools(10, 4, 0.7),
    "pool-ridge-5": in_pool(30, 6, 0, ridge_on_pool),
    "covariance-5": covariance(5, 20),
    "covariance-8": covariance(8, 12),
    "covariance-singular": covariance(5, 4),
    "gamma-10-turned": turned(gamma_mean(0.15, 10, 10)),
    "laplace-mechanism-6": noisy_sum(stats.uniform(-1, 2), stats.laplace(0, 2.5), 6, 20),
    "noisy-exponential-12-turned": turned(noisy_sum(stats.expon(), stats.norm(0, 2), 12, 8)),
    "noisy-bits-12": noisy_sum(stats.bernoulli(0.5), stats.norm(0, 1.2), 12, 6),
    "student-8-turned": turned(noisy_sum(stats.t(2.5), stats.norm(0, 1), 8, 20)),
    "cauchy-3": cauchy_mean(3, 10),
    "histogram-20": histogram(20, 20),
    "medians-10-turned": turned(through_points(lambda s: np.median(s, axis=1), 11, 10)),
    "deviations-3-turned": turned(through_points(least_deviations, 50, 4)),
    "deviations-10": through_points(least_deviations, 100, 11),
} | {
    name: of_toy(LEARNERS[name])
    for name in ("james-stein", "precision-matrix", "thompson", "best-subset", "three-stumps")
}
