"""Log the runs of your own training loop."""

import os
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from chaining.arguments import Seed, number
from chaining.collecting import entries
from chaining.collecting.data import Data
from chaining.collecting.design import Design, Draw
from chaining.collecting.fingerprint import fingerprint
from chaining.errors import InputError
from chaining.logs import Runs
from chaining.logs.folder import Folder
from chaining.logs.stack import Entry


class Run:
    """One run: what to train on, what to evaluate on, and a place for the results."""

    def __init__(self, design: Design, draw: Draw) -> None:
        self.index = draw.index
        self.seed = draw.seed  # for the learner's own randomness
        self.pool = design.pool(draw.group)  # (N,) rows of the data to evaluate, in this order
        self.train = self.pool[draw.chosen]  # (m,) rows of the data to train on
        self._design = design
        self._records: dict[float | None, Entry] = {}

    def record(
        self, *, loss: Any = None, pred: Any = None, w: Any = None, step: float | None = None
    ) -> None:
        """Take a loss and a prediction for each row of `pool`, or the weights; once per `step`."""
        step = None if step is None else number("step", step)
        if self._records and (step is None or {step, None} & self._records.keys()):
            raise InputError("record once per run, or once per checkpoint with a new `step` each")
        measured = entries.measurement(self._design, loss, pred, w)
        first = next(iter(self._records.values()), measured)
        if _shapes(measured) != _shapes(first):
            raise InputError(f"step {step:g} has {_shapes(measured)}, the first {_shapes(first)}")
        self._records[step] = measured

    def _measured(self) -> Entry:
        if not self._records:
            raise InputError(f"run {self.index} ended without a call to `record`")
        if None in self._records:
            return self._records[None]
        steps = sorted(step for step in self._records if step is not None)
        records = [self._records[step] for step in steps]
        stacked = {name: np.stack([record[name] for record in records]) for name in records[0]}
        return stacked | {"step": np.array(steps)}


class Recorder:
    """Draws each run's training set and saves its results. Many processes can share `out`.

    Args:
        examples: The number of examples in your data.
        x: The examples, one row each, for the bounds that need them and for fresh samples.
        settings: Your own, such as a learning rate. Resuming with others is refused.

    The other arguments are those of `collect`.
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        examples: int,
        *,
        m: int = 200,
        runs: int = 100,
        rng: Seed = 0,
        design: str = "paired",
        pools: int = 1,
        pool_size: int | None = None,
        x: Any = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._design = Design.checked(design, examples, m, pool_size, pools, rng)
        runs = self._design.checked_runs(runs)
        self._pools = None if x is None else _pools_of(x, self._design)
        own = {f"settings.{key}": _plain(value) for key, value in (settings or {}).items()}
        plan = self._design.settings | {"data": fingerprint(x)} | own
        self._folder = Folder(Path(out), runs, plan)
        self._folder.start(entries.shared_pools(self._design, self._pools))

    def pending(self) -> list[int]:
        """The runs that have not finished, those that failed included."""
        return [index for index in range(self._folder.runs) if not self._folder.is_finished(index)]

    @contextmanager
    def run(self, index: int) -> Iterator[Run]:
        """The run is saved when the block ends. If the block raises, it is marked as failed."""
        if not isinstance(index, int | np.integer) or not 0 <= index < self._folder.runs:
            raise InputError(f"the run must be from 0 to {self._folder.runs - 1}, got {index!r}")
        if self._folder.is_finished(index):
            raise InputError(f"run {index} has finished already; `pending()` lists the others")
        draw = self._design.draw(int(index))
        run = Run(self._design, draw)
        try:
            yield run
            entry = entries.entry(self._design, draw, run._measured(), self._pools)
        except Exception:
            self._folder.write_failure(index, traceback.format_exc())
            raise
        self._folder.write(index, entry)

    def load(self) -> Runs:
        return self._folder.load()


def _shapes(entry: Entry) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in entry.items()}


def _plain(value: Any) -> str:
    """A setting as text that is the same in every process."""
    return repr(value) if isinstance(value, str | int | float | None) else fingerprint(value)


def _pools_of(x: Any, design: Design) -> np.ndarray:
    data = Data.checked(x, None)
    if len(data) != design.examples:
        raise InputError(f"mismatched lengths: x has {len(data)} rows, not {design.examples}")
    if (pools := data.pools(design)) is None:
        raise InputError("x is too large for the log, or not a dense array of finite numbers")
    return pools
