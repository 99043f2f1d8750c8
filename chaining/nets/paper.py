"""The nets of Examples 1 and 2 in Clerico et al. Their cells are not nested."""

import math

import numpy as np

from chaining.nets.boxes import BoxNet
from chaining.nets.declared import DeclaredNet
from chaining.nets.sphere import angle_fractions, from_angle_fractions

# When the points double, an arc meets three of the new arcs: one at its centre and one at each end.
OVERLAPS = 3


class RoundingNet(BoxNet):
    """Example 1: rounding to the nearest of 2^k + 1 values per axis, from `low` to `high`.

    Args:
        low, high: The ends of every axis.
        dimension: The number of coordinates of a hypothesis.
        depth: The last level. By default, the first whose radius is 10⁻⁹ of level 0's.
    """

    nested = False

    def log_size(self, level: int) -> float:
        return self.dimension * math.log(2**level + 1) if level else 0.0

    def _locate(self, points: np.ndarray) -> np.ndarray:
        return self._fractions(points)

    def _addresses(self, located: np.ndarray, level: int) -> np.ndarray:
        return np.rint(located * (2**level if level else 0)).astype(np.int64)

    def _representatives(self, addresses: np.ndarray, level: int) -> np.ndarray:
        return self.low + self.width * (addresses / 2**level if level else addresses + 0.5)


class ArcsNet(DeclaredNet):
    """Example 2: rounding to the nearest of 2^k points on the unit circle, one of them (1, 0).

    Args:
        depth: The last level. By default, the first whose radius is 10⁻⁹ of level 0's.
    """

    convex = False
    nested = False
    diameter = 2.0

    def __init__(self, *, depth: int | None = None) -> None:
        super().__init__(2, depth)
        self.log_branching = math.log(OVERLAPS)

    def radius(self, level: int) -> float:
        return math.ldexp(4, -level)

    def log_size(self, level: int) -> float:
        return level * math.log(2)

    def _locate(self, points: np.ndarray) -> np.ndarray:
        return angle_fractions(points) - 0.5

    def _addresses(self, located: np.ndarray, level: int) -> np.ndarray:
        return np.rint(located * 2**level).astype(np.int64) % 2**level

    def _representatives(self, addresses: np.ndarray, level: int) -> np.ndarray:
        return from_angle_fractions(addresses / 2**level + 0.5)
