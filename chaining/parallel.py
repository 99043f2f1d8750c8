"""Where work runs, and how far it has got."""

import signal
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from chaining.errors import InputError

Item = TypeVar("Item")

CONNECT_SECONDS = 10

_BAR_SHOWN = ContextVar("bar_shown", default=False)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Make the Dask cluster at this address joblib's backend. With None, change nothing."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("a scheduler needs Dask: install chained-bounds[dask]") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    try:
        with client, parallel_config(backend="dask", n_jobs=-1, client=client) as config:
            _report_lost_tasks(config["backend"])
            yield
    except (KilledWorker, CancelledError, TimeoutError) as error:
        raise InputError(f"the Dask cluster at {scheduler} gave up: {error}") from error


def _report_lost_tasks(backend: Any) -> None:
    """joblib waits for ever on a task that Dask has given up, so pass the error on."""
    submit = backend.submit

    def submit_and_watch(func: Any, callback: Any = None) -> Any:
        future = submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future

    backend.submit = submit_and_watch


@contextmanager
def interrupts_held(workers: int) -> Iterator[None]:
    """Workers started inside never see Ctrl-C, so that they print nothing and we stop them."""
    if sys.platform == "win32" or workers == 1:
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def progress(items: Iterable[Item], total: int | None, description: str) -> Iterator[Item]:
    """The same items, with a passing progress bar on standard error if that is a terminal.

    Of nested loops, only the outermost has a bar.
    """
    if _BAR_SHOWN.get() or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import track

    _BAR_SHOWN.set(True)
    try:
        yield from track(items, description, total, console=Console(stderr=True), transient=True)
    finally:
        _BAR_SHOWN.set(False)
