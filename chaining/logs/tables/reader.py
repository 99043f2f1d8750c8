"""The one reader of tables, for logs and for data, from files and from data frames."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from chaining.errors import InputError
from chaining.logs.tables import arrow, cells, delimited, notation, records, text, workbook
from chaining.logs.tables.columns import InputTable
from chaining.logs.tables.header import column_key
from chaining.logs.tables.index import saved_index

JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", *JSON, *arrow.SUFFIXES)

# Given a table's column keys, return those to read, or refuse the table.
Choose = Callable[[list[str]], Collection[str]]


def is_table(path: Path) -> bool:
    return bool(arrow.parts_of(path)) if path.is_dir() else text.suffix_of(path) in SUFFIXES


def read(
    source: Any, expected: Collection[str], choose: Choose, identifiers: Collection[str] = ()
) -> InputTable:
    """The chosen columns of a `Path` or a data frame, less a saved index.

    The `expected` names show which row is the header. The `identifiers` are never numbers, so
    they have no say in the decimal mark.
    """
    select = partial(_select, expected=expected, choose=choose)
    if not isinstance(source, Path):
        table = arrow.read_frame(source, select)
    elif source.is_dir() or source.suffix.lower() in arrow.SUFFIXES:
        table = arrow.read_files(source, select)
    elif source.suffix.lower() == ".xlsx":
        table = workbook.read(source, expected, select)
    elif text.suffix_of(source) in JSON:
        table = records.read(text.read_text(source), select)
    else:
        table = delimited.read(text.read_text(source).encode(), expected, select)
    return _cleaned(table, expected, identifiers)


def _select(names: Sequence[object], expected: Collection[str], choose: Choose) -> dict[str, int]:
    """Columns that share a key are told apart by their place, unless the key has a meaning."""
    keys = [column_key(name) for name in names]
    repeated = {key for key, count in Counter(keys).items() if count > 1 and key}
    keys = [
        f"{key} (column {position + 1})" if key in repeated and key not in expected else key
        for position, key in enumerate(keys)
    ]
    chosen = set(choose(keys))
    if ambiguous := sorted(repeated & chosen):
        raise InputError(f"the table has more than one column `{ambiguous[0]}`")
    return {key: position for position, key in enumerate(keys) if key in chosen}


def _cleaned(
    table: InputTable, expected: Collection[str], identifiers: Collection[str]
) -> InputTable:
    """What every format passes through. Empty rows and a saved index are left out."""
    categories = [name for name, each in table.columns.items() if pa.types.is_dictionary(each.type)]
    columns = {name: cells.cleaned(each, table.missing) for name, each in table.columns.items()}
    table = replace(table, columns=columns, categories=categories, expected=expected)
    if not table.typed:
        table = replace(table, columns=columns | notation.plain_numbers(table, identifiers))
    empty = np.ones(len(table.positions), bool)
    for name, column in table.columns.items():
        if empty.any() and name not in table.index:
            empty &= cells.is_missing(column)
    if empty.all():
        raise InputError("the table has no rows")
    table = table.rows(~empty)
    kept = table.without(index := saved_index(table))
    if index and len(kept.columns) < 2:
        raise InputError(f"the table has no features: `{index[0]}` is a saved index")
    return kept
