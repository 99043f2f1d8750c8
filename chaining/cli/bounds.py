"""`chaining bounds`."""

from typing import Annotated

from typer import Argument, Option

from chaining.cli.options import Json
from chaining.errors import InputError


def bounds(
    pattern: Annotated[
        str, Argument(metavar="[PATTERN]", help="Part of a name, such as pair or 'mi/*/chained'.")
    ] = "",
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown tables.")] = False,
    as_json: Json = False,
) -> None:
    """List the bounds: formula, assumption, arrays needed."""
    from fnmatch import fnmatchcase

    from chaining.cli.outputs import emit
    from chaining.output import catalogue
    from chaining.output.markup import to_markdown
    from chaining.results.report import FORMAT
    from chaining.theory import catalogue as all_entries

    entries = [entry for entry in all_entries() if fnmatchcase(entry.name, f"*{pattern}*")]
    if not entries:
        raise InputError(f"no bound's name matches {pattern!r}; `chaining bounds` lists them")
    if markdown and not as_json:
        print(to_markdown(catalogue.listing(entries)), end="")
    else:
        emit({"format": FORMAT, "bounds": entries}, catalogue.listing(entries), as_json)
