"""Several quantities against one swept parameter."""

from dataclasses import dataclass

from chaining.errors import InputError
from chaining.results.result import Result


@dataclass(frozen=True)
class Series:
    """One quantity at each point of a sweep; None where it has no value."""

    name: str
    values: list[float | None]
    intervals: list[tuple[float, float] | None] | None = None

    def limits(self) -> list[tuple[float, float] | None]:
        """The interval at each point; None where there is none."""
        return self.intervals or [None] * len(self.values)


@dataclass(frozen=True)
class Sweep(Result):
    """`Sweep("Example 1", "θ", [0.5, 0.25], [Series("true gap", [0.083, 0.021])])`."""

    title: str
    parameter: str
    values: list[float]
    series: list[Series]
    note: str = ""

    def __post_init__(self) -> None:
        for series in self.series:
            for column in (series.values, series.intervals):
                if column is not None and len(column) != len(self.values):
                    raise InputError(
                        f"the series {series.name!r} has {len(column)} entries "
                        f"for {len(self.values)} values of {self.parameter}"
                    )

    def __getitem__(self, name: str) -> Series:
        return {series.name: series for series in self.series}[name]
