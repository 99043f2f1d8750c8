"""A figure in one short cell, with marks for what it is, and the key to those marks."""

from collections.abc import Iterable

from chaining.output.numerals import at_least, at_most, numeral
from chaining.results import Bound
from chaining.results.series import Point, Series
from chaining.theory.entries import restates_gap

UNCORRECTED = "Uncorrected: these are plain plug-in figures, with their bias left in."
KEY = {
    "≤": "≤ A ceiling: the runs show only that the bound is at most this.",
    "≥": "≥ Unresolved: the runs show only that the bound is at least this.",
    "unresolved": "unresolved: these runs cannot tell how large the bound is.",
    "!": "! Violated: it is below the gap, so a constant or an assumption is wrong.",
    "*": "* Vacuous: the range of the loss alone says as much.",
    "†": "† Restates the gap: it measures only how far the losses move. Ranked last.",
    "ξ": "ξ Per unit of a constant ξ that was not given, so not comparable with the gap.",
}


def marked(point: Point, restated: bool = False) -> str:
    unit = " ξ" * bool(point.per_unit)
    if point.value is None:
        return f"≥{at_least(point.shown)}{unit}" if point.shown else point.status or "-"
    marks = "!" * (point.status == "violated") + "*" * bool(point.vacuous) + "†" * restated
    figure = f"≤{at_most(point.value)}" if point.status == "ceiling" else numeral(point.value)
    return figure + unit + marks


def marked_bound(bound: Bound) -> str:
    return marked(Point.of(bound), restates_gap(bound.name))


def rate_text(series: Series) -> str:
    """A rate that was fitted to ceilings is no finding about the bound, and stands in brackets."""
    if series.rate is None:
        return ""
    text = f"{round(series.rate, 2) + 0:.2f}"
    return f"({text})" if "ceiling" in (series.statuses or []) else text


def key_to_marks(cells: Iterable[str]) -> list[str]:
    """What each mark in these cells means."""
    text = " ".join(cells)
    return [meaning for mark, meaning in KEY.items() if mark in text]
