"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Log = Annotated[
    Path,
    Argument(metavar="LOG", help="An .npz file, a table of losses, or a folder of runs."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed of every random choice.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Save the plot as .png, .pdf or .svg.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Save a self-contained HTML report.")]
Out = Annotated[
    Path | None,
    Option(metavar="FILE", help="Save as .json, .csv, .md, .tex, .html, .txt or an image."),
]
