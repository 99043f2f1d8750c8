"""The sums along one run's noisy steps, and the minibatches that they are valid for."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from chaining.arguments import count, number
from chaining.errors import InputError
from chaining.logs.signals import LIMIT_SLACK, SIGNAL_LIMITS, SIGNALS
from chaining.logs.stack import RunEntry
from chaining.logs.tensors import untensored


class Epoch:
    """Each pair is in one batch per epoch, so an epoch's limit is that of its costliest step."""

    def __init__(self) -> None:
        self._costliest = np.zeros(())

    def added(self, limit: np.ndarray) -> np.ndarray:
        """What a step with this limit adds to the epoch's."""
        before, self._costliest = self._costliest, np.maximum(self._costliest, limit)
        return self._costliest - before


class Trajectory:
    """Running sums over a run's steps, in memory that does not grow with their number."""

    def __init__(self, m: int, rng: np.random.Generator) -> None:
        self._m, self._rng = m, rng
        self._sums: dict[str, Any] = {}
        self._unused: tuple[np.ndarray, Epoch] | None = None  # the latest batch, until its step

    @property
    def sums(self) -> RunEntry:
        return {name: np.array(total) for name, total in self._sums.items()}

    def batches(self, size: int) -> Iterator[np.ndarray]:
        """One epoch. Batches are evenly sized, as a small last one would have a large signal."""
        parts = math.ceil(self._m / count("the batch size", size))
        epoch = Epoch()
        for batch in np.array_split(self._rng.permutation(self._m), parts):
            self._unused = batch, epoch
            yield batch.copy()

    def poisson_batches(self, expected_size: float) -> Iterator[np.ndarray]:
        size = number("the expected batch size", expected_size, 1, self._m)
        for _ in range(math.ceil(self._m / size)):
            yield np.flatnonzero(self._rng.random(self._m) < size / self._m)

    def add(
        self,
        noise: Any,
        change: Any,
        pair_changes: Any,
        batch: Any,
        limit: Any,
        pair_limit: Any,
    ) -> None:
        sigma = checked_noise("noise", noise)
        given = {
            "signal": _squared("change", change, sigma, ()),
            "signal_limit": _squared("limit", limit, sigma, ()),
            "pair_signal_limit": _squared("pair_limit", pair_limit, sigma, ()),
        }
        pairs = pair_numbers(batch, self._m)
        given["pair_signal"] = _squared("pair_changes", pair_changes, sigma, pairs.shape)
        terms = {name: term for name, term in given.items() if term is not None}
        self._check(terms)
        self._sums = self._sums or {
            name: np.zeros(self._m if name == "pair_signal" else ()) for name in terms
        }
        # Only a step on the batch that `batches` has just given is known to belong to its epoch.
        if pair_limit is not None and self._unused and np.array_equal(pairs, self._unused[0]):
            terms["pair_signal_limit"] = self._unused[1].added(terms["pair_signal_limit"])
        self._unused = None
        for name, term in terms.items():
            self._sums[name][pairs if name == "pair_signal" else ...] += term

    def _check(self, terms: dict[str, np.ndarray]) -> None:
        if not terms.keys() & SIGNALS:
            raise InputError("a noisy step needs `change` or `pair_changes`")
        if self._sums and terms.keys() != self._sums.keys():
            raise InputError(
                f"this step adds to {sorted(terms)}, and earlier ones to {sorted(self._sums)}; a "
                "sum that misses a step gives no bound"
            )
        for name, limit in zip(SIGNALS, SIGNAL_LIMITS, strict=True):
            if limit in terms and name not in terms:
                raise InputError(f"this step gives the limit of `{name}`, but not its change")
            if limit in terms and terms[name].max(initial=0) > terms[limit] * (1 + LIMIT_SLACK):
                raise InputError(f"this step's change for `{name}` is above its limit")


def pair_numbers(batch: Any, m: int) -> np.ndarray:
    """The batch as an array of pair numbers. None is every pair."""
    if batch is None:
        return np.arange(m)
    pairs = np.asarray(untensored(batch))
    if pairs.ndim != 1 or (len(pairs) and pairs.dtype.kind not in "iu"):
        raise InputError("`batch` must be a list of pair numbers: positions in `run.train`")
    if pairs.min(initial=0) < 0 or pairs.max(initial=0) >= m:
        raise InputError(
            f"`batch` must hold positions in `run.train`, from 0 to {m - 1}, and not "
            "rows of the data"
        )
    if len(np.unique(pairs)) < len(pairs):
        raise InputError("`batch` holds a pair twice; draw batches without replacement")
    return pairs.astype(np.intp)


def checked_noise(name: str, value: Any) -> float:
    if (sigma := number(name, untensored(value))) <= 0:
        raise InputError(
            f"{name} must be positive, got {sigma:g}: a step with zero noise can reveal its data "
            "exactly, and gives no bound"
        )
    return sigma


def _squared(name: str, norms: Any, sigma: float, shape: tuple[int, ...]) -> np.ndarray | None:
    """(norm / σ)², in double precision."""
    if norms is None:
        return None
    try:
        values = np.asarray(untensored(norms), float)
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must hold numbers") from None
    if values.shape != shape:
        needed = f"one norm for each of the batch's {shape[0]} pairs" if shape else "a single norm"
        raise InputError(f"`{name}` has shape {values.shape}, but must be {needed}")
    low, high = (values.min(initial=0), values.max(initial=0)) if shape else (float(values),) * 2
    if not math.isfinite(high):
        raise InputError(f"`{name}` is NaN or infinite; the gradients have diverged")
    if low < 0:
        raise InputError(f"`{name}` is negative, but must be a norm")
    return np.square(values / sigma)
