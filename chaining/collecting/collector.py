"""Train a learner many times and log each run."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from chaining.arguments import Seed
from chaining.collecting import entries
from chaining.collecting.data import Data
from chaining.collecting.design import Design
from chaining.collecting.fingerprint import fingerprint
from chaining.collecting.learners import check_learner
from chaining.collecting.losses import Loss, LossFunction, holds_classes
from chaining.collecting.trainer import Failure, Outcome, Trainer, Warned, Weights
from chaining.errors import InputError
from chaining.logs import Runs
from chaining.logs.folder import Folder
from chaining.logs.stack import Entry, Stack
from chaining.parallel import cluster, interrupts_held, progress

ROUND = 64  # with a folder, runs for each worker before all of them are saved
PATIENCE = 4  # with a folder, stop once failures outnumber successes by this many


def collect(
    learner: Any,
    X: Any,
    y: Any = None,
    *,
    m: int = 200,
    runs: int = 100,
    loss: str | LossFunction | None = None,
    rng: Seed = 0,
    out: str | os.PathLike[str] | None = None,
    design: str = "paired",
    pools: int = 1,
    pool_size: int | None = None,
    weights: Weights = True,
    tag: str | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Runs:
    """Train `learner` on `runs` random sets of `m` examples, and return the log.

    Args:
        learner: A scikit-learn estimator, or a function of (X, y), with `rng` if it wants one,
            that returns a model, a prediction function, its weights, or (model, weights).
        loss: A name, or a function of (targets, predictions) with one value per example.
            By default zero-one for class labels, and else squared.
        rng: The seed. Each run depends on it and on the run's index alone.
        out: A folder that takes each run as it ends. The same call resumes it.
        design: `paired` or `unpaired` pools, or `fresh` samples.
        pools: How many pools to draw from the data.
        pool_size: Examples in an unpaired pool; by default all of the data.
        weights: False to log none, or a function from a model to its weights.
        tag: On resuming, know the learner by this text and not by its parameters or code.
        n_jobs: Workers. None inherits `joblib.parallel_config`.
        scheduler: The address of a Dask scheduler to run on.
    """
    data = Data.checked(X, y)
    layout = Design.checked(design, len(data), m, pool_size, pools, rng)
    collector = Collector.checked(learner, data, layout, runs, loss, weights)
    with cluster(scheduler):
        if out is None:
            return collector.in_memory(n_jobs)
        folder = collector.into(Path(out), n_jobs, tag)
    return folder.load()


@dataclass(frozen=True)
class Collector:
    trainer: Trainer  # with the whole data set, of which each run is sent its own pool
    runs: int

    @classmethod
    def checked(
        cls,
        learner: Any,
        data: Data,
        design: Design,
        runs: int,
        loss: str | LossFunction | None,
        weights: Weights,
    ) -> Self:
        check_learner(learner)
        rule = Loss.checked(_default_loss(learner, data.y) if loss is None else loss, data.y)
        trainer = Trainer(learner, data, design, rule, loss is not None, weights)
        return cls(trainer, design.checked_runs(runs))

    def in_memory(self, n_jobs: int | None) -> Runs:
        x, stack = entries.shared_pools(self.trainer.design, self._pools), Stack(self.runs)
        self._train(range(self.runs), n_jobs, stack.put, None)
        return stack.finish(x=x, paired=self.trainer.design.paired)

    def into(self, path: Path, n_jobs: int | None, tag: str | None) -> Folder:
        """Train the runs that the folder lacks, keeping none of them in memory."""
        folder = Folder(path, self.runs, self._settings(tag))
        folder.start(entries.shared_pools(self.trainer.design, self._pools))
        pending = [index for index in range(self.runs) if not folder.is_finished(index)]
        self._train(pending, n_jobs, folder.write, folder)
        return folder

    @cached_property
    def _pools(self) -> np.ndarray | None:
        return self.trainer.pool.pools(self.trainer.design)

    def _settings(self, tag: str | None) -> dict[str, Any]:
        trainer, rule = self.trainer, self.trainer.loss.rule
        return trainer.design.settings | {
            "data": fingerprint((trainer.pool.X, trainer.pool.y)),
            "learner": fingerprint(trainer.learner) if tag is None else str(tag),
            "loss": fingerprint(rule) if callable(rule) else rule,
            "weights": fingerprint(w) if callable(w := trainer.weights) else bool(w),
        }

    def _train(
        self,
        indices: list[int] | range,
        n_jobs: int | None,
        keep: Callable[[int, Entry], None],
        folder: Folder | None,
    ) -> None:
        failures: dict[int, Failure] = {}
        reported: Warned = {}
        finished, stopping = 0, False
        tasks = self._tasks(takewhile(lambda _: not stopping, indices))
        with _cancelling(_outcomes(tasks, n_jobs, saving=folder is not None)) as outcomes:
            for draw, outcome, warned in progress(outcomes, len(indices), "Training"):
                _warn_once(warned, reported)
                if isinstance(outcome, Failure):
                    failures[draw.index] = outcome
                    if folder is not None:
                        folder.write_failure(draw.index, outcome.traceback)
                    stopping |= folder is None or len(failures) >= finished + PATIENCE
                else:
                    keep(draw.index, entries.entry(self.trainer.design, draw, outcome, self._pools))
                    finished += 1
        if failures:
            raise _failed(failures, folder)

    def _tasks(self, indices: Iterable[int]) -> Iterator[Any]:
        @lru_cache(maxsize=1)
        def trainer_of(group: int) -> Trainer:
            rows = self.trainer.design.pool(group)
            return replace(self.trainer, pool=self.trainer.pool.rows(rows))

        for draw in map(self.trainer.design.draw, indices):
            yield delayed(Trainer.attempt)(trainer_of(draw.group), draw)


def _outcomes(
    tasks: Iterator[Any], n_jobs: int | None, saving: bool
) -> Generator[Outcome, None, None]:
    """Results as they arrive."""
    if n_jobs == 0:
        raise InputError("the number of jobs cannot be 0; -1 uses every core")
    try:
        for first in tasks:
            # joblib does not wait for its reader, so rounds bound the results that await the disk.
            workers = effective_n_jobs(n_jobs)
            more = ROUND * workers - 1 if saving else None
            batch = 1 if saving else "auto"
            with Parallel(n_jobs, return_as="generator_unordered", batch_size=batch) as parallel:
                with interrupts_held(workers):
                    outcomes = parallel(chain([first], islice(tasks, more)))
                yield from outcomes
    except BrokenExecutor as error:
        resume = "; the finished runs are saved, and the same call resumes" * saving
        raise InputError(f"a worker died{resume}. {error}") from error


@contextmanager
def _cancelling(outcomes: Generator[Outcome, None, None]) -> Iterator[Iterator[Outcome]]:
    """Leaving early stops the workers."""
    try:
        yield outcomes
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks it cancels
            outcomes.close()


def _warn_once(warned: Warned, reported: Warned) -> None:
    """Pass on a run's warnings, except from lines that have warned in an earlier run."""
    for place, (category, text) in warned.items():
        if place not in reported:
            warnings.warn_explicit(text, category, *place)
    reported.update(warned)


def _failed(failures: dict[int, Failure], folder: Folder | None) -> InputError:
    first = min(failures)
    others = f" ({len(failures)} runs failed in all)" * (len(failures) > 1)
    saved = f" Finished runs and tracebacks are in {folder.path}." if folder else ""
    error = InputError(
        f"run {first} failed{others}: {failures[first].summary}\n"
        f"No run may be left out, as that would bias the bounds.{saved}"
    )
    error.add_note(failures[first].traceback)
    return error


def _default_loss(learner: Any, y: np.ndarray | None) -> str:
    from sklearn.base import BaseEstimator, is_regressor

    regressor = isinstance(learner, BaseEstimator) and is_regressor(learner)
    return "squared" if y is None or regressor or not holds_classes(y) else "zero-one"
