"""Fits small networks by Adam, and stops when held-out runs show no further gain."""

from collections.abc import Callable

import numpy as np

Weights = list[np.ndarray]

AVERAGING = 0.05  # the weight of the last step in a running mean, which replaces a falling rate
PATIENCE, LEAST_STEPS = 3, 150  # checks in a row that are worse than the best end a fit
MAX_SCORED = 20_000  # held-out points behind each check


def fit(
    initial: Weights,
    rates: list[float],
    gradients: Callable[[Weights], Weights],
    scores: Callable[[Weights], np.ndarray],
    steps: int,
) -> Weights:
    """The last weights whose `scores`, one for each held-out run, are within noise of the best.

    Each array has its own rate, and `gradients` draws a batch of its own.
    """
    flat = np.concatenate(initial, axis=None, dtype=np.float32)
    rate = np.repeat(np.array(rates, np.float32), [each.size for each in initial])
    averaged, means, squares = flat.copy(), 0 * flat, 0 * flat
    weights = _shaped(flat, initial)
    best, kept, waited, check = None, weights, 0, 4
    for step in range(1, steps + 1):
        gradient = np.concatenate(gradients(weights), axis=None)
        means += 0.1 * (gradient - means)
        squares += 0.01 * (gradient * gradient - squares)
        flat -= rate / (1 - 0.9**step) * means / (np.sqrt(squares / (1 - 0.99**step)) + 1e-8)
        averaged += max(AVERAGING, 2 / (step + 1)) * (flat - averaged)
        if step in (check, steps):
            waited, check = waited + 1, step + int(np.clip(step // 2, 4, 50))
            found = scores(_shaped(averaged, initial))
            best = found if best is None or found.mean() > best.mean() else best
            if np.mean(best - found) <= np.std(best - found) / np.sqrt(len(found)):
                kept, waited = _shaped(averaged.copy(), initial), 0
            if waited >= PATIENCE and step >= LEAST_STEPS:
                break
    return kept


def _shaped(flat: np.ndarray, like: Weights) -> Weights:
    parts = np.split(flat, np.cumsum([each.size for each in like])[:-1])
    return [part.reshape(each.shape) for part, each in zip(parts, like, strict=True)]
