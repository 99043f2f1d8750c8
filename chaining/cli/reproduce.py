"""`chaining reproduce`."""

from typing import Annotated

from typer import Argument

from chaining.cli.options import Json, Plot, Seed

PAPER_EXAMPLES = ("uniform-mean", "direction")


def reproduce(
    toy: Annotated[
        str | None,
        Argument(
            metavar="[TOY]",
            help="uniform-mean, direction, circle, gaussian-mean, gibbs, two-modes, dsm or gan. "
            "Default: the first two, the paper's Examples 1 and 2.",
        ),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    plot: Plot = None,
) -> None:
    """Sweep a toy problem: known values beside our estimates."""
    from chaining.cli.outputs import Outputs
    from chaining.output.data import to_json
    from chaining.output.files import save_plots
    from chaining.output.layout import layout
    from chaining.output.terminal import show
    from chaining.results import Sweep
    from chaining.results.report import FORMAT
    from chaining.studies.reproduce import tables

    Outputs(plot=plot).check()
    sweeps: list[Sweep] = []
    for name in PAPER_EXAMPLES if toy is None else [toy]:
        for sweep in tables(name, seed):
            if not as_json:
                print(end="\n" if sweeps else "")
                show(layout(sweep))
            sweeps.append(sweep)
    try:
        if plot:
            save_plots(sweeps, plot)
    finally:
        if as_json:
            print(to_json({"format": FORMAT, "seed": seed, "sweeps": sweeps}))
