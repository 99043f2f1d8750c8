"""Tables from CSV, TSV, Parquet and JSON Lines files, and from data frames."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chaining.errors import InputError
from chaining.logs import delimited
from chaining.logs.columns import Table
from chaining.logs.delimited import column_key
from chaining.logs.limits import BYTES_PER_CELL, BYTES_PER_CHARACTER, check_size

# Python writes these bare words, which are not JSON.
NOT_FINITE = re.compile(rb"(?:NaN|Infinity|-Infinity)(?=\s*[,}\]])")

# Given a table's column keys, return those to read, or refuse the table.
Choose = Callable[[list[str]], Collection[str]]


def read_file(path: Path, expected: Collection[str], choose: Choose) -> Table:
    """The chosen columns. In a text file, the `expected` names show which line is the header."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path, choose)
    check_size(BYTES_PER_CHARACTER * path.stat().st_size, f"reading {path}")
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json_lines(path, choose)
    text = delimited.read_text(path)
    header = delimited.find_header(text, expected)
    return _table(*delimited.read_columns(text, header, _positions(header.names, choose)))


def read_frame(source: Any, choose: Choose) -> Table:
    import narwhals as nw

    try:
        frame = nw.from_native(source, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"the data frame repeats a column's name: {error}") from None
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"a log is a path, a data frame or a Runs, not of type {type(source).__name__}"
        )
    names = frame.collect_schema().names()
    frame = frame.select(nw.nth(_positions(names, choose)))
    return _table((frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_arrow())


@contextmanager
def errors_reported(what: str) -> Iterator[None]:
    """Turn the errors of reading and converting a table into an `InputError`."""
    try:
        yield
    except (pa.ArrowException, csv.Error, UnicodeError) as error:
        raise InputError(f"{what} is cut off, damaged or not a table: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {what}: {error.strerror or error}") from None


def _read_parquet(path: Path, choose: Choose) -> Table:
    from pyarrow.parquet import ParquetFile

    with pa.OSFile(str(path)) as source, ParquetFile(source) as file:
        names = file.schema_arrow.names
        chosen = [names[position] for position in _positions(names, choose)]
        rows = file.metadata.num_rows
        check_size(BYTES_PER_CELL * rows * len(chosen), f"reading the {rows:,} rows of {path}")
        return _table(file.read(chosen))


def _read_json_lines(path: Path, choose: Choose) -> Table:
    import pyarrow.json

    text = NOT_FINITE.sub(b"null", delimited.read_text(path))
    # One block, so that types are inferred from every row and an object may be of any length.
    reading = pyarrow.json.ReadOptions(block_size=min(len(text) + 1, 2**30))
    parsing = pyarrow.json.ParseOptions(newlines_in_values=True)
    try:
        table = pyarrow.json.read_json(pa.BufferReader(text), reading, parsing)
    except pa.ArrowInvalid:
        _check_json_lines(path, text)
        raise
    return _table(table.select(_positions(table.column_names, choose)))


def _check_json_lines(path: Path, text: bytes) -> None:
    """Name the line at fault, which Arrow does not."""
    for number, line in enumerate(io.BytesIO(text), 1):
        with suppress(ValueError, RecursionError):
            if not line.strip() or isinstance(json.loads(line), dict):
                continue
        raise InputError(
            f"line {number} of {path} is not one whole JSON object, as JSON Lines needs: "
            f"{line[:80].decode(errors='ignore').strip()!r}"
        )


def _positions(names: Sequence[object], choose: Choose) -> list[int]:
    keys = [column_key(name) for name in names]
    chosen = set(choose(keys))
    if repeated := [key for key, count in Counter(keys).items() if count > 1 and key in chosen]:
        raise InputError(f"the table has more than one column `{repeated[0]}`")
    return [position for position, key in enumerate(keys) if key in chosen]


def _table(table: pa.Table, lines: np.ndarray | None = None) -> Table:
    """Key the columns, and drop the rows in which all of them are empty."""
    columns = [_plain(column) for column in table.columns]
    positions = np.arange(1, len(table) + 1) if lines is None else lines
    filled = np.zeros(len(table), bool)
    for column in columns:
        present = pc.not_equal(column, "") if column.type == pa.string() else column.is_valid()
        filled |= present.fill_null(False).to_numpy()
    if not filled.any():
        raise InputError("the table has no rows")
    if not filled.all():
        columns, positions = [column.filter(filled) for column in columns], positions[filled]
    keyed = dict(zip(map(column_key, table.column_names), columns, strict=True))
    return Table(keyed, positions, "row" if lines is None else "line")


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Categories as their values, and all text in one type."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.large_string(), pa.string_view(), pa.null()):
        return column.cast(pa.string())
    return column
