"""CSV and TSV as people and spreadsheets save them."""

import csv
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from chaining.errors import InputError

DELIMITERS = ",;\t|"
HEADER_LINES = 100  # the header is looked for this far down
HEADER_BYTES = 2**22  # and no line may be longer
DECIMAL_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
THOUSANDS_COMMA = r"^[-+]?[1-9]\d{0,2},\d{3}$"


@dataclass(frozen=True)
class Header:
    line: int  # from 1
    delimiter: str
    names: list[str]


def column_key(name: object) -> str:
    """A column's name without letter case, or the spaces and quotes around it."""
    return str(name).strip().strip("\"'").lower()


def read_text(path: Path) -> bytes:
    """Valid UTF-8. Other bytes become escapes, so labels that differ in them stay distinct."""
    text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text.encode()


def find_header(text: bytes, expected: Collection[str]) -> Header:
    """The first line, and its delimiter, that give the most of the expected column names."""
    lines = text[:HEADER_BYTES].decode(errors="ignore").split("\n")[:HEADER_LINES]
    candidates = (
        Header(number, delimiter, next(csv.reader([line], delimiter=delimiter)))
        for number, line in enumerate(lines, 1)
        for delimiter in DELIMITERS
        if delimiter in line or (number, delimiter) == (1, ",")
    )

    def merit(header: Header) -> tuple[int, int]:
        keys = set(map(column_key, header.names))
        return len(keys.intersection(expected)), len(keys - {""})

    return max(candidates, key=merit)


def read_columns(text: bytes, header: Header, positions: list[int]) -> tuple[pa.Table, np.ndarray]:
    """These columns as text, and the line number of each row."""
    table, lines = _parse(text, header, positions)
    columns = [
        _with_decimal_points(pc.utf8_trim_whitespace(column), header, position)
        for position, column in zip(positions, table.columns, strict=True)
    ]
    return pa.table(columns, names=[header.names[position] for position in positions]), lines


def _parse(text: bytes, header: Header, positions: list[int]) -> tuple[pa.Table, np.ndarray]:
    names = [str(position) for position in range(len(header.names))]
    wanted = [names[position] for position in positions]
    odd: list[pyarrow.csv.InvalidRow] = []  # blank rows are skipped, and any other ends the list

    def on_odd_length(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip" if _is_blank(row) else "error"

    reading = pyarrow.csv.ReadOptions(
        use_threads=False, skip_rows=header.line, column_names=names, block_size=HEADER_BYTES
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=header.delimiter,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_odd_length,
    )
    converting = pyarrow.csv.ConvertOptions(
        include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
    )
    try:
        table = pyarrow.csv.read_csv(pa.BufferReader(text), reading, parsing, converting)
    except pa.ArrowInvalid:
        if not odd or _is_blank(odd[-1]):
            raise
        raise InputError(
            f"line {odd[-1].number} has {odd[-1].actual_columns} fields, but the header has "
            f"{len(names)}: {odd[-1].text[:80]!r}"
        ) from None
    lines = header.line + 1 + np.arange(len(table) + len(odd))
    return table, np.delete(lines, [row.number - header.line - 1 for row in odd])


def _is_blank(row: pyarrow.csv.InvalidRow) -> bool:
    return not row.text.strip(f' "{DELIMITERS}')


def _with_decimal_points(text: pa.ChunkedArray, header: Header, position: int) -> pa.ChunkedArray:
    """Turn decimal commas into points, in a column that has no points of its own."""
    with_comma = text.filter(pc.match_substring(text, ","))
    if not _all_match(with_comma, DECIMAL_COMMA) or pc.any(pc.match_substring(text, ".")).as_py():
        return text
    if header.delimiter != ";" and _all_match(with_comma, THOUSANDS_COMMA):
        raise InputError(
            f"the comma of {with_comma[0].as_py()!r} in column {header.names[position]!r} could "
            "mark decimals or thousands; save the table with decimal points and no separators"
        )
    return pc.replace_substring(text, ",", ".")


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    """False where there is no text."""
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())
