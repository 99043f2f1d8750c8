"""A data set in whatever container the learner takes, and its numeric form for the log."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from chaining.errors import InputError
from chaining.logs.limits import check_size
from chaining.logs.shapes import as_numeric
from chaining.logs.tensors import untensored

MAX_POOL_VALUES = 2**25  # past this many numbers, the pools are not copied into the log


@dataclass(frozen=True)
class LearnerData:
    X: Any
    y: np.ndarray | None

    @classmethod
    def checked(cls, X: Any, y: Any) -> Self:
        if not isinstance(X, list | tuple) and not len(getattr(X, "shape", ())):
            raise InputError(f"X must be an array, a list or a data frame, not {type(X).__name__}")
        data = cls(
            X.tocsr() if hasattr(X, "tocsr") else X, None if y is None else as_targets("y", y)
        )
        if data.y is not None and len(data.y) != len(data):
            raise InputError(f"mismatched lengths: X has {len(data)} rows, and y {len(data.y)}")
        return data

    def __len__(self) -> int:
        return self.X.shape[0] if hasattr(self.X, "shape") else len(self.X)

    def for_learner(self, learner: Any) -> "LearnerData":
        """The data as a `Kernel`, if the learner's scikit-learn tags say that it takes one."""
        from sklearn.base import BaseEstimator
        from sklearn.utils import get_tags

        if not isinstance(learner, BaseEstimator) or not get_tags(learner).input_tags.pairwise:
            return self
        X = np.asarray(self.X) if isinstance(self.X, list | tuple) else self.X
        if tuple(X.shape) != (len(self), len(self)):
            raise InputError(f"a precomputed kernel or distance must be square, and X is {X.shape}")
        return Kernel(X, self.y)

    def rows(self, indices: np.ndarray) -> "LearnerData":
        """A copy of these rows, which the learner is free to change."""
        return LearnerData(_indexed(self.X, indices), None if self.y is None else self.y[indices])

    def model_inputs(self, trained: np.ndarray) -> Any:
        """A copy of X, as the model that was trained on these rows takes it."""
        return _indexed(self.X, np.arange(len(self)))

    def pools(self, rows: np.ndarray, required: bool = False) -> np.ndarray | None:
        """(G, N, p) features with the target last, for (G, N) rows.

        None if they are not numeric or, unless they are `required`, too many.
        """
        if hasattr(self.X, "tocsr"):
            return None
        X = untensored(self.X)
        values = rows.size * np.asarray(_indexed(X, np.arange(1)), object).size
        if values > MAX_POOL_VALUES and not required:
            return None
        check_size(8 * values, "the pools")
        try:
            columns = [as_numeric("X", _indexed(X, rows.ravel()))]
        except InputError:
            return None
        if self.y is not None:
            columns.append(as_numeric("y", self.y, classes=True)[rows.ravel()])
        x = np.dstack([column.reshape(*rows.shape, -1) for column in columns])
        return x if np.isfinite(x).all() else None


class Kernel(LearnerData):
    """A precomputed kernel or distance: X[i, j] compares example i with example j."""

    def rows(self, indices: np.ndarray) -> "Kernel":
        cut = super().rows(indices)
        return Kernel(_indexed(cut.X, indices, axis=1), cut.y)

    def model_inputs(self, trained: np.ndarray) -> Any:
        return _indexed(self.X, trained, axis=1)

    def pools(self, rows: np.ndarray, required: bool = False) -> None:
        """A kernel's rows are not the features of an example, so they are not logged."""


def _indexed(X: Any, indices: np.ndarray, axis: int = 0) -> Any:
    from sklearn.utils import _safe_indexing  # documented as public, despite its name

    return _safe_indexing(X, indices, axis=axis)


def as_targets(name: str, y: Any) -> np.ndarray:
    numeric = as_numeric(name, y, classes=True)
    if numeric.ndim not in (1, 2):
        raise InputError(f"`{name}` has shape {numeric.shape}, but needs one row for each example")
    if not (finite := np.isfinite(numeric).reshape(len(numeric), -1).all(axis=1)).all():
        raise InputError(f"`{name}` is NaN or infinite at row {finite.argmin()}")
    target = np.asarray(untensored(y))
    if target.dtype == object:
        target = np.array(target.tolist())
    return target[:, 0] if target.shape[1:] == (1,) else target
