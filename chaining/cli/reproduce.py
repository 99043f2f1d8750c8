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
    from chaining.cli.outputs import Outputs, emit
    from chaining.output.files import save_plots
    from chaining.output.layout import layout
    from chaining.results.report import FORMAT
    from chaining.studies.reproduce import reproduce as run

    Outputs(plot=plot).check()
    sweeps = [
        sweep for name in (PAPER_EXAMPLES if toy is None else [toy]) for sweep in run(name, seed)
    ]
    try:
        if plot:
            save_plots(sweeps, plot)
    finally:
        document = [section for sweep in sweeps for section in layout(sweep)]
        emit({"format": FORMAT, "seed": seed, "sweeps": sweeps}, document, as_json)
