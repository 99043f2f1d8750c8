"""`chaining estimate` and `chaining compare`, which take the same options."""

from typing import Any

from typer import Context

import chaining
from chaining.cli.engine_options import with_engine_options
from chaining.cli.options import Html, Json, Log, Out, Plot, Scheduler, Verbose
from chaining.cli.outputs import Destinations


@with_engine_options
def estimate_or_compare(
    context: Context,
    log: Log,
    options: dict[str, Any],
    scheduler: Scheduler = None,
    verbose: Verbose = False,
    as_json: Json = False,
    out: Out = None,
    html: Html = None,
    plot: Plot = None,
) -> None:
    """Run the function of `chaining` that has the command's name."""
    from chaining.parallel import cluster

    outputs = Destinations(out, html, plot)
    outputs.check(log)
    with cluster(scheduler):
        report = getattr(chaining, str(context.command.name))(log, **options)
    outputs.deliver(report, as_json, verbose)
