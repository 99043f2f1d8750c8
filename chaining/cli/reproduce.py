"""`chaining reproduce`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

import chaining
from chaining import output
from chaining.cli.options import Json, Numbers, Plot, Seed, Verbose, listed
from chaining.cli.outputs import Destinations
from chaining.errors import InputError

PAPER_EXAMPLES = ("uniform-mean", "dimensions", "direction")


def reproduce(
    toy: Annotated[
        str | None,
        Argument(
            metavar="[TOY]",
            help="uniform-mean, dimensions, direction, circle, gaussian-mean, gibbs, two-modes, "
            "langevin, dsm or gan. Default: the first three, the paper's examples.",
        ),
    ] = None,
    values: Annotated[Numbers, listed("Your own values of the toy's parameter.")] = None,
    runs: Annotated[int | None, Option(metavar="N", help="Sampled runs for each value.")] = None,
    seed: Seed = 0,
    verbose: Verbose = False,
    as_json: Json = False,
    plot: Plot = None,
) -> None:
    """Sweep a toy problem: known values beside our estimates."""
    from chaining.results.report import FORMAT
    from chaining.studies.reproduce import tables

    if values is not None and toy is None:
        raise InputError("--values needs the name of a toy, since each has its own parameter")
    Destinations(plot=plot).check()
    sweeps: list[chaining.Sweep] = []
    for name in PAPER_EXAMPLES if toy is None else [toy]:
        for sweep in tables(name, seed, values, runs):
            if not as_json:
                print(end="\n" if sweeps else "")
                output.terminal.show(output.layout.on_screen(sweep, verbose))
            sweeps.append(sweep)
    try:
        if plot:
            output.files.save_plots(sweeps, plot, partial(chaining.plots.sweep, rates=True))
    finally:
        if as_json:
            print(output.data.to_json({"format": FORMAT, "seed": seed, "sweeps": sweeps}))
