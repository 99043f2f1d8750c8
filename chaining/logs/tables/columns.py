"""The columns of a table as numbers, codes or bits. Every error names the row."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chaining.errors import InputError
from chaining.logs.tables import cells

AS_CLASSES = "If these are classes, put a letter before each, or give them the type `category`"


@dataclass(frozen=True)
class CodedColumn:
    """A column of identifiers, numbered in numeric order if all are numbers, else as text."""

    codes: np.ndarray
    names: pa.Array

    def __len__(self) -> int:
        return len(self.names)

    def at(self, row: int) -> str:
        return str(self.names[self.codes[row]].as_py())


@dataclass(frozen=True)
class InputTable:
    columns: dict[str, pa.ChunkedArray]
    positions: np.ndarray  # where each row stands in its source, from 1
    unit: str = "row"  # or "line"
    typed: bool = True  # the source declares each column's type, as CSV, JSON and sheets do not
    usual_mark: str = "."  # the decimal mark, unless a number shows otherwise
    whole: Callable[[], "InputTable"] | None = None  # reads all columns, to find the mark
    missing: Collection[str] = ()  # the words that stand for a missing value
    index: Collection[str] = ()  # the columns that the source marks as its index
    categories: Collection[str] = ()  # the columns that the source marks as categories
    expected: Collection[str] = ()  # the columns that were asked for by name, such as a target

    @classmethod
    def of(cls, columns: dict[str, pa.ChunkedArray], first_row: int = 1, **more: Any) -> Self:
        return cls(columns, first_row + np.arange(len(next(iter(columns.values())))), **more)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def without(self, names: Collection[str]) -> Self:
        kept = {name: column for name, column in self.columns.items() if name not in names}
        return replace(self, columns=kept)

    def rows(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        columns = {name: column.filter(kept) for name, column in self.columns.items()}
        return replace(self, columns=columns, positions=self.positions[kept])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.positions[row]}"

    def refuse(self, name: str, row: int, cause: str) -> NoReturn:
        value = self.columns[name][row].as_py()
        shown = "missing (empty, NA or NaN)" if value in (None, "") else repr(value)[:60]
        raise InputError(f"`{name}` at {self.place(row)} is {shown}; {cause}")

    def numbers(self, name: str) -> np.ndarray:
        """Finite numbers: (rows,), or (rows, c) from a column of lists with c > 1."""
        column = cells.unprinted(self.columns[name])
        if pa.types.is_temporal(column.type):
            raise InputError(
                f"`{name}` holds dates or times; make them numbers, or drop the column"
            )
        if isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
            lengths = pc.list_value_length(column).fill_null(0).to_numpy()
            self._require(name, (lengths == lengths[0]) & (lengths > 0), "lists differ in length")
            column = pc.list_flatten(column)
        if pa.types.is_nested(column.type):
            self.refuse(name, 0, "a cell must be a number, a text or a flat list of numbers")
        values = cells.as_numbers(column).reshape(len(self.positions), -1)
        self._require(name, np.isfinite(values).all(axis=1), "it must be a finite number")
        return values[:, 0] if values.shape[1] == 1 else values

    def coded(self, name: str) -> CodedColumn:
        if pa.types.is_nested(self.columns[name].type):
            self.refuse(name, 0, "it must be a single number or text")
        encoded = self.columns[name].dictionary_encode(null_encoding="encode").combine_chunks()
        names, indices = encoded.dictionary, encoded.indices.to_numpy()
        hint = ". A name such as NA or null must be in quotes" * (self.unit == "line")
        self._require(name, ~cells.is_missing(names)[indices], f"every row needs a value{hint}")
        order = pc.sort_indices(names).to_numpy()
        if cells.holds_text(names) and np.isfinite(values := cells.as_numbers(names)).all():
            order = order[np.argsort(values[order], kind="stable")]
        return CodedColumn(np.argsort(order)[indices], names.take(order))

    def text(self, name: str) -> np.ndarray:
        coded = self.coded(name)
        return coded.names.to_numpy(zero_copy_only=False)[coded.codes]

    def bits(self, name: str, true: tuple[str, ...], false: tuple[str, ...]) -> np.ndarray:
        coded = self.coded(name)
        words = coded.names.cast(pa.string())
        if np.isfinite(values := cells.as_numbers(words)).all():
            words = pa.array(values).cast(pa.string())
        words = pc.utf8_lower(words).to_numpy(zero_copy_only=False)
        cause = f"it must be one of {', '.join(true)} (trained on) or {', '.join(false)} (not)"
        self._require(name, np.isin(words, true + false)[coded.codes], cause)
        return np.isin(words, true)[coded.codes]

    def is_categorical(self, name: str) -> bool:
        """Whether the column holds names and not numbers. One that may hold either is refused."""
        column = self.columns[name]
        if not cells.holds_text(column):
            return False
        if name in self.categories:
            return True
        if not cells.holds_text(cells.unprinted(column)):
            return False
        if (np.isfinite(cells.as_numbers(column)) | cells.is_missing(column)).all():
            return _numerals_are_names(column, self.typed)
        coded = self.coded(name)
        stray = cells.stray_words(coded.names, np.bincount(coded.codes))
        cause = f"the column holds numbers, which must stand alone in every row. {AS_CLASSES}"
        self._require(name, ~stray[coded.codes], cause)
        if name in self.expected:  # `?` may be a feature's value, but not a target's
            self._require(name, ~cells.matches(column, r"^\?$"), "every row needs a value")
        _warn_of_spellings(name, coded.names)
        return True

    def _require(self, name: str, holds: np.ndarray, cause: str) -> None:
        if not holds.all():
            self.refuse(name, int(holds.argmin()), cause)


def _numerals_are_names(column: pa.ChunkedArray, typed: bool) -> bool:
    """Whether these numerals are names: text by its type, or digits such as `01` beside `1`."""
    if not typed and not pc.all(pc.utf8_is_digit(column)).as_py():
        return False
    names = column.unique()
    would_merge = len(np.unique(cells.as_numbers(names))) < len(names)
    return would_merge or (typed and not cells.are_measurements(names))


def _warn_of_spellings(name: str, names: pa.Array) -> None:
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(names, "NFKC")), ".")
    first: dict[str, str] = {}
    for word, key in zip(names.to_pylist(), folded.to_pylist(), strict=True):
        if first.setdefault(key, word) != word:
            message = f"`{name}` has {first[key]!r} and {word!r}, which are read as two classes"
            warnings.warn(message, stacklevel=2)
            return
