"""Train an estimator or a plain function once, so that the result depends on the seed alone."""

import inspect
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from joblib import parallel_config
from threadpoolctl import ThreadpoolController

from chaining.collecting.data import Data
from chaining.errors import InputError

_GLOBAL_STATE = threading.RLock()


def check_learner(learner: Any) -> None:
    if isinstance(learner, type):
        raise InputError(f"the learner is a class; pass an instance, such as {learner.__name__}()")
    if not hasattr(learner, "fit") and not callable(learner):
        raise InputError(
            "the learner must be an estimator with `fit`, or a function of (X, y), not "
            f"{type(learner).__name__}"
        )


def train(learner: Any, sample: Data, seed: int) -> tuple[Any, Any]:
    """The trained model, and the weights that a function returned. Either may be None."""
    if hasattr(learner, "fit"):
        model = _seeded_clone(learner, seed)
        model.fit(sample.X, sample.y)
        return model, None
    takes_rng = "rng" in inspect.signature(learner).parameters
    result = learner(
        sample.X, sample.y, **{"rng": np.random.default_rng(seed)} if takes_rng else {}
    )
    if isinstance(result, tuple) and len(result) == 2 and _is_model(result[0]):
        return result
    if result is None:
        raise InputError("the learner returned None, and not a model or its weights")
    return (result, None) if _is_model(result) else (None, result)


@contextmanager
def reproducible(seed: int) -> Iterator[None]:
    """Seed the global generators, and use one thread, as sums depend on how they are split.

    Both belong to the process, so its runs take turns, and the caller's state is put back.
    """
    with _GLOBAL_STATE, ExitStack() as stack:
        stack.enter_context(parallel_config(backend="sequential"))
        stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed)
        yield


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Looking for libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()


def _is_model(result: Any) -> bool:
    methods = ("predict", "predict_proba", "decision_function")
    return callable(result) or any(hasattr(result, method) for method in methods)


def _seeded_clone(estimator: Any, seed: int) -> Any:
    """Each `random_state` left at None gets a seed. One that is set is part of the learner."""
    from sklearn.base import clone

    model = clone(estimator, safe=False)
    params = model.get_params() if hasattr(model, "get_params") else {}
    rng = np.random.default_rng(seed)
    unset = [key for key in params if key.endswith("random_state") and params[key] is None]
    if unset:
        model.set_params(**{key: int(rng.integers(2**31)) for key in sorted(unset)})
    return model
