"""Tables and remarks as plain text, ready for any renderer."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from chaining.results import Link
from chaining.results.figures import rounded

Row = dict[str, str]


@dataclass(frozen=True)
class Section:
    """A table, given as rows keyed by column, and the remarks under it. Either may be empty."""

    title: str = ""
    rows: Sequence[Row] = ()
    remarks: Sequence[str] = ()

    def __bool__(self) -> bool:
        """A section with only a title is not shown."""
        return bool(self.rows or self.remarks)

    def table(self) -> list[list[str]]:
        """The header and then the rows, without the columns that are blank throughout."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        columns = [name for name in names if any(row.get(name) for row in self.rows)]
        return [columns, *([row.get(name, "") for name in columns] for row in self.rows)]


Document = list[Section]


def numeral(value: float | None, digits: int = 3) -> str:
    """A measured figure, to so many significant digits; blank for None."""
    if value is None:
        return ""
    if value == 0 or 10 ** (digits - 1) <= abs(value) < 1e6:
        return f"{abs(value) if value == 0 else value:.0f}"
    return f"{value:#.{digits}g}".removesuffix(".")


def at_most(value: float | None) -> str:
    """An upper limit, rounded up so that it stays one; blank for None."""
    return numeral(value and rounded(value, math.ceil))


def at_least(value: float | None) -> str:
    """A lower limit, rounded down; blank for None."""
    return numeral(value and rounded(value, math.floor))


def setting(value: float | str | None) -> str:
    """A figure that was chosen and not measured, such as a step: whole numbers stay whole."""
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:g}"


def from_to(interval: tuple[float, float] | None) -> str:
    """An interval, rounded outward; blank for None, or for one of no width."""
    if not interval or interval[0] == interval[1]:
        return ""
    return f"{at_least(interval[0])} to {at_most(interval[1])}"


def link_row(link: Link) -> Row:
    return {
        "level": str(link.level),
        "link length": numeral(link.length),
        "divergence": numeral(link.divergence),
        "cost": numeral(link.value),
    }


def gathered(remarks: Iterable[tuple[str, str | None]]) -> list[str]:
    """One line for each distinct remark, after the names of all that it is about."""
    names = defaultdict(list)
    for name, remark in remarks:
        if remark:
            names[remark].append(name)
    return [f"{', '.join(about)}: {remark}" for remark, about in names.items()]


def one_line(text: str) -> str:
    """Text without the line breaks and control codes that would break out of a table."""
    return "".join(character if character.isprintable() else " " for character in text)
