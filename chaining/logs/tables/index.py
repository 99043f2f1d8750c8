"""Which columns of a table are a saved index, which only tells the order of the rows."""

import re
import warnings
from functools import partial
from itertools import takewhile

import numpy as np

from chaining.logs.tables.cells import as_numbers
from chaining.logs.tables.columns import InputTable

# What pandas, Dask and R call an index that had no name, and what they and Polars rename it to.
UNNAMED = re.compile(r"|unnamed: \d+(\.\d+)*|__index_level_\d+__|__null_dask_index__|\.\.\.\d+")
USUAL = re.compile(r"index|level_\d+|row[._ ]?(names?|nr|id|num(ber)?)")


def saved_index(table: InputTable) -> list[str]:
    """The columns to leave out. One that was asked for by name stays."""
    names = [name for name in table.columns if name not in table.expected]
    marked = [name for name in names if name in table.index or UNNAMED.fullmatch(name)]
    others = [name for name in names if name not in marked]
    found = [name for name in others if USUAL.fullmatch(name) and _is_whole(table, name)]
    rest = [name for name in others[:-1] if name not in found]  # some feature must follow
    found += takewhile(partial(_counts_rows, table), rest)
    for name in found:
        warnings.warn(
            f"`{name}` numbers the rows, so it is left out as a saved index; to keep it, give it "
            "another name and put it last",
            stacklevel=2,
        )
    return marked + found


def _is_whole(table: InputTable, name: str) -> bool:
    values = as_numbers(table.columns[name])
    return bool((values == values.round()).all())


def _counts_rows(table: InputTable, name: str) -> bool:
    values = as_numbers(table.columns[name])
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
