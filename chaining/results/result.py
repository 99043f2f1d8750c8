"""What every result can do: print, export and plot."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result:
    """The methods that `Report` and `Sweep` share. Each imports `chaining.output` when called."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON's types. A number that is not finite becomes None."""
        from chaining.output.data import plain

        return plain(self)

    def to_json(self) -> str:
        """One strict JSON object."""
        from chaining.output.data import to_json

        return to_json(self)

    def to_frame(self, backend: str = "pandas") -> Any:
        """A long table, one row per figure: a `pandas` or `polars` frame, or a `pyarrow` table."""
        from chaining.output.data import to_frame

        return to_frame(self, backend)

    def to_csv(self) -> str:
        """The rows of `to_frame`. Text that a spreadsheet would run starts with an apostrophe."""
        from chaining.output.data import to_csv

        return to_csv(self)

    def to_markdown(self) -> str:
        """The printed tables and remarks, as GitHub Markdown."""
        from chaining.output.layout import layout
        from chaining.output.markup import to_markdown

        return to_markdown(layout(self))

    def to_latex(self) -> str:
        """The printed tables and remarks, for a document that loads `booktabs`."""
        from chaining.output.layout import layout
        from chaining.output.markup import to_latex

        return to_latex(layout(self))

    def to_html(self) -> str:
        """One self-contained page, with plots."""
        from chaining.output.html import page

        return page(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write atomically, in the format that the suffix names.

        The suffixes are .json, .csv, .md, .tex, .html and .txt, and .png, .pdf and .svg for `plot`.
        """
        from chaining.output.files import save

        save(self, path)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a sweep's series, or a report's bounds against its gap (by step, if it has any)."""
        from chaining.output.plots import draw

        return draw(self, ax)

    def __str__(self) -> str:
        from chaining.output.layout import layout
        from chaining.output.terminal import to_text

        return to_text(layout(self))

    def _repr_html_(self) -> str:
        from chaining.output.html import fragment

        return fragment(self)
