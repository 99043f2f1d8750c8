"""The toys that `chaining reproduce` sweeps, by name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from chaining import arguments
from chaining.errors import InputError
from chaining.reports import Sweep
from chaining.studies import learners, paper
from chaining.studies.generative import dsm_errors, gan_errors
from chaining.studies.langevin import langevin

LARGEST_VALUE, MOST_RUNS = 10**6, 10**7

TOYS: dict[str, Callable[..., Iterable[Sweep]]] = {
    "uniform-mean": paper.uniform_mean,
    "dimensions": paper.dimensions,
    "direction": paper.direction,
    "circle": learners.circle,
    "gaussian-mean": learners.gaussian_mean,
    "gibbs": learners.gibbs,
    "two-modes": learners.two_modes,
    "langevin": langevin,
    "dsm": lambda rng: [dsm_errors(rng)],
    "gan": lambda rng: [gan_errors(rng)],
}
FIXED = ("dsm", "gan")


def tables(
    name: str, rng: int = 0, values: Sequence[float | str] | None = None, runs: int | None = None
) -> Iterator[Sweep]:
    """The tables of one of `TOYS`, each computed when it is asked for."""
    if name not in TOYS:
        raise InputError(f"unknown toy {name!r}; choose from: {', '.join(TOYS)}")
    chosen: dict[str, Any] = {}
    if values is not None:
        chosen["values"] = sorted(set(arguments.numbers("values", values, _value)))
    if runs is not None:
        chosen["runs"] = arguments.count("runs", runs, 2, MOST_RUNS)
    if chosen and name in FIXED:
        raise InputError(f"{name} has sizes of its own, and takes neither values nor runs")
    yield from TOYS[name](rng, **chosen)


def reproduce(
    name: str, rng: int = 0, values: Sequence[float] | None = None, runs: int | None = None
) -> list[Sweep]:
    """All the tables of one of `TOYS`, at these values of its parameter and from so many runs."""
    return list(tables(name, rng, values, runs))


def _value(name: str, value: Any) -> float:
    """A whole number becomes an `int`, since some parameters are counts."""
    number = arguments.number(name, value, 1 / LARGEST_VALUE, LARGEST_VALUE)
    return int(number) if number.is_integer() else number
