"""Where work runs, and how far it has got."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from chaining.errors import InputError

Item = TypeVar("Item")

CONNECT_SECONDS = 10


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Make the Dask cluster at this address joblib's backend. With None, change nothing."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install chained-bounds[dask]") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield


def progress(items: Iterable[Item], total: int | None, description: str) -> Iterable[Item]:
    """The same items, with a passing progress bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)
