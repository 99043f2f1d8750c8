"""Plots as the bytes of an image file, drawn without pyplot and its windows."""

from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chaining.output import plots
from chaining.results import Report


def image(
    subjects: Sequence[object], kind: str, plot: Callable[[Any, Axes], Axes] = plots.draw
) -> bytes:
    """One panel per subject, top to bottom, as `png`, `pdf` or `svg`."""
    heights = [_height(subject) for subject in subjects]
    figure = Figure(figsize=(plots.WIDTH, sum(heights)), layout="constrained")
    axes = figure.subplots(len(subjects), squeeze=False, height_ratios=heights)
    for subject, ax in zip(subjects, axes.flat, strict=True):
        plot(subject, ax)
    buffer = BytesIO()
    figure.savefig(buffer, format=kind, dpi=150)
    return buffer.getvalue()


def _height(subject: object) -> float:
    if isinstance(subject, Report):
        return max(plots.bounds_height(subject), plots.HEIGHT if subject.steps else 0)
    return plots.HEIGHT
