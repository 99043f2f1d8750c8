"""Decide from the values alone, never the dtype, what the ties in a sample mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators.labels import Labels, combine, label
from estimators.tables import Table

_FEW_VALUES = 16
_ROWS_PER_VALUE = 4
_MOST_COPIES = 10
_TOLERABLE_BIAS = 0.05


@dataclass(frozen=True, eq=False)
class Variable:
    """An (N, d) sample, with the labels of each column that varies and of its whole rows."""

    values: np.ndarray
    columns: list[Labels]
    labels: Labels

    @classmethod
    def of(cls, values: np.ndarray) -> "Variable":
        columns = [label(column) for column in values.T]
        varying = [index for index, column in enumerate(columns) if column.size > 1] or [0]
        columns = [columns[index] for index in varying]
        return cls(values[:, varying], columns, combine(columns))

    @property
    def has_ties(self) -> bool:
        return any(column.size < column.rows for column in self.columns)

    def on_grid(self) -> bool:
        """Whether these are labels or rounded numbers: many gaps equal the smallest."""
        if len(self.columns) > 1 or self.labels.size == 1:
            return False
        gaps = np.diff(self.values[self.labels.examples(), 0].astype(float))
        return bool(np.mean(gaps <= 1.01 * gaps.min()) > 0.25)


def has_few_values(labels: Labels) -> bool:
    return labels.size <= min(_FEW_VALUES, max(2, 2 * labels.rows / 3))


def is_discrete(labels: Labels) -> bool:
    return has_few_values(labels) or labels.size * _ROWS_PER_VALUE <= labels.rows


def filled_table(x: Labels, y: Labels) -> Table | None:
    """The table of x against y, if counting is the better estimate of their dependence."""
    if min(x.size, y.size) == 1 or (has_few_values(x) and has_few_values(y)):
        return Table(x, y)
    if not (is_discrete(x) and is_discrete(y)):
        return None
    table = Table(x, y)
    filled = len(table.counts) * _ROWS_PER_VALUE <= x.rows and table.bias <= _TOLERABLE_BIAS
    return table if filled else None


def distinct_draws(joint: Labels, variables: Sequence[Variable]) -> np.ndarray:
    """The rows that remain once copies are dropped. `joint` labels the whole rows.

    Copies look like dependence to every estimator. They show as one common factor in all the
    counts, or as a continuous variable that repeats only when the whole row does.
    """
    counts = joint.counts
    if np.sqrt(joint.rows) < joint.size < joint.rows and joint.size > _FEW_VALUES:
        continuous = [variable.labels for variable in variables if not variable.on_grid()]
        if continuous or all(variable.labels.size < joint.size for variable in variables):
            counts = counts // np.gcd.reduce(counts)
        if any(_repeats_with_row(labels, joint) for labels in continuous):
            counts = _thinned(counts)
    return np.repeat(joint.examples(), counts)


def _repeats_with_row(labels: Labels, joint: Labels) -> bool:
    rows_with_value = np.bincount(labels.codes[joint.examples()])
    rare = labels.counts <= _MOST_COPIES
    repeated = rare & (labels.counts > 1)
    return bool(
        rare.mean() > 0.5 and repeated.any() and np.mean(rows_with_value[repeated] == 1) > 0.9
    )


def _thinned(counts: np.ndarray) -> np.ndarray:
    """Rare rows count once. Frequent rows are true atoms, and keep their share of the mass."""
    rare = counts <= _MOST_COPIES
    return np.where(rare, 1, np.rint(counts / counts[rare].mean())).astype(int)
