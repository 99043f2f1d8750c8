"""The answer of a calculator: a bound computed from stated constants, with no runs."""

import math
import sys
from dataclasses import dataclass, field
from typing import Any, Literal

from chaining.results.bound import Link

Quantity = Literal["error", "probability", "risk", "complexity", "n", "m", "norm"]


@dataclass(frozen=True)
class Guarantee:
    """One figure, and what it claims."""

    name: str  # the theorem it comes from
    quantity: Quantity
    value: float
    statement: str
    vacuous: bool = False  # it says no more than is known without the theorem
    estimated: bool = False  # it rests on samples, and is not proved
    log_value: float | None = None  # of a probability: exact where `value` is too small for a float
    terms: dict[str, float] = field(default_factory=dict)  # its parts and constants
    levels: list[Link] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_probability(
        cls, name: str, log_value: float, statement: str, **details: Any
    ) -> "Guarantee":
        """A probability from its log. One below the range of floats is rounded up, not to 0."""
        value = max(math.exp(log_value), sys.float_info.min)
        return cls(
            name, "probability", value, statement, value >= 1, log_value=log_value + 0.0, **details
        )

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON's types. A number that is not finite becomes None."""
        from chaining.output.data import plain

        return plain(self)

    def __str__(self) -> str:
        from chaining.output.guarantees import document
        from chaining.output.terminal import to_text

        return to_text(document(self))

    def _repr_html_(self) -> str:
        from chaining.output.guarantees import document
        from chaining.output.html import TEMPLATES

        return TEMPLATES.get_template("sections.html").render(sections=document(self))
