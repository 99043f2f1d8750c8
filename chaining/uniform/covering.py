"""Covering numbers N(ε) of a parameter set, and their entropy integrals.

The centres of a cover must lie in the set. N never rises with ε, so the best η of Theorem 3.5 is
where log N(η/2) crosses n/2, and there its bracket equals

    8√(2/n) ∫₀^(D/2) min(√(n/2), √(log N(ε))) dε.

That clipped integral is all that a covering has to supply.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count as levels_from

from numpy.typing import ArrayLike

from chaining.arguments import count, non_negative_or_infinite, number, numbers, positive
from chaining.errors import InputError
from chaining.nets import DeclaredNet, Net
from chaining.nets.fixed import require_fixed

TOLERANCE = 1e-15
DEEPEST = 600.0  # a function's covering numbers are read down to ε = e^-600 · D/2


class Covering(ABC):
    """A set of diameter D, with an upper bound on its covering numbers."""

    diameter: float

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
class Ladder(Covering):
    """The covers that a net's levels form, continued past its depth."""

    net: DeclaredNet
    diameter: float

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

    def integral(self, cap: float = math.inf) -> float:
        from scipy import integrate, optimize

        def height(depth: float) -> float:
            """The clipped integrand at ε = exp(−depth)·D/2."""
            try:
                log_size = self.log_size(math.exp(-depth) * self.diameter / 2)
            except (OverflowError, ZeroDivisionError):
                return cap
            return min(cap, math.sqrt(non_negative_or_infinite("log_size", log_size)))

        if height(0) == cap:
            return cap * self.diameter / 2
        end = DEEPEST
        if height(end) == cap:
            end = optimize.bisect(lambda depth: (height(depth) == cap) - 0.5, 0, end, xtol=1e-12)
        breaks = [depth for depth in range(1, 40) if depth < end]
        area, error, *_ = integrate.quad(
            lambda depth: height(depth) * math.exp(-depth),
            *(0, end),
            points=breaks or None,
            limit=2000,
            full_output=True,
        )
        rest = height(DEEPEST) * math.exp(-end)
        return (area + error + rest) * self.diameter / 2


def ball(dimension: int, radius: float = 1.0) -> Covering:
    """A ball of any norm, measured in that norm: N(ε) = (1 + 2·radius/ε)^dimension."""
    diameter = 2 * _length("radius", radius)
    return Volumetric(count("dimension", dimension), diameter, diameter)


def box(widths: ArrayLike) -> Covering:
    """A box with these side lengths, in the Euclidean norm. Each side is cut into ⌈D/2ε⌉ parts."""
    sides = numbers("widths", widths, _length)
    diameter = math.hypot(*sides)
    return Volumetric(count("the number of widths", len(sides)), diameter / 2, diameter)


def net_covering(net: Net | None) -> Covering:
    """The domain of a declared net, covered by the net's own levels."""
    declared = require_fixed(net)
    return Ladder(declared, declared.diameter)


def function_covering(log_size: Callable[[float], float], diameter: float) -> Covering:
    """A set with log N(ε) ≤ log_size(ε), a function that never rises with ε."""
    if not callable(log_size):
        raise InputError(f"log_size must be a function of ε, got {log_size!r}")
    return FromFunction(log_size, _length("diameter", diameter))


def _length(name: str, value: float) -> float:
    return number(name, positive(name, value), 1e-150, 1e150)
