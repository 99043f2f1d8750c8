"""The answer of a calculator: a bound computed from stated constants, with no runs."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from chaining.results.bound import Link

Quantity = Literal["error", "probability", "risk", "complexity", "supremum", "n", "m", "norm"]


@dataclass(frozen=True)
class GuaranteeData:
    """The fields of a `Guarantee`, which explains them and adds its ways to print and export."""

    name: str
    quantity: Quantity
    value: float
    statement: str
    vacuous: bool = False
    estimated: bool = False
    log_value: float | None = None
    terms: dict[str, float] = field(default_factory=dict)
    levels: list[Link] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    chained: bool | None = None

    @property
    def gap(self) -> float:
        """The figure as a bound on the gap: a bound on the risk, less the empirical risk."""
        return self.terms["gap"] if self.quantity == "risk" else self.value

    @classmethod
    def of_probability(cls, name: str, log_value: float, statement: str, **details: Any) -> Self:
        """A probability from its log. One below the range of floats is rounded up, not to 0."""
        value = max(math.exp(log_value), sys.float_info.min)
        return cls(
            name, "probability", value, statement, value >= 1, log_value=log_value + 0.0, **details
        )


def winner(bounds: Sequence[GuaranteeData]) -> GuaranteeData | None:
    """The bound with the least gap, unless all are vacuous."""
    return min((each for each in bounds if not each.vacuous), key=lambda b: b.gap, default=None)
