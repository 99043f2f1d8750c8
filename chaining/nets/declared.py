"""Nets that are fixed by their domain, before any run is seen."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from chaining.arguments import count
from chaining.errors import InputError
from chaining.nets.base import Level, Net
from chaining.nets.checks import MAX_BITS, as_points
from estimators.arrays.labels import label_packed_rows, one_member, refine

FINEST = 1e-9
"""By default a net goes on until its radius is this share of the first."""


class DeclaredNet(Net):
    """A net on a known domain. A cell has an integer address, so empty cells cost nothing.

    In a nested net, the address of a cell's parent is its own divided by `base`, rounded down.

    Args:
        dimension: The number of coordinates of a hypothesis.
        depth: The last level. By default, the first whose radius is 10⁻⁹ of level 0's.
    """

    base: int = 2
    """Into how many parts each level cuts an axis."""

    diameter: float
    """The largest distance between two points of the domain."""

    def __init__(self, dimension: int, depth: int | None) -> None:
        self.dimension = count("a net's dimension", dimension, 1)
        deepest = int(MAX_BITS / math.log2(self.base))
        if depth is None:
            fine = (k for k in range(deepest) if self.radius(k) <= FINEST * self.radius(0))
            depth = next(fine, deepest)
        self.depth = count("a net's depth", depth, 1, deepest)
        self.log_branching = self.log_size(1)
        self.shrink = 1 / self.base

    def __repr__(self) -> str:
        shape = f"dimension={self.dimension}, diameter={self.diameter:g}, depth={self.depth}"
        return f"{type(self).__name__}({shape})"

    @abstractmethod
    def radius(self, level: int) -> float:
        """ε_k: no point of the domain is further than this from its representative."""

    def log_size(self, level: int) -> float:
        """An upper bound on the log of the number of cells at a level, empty ones included."""
        return self.dimension * level * math.log(self.base)

    def project(self, points: ArrayLike, level: int) -> np.ndarray:
        """The (n, d) representatives of (n, d) points at one level."""
        level = count("the level", level, 0, self.depth)
        located = self._locate(as_points(points, self.dimension))
        return self._representatives(self._addresses(located, level), level)

    def cells(self, points: ArrayLike, depth: int | None = None) -> np.ndarray:
        """The (depth, n) cell labels of (n, d) points at levels 1 to `depth`."""
        depth = count("the depth", self.depth if depth is None else depth, 1, self.depth)
        return np.stack([cells for cells, _ in islice(self._partitions(points), 1, depth + 1)])

    def levels(self, hypotheses: np.ndarray) -> Iterator[Level]:
        for level, (cells, addresses) in enumerate(self._partitions(hypotheses)):
            points = self._representatives(addresses[one_member(cells)], level)
            yield Level(cells, points, self.radius(level))

    def _partitions(self, points: ArrayLike) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each level's labels and addresses."""
        located = self._locate(as_points(points, self.dimension))
        cells = np.zeros(len(located), dtype=np.intp)
        for level in range(self.depth + 1):
            addresses = self._addresses(located, level)
            if not self.nested:
                cells = label_packed_rows(addresses)
            elif cells.max() + 1 < len(cells):
                cells = refine(cells, label_packed_rows(addresses % self.base))
            yield cells, addresses

    @abstractmethod
    def _locate(self, points: np.ndarray) -> np.ndarray:
        """What `_addresses` needs to know of each point. Refuses points outside the domain."""

    def _addresses(self, located: np.ndarray, level: int) -> np.ndarray:
        """The address of each point's cell, from its address at the last level."""
        return located // self.base ** (self.depth - level)

    @abstractmethod
    def _representatives(self, addresses: np.ndarray, level: int) -> np.ndarray:
        """The point that stands for each address."""

    def _last_addresses(self, fractions: np.ndarray) -> np.ndarray:
        """The last level's addresses of coordinates in [0, 1], cut into equal parts."""
        parts = self.base**self.depth
        return np.clip(fractions * parts, 0, parts - 1).astype(np.int64)

    def _midpoints(self, addresses: np.ndarray, level: int) -> np.ndarray:
        """The coordinates in [0, 1] of the middles of equal parts."""
        return (addresses + 0.5) / self.base**level


def require_fixed(net: Net | None) -> DeclaredNet:
    """The net, if it is declared on a known domain. None stands for the fitted net."""
    if net is None or not getattr(net, "fixed", True):
        raise InputError(
            "net is fitted to the data, and this bound holds only for a net that is fixed before "
            "them: declare a box, ball, sphere or grid"
        )
    if not isinstance(net, DeclaredNet):
        raise InputError(f"net must be declared on a box, ball, sphere or grid, got {net!r}")
    return net
