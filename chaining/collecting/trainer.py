"""One run, from its draw to its measurements. This is what a worker is sent."""

import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from chaining.collecting import entries, learners
from chaining.collecting.data import Data
from chaining.collecting.design import Design, Draw
from chaining.collecting.losses import Loss
from chaining.collecting.weights import weights_of
from chaining.errors import InputError
from chaining.logs.stack import Entry

Weights = bool | Callable[[Any], Any]


@dataclass(frozen=True)
class Failure:
    summary: str
    traceback: str


# What a run warned of: for each line of source that warned, the category and the text.
Warned = dict[tuple[str, int], tuple[type[Warning], str]]
Outcome = tuple[Draw, Entry | Failure, Warned]


@dataclass(frozen=True)
class Trainer:
    """It holds one pool's data, so that workers need neither the whole data set nor a disk."""

    learner: Any
    pool: Data
    design: Design
    loss: Loss
    loss_required: bool
    weights: Weights

    def attempt(self, draw: Draw) -> Outcome:
        """Errors and warnings are handed back, for the calling process to report."""
        result: Entry | Failure
        with learners.reproducible(draw.seed), warnings.catch_warnings(record=True) as caught:
            try:
                result = self._run(draw)
            except Exception as error:
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                result = Failure(f"{kind}{error}", traceback.format_exc())
        return draw, result, {(w.filename, w.lineno): (w.category, str(w.message)) for w in caught}

    def __reduce__(self) -> tuple[Any, ...]:
        """The user's code travels as bytes: a Dask worker dies of a task that it cannot import."""
        code = cloudpickle.dumps((self.learner, self.loss, self.weights))
        return _received, (code, self.pool, self.design, self.loss_required)

    def _run(self, draw: Draw) -> Entry:
        model, w = learners.train(self.learner, self.pool.rows(draw.chosen), draw.seed)
        if model is None:
            if self.loss_required:
                raise InputError("a loss needs predictions; return (predict, weights)")
            return entries.measurement(self.design, w=w)
        if callable(self.weights):
            w = self.weights(model)
        elif w is None and self.weights:
            w = weights_of(model, self.loss.classes)
        # A copy of the pool, as a step such as StandardScaler(copy=False) writes to its input.
        measured = self.loss.measure(model, self.pool.rows(np.arange(len(self.pool))))
        return entries.measurement(self.design, **measured, w=w if self.weights else None)


def _received(code: bytes, pool: Data, design: Design, loss_required: bool) -> Trainer:
    try:
        learner, loss, weights = cloudpickle.loads(code)
    except Exception as error:
        cause = f"a worker cannot load the learner ({error!r}); install its code on every worker"

        def refuse(X: Any, y: Any) -> None:
            raise InputError(cause)

        return Trainer(refuse, pool, design, Loss("squared", None), loss_required, False)
    return Trainer(learner, pool, design, loss, loss_required, weights)
