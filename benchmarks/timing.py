"""Time our code beside a peer, check that the values agree, and print a Markdown table."""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

COLUMNS = (
    *("Work", "Peer", "Ours", "Peer's time", "Ratio", "Target", "Met"),
    *("Ratio on one core", "First call", "Peak memory", "Largest difference"),
)


@dataclass(frozen=True)
class Race:
    """One job done by us and by each named peer. The fastest peer sets the ratio.

    Every callable returns the job's values, which must agree within `tolerance`.
    """

    work: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    target: float
    tolerance: float = 1e-8


def run(races: Iterable[Race]) -> bool:
    """Print one row for each race, and return whether every target was met."""
    _print_row(COLUMNS)
    _print_row(["---"] * len(COLUMNS))
    met = [_run_race(race) for race in races]
    return all(met)


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def best_time(job: Callable[[], Any], budget: float = 2.0) -> tuple[float, Any]:
    """The shortest time among the calls that fit in `budget` seconds, and the result."""
    deadline = time.perf_counter() + budget
    best, result = timed(job)
    while time.perf_counter() < deadline:
        best = min(best, timed(job)[0])
    return best, result


def peak_memory(job: Callable[[], Any]) -> int:
    """The most bytes that Python and numpy hold during a call. C++ libraries' own are not seen."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@contextmanager
def one_core() -> Iterator[None]:
    """Confine every thread of this process to a single core (Linux)."""
    cores = os.sched_getaffinity(0)
    _pin({min(cores)})
    try:
        with threadpool_limits(1):  # a pool's idle threads would spin on that core
            yield
    finally:
        _pin(cores)


def _pin(cores: set[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


def _run_race(race: Race) -> bool:
    first_call, values = timed(race.ours)
    ours, _ = best_time(race.ours)
    peers = {name: best_time(peer) for name, peer in race.peers.items()}
    difference = np.max([np.max(np.abs(np.subtract(values, v))) for _, v in peers.values()])
    if not difference <= race.tolerance:
        raise AssertionError(f"{race.work}: the values differ by {difference:.3g}")
    peer = min(peers, key=lambda name: peers[name][0])
    ratio = peers[peer][0] / ours
    met = ratio >= race.target
    _print_row(
        [
            *(race.work, peer, _duration(ours), _duration(peers[peer][0])),
            *(f"{ratio:.1f}x", f"{race.target:g}x", "yes" if met else "no"),
            _ratio_on_one_core(race.ours, race.peers[peer]),
            *(_duration(first_call), f"{peak_memory(race.ours) / 1e6:.1f} MB", f"{difference:.0e}"),
        ]
    )
    return met


def _ratio_on_one_core(ours: Callable[[], Any], peer: Callable[[], Any]) -> str:
    if not hasattr(os, "sched_setaffinity"):
        return "not measured"
    with one_core():
        return f"{best_time(peer)[0] / best_time(ours)[0]:.1f}x"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
