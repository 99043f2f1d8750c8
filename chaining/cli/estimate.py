"""`chaining estimate` and `chaining compare`, which take the same options."""

from typing import Annotated

from typer import Context, Option

import chaining
from chaining.cli.options import Html, Jobs, Json, Log, Out, Pair, Plot, Scheduler, Seed, Strings
from chaining.errors import InputError


def estimate_or_compare(
    context: Context,
    log: Log,
    bound: Annotated[
        Strings,
        Option(
            metavar="NAME", help="A name from `chaining bounds`; repeatable. Default: what suits."
        ),
    ] = None,
    xi: Annotated[
        Strings,
        Option(
            metavar="KEY=VALUE",
            help="Declare a constant ξ; repeatable. KEY is prediction.lipschitz, loss.KIND or "
            "gradient.KIND, and KIND is subgaussian, lipschitz, std, moment or bound.",
        ),
    ] = None,
    loss_range: Annotated[
        Pair, Option(metavar="LO HI", help="The range of the loss, from which ξ is derived.")
    ] = None,
    loss: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Derive ξ for zero-one, squared, absolute, logistic, hinge or cross-entropy.",
        ),
    ] = None,
    domain: Annotated[
        Strings,
        Option(
            metavar="KEY=VALUE",
            help="For --loss, a bound on the norm of weights, features or targets; repeatable.",
        ),
    ] = None,
    cumulant: Annotated[
        str | None, Option(metavar="SPEC", help="For an unbounded loss, such as sub-gamma:V,C.")
    ] = None,
    data_range: Annotated[
        Pair, Option(metavar="LO HI", help="The range of every coordinate of the data.")
    ] = None,
    data_orlicz: Annotated[
        Pair, Option(metavar="NORM Q", help="An Orlicz norm, to certify limits on unbounded data.")
    ] = None,
    net: Annotated[
        str, Option(metavar="SPEC", help="fitted, box:LO,HI, sphere, ball:RADIUS or grid:...")
    ] = "fitted",
    form: Annotated[
        str, Option(metavar="tight|paper", help="Measured links, or the paper's radii.")
    ] = "tight",
    metric: Annotated[
        str, Option(metavar="NAME", help="The distance between data points, for Wasserstein.")
    ] = "euclidean",
    power: Annotated[float, Option(metavar="P", help="The order of the power divergence.")] = 2.0,
    confidence: Annotated[float, Option(metavar="LEVEL", help="The intervals' level.")] = 0.95,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    out: Out = None,
    html: Html = None,
    plot: Plot = None,
) -> None:
    """Run the function of `chaining` that has the command's name."""
    from chaining.cli.outputs import Outputs
    from chaining.parallel import cluster

    constants, norms = assignments("--xi", xi), assignments("--domain", domain)
    outputs = Outputs(out, html, plot)
    outputs.check(log)
    with cluster(scheduler):
        report = getattr(chaining, str(context.command.name))(
            log,
            bounds=bound or None,
            xi=constants,
            loss=loss,
            loss_range=loss_range,
            domain=norms,
            cumulant=cumulant,
            data_range=data_range,
            data_orlicz=data_orlicz,
            net=net,
            form=form,
            metric=metric,
            power=power,
            confidence=confidence,
            rng=seed,
            n_jobs=jobs,
        )
    outputs.deliver(report, as_json)


def assignments(option: str, texts: Strings) -> dict[str, float] | None:
    """The numbers of a repeated KEY=VALUE option, by key; None if it was not given."""
    numbers: dict[str, float] = {}
    for text in texts or []:
        key, _, value = (part.strip() for part in text.partition("="))
        if key in numbers:
            raise InputError(f"{option} gives {key!r} twice")
        try:
            numbers[key] = float(value)
        except ValueError:
            raise InputError(f"{option} takes KEY=NUMBER, not {text!r}") from None
    return numbers or None
