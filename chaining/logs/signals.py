"""What the sums along a noisy training trajectory must satisfy."""

import numpy as np

from chaining.errors import InputError

SIGNALS = ("signal", "pair_signal")
SIGNAL_LIMITS = ("signal_limit", "pair_signal_limit")
SUMS = (*SIGNALS, *SIGNAL_LIMITS)
LIMIT_SLACK = 1e-5  # a sum of gradients clipped in float32 may pass its limit by this fraction


def check_signals(arrays: dict[str, np.ndarray], paired: bool) -> None:
    """Refuse sums of squares that no training on this pool could give."""
    stepped = "step" in arrays
    for name in (name for name in SUMS if name in arrays):
        sums = arrays[name]
        if not paired:
            raise InputError(
                f"the log has `{name}`, but its pool is not `paired`; a signal compares each "
                "training example with its held-out twin"
            )
        if sums.min() < 0:
            place = _located(sums < 0, stepped)
            raise InputError(f"`{name}` is negative{place}; it is a sum of squares")
        if stepped and (falls := sums[1:] < sums[:-1]).any():
            raise InputError(
                f"`{name}` falls{_located(falls, stepped, first=1)}; it is the sum over all steps "
                "up to a checkpoint, and not over those since the last one"
            )
    if "pair_signal" in arrays:
        found, pairs = arrays["pair_signal"].shape[-1], arrays["member"].shape[1] // 2
        if found != pairs:
            raise InputError(
                f"mismatched lengths: `pair_signal` has {found} pairs, but `member` has {pairs}"
            )
    for name, limit in zip(SIGNALS, SIGNAL_LIMITS, strict=True):
        if limit in arrays and (over := arrays[limit] * (1 + LIMIT_SLACK) < arrays[name].T).any():
            raise InputError(
                f"`{name}` is above `{limit}`{_located(over.T, stepped)}; the limit must hold for "
                "every run that could happen, so check the clipping norm and the noise"
            )


def _located(wrong: np.ndarray, stepped: bool, first: int = 0) -> str:
    """Where `wrong` is first true. Its checkpoints are numbered from `first`."""
    index = [int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape)]
    words = [f"checkpoint {index.pop(0) + first}"] if stepped else []
    words += [f"{axis} {i}" for axis, i in zip(("run", "pair"), index, strict=False)]
    return f" at {', '.join(words)}" if words else ""
