"""The default net: a tree fitted to some of the runs, so that no box is needed."""

import math
from collections.abc import Iterator
from itertools import accumulate, islice

import numpy as np
from numpy.typing import ArrayLike

from chaining.arguments import count
from chaining.nets.base import Level, Net
from chaining.nets.checks import MAX_LEVELS, as_points
from estimators.arrays.labels import label_codes
from estimators.arrays.partition import centroids, grow, principal_axes, squared_norms

AXES = 16  # the tree cuts within this many leading principal directions


class FittedNet(Net):
    """Each level cuts every cell through its centroid, across its longest direction.

    The cells move with the points under shifts and rotations. Representatives are centroids and
    radii are measured, both on the points that `levels` is given.

    Args:
        points: (n, d) hypotheses to fit the cuts to.
        depth: The most levels.
        min_size: A cell with fewer of the points is not cut.
    """

    fixed = False
    log_branching = math.log(2)
    shrink = 1.0

    def __init__(self, points: ArrayLike, *, depth: int = 16, min_size: int = 4) -> None:
        points = as_points(points)
        self._centre = points.mean(axis=0)
        self._axes = principal_axes(points - self._centre)[:, :AXES]
        cuts = grow(self._coordinates(points), min_size=min_size)
        self._cuts = [cut for cut, _ in islice(cuts, count("the depth", depth, 1, MAX_LEVELS))]
        self.depth = len(self._cuts)

    def __repr__(self) -> str:
        return f"FittedNet(dimension={len(self._centre)}, depth={self.depth})"

    def levels(self, hypotheses: np.ndarray) -> Iterator[Level]:
        hypotheses = as_points(hypotheses, len(self._centre))
        coordinates, root = self._coordinates(hypotheses), np.zeros(len(hypotheses), np.intp)
        labels = accumulate(
            self._cuts, lambda cells, cut: cut.apply(cells, coordinates), initial=root
        )
        for cells in map(label_codes, labels):
            points = centroids(cells, hypotheses)
            yield Level(cells, points, math.sqrt(squared_norms(hypotheses - points[cells]).max()))

    def _coordinates(self, points: np.ndarray) -> np.ndarray:
        return (points - self._centre) @ self._axes
