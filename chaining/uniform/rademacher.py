"""Theorem 3.5: the Rademacher complexity of a family that is Lipschitz in its parameter."""

from chaining.arguments import count, non_negative, positive
from chaining.errors import InputError
from chaining.results.guarantee import Guarantee
from chaining.uniform.covering import Covering, ball
from chaining.uniform.inversion import least_count

NAME = "Theorem 3.5"


def rademacher_bound(
    *, n: int, dimension: int | None = None, lipschitz: float, covering: Covering | None = None
) -> Guarantee:
    """(37) at its best η, on the unit ball of `dimension` or on `covering`. lipschitz = √(E L²)."""
    covering = _domain(dimension, covering)
    n, lipschitz = count("n", n), non_negative("lipschitz", lipschitz)
    entropy = covering.entropy(n)
    return Guarantee(
        NAME,
        "complexity",
        lipschitz * entropy,
        "The Rademacher complexity is at most this.",
        vacuous=entropy >= covering.diameter,
        terms={"entropy": entropy},
        inputs={"n": n, "lipschitz": lipschitz},
    )


def rademacher_samples(
    target: float,
    *,
    dimension: int | None = None,
    lipschitz: float,
    covering: Covering | None = None,
) -> Guarantee:
    """The least n at which `rademacher_bound` is at most `target`."""
    domain = _domain(dimension, covering)
    target, lipschitz = positive("target", target), non_negative("lipschitz", lipschitz)
    return Guarantee(
        NAME,
        "n",
        least_count("n", lambda n: lipschitz * domain.entropy(n), target),
        f"With this many samples the Rademacher complexity is at most {target:g}.",
        inputs={"target": target, "lipschitz": lipschitz},
    )


def _domain(dimension: int | None, covering: Covering | None) -> Covering:
    if dimension is not None and covering is None:
        return ball(dimension)
    if dimension is None and covering is not None:
        return covering
    raise InputError("give exactly one of dimension and covering")
