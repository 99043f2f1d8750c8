"""The papers' examples: printed and corrected values beside our estimates and the true gap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

import toys
from chaining.engine import estimate
from chaining.errors import InputError
from chaining.logs import Runs
from chaining.nets import GridNet
from chaining.parallel import progress
from chaining.results import Bound, Series, Sweep
from chaining.studies.generative import dsm, gan

RUNS = 20_000
WASSERSTEIN, FULL_MI, MI = "wasserstein/full/weights", "mi/full/weights", "mi/individual/weights"


class _Study:
    """One toy at each value of a parameter, and a log sampled from each."""

    def __init__(
        self,
        make: Callable[[Any], Any],
        parameter: str,
        values: Sequence[float],
        rng: int,
        runs: int = RUNS,
    ) -> None:
        self.parameter, self.values, self.rng, self.runs = parameter, list(values), rng, runs
        self.toys = [make(value) for value in values]
        streams = np.random.default_rng(rng).spawn(len(values))
        self.logs = [Runs(**toy.sample(runs, s)) for toy, s in zip(self.toys, streams, strict=True)]

    def exact(self, label: str, formula: Callable[[Any], float]) -> Series:
        return Series(label, [formula(toy) for toy in self.toys])

    def together(self, names: dict[str, str], **options: Any) -> list[Series]:
        """A series for each label's bound. One call for them all shares their work."""
        cases = progress(zip(self.toys, self.logs, strict=True), len(self.toys), "Estimating")
        reports = [
            estimate(log, list(names.values()), xi=toy.xi, rng=self.rng, **options)
            for toy, log in cases
        ]
        return [_series(label, [each[name] for each in reports]) for label, name in names.items()]

    def estimated(self, label: str, name: str, **options: Any) -> Series:
        return self.together({label: name}, **options)[0]

    def paper_form(self, name: str, net: str, **options: Any) -> Series:
        return self.estimated("paper's form", f"{name}/chained", net=net, form="paper", **options)

    def forms(self, name: str, net: str, **options: Any) -> list[Series]:
        """A bound's chain in the paper's form on `net`, and in the tight form on the fitted net."""
        return [
            self.paper_form(name, net, **options),
            self.estimated("tight form", f"{name}/chained", **options),
        ]

    def sweep(self, title: str, series: Iterable[Series], note: str) -> Sweep:
        series = [*series, self.exact("true gap", lambda toy: toy.gap)]
        if any(each.intervals for each in series):
            note += f" Figures with an interval are estimated from {self.runs:,} runs."
        return Sweep(title, self.parameter, self.values, series, note)


def _series(label: str, bounds: list[Bound]) -> Series:
    ceiling = " (ceiling)" * any(bound.status == "ceiling" for bound in bounds)
    return Series(label + ceiling, [b.value for b in bounds], [b.interval for b in bounds])


def uniform_mean(rng: int) -> Iterator[Sweep]:
    """Example 1 of Clerico et al., on a line and in d dimensions."""
    line = _Study(toys.UniformMean, "θ", [1 / 2, 1 / 4, 1 / 8, 1 / 32], rng, runs=10_000)
    box = _Study(lambda d: toys.UniformMean(1 / 8, d), "d", [2, 3], rng, runs=2000)

    def chains(study: _Study, **options: Any) -> list[Series]:
        return [
            study.exact("printed", lambda toy: toy.printed_chained_wasserstein),
            study.exact("corrected", lambda toy: toy.chained_wasserstein("pair")),
            *study.forms(WASSERSTEIN, "rounding:-1,1", **options),
        ]

    yield line.sweep(
        "Example 1: the unchained Wasserstein bound",
        [
            line.exact("printed", lambda toy: toy.unchained_wasserstein),
            line.estimated("estimate", WASSERSTEIN),
        ],
        "The printed value, 2θ/3, is right.",
    )
    yield line.sweep(
        "Example 1: the chained Wasserstein bound",
        chains(line),
        "The paper prints 247/105 θ² for a series that sums to 10/9 θ². Its cells are not "
        "nested; conditioning on two levels at once repairs that and gives 1.127 θ².",
    )
    yield box.sweep(
        "Example 1 in d dimensions, θ = 1/8: the chained Wasserstein bound with the l1 cost",
        chains(box, metric="manhattan"),
        "The same two corrections apply on each axis.",
    )


def direction(rng: int) -> Iterator[Sweep]:
    """Example 2 of Clerico et al."""
    study = _Study(toys.Direction, "a", [2, 8, 32], rng, runs=2000)
    yield study.sweep(
        "Example 2: the gap",
        [study.exact("printed", lambda toy: toy.printed_gap)],
        "The paper takes the training loss to be −a. It is −E‖X‖.",
    )
    unchained, tight = study.together(
        {"estimate": WASSERSTEIN, "tight form": f"{WASSERSTEIN}/chained"}
    )
    yield study.sweep(
        "Example 2: the unchained Wasserstein bound",
        [
            study.exact("printed, from", lambda toy: toy.printed_unchained_wasserstein_range[0]),
            study.exact("printed, to", lambda toy: toy.printed_unchained_wasserstein_range[1]),
            study.exact("corrected, from", lambda toy: toy.unchained_wasserstein_range[0]),
            study.exact("corrected, to", lambda toy: toy.unchained_wasserstein_range[1]),
            unchained,
        ],
        "Only a range is known. The bound tends to 2/√π while the gap vanishes.",
    )
    yield study.sweep(
        "Example 2: the chained Wasserstein bound",
        [study.paper_form(WASSERSTEIN, "arcs"), tight],
        "The paper gives its order in a, and no value.",
    )
    yield study.sweep(
        "Example 2: the chained MI bound",
        [
            study.exact("paper's cells", lambda toy: toy.chained_mi("nearest")),
            study.exact("corrected", lambda toy: toy.chained_mi("pair")),
            *study.forms(FULL_MI, "arcs"),
        ],
        "The paper's arcs are not nested, so the corrected value conditions on two levels at "
        "once. The unchained MI bound is infinite.",
    )


def circle(rng: int) -> Iterator[Sweep]:
    """A noisy argmax on the circle."""
    study = _Study(toys.Circle, "ε", [1 / 20, 1 / 5], rng, runs=200_000)
    series = [
        study.exact("classical", lambda toy: toy.classical_chained_mi),
        study.exact("exact, on thirds", lambda toy: toy.ternary_chained_mi),
        *study.forms(FULL_MI, "sphere"),
    ]
    note = (
        "The classical chain is that of Asadi, Abbe and Verdú. The paper's form uses 3^k arcs, "
        "as does the exact value before it. The unchained MI bound is infinite."
    )
    yield study.sweep("Noisy argmax on the circle: the chained MI bound", series, note)


def gaussian_mean(rng: int) -> Iterator[Sweep]:
    """The mean of m Gaussian points, with the squared loss."""
    study = _Study(toys.GaussianMean, "m", [5, 20, 100], rng, runs=2000)
    series = [
        study.exact("exact, centred", lambda toy: toy.centred_mi),
        study.estimated("centred", f"{MI}/centred"),
        *study.forms(MI, "box:-4,4"),
    ]
    note = (
        "The loss is not subgaussian, so there is no unchained bound. Its gradient is. "
        "The paper's form needs a bounded domain, and takes [−4, 4]."
    )
    yield study.sweep("Gaussian mean: individual MI bounds", series, note)


def gibbs(rng: int) -> Iterator[Sweep]:
    """A Gibbs learner on three symbols and four hypotheses, where every bound is enumerated."""
    study = _Study(lambda m: toys.Gibbs(m=m), "m", [1, 2, 3, 4], rng)
    grid = GridNet(-0.75, 0.75, 4)
    radii = [grid.radius(level) for level in range(grid.depth + 1)]

    def exact_chain(toy: toys.Gibbs) -> float:
        return toy.chained_bound("mi", "individual", grid.cells(toy.hypotheses), radii)

    yield study.sweep(
        "Gibbs learner: the individual TV bound",
        [
            study.exact("printed", lambda toy: toy.bound("tv", "individual") / 2),
            study.exact("corrected", lambda toy: toy.bound("tv", "individual")),
            study.estimated("estimate", "tv/individual/weights"),
        ],
        "Table 2 drops the factor 2 of Proposition 47, and so falls below the gap.",
    )
    yield study.sweep(
        "Gibbs learner: individual MI bounds",
        [
            study.exact("exact, unchained", lambda toy: toy.bound("mi", "individual")),
            study.estimated("unchained", MI),
            study.exact("exact, paper's form", exact_chain),
            *study.forms(MI, "grid:-0.75,0.75,4"),
        ],
        "Exact values are sums over every sample and hypothesis.",
    )


def two_modes(rng: int) -> Iterator[Sweep]:
    """W near one of two distant points, where chaining loses."""
    study = _Study(toys.TwoModes, "distance", [2, 4, 8], rng)
    series = [
        study.exact("exact, unchained", lambda toy: toy.unchained_wasserstein),
        study.estimated("unchained", WASSERSTEIN),
        study.exact("floor of any chain", lambda toy: toy.chain_floor),
        *study.forms(WASSERSTEIN, "box:-10,10"),
    ]
    note = "The first link must span the modes, and the mode holds all that W knows about X."
    yield study.sweep("Two modes: Wasserstein bounds", series, note)


TOYS: dict[str, Callable[[int], Iterable[Sweep]]] = {
    "uniform-mean": uniform_mean,
    "direction": direction,
    "circle": circle,
    "gaussian-mean": gaussian_mean,
    "gibbs": gibbs,
    "two-modes": two_modes,
    "dsm": lambda rng: [dsm(rng)],
    "gan": lambda rng: [gan(rng)],
}


def tables(name: str, rng: int = 0) -> Iterator[Sweep]:
    """The tables of one of `TOYS`, each computed when it is asked for."""
    if name not in TOYS:
        raise InputError(f"unknown toy {name!r}; choose from: {', '.join(TOYS)}")
    yield from TOYS[name](rng)


def reproduce(name: str, rng: int = 0) -> list[Sweep]:
    """All the tables of one of `TOYS`."""
    return list(tables(name, rng))
