"""Decide from the values alone, never the dtype, what the ties in a sample mean."""

from collections.abc import Sequence

import numpy as np

from estimators.arrays.labels import (
    FEW_VALUES,
    Labels,
    has_few_values,
    is_discrete,
    joint_labels,
    label,
    one_member,
)
from estimators.counts.tables import JointCounts

_ROWS_PER_ATOM = 32  # few neighbourhoods then cross from one value into the next
_MOST_COPIES = 10  # a bootstrap draws under one row in 10⁷ more often
_TOLERABLE_BIAS = 0.05  # nats; about the noise of a neighbour estimate from 300 rows


class Variable:
    """An (N, d) sample, with the labels of each column that varies and of its whole rows."""

    def __init__(self, values: np.ndarray) -> None:
        ordered = np.sort(values.T)
        varying = ordered[:, 0] != ordered[:, -1]
        varying[0] |= not varying.any()
        self.values = values if varying.all() else values[:, varying]
        self.has_ties = bool((ordered[:, 1:] == ordered[:, :-1]).any(axis=1)[varying].any())
        ranked = (Labels(one_member(np.argsort(c)), np.ones(len(c), int)) for c in self.values.T)
        self.columns = list(map(label, self.values.T) if self.has_ties else ranked)
        self.labels = joint_labels(self.columns)

    def ranks(self, rng: np.random.Generator) -> np.ndarray:
        """(d, N) ranks. Ties are broken at random, which changes no divergence."""
        frequent = self.labels.size * _ROWS_PER_ATOM <= self.labels.rows  # One coordinate will do.
        ranks = []
        for codes, counts in [self.labels] if frequent else self.columns:
            if len(counts) < (rows := len(codes)):
                codes = one_member(np.argsort(codes * rows + rng.permutation(rows)))
            ranks.append(codes)
        return np.array(ranks)

    def on_grid(self) -> bool:
        """Whether these are labels or rounded numbers: many gaps equal the smallest."""
        if len(self.columns) > 1 or self.labels.size == 1:
            return False
        gaps = np.diff(self.values[self.labels.examples(), 0].astype(float))
        return bool(np.mean(gaps <= 1.01 * gaps.min()) > 0.25)


def can_be_cells(labels: Labels) -> bool:
    return has_few_values(labels) or is_discrete(labels.codes)


def filled_table(x: Labels, y: Labels) -> JointCounts | None:
    """The table of x against y, if counting is the better estimate of their dependence."""
    if min(x.size, y.size) == 1 or (has_few_values(x) and has_few_values(y)):
        return JointCounts(x, y)
    if not (can_be_cells(x) and can_be_cells(y)):
        return None
    table = JointCounts(x, y)
    filled = is_discrete(table.joint.codes) and table.bias <= _TOLERABLE_BIAS
    return table if filled else None


def distinct_draws(joint: Labels, variables: Sequence[Variable]) -> np.ndarray:
    """The rows that remain once copies are dropped. `joint` labels the whole rows.

    Copies look like dependence to every estimator. They show as one common factor in all the
    counts, or as a continuous variable that repeats only when the whole row does.
    """
    counts = joint.counts
    if max(FEW_VALUES, np.sqrt(joint.rows)) < joint.size < joint.rows:
        continuous = [variable.labels for variable in variables if not variable.on_grid()]
        if continuous or all(variable.labels.size < joint.size for variable in variables):
            counts = counts // np.gcd.reduce(counts)
        # Two finely rounded variables tie by chance too, but seldom both at once.
        fine = [variable.labels for variable in variables if not can_be_cells(variable.labels)]
        if any(_copied_share(labels, joint) > 0.9 for labels in continuous) or (
            len(fine) > 1 and _copied_share(fine[0], joint) > 0.5
        ):
            rare = counts <= _MOST_COPIES  # Frequent rows are true atoms, and keep their share.
            counts = np.where(rare, 1, np.rint(counts / counts[rare].mean())).astype(int)
    return np.repeat(joint.examples(), counts)


def _copied_share(labels: Labels, joint: Labels) -> float:
    """Among the rare values that repeat, the share that repeat only in identical rows."""
    rare = labels.counts <= _MOST_COPIES
    repeated = rare & (labels.counts > 1)
    if rare.mean() <= 0.5 or not repeated.any():
        return 0.0
    distinct_rows = np.bincount(labels.codes[joint.examples()])
    return float(np.mean(distinct_rows[repeated] == 1))
