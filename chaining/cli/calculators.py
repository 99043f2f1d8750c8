"""What `chaining pac-bayes` and `chaining uniform` share."""

from pathlib import Path
from typing import Any

from chaining import output
from chaining.cli.outputs import emit
from chaining.errors import InputError


def read_array(path: Path) -> Any:
    """An .npy file, mapped so that a false header allocates nothing. Pickles are refused."""
    from numpy.lib.format import open_memmap

    try:
        return open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} is not an .npy array of numbers: {error}") from None


def print_answer(result: Any, as_json: bool) -> None:
    """Print one guarantee, or compare a list of them. In JSON, those are listed under `bounds`."""
    from chaining.results.guarantee import winner
    from chaining.results.report import FORMAT

    if isinstance(result, list):
        best = winner(result)
        data = {"format": FORMAT, "bounds": result, "winner": best and best.name}
        emit(data, output.guarantees.side_by_side(result), as_json)
    else:
        emit({"format": FORMAT, **result.to_dict()}, output.guarantees.in_full(result), as_json)
