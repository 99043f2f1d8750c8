"""Looks for sharp edges that a smooth ratio has missed, along what the bilinear critic learned.

A learner that cuts or ranks its data, as a median or a hinge loss does, holds much of its
information in such edges, and perhaps infinitely much.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from estimators.fitted.bilinear import Bilinear
from estimators.fitted.ratio import Critic, on_pairs

MAX_POINTS, RIVALS = 100_000, 2
REACH = 3.0  # standard deviations that the cells span, on each side
CELLS = 64
ROWS = (2, 8)  # of coarser tables, for a direction of W against four times as many of the data
SLOPES = np.arange(1, 9) / 10  # of lines across those tables
KEPT = 3  # directions of each kind


def edges(ratio: Critic, critic: Bilinear, starts: int) -> Iterator[np.ndarray]:
    """For each place searched, the nats that `ratio` misses there and their standard error.

    Directions are pursued from this many `starts`, for twice as many steps.
    """
    from scipy.special import expit

    runs, k, _ = critic.z.shape
    runs = min(runs, max(int(MAX_POINTS * critic.effort) // k, 1 + RIVALS))
    chances = expit(on_pairs(ratio, runs, k, RIVALS) - np.log(RIVALS))  # of being an own point
    errors = ((np.arange(1 + RIVALS) == 0)[:, None, None] - chances).ravel()
    variances = (chances * (1 - chances)).ravel()

    def table(cells: np.ndarray, size: int) -> np.ndarray:
        return np.stack([np.bincount(cells.ravel(), each, size) for each in (errors, variances)])

    unit = (1 + 1 / RIVALS) / (2 * runs * k)
    for score in on_pairs(critic.scores, runs, k, RIVALS):
        yield unit * _pearson(table(_cells(score, CELLS), CELLS))
    partners = (np.arange(runs) - np.arange(1 + RIVALS)[:, None]) % runs
    across, along = np.divmod(np.arange(CELLS**2), CELLS)
    groupings = [across * rows // CELLS * CELLS + along * 4 * rows // CELLS for rows in ROWS]
    groupings += [(along - slope * (across - CELLS / 2) + CELLS).astype(int) for slope in SLOPES]
    for of_w, of_z in _directions(critic.w[:runs], critic.z[:runs], critic.weights[0][0], starts):
        fine = table(_cells(of_w, CELLS)[partners, None] * CELLS + _cells(of_z, CELLS), CELLS**2)
        for groups in groupings:  # half of the directions of W may hide as much
            yield (
                unit
                * max(critic.w.shape[1] / 2, 1)
                * _pearson([np.bincount(groups, row) for row in fine])
            )


def _pearson(table: Iterable[np.ndarray]) -> np.ndarray:
    """Pearson's statistic less its mean, and its standard error. Rare cells count for less."""
    errors, variances = table
    noise = variances / (variances + 1)
    return np.array([np.sum(errors**2 / (variances + 1) - noise), np.sqrt(2 * noise @ noise)])


def _cells(values: np.ndarray, count: int) -> np.ndarray:
    places = (values - values.mean()) * (count / (2 * REACH * (values.std() or 1))) + count / 2
    return places.clip(0, count - 1).astype(np.intp)


def _directions(
    w: np.ndarray, z: np.ndarray, form: np.ndarray, starts: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(R,) and (R, k): directions in which W follows the square or the cube of a linear map of z.

    The map is the critic's `form`, or the regression of W on z. Power iteration finds them.
    """
    sums, flat = z.sum(axis=1), z.reshape(-1, z.shape[2])
    slopes = np.linalg.lstsq(sums, w)[0]
    left = w - sums @ slopes
    for order, to_w in ((2, slopes), (3, slopes), (2, form.T)):
        directions = np.eye(w.shape[1], min(w.shape[1], starts), dtype=np.float32)
        for _ in range(2 * starts):
            lines = to_w @ directions
            along = ((lines / np.linalg.norm(lines, axis=0).clip(1e-30)).T @ flat.T).clip(
                -REACH, REACH
            )
            bent = along * along - 1 if order == 2 else along * (along * along - 3)
            pulls = (bent.reshape(-1, *z.shape[:2]).sum(axis=2) @ left).T
            strengths = np.abs(np.sum(pulls * directions, axis=0))
            directions = np.linalg.qr(pulls[:, np.argsort(-strengths)])[0]
        yield from ((w @ each, z @ (to_w @ each)) for each in directions.T[:KEPT])
