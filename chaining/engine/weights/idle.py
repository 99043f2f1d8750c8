"""Leaves out weights that have nothing to do with the data, and would only blur the others."""

from dataclasses import replace

import numpy as np

from chaining.engine.weights.evidence.critics import by_critic
from chaining.engine.weights.evidence.neighbours import FEW_DIMENSIONS, by_neighbours, line_of
from chaining.engine.weights.questions.question import Description
from chaining.lazy import remembered
from estimators.arrays.partition import distinct, halvings
from estimators.arrays.precision import MAX_INPUTS, SIGNIFICANT, shared
from estimators.ladder import RUNS_TO_FIND_NOTHING

DEPTH = 6  # halvings of the data


@remembered
def without_idle_weights(w: Description) -> Description:
    """A weight is idle if it shows nothing alone, and a critic gains nothing from all such."""
    if w.real and without_idle_weights(w.real) is not w.real:
        return _keeping(w, _active(w.real), without_idle_weights(w.real))
    if w.real or (active := _active(w)) is None or active.all() or not active.any():
        return w
    core = _keeping(w, active, None)
    found = by_neighbours(core.independent)
    explained = found.value if found.resolved else found.low
    return core if by_critic(w.independent).low <= explained else w


def _keeping(w: Description, active: np.ndarray | None, real: Description | None) -> Description:
    assert w.points is not None
    points = w.points[:, active]
    return replace(w, labels=distinct(points), points=points, real=real, memo={})


@remembered
def _active(w: Description) -> np.ndarray | None:
    """(d,) the weights that show something alone, where a ladder could tell."""
    about = w.independent
    points, runs = about.points, len(about.labels)
    if w.kind != "weights" or w.determined or w.mostly_labels or runs < RUNS_TO_FIND_NOTHING:
        return None
    if w.points is None or points is None or not 1 < points.shape[1] <= MAX_INPUTS:
        return None
    line = line_of(about.data)
    if line is None or line.dimensions > FEW_DIMENSIONS:
        return None

    def shows_something(column: np.ndarray) -> bool:
        levels = halvings(column[:, None], 4, 256).levels
        values, errors = line.rungs(levels[2::2], DEPTH)
        return bool(np.any(values > shared(SIGNIFICANT, MAX_INPUTS) * errors))

    return np.array([shows_something(column) for column in points.T])
