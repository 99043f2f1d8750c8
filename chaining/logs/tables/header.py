"""Which row of a sheet or a text file names the columns."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence

HEADER_LINES = 100  # the header is looked for this far down

# Given the names in a header, return the position of each column to read, by its key.
Select = Callable[[Sequence[object]], dict[str, int]]


def column_key(name: object) -> str:
    """A column's name without letter case, a comment sign, or the spaces and quotes around it."""
    return (
        unicodedata.normalize("NFC", str(name))
        .strip()
        .removeprefix("#")
        .strip()
        .strip("\"'")
        .lower()
    )


def merit(names: Sequence[object], expected: Collection[str]) -> tuple[int, ...]:
    """How much a row looks like the header. Of rows that tie, the first is the header."""
    keys = [column_key(name) for name in names]
    named = [position for position, key in enumerate(keys) if key]
    found = len(set(keys).intersection(expected))
    # A title fills one cell, and a row of group names leaves gaps.
    gapless = bool(named) and named[-1] - named[0] + 1 == len(named)
    wordy = not any(re.fullmatch(r"[-+]?[\d.,]+", key) for key in keys)
    return found, len(named) > 1, bool(found) and wordy, len(keys), gapless
