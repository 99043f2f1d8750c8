"""Immutable results. They import nothing from the engine."""

from chaining.results.bound import Bound, Comparison, Gap, LeftOut, Link, Source, Status, Winner, Xi
from chaining.results.guarantee import Guarantee
from chaining.results.report import Report
from chaining.results.sweep import Series, Sweep

__all__ = [
    "Bound",
    "Comparison",
    "Gap",
    "Guarantee",
    "LeftOut",
    "Link",
    "Report",
    "Series",
    "Source",
    "Status",
    "Sweep",
    "Winner",
    "Xi",
]
