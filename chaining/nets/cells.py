"""A net given as the user's own cell labels."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from chaining.arguments import count
from chaining.errors import InputError
from chaining.nets.base import Level, Net
from chaining.nets.checks import MAX_LEVELS, SLACK, as_points
from estimators.arrays.labels import refine
from estimators.arrays.partition import centroids


class Cells(Net):
    """Your own partitions. Level 0, a single cell, is added.

    The rule that gives a hypothesis its labels must not depend on these runs.

    Args:
        cells: (levels, R) integer labels for levels 1 on, with a column for each run.
        points: `points[k][label]` represents that cell of row k; by default its centroid does.
            These stay where they are put, and level 0 takes the one of level 1 that is nearest to
            the mean hypothesis.
        radii: ε_1 on, or ε_0 on. By default they are measured.
    """

    log_branching = math.inf
    shrink = 1.0

    def __init__(
        self,
        cells: ArrayLike,
        points: Sequence[ArrayLike] | None = None,
        radii: ArrayLike | None = None,
    ) -> None:
        labels = _as_labels(cells)
        self.depth = len(labels)
        self.convex = points is None
        numbered = [np.unique(row, return_inverse=True) for row in labels]
        self._cells = [np.zeros(labels.shape[1], dtype=np.intp), *(row for _, row in numbered)]
        self._points = None if points is None else _occupied(points, [used for used, _ in numbered])
        self._radii = {} if radii is None else _by_level(radii, self.depth)
        self.nested = all(
            refine(fine, coarse).max() == fine.max() for coarse, fine in pairwise(self._cells)
        )

    def __repr__(self) -> str:
        return f"Cells(runs={len(self._cells[0])}, depth={self.depth}, nested={self.nested})"

    def levels(self, hypotheses: np.ndarray) -> Iterator[Level]:
        hypotheses = as_points(hypotheses, self._points[0].shape[1] if self._points else None)
        if len(hypotheses) != len(self._cells[0]):
            raise InputError(
                f"the cells label {len(self._cells[0])} runs, but there are {len(hypotheses)}"
            )
        for level, cells in enumerate(self._cells):
            points = self._representatives(hypotheses, level)
            distances = np.linalg.norm(hypotheses - points[cells], axis=1)
            yield Level(cells, points, self._radius(distances, level))

    def _representatives(self, hypotheses: np.ndarray, level: int) -> np.ndarray:
        if self._points is None:
            return centroids(self._cells[level], hypotheses)
        if level:
            return self._points[level - 1]
        first = self._points[0]
        return first[[np.linalg.norm(first - hypotheses.mean(axis=0), axis=1).argmin()]]

    def _radius(self, distances: np.ndarray, level: int) -> float:
        measured = float(distances.max())
        radius = self._radii.get(level, measured)
        if measured > radius * (1 + SLACK):
            raise InputError(
                f"the radius of level {level} is given as {radius:g}, but the hypothesis in row "
                f"{distances.argmax()} is {measured:g} from its cell's representative"
            )
        return radius


def _as_labels(cells: ArrayLike) -> np.ndarray:
    try:
        labels = np.atleast_2d(cells)
    except ValueError:
        raise InputError("the cells need one label for every run at every level") from None
    if labels.ndim != 2 or labels.size == 0 or labels.dtype.kind not in "biu":
        raise InputError(
            f"the cells must be integers of shape (levels, runs), not {labels.dtype} {labels.shape}"
        )
    count("the number of levels of cells", len(labels), 1, MAX_LEVELS)
    return labels.astype(np.int64)


def _occupied(points: Sequence[ArrayLike], labels: list[np.ndarray]) -> list[np.ndarray]:
    """Each level's points for the sorted labels that occur in it."""
    if len(points) != len(labels):
        raise InputError(f"there are {len(labels)} levels of cells, but points for {len(points)}")
    dimension = as_points(points[0]).shape[1]
    tables = [as_points(table, dimension) for table in points]
    for level, (table, used) in enumerate(zip(tables, labels, strict=True), start=1):
        if used[0] < 0 or used[-1] >= len(table):
            raise InputError(
                f"level {level} has labels from {used[0]} to {used[-1]}, but {len(table)} points"
            )
    return [table[used] for table, used in zip(tables, labels, strict=True)]


def _by_level(radii: ArrayLike, depth: int) -> dict[int, float]:
    values = np.asarray(radii, dtype=float)
    if values.shape not in ((depth,), (depth + 1,)) or not np.all(
        (values >= 0) & (values < np.inf)
    ):
        raise InputError(f"radii must be {depth} or {depth + 1} finite numbers, none negative")
    return dict(enumerate(values.tolist(), start=depth + 1 - len(values)))
