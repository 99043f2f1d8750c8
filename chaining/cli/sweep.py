"""`chaining sweep`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import chaining
from chaining.cli.engine_options import with_engine_options
from chaining.cli.options import Html, Json, Out, Plot, Scheduler, Strings, Verbose
from chaining.cli.outputs import Destinations
from chaining.errors import InputError


@with_engine_options
def sweep(
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="A log for each value.")],
    by: Annotated[
        str,
        Option(
            metavar="NAME=A,B,...",
            help="The parameter, and a number or a name for each log, such as n=25,75. "
            "`step` alone sweeps the checkpoints of one log.",
        ),
    ],
    options: dict[str, Any],
    twins: Annotated[
        bool, Option("--twins", help="Give each bound unchained, centred and chained.")
    ] = False,
    series: Annotated[
        Strings,
        Option(metavar="NAME[=LABEL]", help="Keep this series, under this label; repeatable."),
    ] = None,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
    as_json: Json = False,
    out: Out = None,
    html: Html = None,
    plot: Plot = None,
) -> None:
    """Estimate bounds against a parameter: one table, one figure."""
    from chaining.parallel import cluster

    parameter, values = _parameter(by, len(logs))
    outputs = Destinations(out, html, plot)
    outputs.check(*logs)
    for log in logs:
        log.stat()  # a missing log stops the command before the others are estimated
    with cluster(scheduler):
        if values:
            cases = dict(zip(values, logs, strict=True))
            result = chaining.sweep(cases, parameter=parameter, twins=twins, **options)
        else:
            call = chaining.compare if twins else chaining.estimate
            result = chaining.Sweep.by_step(call(logs[0], **options))
    try:
        if series:
            pairs = (text.partition("=") for text in series)
            result = result.select({name.strip(): label.strip() for name, _, label in pairs})
    finally:  # a misspelt series does not lose the work
        outputs.deliver(result, as_json, verbose)


def _parameter(by: str, logs: int) -> tuple[str, list[float] | list[str]]:
    """The parameter's name and its values. A sweep over one log's steps has none yet."""
    name, _, listed = (part.strip() for part in by.partition("="))
    if by.strip() == "step" and logs == 1:
        return name, []
    texts = [text.strip() for text in listed.split(",")]
    if not (name and all(texts)):
        raise InputError(f"--by takes a name and a value for each log, as in n=25,75, not {by!r}")
    if len(texts) != logs:
        raise InputError(f"--by needs one value for each log: it has {len(texts)} for {logs}")
    values: list[float] | list[str]
    try:
        values = [int(text) if text.isdecimal() else float(text) for text in texts]
    except ValueError:
        values = texts
    if len(set(values)) < logs:
        raise InputError(f"--by gives a value twice, in {by!r}")
    return name, values
