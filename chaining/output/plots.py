"""Plots. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from chaining.errors import InputError
from chaining.nets.base import Net
from chaining.output.document import number, one_line, setting
from chaining.output.layout import per_unit
from chaining.results import Bound, Gap, Report, Series, Sweep

__all__ = ["against", "bounds", "cells", "chain", "sweep"]

WIDTH, HEIGHT = 8.5, 4.0  # inches
# Okabe and Ito's colours, which stay distinct to colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = [
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
]
COLOURS = ("black", BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
STATUS_MARKS = {"estimate": ("o", BLUE), "ceiling": ("<", ORANGE), "violated": ("X", RED)}
LOG_SCALE_RATIO = 12
LABELLED_POINTS = 6
BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
ABOVE = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 3}


def bounds(report: Report, ax: Axes | None = None) -> Axes:
    """Each bound with its interval and its shuffled control, against the measured gap."""
    shown = report.bounds + ([report.baseline] if report.baseline else [])
    ax = _axes(ax, height=bounds_height(report))
    for row, bound in enumerate(shown):
        _draw_bound(ax, row, bound)
    if report.gap:
        ax.axvline(report.gap.value, color="black", linewidth=1, label="measured gap")
        ax.axvspan(*report.gap.interval, color="black", alpha=0.12, linewidth=0)
    if _spans_decades([each.value for each in (*shown, report.gap) if each]):
        ax.set_xscale("log")
    ax.set_yticks(range(len(shown)), [_literal(_label(bound)) for bound in shown])
    ax.set(ylim=(len(shown) - 0.4, -0.6), xlabel="generalization gap")
    ax.grid(axis="x", alpha=0.3)
    _legend(ax, ABOVE)
    return ax


def chain(bound: Bound, ax: Axes | None = None) -> Axes:
    """What each level of a chained bound costs, and its tail."""
    if not bound.levels and bound.tail is None:
        raise InputError(f"{bound.name} has no levels to plot: it is not a resolved chain")
    ax = _axes(ax)
    count = len(bound.levels)
    ax.bar(range(count), [link.value for link in bound.levels], color=BLUE)
    tail = ax.bar(count, bound.tail or 0, color=ORANGE)
    ax.bar_label(tail, [number(bound.tail) or bound.status])
    ticks = {position: str(link.level) for position, link in enumerate(bound.levels)}
    ticks = dict(islice(ticks.items(), 0, None, count // 15 + 1)) | {count: "tail"}
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.set(xlabel="level, coarse to fine", ylabel="share of the bound", xlim=(-1, count + 1))
    ax.set_title(_literal(f"{_label(bound)}: {number(bound.value) or bound.status}"))
    ax.margins(y=0.1)
    return ax


def against(
    reports: Report | Sequence[Report],
    parameter: Literal["step", "m", "runs"] = "step",
    ax: Axes | None = None,
) -> Axes:
    """The gap and the bounds of several reports, or of one report's checkpoints."""
    if parameter not in ("step", "m", "runs"):
        raise InputError(f"parameter must be step, m or runs, not {parameter!r}")
    reports = (reports.steps or [reports]) if isinstance(reports, Report) else reports
    if not reports or any(getattr(report, parameter) is None for report in reports):
        raise InputError(f"a plot against {parameter} needs reports that each have a {parameter}")
    reports = sorted(reports, key=lambda report: getattr(report, parameter))
    found = [{_label(bound): bound for bound in report.bounds} for report in reports]
    names = dict.fromkeys(name for named in found for name in named)
    series = [
        _series("measured gap", [report.gap for report in reports]),
        *(_series(name, [named.get(name) for named in found]) for name in names),
    ]
    ax = sweep(Sweep("", parameter, [getattr(each, parameter) for each in reports], series), ax)
    ax.set_ylabel("generalization gap")
    return ax


def sweep(result: Sweep, ax: Axes | None = None) -> Axes:
    """Each series against the swept parameter, with its intervals as a band."""
    ax = _axes(ax)
    drawn = [series for series in result.series if any(v is not None for v in series.values)]
    for series, colour, marker in zip(drawn, cycle(COLOURS), cycle("os^Dv"), strict=False):
        values = np.array(series.values, dtype=float)
        ax.plot(result.values, values, color=colour, marker=marker, markersize=4, linewidth=1.2)
        low, high = np.transpose([limits or (np.nan, np.nan) for limits in series.limits()])
        ax.fill_between(result.values, low, high, color=colour, alpha=0.15, linewidth=0)
        ax.vlines(result.values, low, high, color=colour, linewidth=1)
    if _spans_decades(result.values):
        ax.set_xscale("log")
    if _spans_decades([value for series in drawn for value in series.values]):
        ax.set_yscale("log")
    if len(result.values) <= LABELLED_POINTS:
        ax.set_xticks(result.values, [setting(value) for value in result.values])
        ax.set_xticks([], minor=True)
    ax.set_title(_literal(result.title), fontsize="medium", loc="left")
    ax.set_xlabel(_literal(result.parameter))
    ax.grid(alpha=0.3)
    lines = ax.lines[len(ax.lines) - len(drawn) :]
    _legend(ax, BESIDE, {_literal(s.name): line for s, line in zip(drawn, lines, strict=True)})
    return ax


def cells(net: Net, hypotheses: ArrayLike, level: int, ax: Axes | None = None) -> Axes:
    """Two-dimensional hypotheses coloured by their cell at one level, and its representatives."""
    points = np.asarray(hypotheses, dtype=float)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"hypotheses must have the shape (n, 2), not {points.shape}")
    if not 0 <= level <= net.depth:
        raise InputError(f"level must be from 0 to the net's depth, {net.depth}, not {level}")
    partition = next(islice(net.levels(points), level, None))
    ax = _axes(ax)
    # Neighbouring cells tend to have near labels, and the stride gives those unlike colours.
    colours = partition.cells * 7 % 20
    ax.scatter(
        points[:, 0], points[:, 1], c=colours, cmap="tab20", vmin=0, vmax=19, s=8, linewidths=0
    )
    ax.scatter(*partition.points.T, color="black", marker="+", label="representative")
    title = f"level {level}: {len(partition.points):,} cells, radius {number(partition.radius)}"
    ax.set(title=title, xlabel="$w_1$", ylabel="$w_2$", aspect="equal")
    _legend(ax, BESIDE)
    return ax


def draw(result: object, ax: Axes | None = None) -> Axes:
    """The plot that sums up a result."""
    if isinstance(result, Sweep):
        return sweep(result, ax)
    if isinstance(result, Report):
        return against(result, ax=ax) if len(result.steps) > 1 else bounds(result, ax)
    raise TypeError(f"cannot plot a {type(result).__name__}")


def bounds_height(report: Report) -> float:
    """The inches that `bounds` needs for its rows."""
    return 1.8 + 0.3 * len(report.bounds)


def _draw_bound(ax: Axes, row: int, bound: Bound) -> None:
    if bound.value is None or bound.interval is None:
        where = ax.get_yaxis_transform()
        ax.text(0.98, row, bound.status, transform=where, ha="right", va="center", color="grey")
        return
    marker, colour = STATUS_MARKS[bound.status]
    ax.plot(bound.interval, (row, row), color=colour, marker="|")
    ax.plot(bound.value, row, marker, color=colour, label=bound.status)
    if bound.control:
        ax.plot(bound.control, row, "x", color="grey", label="shuffled control")
    if bound.certified is not None:
        ax.plot(bound.certified, row, "D", ms=10, mfc="none", color=GREEN, label="certified limit")


def _series(name: str, figures: Sequence[Bound | Gap | None]) -> Series:
    values = [figure.value if figure else None for figure in figures]
    return Series(name, values, [figure.interval if figure else None for figure in figures])


def _axes(ax: Axes | None, height: float = HEIGHT) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(WIDTH, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _legend(ax: Axes, place: dict[str, Any], entries: dict[str, Line2D] | None = None) -> None:
    """Outside the axes, where it hides nothing, with each label once."""
    handles, labels = ax.get_legend_handles_labels()
    unique = dict(zip(labels, handles, strict=True)) | (entries or {})
    if unique:
        ax.legend(unique.values(), list(unique), frameon=False, fontsize="small", **place)


def _spans_decades(values: Sequence[float | None]) -> bool:
    """Whether a log scale would show every value, and show them better."""
    known = [value for value in values if value is not None]
    return bool(known) and 0 < LOG_SCALE_RATIO * min(known) < max(known)


def _label(bound: Bound) -> str:
    return bound.name + (" (per unit of ξ)" if per_unit(bound) else "")


def _literal(text: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return one_line(text).replace("$", r"\$")
