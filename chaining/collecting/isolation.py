"""Make a run depend on its seed alone, whichever process it is in."""

import os
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TypeVar

import numpy as np
from joblib import parallel_config
from threadpoolctl import ThreadpoolController

Returned = TypeVar("Returned")

CORES_VARIABLE = "LOKY_MAX_CPU_COUNT"  # joblib's count of cores, which LightGBM takes by default

_GLOBAL_STATE = threading.RLock()


def isolated(work: Callable[[], Returned], seed: int) -> Returned:
    """Seed the global generators, and use one thread, as sums depend on how they are split.

    Both belong to the process, so its runs take turns, and the caller's state is put back. A
    library that the work itself imports escapes both, and then the work is done again.
    """
    with _GLOBAL_STATE:
        had_torch, known = "torch" in sys.modules, _loaded_pools().lib_controllers
        with _seeded(seed), _on_one_thread():
            result = work()
        files = {pool.filepath for pool in known}
        new = [pool for pool in _loaded_pools().lib_controllers if pool.filepath not in files]
        escaped = any(pool.num_threads != 1 for pool in new)
        return isolated(work, seed) if escaped or had_torch != ("torch" in sys.modules) else result


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed)
        yield


@contextmanager
def _on_one_thread() -> Iterator[None]:
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(parallel_config(backend="sequential"))
        stack.enter_context(_loaded_pools().limit(limits=1))
        if CORES_VARIABLE in os.environ:
            stack.callback(os.environ.update, {CORES_VARIABLE: os.environ[CORES_VARIABLE]})
        else:
            stack.callback(os.environ.pop, CORES_VARIABLE, None)
        os.environ[CORES_VARIABLE] = "1"
        yield


def _loaded_pools() -> ThreadpoolController:
    return _pools_among(len(sys.modules))


@lru_cache(maxsize=1)
def _pools_among(modules_loaded: int) -> ThreadpoolController:
    """Looking for libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()
