"""Immutable results. They import nothing from the engine."""

from chaining.results.bound import Bound, Comparison, Gap, LeftOut, Link, Source, Status, Xi
from chaining.results.report import Report

__all__ = ["Bound", "Comparison", "Gap", "LeftOut", "Link", "Report", "Source", "Status", "Xi"]
