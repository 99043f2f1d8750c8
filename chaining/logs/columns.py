"""The columns of a table as numbers, labels or bits. Every error names the row."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chaining.errors import InputError

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
FRACTION = r"^[-+]?\d*[.,]\d+([eE][-+]?\d+)?$"
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null")


@dataclass(frozen=True)
class Labels:
    """A column of identifiers, numbered in numeric order if all are numbers, else as text."""

    codes: np.ndarray
    names: pa.Array

    def __len__(self) -> int:
        return len(self.names)

    def at(self, row: int) -> str:
        return str(self.names[self.codes[row]].as_py())


@dataclass(frozen=True)
class Table:
    columns: dict[str, pa.ChunkedArray]
    positions: np.ndarray  # where each row stands in its source, from 1
    unit: str  # "line" or "row"

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def place(self, row: int) -> str:
        return f"{self.unit} {self.positions[row]}"

    def refuse(self, name: str, row: int, cause: str) -> NoReturn:
        value = self.columns[name][row].as_py()
        shown = "missing (empty or NaN)" if value in (None, "") else repr(value)[:60]
        raise InputError(f"`{name}` at {self.place(row)} is {shown}; {cause}")

    def numbers(self, name: str) -> np.ndarray:
        """Finite numbers: (rows,), or (rows, c) from a column of lists."""
        column = self.columns[name]
        if _holds_lists(column):
            lengths = pc.list_value_length(column).fill_null(0).to_numpy()
            self._require(name, (lengths == lengths[0]) & (lengths > 0), "lists differ in length")
            values = _as_numbers(pc.list_flatten(column)).reshape(len(column), -1)
            finite = np.isfinite(values).all(axis=1)
        else:
            values = _as_numbers(column)
            finite = np.isfinite(values)
        cause = "it must be a finite number, with the column's decimal mark and no other separator"
        self._require(name, finite, cause)
        return values

    def labels(self, name: str) -> Labels:
        encoded = self.columns[name].dictionary_encode(null_encoding="encode").combine_chunks()
        names, indices = encoded.dictionary, encoded.indices.to_numpy()
        self._require(name, ~is_missing(names)[indices], "every row needs a value")
        order = pc.sort_indices(names).to_numpy()
        if _holds_text(names) and np.isfinite(values := _as_numbers(names)).all():
            order = order[np.argsort(values[order], kind="stable")]
        return Labels(np.argsort(order)[indices], names.take(order))

    def text(self, name: str) -> np.ndarray:
        labels = self.labels(name)
        return labels.names.to_numpy(zero_copy_only=False)[labels.codes]

    def bits(self, name: str, true: tuple[str, ...], false: tuple[str, ...]) -> np.ndarray:
        labels = self.labels(name)
        words = pc.utf8_lower(labels.names.cast(pa.string())).to_numpy(zero_copy_only=False)
        cause = f"it must be one of {', '.join(true)} (trained on) or {', '.join(false)} (not)"
        self._require(name, np.isin(words, true + false)[labels.codes], cause)
        return np.isin(words, true)[labels.codes]

    def values(self, name: str) -> np.ndarray:
        """Numbers, or the codes of a column of class labels."""
        return self.labels(name).codes if self.is_categorical(name) else self.numbers(name)

    def is_categorical(self, name: str) -> bool:
        """Whether the column has words and no fractions; else a word in it is a damaged number."""
        column = self.columns[name]
        if not _holds_text(column) or pc.any(pc.match_substring_regex(column, FRACTION)).as_py():
            return False
        distinct = column.unique()
        return bool((np.isnan(_as_numbers(distinct)) & ~is_missing(distinct)).any())

    def _require(self, name: str, holds: np.ndarray, cause: str) -> None:
        if not holds.all():
            self.refuse(name, int(holds.argmin()), cause)


def is_missing(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    missing = pc.is_null(column, nan_is_null=True)
    if _holds_text(column):
        missing = pc.or_(missing, pc.is_in(pc.utf8_lower(column), pa.array(MISSING)))
    return missing.to_numpy(zero_copy_only=False)


def _holds_text(column: pa.Array | pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _holds_lists(column: pa.ChunkedArray) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _as_numbers(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """NaN stands for whatever is no number."""
    if not (pa.types.is_integer(column.type) or column.type == pa.float32()):
        try:
            column = column.cast(pa.float64())
        except pa.ArrowInvalid:
            numeric = pc.match_substring_regex(column, NUMBER)
            column = pc.if_else(numeric, column, None).cast(pa.float64())
    return column.to_numpy(zero_copy_only=False)
