"""Train a small score model and a small GAN, and put their errors beside Theorems 5.1 and 5.6.

Both problems have population objectives in closed form, so the measured errors are exact.
"""

import math
from collections.abc import Callable

import numpy as np

from chaining import uniform
from chaining.arguments import Seed
from chaining.cumulants import orlicz_cosh
from chaining.parallel import progress
from chaining.reports import Sweep
from chaining.results import Series

SIZES = (16, 64, 256, 1024, 4096)
REUSES = (1, 4, 16)
TRAININGS = 60
DELTA = 0.05

# From n, m and a generator to the excess error, and a bound on the error of optimization.
Training = Callable[[int, int, np.random.Generator], tuple[float, float]]

# Score matching: s(z) = Mz + v, with [M | v] in a Euclidean ball. The data are uniform on three
# points of the unit disc.
ATOMS = np.array([[0.9, 0.3], [-0.2, 0.8], [0.1, -0.7]])
DIFFUSION = uniform.Diffusion(dimension=2, times=(0.5, 1.0), weights=(0.5, 0.5))
MODEL_RADIUS = 2.0
DESCENT_STEPS = 100

# The GAN: G(y) = θ₀ + θ₁y with θ in [−1, 1]², against discriminators φ·(x, cos x) with ‖φ‖ ≤ 1.
# The data are Laplace.
LOCATION, SCALE = 0.3, 0.5


def dsm_errors(rng: Seed = 0) -> Sweep:
    """The excess score matching error of an affine score model, beside Theorem 5.1."""
    return _study("Denoising score matching", train_score_model, score_matching_law, rng)


def gan_errors(rng: Seed = 0) -> Sweep:
    """The distance from a trained affine generator to the data, beside Theorem 5.6."""
    return _study("A generative adversarial network", train_gan, gan_law, rng)


def _study(title: str, train: Training, law: Callable[[float], uniform.Law], rng: Seed) -> Sweep:
    rng = np.random.default_rng(rng)
    measured, bounds = [], []
    for m in progress(REUSES, len(REUSES), "Training"):
        results = np.array([[train(n, m, rng) for _ in range(TRAININGS)] for n in SIZES])
        errors, slacks = results[..., 0], results[..., 1].max(axis=1)
        ranges = [(float(row.min()), float(row.max())) for row in errors]
        measured.append(Series(f"error, m = {m}", errors.mean(axis=1).tolist(), list(ranges)))
        limits = [law(slack).error(DELTA, n=n, m=m) for n, slack in zip(SIZES, slacks, strict=True)]
        bounds.append(Series(f"bound, m = {m}", [limit.value for limit in limits]))
    note = (
        f"Each of n data points gets m noise draws. The error is the excess over the best model: "
        f"the mean and the range of {TRAININGS} trainings. The bound is {limits[0].name} at "
        f"δ = {DELTA}."
    )
    return Sweep(title, "n", list(SIZES), measured + bounds, note)


def score_matching_law(optimization_error: float) -> uniform.Law:
    model = uniform.ScoreModel(1, 1, a=MODEL_RADIUS, b=MODEL_RADIUS, lipschitz=MODEL_RADIUS)
    return uniform.score_matching(
        uniform.ball(6, MODEL_RADIUS),
        DIFFUSION,
        model,
        data_radius=float(np.linalg.norm(ATOMS, axis=1).max()),
        optimization_error=optimization_error,
    )


def train_score_model(n: int, m: int, rng: np.random.Generator) -> tuple[float, float]:
    x = np.repeat(ATOMS[rng.integers(len(ATOMS), size=n)], m, axis=0)
    theta, slack = _descend(*_quadratic(x, rng.standard_normal(x.shape)))
    # These four points have the mean and covariance of the noise, which is all that the loss sees.
    noise = math.sqrt(2) * np.vstack([np.eye(2), -np.eye(2)])
    gram, cross = _quadratic(np.repeat(ATOMS, len(noise), axis=0), np.tile(noise, (len(ATOMS), 1)))
    best, _ = _descend(gram, cross)
    trained, least = (np.sum(each * (each @ gram + 2 * cross)) for each in (theta, best))
    return float(trained - least), slack


def _quadratic(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(G, C) such that the mean of (68) is ⟨θ, θG + 2C⟩ plus a constant."""
    gram, cross = np.zeros((3, 3)), np.zeros((2, 3))
    for weight, decay, noise in zip(*DIFFUSION.schedule(), strict=True):
        features = np.column_stack([decay * x + noise * y, np.ones(len(x))])
        gram += weight * features.T @ features / len(x)
        cross += weight * y.T @ features / (noise * len(x))
    return gram, cross


def _descend(gram: np.ndarray, cross: np.ndarray) -> tuple[np.ndarray, float]:
    """Projected gradient descent, and the duality gap that bounds how far it is from the best."""
    theta, step = np.zeros_like(cross), 1 / np.linalg.norm(gram, 2)
    for _ in range(DESCENT_STEPS):
        theta -= step * (theta @ gram + cross)
        theta /= max(1, np.linalg.norm(theta) / MODEL_RADIUS)
    gradient = 2 * (theta @ gram + cross)
    return theta, max(
        0.0, float(np.sum(gradient * theta) + MODEL_RADIUS * np.linalg.norm(gradient))
    )


def gan_law(optimization_error: float) -> uniform.Law:
    """In the norm max(‖φ‖₂, ‖θ‖∞), with every discriminator √2-Lipschitz in x.

    L_X = 1 + |x|, and L_Y = (2 + |y|) + √2(1 + |y|). The differences are at most √2·|x − x̃|, whose
    Ψ₁ norm is at most 4√2·SCALE, and √2·|y − ỹ|, whose Ψ₂ norm is 2√(8/3).
    """
    root = math.sqrt(2)
    size = LOCATION + SCALE * math.exp(-LOCATION / SCALE), LOCATION**2 + 2 * SCALE**2
    return uniform.gan(
        uniform.ball(4),
        data_lipschitz=_affine_moments(1, 1, *size),
        noise_lipschitz=_affine_moments(2 + root, 1 + root, math.sqrt(2 / math.pi), 1),
        x=orlicz_cosh(4 * root * SCALE, 1),
        y=orlicz_cosh(2 * math.sqrt(8 / 3), 2),
        optimization_error=optimization_error,
    )


def _affine_moments(a: float, b: float, mean: float, square: float) -> tuple[float, float]:
    """The mean and the root mean square of a + bV, from EV and EV²."""
    return a + b * mean, math.sqrt(a**2 + 2 * a * b * mean + b**2 * square)


def train_gan(n: int, m: int, rng: np.random.Generator) -> tuple[float, float]:
    """The best discriminator points along the residual of the features' means, and scores its norm.

    The generator descends on that. Some generator has distance 0 from the population, and none is
    below 0 on the sample, so the two distances are the excess error and a bound on the slack.
    """
    from scipy import optimize

    x, y = rng.laplace(LOCATION, SCALE, n), rng.standard_normal(n * m)
    target = _features(x)
    fit = optimize.least_squares(
        lambda theta: _features(theta[0] + theta[1] * y) - target, (0, 0.5), bounds=(-1, 1)
    )
    shift, stretch = fit.x
    generated = shift, math.cos(shift) * math.exp(-(stretch**2) / 2)
    population = LOCATION, math.cos(LOCATION) / (1 + SCALE**2)
    return math.dist(generated, population), float(np.linalg.norm(fit.fun))


def _features(x: np.ndarray) -> np.ndarray:
    return np.array([x.mean(), np.cos(x).mean()])
