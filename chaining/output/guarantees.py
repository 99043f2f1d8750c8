"""What a reader is shown of a calculator's answer."""

import math
from decimal import ROUND_CEILING, Context, Decimal

from chaining.output.document import Document, Section, number
from chaining.results.guarantee import Guarantee

UPWARD = Context(prec=6, rounding=ROUND_CEILING)


def document(guarantee: Guarantee) -> Document:
    """The figure and its claim, then its parts."""
    marks = [mark for mark in ("vacuous", "estimated") if getattr(guarantee, mark)]
    title = f"{guarantee.name}: {guarantee.quantity} {_figure(guarantee)}"
    terms = [{"term": name, "value": f"{value:.6g}"} for name, value in guarantee.terms.items()]
    levels = [
        {
            "level": str(link.level),
            "link length": number(link.length),
            "KL": number(link.divergence),
            "share": number(link.value),
        }
        for link in guarantee.levels
    ]
    return [
        Section(" ".join([title, *(f"({mark})" for mark in marks)]), remarks=[guarantee.statement]),
        *(Section(rows=rows) for rows in (terms, levels) if rows),
    ]


def _figure(guarantee: Guarantee) -> str:
    """Six digits, rounded upward so that what is printed is still a bound."""
    if guarantee.quantity in ("n", "m"):
        return f"{guarantee.value:,}"
    if guarantee.value == math.inf:
        return "infinite"
    if guarantee.log_value is not None and guarantee.value < 1e-300:
        return f"exp({UPWARD.create_decimal(guarantee.log_value):g})"
    return f"{UPWARD.plus(Decimal(repr(float(guarantee.value)))):g}"
