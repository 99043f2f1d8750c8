"""Non-negative numbers with an interval and a status, and their arithmetic."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from chaining.results import Status

SLACK = 0.1  # a sum is a ceiling once its ceilings leave this share of it in doubt


@dataclass(frozen=True)
class Term:
    """The true value lies in [low, high]. Without a value (inf), `low` may still say something.

    Sums and products combine the ends, which is right when errors move together and safe otherwise.
    """

    value: float
    low: float
    high: float
    status: Status = "estimate"
    method: str = ""
    reason: str | None = None
    certified: float = math.inf

    @property
    def resolved(self) -> bool:
        return math.isfinite(self.value)

    @property
    def width(self) -> float:
        return self.high - self.low if self.resolved else math.inf

    def map(self, increasing: Callable[[float], float]) -> "Term":
        ends = self.value, self.low, self.high, self.certified
        value, low, high, certified = (float(increasing(max(end, 0))) for end in ends)
        return replace(self, value=value, low=low, high=high, certified=certified)

    def scaled(self, factor: float) -> "Term":
        return self * exactly(factor)

    def by(self, method: str) -> "Term":
        return replace(self, method=method)

    def as_ceiling(self, reason: str, low: float = 0.0) -> "Term":
        if not self.resolved:
            return replace(unresolved(reason), low=low)
        return replace(self, status="ceiling", reason=reason, low=min(low, self.value))

    def __mul__(self, other: "Term") -> "Term":
        """Keeps this term's status. A factor of exactly 0 gives 0, even against infinity."""
        if other.high == 0:
            return replace(exactly(0), certified=math.inf if other.certified else 0.0)
        certified = self.certified * other.certified
        return replace(
            self,
            value=self.value * other.value,
            low=self.low * other.low if other.low else 0.0,
            high=self.high * other.high,
            certified=math.inf if math.isnan(certified) else certified,
        )


def exactly(value: float, method: str = "") -> Term:
    return Term(value, value, value, method=method, certified=value)


def unresolved(reason: str) -> Term:
    return Term(math.inf, 0, math.inf, "unresolved", "none", reason)


def infinite(reason: str) -> Term:
    return Term(math.inf, math.inf, math.inf, "infinite", "the law given W is singular", reason)


def total(terms: Iterable[Term]) -> Term:
    terms = list(terms)
    for status in ("infinite", "unresolved"):
        if failed := [term for term in terms if term.status == status]:
            return failed[0]
    value, low, high, certified = (
        sum(getattr(term, end) for term in terms) for end in ("value", "low", "high", "certified")
    )
    method = "; ".join(
        dict.fromkeys(part for term in terms for part in term.method.split("; ") if part)
    )
    doubts = {term.value - term.low: term.reason for term in terms if term.status == "ceiling"}
    in_doubt = sum(term.value - term.low for term in terms if term.status == "ceiling")
    if in_doubt > SLACK * value:
        return Term(value, low, high, "ceiling", method, doubts[max(doubts)], certified)
    return Term(value, low, high, "estimate", method, None, certified)


def least(first: Term, *others: Term) -> Term:
    """The smallest of several upper bounds on one quantity. Without a value, the first."""
    best = min((first, *others), key=lambda term: term.value)
    terms = best, first, *others
    certified = next((term.certified for term in terms if term.certified < math.inf), math.inf)
    return replace(best, high=min(term.high for term in terms), certified=certified)
