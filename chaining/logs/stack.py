"""Single runs put together into a log."""

import warnings
from typing import Any

import numpy as np

from chaining.errors import InputError
from chaining.logs.limits import check_size
from chaining.logs.runs import Runs
from chaining.logs.shapes import PER_STEP

Entry = dict[str, np.ndarray]  # the arrays of one run, without the axis of runs


class Stack:
    """Room for a known number of runs, filled in any order, so that each is held only once."""

    def __init__(self, runs: int) -> None:
        self._runs = runs
        self._arrays: dict[str, np.ndarray] = {}
        self._step: np.ndarray | None = None
        self._first: int | None = None
        self._odd_weights: int | None = None

    def put(self, index: int, entry: Entry) -> None:
        entry = dict(entry)
        step = entry.pop("step", None)
        if self._first is None:
            size = self._runs * sum(array.nbytes for array in entry.values())
            check_size(size, f"a log of {self._runs:,} such runs")
            self._first, self._step = index, step
        elif not np.array_equal(np.asarray(step), np.asarray(self._step)):
            raise InputError(f"runs {self._first} and {index} have different checkpoints (`step`)")
        for name in entry.keys() | self._arrays.keys():
            if index == self._first:
                self._arrays[name] = np.empty((self._runs, *entry[name].shape), entry[name].dtype)
            self._store(name, index, entry.get(name))

    def finish(self, **shared: Any) -> Runs:
        arrays: dict[str, Any] = dict(self._arrays)
        if self._odd_weights is not None:
            arrays.pop("w", None)
            warnings.warn(
                f"`w` is left out of the log: runs {self._first} and {self._odd_weights} do not "
                "have the same kind of weights, as when a training set lacks a class",
                stacklevel=2,
            )
        if self._step is not None:
            for name in arrays.keys() & PER_STEP:
                arrays[name] = np.moveaxis(np.atleast_2d(arrays[name]), 0, 1)
        return Runs(**arrays, **shared, step=self._step)

    def _store(self, name: str, index: int, value: np.ndarray | None) -> None:
        array = self._arrays.get(name)
        if array is not None and value is not None and value.shape == array.shape[1:]:
            if not np.can_cast(value.dtype, array.dtype):
                array = self._arrays[name] = array.astype(np.result_type(array, value))
            array[index] = value
        elif name == "w" and self._arrays.keys() & {"loss", "pred"}:
            self._odd_weights = index
        else:
            raise InputError(
                f"every run must record the same arrays, but `{name}` is "
                f"{'absent' if array is None else array.shape[1:]} in run {self._first} and "
                f"{'absent' if value is None else value.shape} in run {index}"
            )
