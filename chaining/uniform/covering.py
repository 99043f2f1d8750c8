"""Covering numbers N(ε) of a parameter set, and their entropy integrals.

The centres of a cover must lie in the set. N never rises with ε, so the best η of Theorem 3.5 is
where log N(η/2) crosses n/2, and there its bracket equals

    8√(2/n) ∫₀^(D/2) min(√(n/2), √(log N(ε))) dε.

That clipped integral is all that a covering has to supply.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count as levels_from

import numpy as np
from numpy.typing import ArrayLike

from chaining.arguments import count, non_negative_or_infinite, number, numbers, positive
from chaining.errors import InputError
from chaining.nets import DeclaredNet, Net
from chaining.nets.declared import require_fixed
from chaining.uniform.quadrature import Panels, pointwise, require_accuracy

TOLERANCE = 1e-15
# A function's covering numbers are read down to ε = e^-600 · D/2.
DEPTHS = np.concatenate([np.arange(40.0), np.geomspace(40, 600, 12)])
SMALLEST = sys.float_info.min
# Covering numbers may jump infinitely often, so their integral is allowed a larger error.
MAX_PANELS, ACCEPTED = 1500, 1e-2


class Covering(ABC):
    """A set with this `diameter` D, and a bound on its covering numbers, such as `ball` returns."""

    diameter: float

    @abstractmethod
    def height(self, epsilon: float) -> float:
        """√(log N(ε))."""

    @abstractmethod
    def integral(self, cap: float = math.inf) -> float:
        """∫₀^(D/2) min(cap, √(log N(ε))) dε."""

    def entropy(self, n: int) -> float:
        """The infimum over η in (36) and (37)."""
        return 8 * math.sqrt(2 / n) * self.integral(math.sqrt(n / 2))


@dataclass(frozen=True)
class Volumetric(Covering):
    """N(ε) = (1 + scale/ε)^dimension."""

    dimension: int
    scale: float
    diameter: float

    def height(self, epsilon: float) -> float:
        return math.sqrt(self.dimension * math.log1p(self.scale / epsilon))

    def integral(self, cap: float = math.inf) -> float:
        # With u² = log(1 + scale/ε), integration by parts leaves scale·∫ du/(exp(u²) − 1).
        # That is Σ_j ∫ exp(−j·u²) du, and each term is below exp(−first²) times the one before.
        half, root = self.diameter / 2, math.sqrt(self.dimension)
        first, last = math.sqrt(math.log1p(self.scale / half)), cap / root
        if last <= first:
            return half * cap
        terms = range(1, math.ceil(-math.log(TOLERANCE) / first**2) + 1)
        series = sum(
            (math.erfc(r * first) - math.erfc(r * last)) / r for r in map(math.sqrt, terms)
        )
        return root * (half * first + self.scale * math.sqrt(math.pi) / 2 * series)


@dataclass(frozen=True)
class NetCovering(Covering):
    """The covers that a net's levels form, continued past its depth."""

    net: DeclaredNet
    diameter: float

    def height(self, epsilon: float) -> float:
        level = next(k for k in levels_from() if self.net.radius(k) <= epsilon)
        return math.sqrt(self.net.log_size(level))

    def integral(self, cap: float = math.inf) -> float:
        total, upper = 0.0, self.diameter / 2
        for level in levels_from():
            height = math.sqrt(self.net.log_size(level))
            if height >= cap:
                return total + upper * cap
            lower = min(upper, self.net.radius(level))
            total, upper = total + (upper - lower) * height, lower
            if upper * (1 + height) <= TOLERANCE * total:
                break
        return total


@dataclass(frozen=True)
class FromFunction(Covering):
    """log N(ε) is given by a function that never rises."""

    log_size: Callable[[float], float]
    diameter: float

    def height(self, epsilon: float) -> float:
        try:
            return math.sqrt(non_negative_or_infinite("log_size", self.log_size(epsilon)))
        except (OverflowError, ZeroDivisionError):
            return math.inf

    def integral(self, cap: float = math.inf) -> float:
        """Over the depth t of ε = exp(−t)·D/2. The error of the quadrature is added."""
        deepest = min(cap, self._height_at(DEPTHS[-1]))
        if deepest in (0, math.inf):
            return deepest
        log_height = pointwise(lambda depth: min(cap, self._height_at(depth)))
        panels = Panels.between(lambda depth: log_height(depth) - depth, DEPTHS)
        panels = panels.refined(most=MAX_PANELS)
        heights = np.exp(panels.log_values + panels.nodes).ravel()[np.argsort(panels.nodes, None)]
        if np.any(heights[1:] < heights[:-1] * (1 - 1e-6)):
            raise InputError("log_size must not rise with ε")
        areas, errors = panels.areas()
        require_accuracy("log_size", errors.sum(), areas.sum(), ACCEPTED)
        rest = deepest * math.exp(-DEPTHS[-1])
        return float(areas.sum() + errors.sum() + rest) * self.diameter / 2

    def __reduce__(self) -> tuple[type, tuple]:
        """Pickled without the cache below."""
        return FromFunction, (self.log_size, self.diameter)

    @cached_property
    def _height_at(self) -> Callable[[float], float]:
        """By depth. A search for n asks for the same depths again and again."""
        half = self.diameter / 2
        return lru_cache(2**17)(lambda t: self.height(max(half * math.exp(-t), SMALLEST)))


def ball(dimension: int, radius: float = 1.0) -> Covering:
    """A ball of any norm, measured in that norm: N(ε) = (1 + 2·radius/ε)^dimension.

    Args:
        dimension: The number of parameters.
        radius: Their largest norm.
    """
    diameter = 2 * _length("radius", radius)
    return Volumetric(count("dimension", dimension), diameter, diameter)


def box(widths: ArrayLike) -> Covering:
    """A box of diameter D, in the Euclidean norm. Each side is cut into ⌈D/2ε⌉ parts.

    Args:
        widths: The length of each side.
    """
    sides = numbers("widths", widths, _length)
    diameter = math.hypot(*sides)
    return Volumetric(count("the number of widths", len(sides)), diameter / 2, diameter)


def net_covering(net: Net | None) -> Covering:
    """The domain of a declared net, covered by the net's own levels.

    Args:
        net: A declared net.
    """
    declared = require_fixed(net)
    return NetCovering(declared, declared.diameter)


def function_covering(log_size: Callable[[float], float], diameter: float) -> Covering:
    """A set whose covering numbers you know.

    Args:
        log_size: A bound on log N(ε), as a function that never rises with ε.
        diameter: The largest distance within the set.
    """
    if not callable(log_size):
        raise InputError(f"log_size must be a function of ε, got {log_size!r}")
    return FromFunction(log_size, _length("diameter", diameter))


def checked_covering(covering: Covering) -> Covering:
    if not isinstance(covering, Covering):
        raise InputError(f"covering must be a Covering, such as ball(5), got {covering!r}")
    return covering


def _length(name: str, value: float) -> float:
    return number(name, positive(name, value), 1e-150, 1e150)
