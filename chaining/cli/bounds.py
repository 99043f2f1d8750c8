"""`chaining bounds`."""

from fnmatch import fnmatchcase
from typing import Annotated

from typer import Argument, Option

from chaining import output
from chaining.cli.options import Json
from chaining.cli.outputs import emit
from chaining.errors import InputError


def bounds(
    pattern: Annotated[
        str, Argument(metavar="[PATTERN]", help="Part of a name, such as pair or 'mi/*/chained'.")
    ] = "",
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown tables.")] = False,
    as_json: Json = False,
) -> None:
    """List the bounds: formula, assumption, arrays needed."""
    from chaining.output.catalogue import listing
    from chaining.results.report import FORMAT
    from chaining.theory import catalogue

    entries = [entry for entry in catalogue() if fnmatchcase(entry.name, f"*{pattern}*")]
    if not entries:
        raise InputError(f"no bound's name matches {pattern!r}; `chaining bounds` lists them")
    if markdown and not as_json:
        print(output.markup.to_markdown(listing(entries)), end="")
    else:
        emit({"format": FORMAT, "bounds": entries}, listing(entries), as_json)
