"""What the toys share."""

import math
from numbers import Integral

import numpy as np

Log = dict[str, np.ndarray]
"""Arrays under the names of the log format: `chaining.Runs(**log)` or `np.savez(path, **log)`."""

Seed = int | np.random.Generator | None


def require(holds: object, message: str) -> None:
    if not holds:
        raise ValueError(message)


def require_count(name: str, value: object, least: int = 1) -> None:
    require(
        isinstance(value, Integral) and int(value) >= least,
        f"{name} must be a whole number of at least {least}, not {value!r}",
    )


def require_positive(name: str, value: float) -> None:
    require(0 < value < math.inf, f"{name} must be positive and finite, not {value}")


def for_loss_and_gradient(**constants: float) -> dict[str, float]:
    """ξ keys for a toy whose loss and gradient have the same constants."""
    return {f"{of}.{kind}": xi for of in ("loss", "gradient") for kind, xi in constants.items()}
