"""Which row of a table is its header, and which of its columns to read."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from chaining.errors import InputError

HEADER_LINES = 100  # the header is looked for this far down


def column_key(name: object) -> str:
    """A column's name without letter case, a comment sign, or the spaces and quotes around it."""
    text = unicodedata.normalize("NFC", str(name)).strip()
    return text.removeprefix("#").strip().strip("\"'").lower()


@dataclass(frozen=True)
class WantedColumns:
    """What a caller asks of a table. Columns are named by their `column_key`."""

    expected: Collection[str]  # these show which row is the header
    choose: Callable[[list[str]], Collection[str]]  # picks from the header, or refuses the table
    identifiers: Collection[str] = ()  # never numbers, so they have no say in the decimal mark

    def header_score(self, names: Sequence[object]) -> tuple[int, ...]:
        """How much a row looks like the header. Of rows that tie, the first is the header."""
        keys = [column_key(name) for name in names]
        named = [position for position, key in enumerate(keys) if key]
        found = len(set(keys).intersection(self.expected))
        # A title fills one cell, and a row of group names leaves gaps.
        gapless = bool(named) and named[-1] - named[0] + 1 == len(named)
        wordy = not any(re.fullmatch(r"[-+]?[\d.,]+", key) for key in keys)
        return found, len(named) > 1, bool(found) and wordy, len(keys), gapless

    def select(self, names: Sequence[object]) -> dict[str, int]:
        """The position in this header of each column to read.

        Columns that share a key get their place added to it. If the key is expected, that would
        be a guess at which is meant, so the table is refused.
        """
        keys = [column_key(name) for name in names]
        repeated = {key for key, count in Counter(keys).items() if count > 1 and key}
        renamed = repeated.difference(self.expected)
        keys = [
            f"{key} (column {at + 1})" if key in renamed else key for at, key in enumerate(keys)
        ]
        chosen = set(self.choose(keys))
        if ambiguous := sorted(repeated & chosen):
            raise InputError(f"the table has more than one column `{ambiguous[0]}`")
        return {key: position for position, key in enumerate(keys) if key in chosen}
