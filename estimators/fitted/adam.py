"""Fits small networks by Adam, and stops when held-out runs show no further gain."""

from collections.abc import Callable

import numpy as np

from estimators.arrays.precision import TOLERANCE, mean_and_error

Weights = list[np.ndarray]

AVERAGING = 0.05  # the weight of the last step in a running mean, which replaces a falling rate
PATIENCE, LEAST_STEPS = 3, 150  # checks in a row that are worse than the best end a fit


def fit(
    initial: Weights,
    rates: list[float],
    gradients: Callable[[Weights], Weights],
    scores: Callable[[Weights], np.ndarray],
    steps: int,
    doublings: int = 0,
) -> tuple[Weights, bool]:
    """The last weights whose `scores`, one for each held-out run, are within noise of the best.

    Each array has its own rate, and `gradients` draws a batch of its own. A fit that still gains
    in the second half of its `steps` may double them. Whether it stopped gaining comes second.
    """
    flat = np.concatenate(initial, axis=None, dtype=np.float32)
    rate = np.repeat(np.array(rates, np.float32), [each.size for each in initial])
    averaged, means, squares = flat.copy(), 0 * flat, 0 * flat
    weights = _shaped(flat, initial)
    best, kept, waited, check = None, weights, 0, 4
    history, levelled, step = [], False, 0
    while step < steps:
        step += 1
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
                return kept, True
            history.append((step, best))
        if step == steps:
            halfway = next(scored for at, scored in history if 2 * at >= steps)
            gain, error = mean_and_error(found - halfway)
            levelled = gain <= max(2 * error, TOLERANCE * abs(found.mean()))
            if doublings and not levelled:
                steps, doublings = 2 * steps, doublings - 1
    return kept, levelled


def _shaped(flat: np.ndarray, like: Weights) -> Weights:
    parts = np.split(flat, np.cumsum([each.size for each in like])[:-1])
    return [part.reshape(each.shape) for part, each in zip(parts, like, strict=True)]
