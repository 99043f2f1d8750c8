"""Theorem 12 in its tight form, and the search for the best chain.

|G| ≤ ξ Σ_k E[‖W_k − W_(k−1)‖ D(P_Z, P_Z|cell_k)] + ξ E[‖W − W_K‖ D(P_Z, P_Z|W)]
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np

from chaining.engine.terms import Term, total
from chaining.engine.units import Units
from chaining.results import Link

Profile = Callable[[np.ndarray | None], Term]
"""A divergence averaged over the runs, before any root, with optional weights on the runs."""


def link_cost(
    lengths: np.ndarray | float,
    profile: Profile,
    root: float,
    units: Units,
    longest: float = math.inf,
) -> Term:
    """E[length · D]: cell by cell, or by Hölder's inequality where D is averaged inside a root.

    With the loss's own constant as the length, this is the unchained Theorem 11. `longest` is a
    length that is certain not to be exceeded.
    """
    if not isinstance(lengths, np.ndarray):
        return profile(None).map(lambda mean: mean ** (1 / root)).scaled(lengths)
    order = 1 if root == 1 else root / (root - 1)
    unit = float(lengths.max()) or 1.0
    length = units.mean((lengths / unit) ** order).map(lambda mean: unit * mean ** (1 / order))
    divergence = profile(lengths if root == 1 else None).map(lambda mean: mean ** (1 / root))
    return divergence * replace(length, certified=longest)


@dataclass(frozen=True)
class Chain:
    """A sum of links and its tail, before ξ and the coefficient."""

    term: Term
    links: tuple[Link, ...] = ()
    tail: float | None = None
    tail_length: float | None = None


class Ladder(Protocol):
    """Ever finer descriptions of W. Rung 0 is a constant."""

    @property
    def top(self) -> int: ...

    def link(self, start: int, end: int) -> Term: ...

    def tail(self, start: int) -> Term: ...

    def describe(self, start: int, end: int) -> tuple[int, int | None, float]:
        """The level's number, its count of cells, and the link's length."""

    def remainder(self, start: int) -> float:
        """The root mean square distance from a rung to W."""


def follow(ladder: Ladder, path: list[int]) -> Chain:
    """The chain through these rungs."""
    costs = [ladder.link(start, end) for start, end in pairwise(path)]
    tail = ladder.tail(path[-1])
    links = []
    for (start, end), cost in zip(pairwise(path), costs, strict=True):
        level, cells, length = ladder.describe(start, end)
        links.append(Link(level, cells, length, cost.value / length if length else 0.0, cost.value))
    return Chain(total([*costs, tail]), tuple(links), tail.value, ladder.remainder(path[-1]))


def shortest_path(links: np.ndarray, tails: np.ndarray) -> tuple[float, list[int]]:
    """Any subset of the levels is a chain too. The cheapest, with its cost.

    `links[start, end]` is the cost of a link, and `tails[rung]` that of closing the chain there.
    """
    costs, paths = np.zeros(len(tails)), [[0]]
    for end in range(1, len(tails)):
        start = int(np.argmin(costs[:end] + links[:end, end]))
        costs[end] = costs[start] + links[start, end]
        paths.append([*paths[start], end])
    last = int(np.argmin(costs + tails))
    return float(costs[last] + tails[last]), paths[last]
