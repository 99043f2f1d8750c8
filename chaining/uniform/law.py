"""The uniform law of large numbers with sample reuse, and what it says of optimization.

The objective g_θ(x, y) is averaged over n data points x, each with m fresh auxiliary draws y.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from chaining.arguments import count, non_negative, number, positive, range_width, surprise
from chaining.cumulants import Cumulant
from chaining.errors import InputError
from chaining.nets import Net
from chaining.nets.declared import require_fixed
from chaining.reports import Guarantee
from chaining.results.guarantee import Quantity
from chaining.uniform.covering import Covering, Volumetric, checked_covering, net_covering
from chaining.uniform.inversion import least_count

ROUNDING = 1e-15  # relative; lets `probability` subtract the mean from an error and stay safe


@dataclass(frozen=True)
class Claim:
    """What a law bounds, and the multiples of C in its bounds on the mean and on the tail."""

    subject: str
    mean_theorem: str
    tail_theorem: str
    mean_factor: int
    tail_factor: int


Form = Literal["tight", "paper"]

DEVIATION = Claim("the largest one-sided deviation", "Lemma 3.9", "Theorem 3.11", 1, 1)
EXCESS_RISK = Claim("the excess risk", "Theorem 4.3", "Theorem 4.5", 2, 2)


@dataclass(frozen=True)
class Law:
    """A bound as a function of n and m, to be solved for any one of its variables.

    In its methods, `n` counts the data and `m` the auxiliary draws for each data point.

    Attributes:
        claim: What is bounded, and by which theorems.
        covering, lipschitz, averaged_lipschitz, x, y, best_eta: As given to `uniform_law`.
        slack: The errors of optimization and approximation.
        constants: Named constants of the proof, which each result lists.
        span: The width of the objective's range.
    """

    claim: Claim
    covering: Covering
    lipschitz: float
    averaged_lipschitz: float
    x: Cumulant | None
    y: Cumulant | None
    slack: float = 0.0
    best_eta: bool = True
    constants: dict[str, float] = field(default_factory=dict)
    span: float = math.inf

    def mean(self, *, n: int, m: int = 1) -> Guarantee:
        """The bound on the expected error."""
        n, m = count("n", n), count("m", m)
        value = self._mean(n, m)
        return Guarantee(
            self.claim.mean_theorem,
            "error",
            value,
            f"On average, {self.claim.subject} is at most this.",
            vacuous=self._is_vacuous(value, n),
            terms=self._terms(n, m),
            inputs={"n": n, "m": m},
        )

    def tail(self, t: float, *, n: int, m: int = 1) -> Guarantee:
        """The probability of an error of t or more above the theorem's C or 2C, and slack."""
        t, n, m = non_negative("t", t), count("n", n), count("m", m)
        return Guarantee.of_probability(
            self.claim.tail_theorem,
            -n * self._cumulant(m).rate(t / self.claim.tail_factor),
            f"With at most this probability, {self.claim.subject} "
            f"is {self._threshold(n, m) + t:.6g} or more.",
            terms=self._terms(n, m),
            inputs={"t": t, "n": n, "m": m},
        )

    def probability(self, error: float, *, n: int, m: int = 1) -> Guarantee:
        """The probability of this error or a larger one. It is 1 up to where `tail` starts."""
        error, n, m = non_negative("error", error), count("n", n), count("m", m)
        tail = self.tail(max(0.0, error - self._threshold(n, m)), n=n, m=m)
        statement = f"With at most this probability, {self.claim.subject} is {error:g} or more."
        return replace(tail, statement=statement, inputs={"error": error, "n": n, "m": m})

    def error(self, delta: float, *, n: int, m: int = 1) -> Guarantee:
        """The error that is exceeded with probability at most δ."""
        n, m = count("n", n), count("m", m)
        value = self._bound(n, m, surprise(delta))
        return Guarantee(
            self.claim.tail_theorem,
            "error",
            value,
            f"With probability ≥ 1 − {float(delta):g}, {self.claim.subject} is at most this.",
            vacuous=self._is_vacuous(value, n),
            terms={**self._terms(n, m), "t": self._deviation(n, m, surprise(delta))},
            inputs={"delta": delta, "n": n, "m": m},
        )

    def samples(self, error: float, *, delta: float | None = None, m: int = 1) -> Guarantee:
        """The least n that brings the bound down to `error`. Without δ, the bound on the mean."""
        return self._solve(error, delta, {"m": count("m", m)})

    def reuse(self, error: float, *, delta: float | None = None, n: int) -> Guarantee:
        """The least m that brings the bound down to `error`. Without δ, the bound on the mean."""
        return self._solve(error, delta, {"n": count("n", n)})

    def _solve(self, error: float, delta: float | None, given: dict[str, int]) -> Guarantee:
        error, nats = positive("error", error), None if delta is None else surprise(delta)
        unknown: Quantity = "m" if "n" in given else "n"
        least = least_count(
            unknown, lambda size: self._bound(**given, **{unknown: size}, nats=nats), error
        )
        how = "on average" if delta is None else f"with probability ≥ 1 − {float(delta):g}"
        return Guarantee(
            self.claim.mean_theorem if delta is None else self.claim.tail_theorem,
            unknown,
            least,
            f"From this {unknown} on, {self.claim.subject} is at most {error:g} {how}.",
            inputs={"error": error, "delta": delta, **given},
        )

    def _is_vacuous(self, error: float, n: int) -> bool:
        return error >= self.span or self._entropy(n) >= self.covering.diameter

    def _entropy(self, n: int) -> float:
        if self.best_eta:
            return self.covering.entropy(n)
        return 8 * math.sqrt(2 / n) * self.covering.integral()

    def _complexity(self, n: int, m: int) -> float:
        """C_{n,m} of (40)."""
        shares = math.sqrt(1 - 1 / m) * self.averaged_lipschitz, self.lipschitz / math.sqrt(m)
        return 2 * math.hypot(*shares) * self._entropy(n) if self.lipschitz else 0.0

    def _mean(self, n: int, m: int) -> float:
        return self.claim.mean_factor * self._complexity(n, m) + self.slack

    def _threshold(self, n: int, m: int) -> float:
        return self.claim.tail_factor * self._complexity(n, m) + self.slack

    def _cumulant(self, m: int) -> Cumulant:
        """ξ_X(λ) + m·ξ_Y(λ/m), the exponent of (27)."""
        if (x := self.x) is None:
            raise InputError("x, the cumulant bound of the data, is needed for a probability")
        if (y := self.y) is None:
            if m > 1 or self.averaged_lipschitz < self.lipschitz:
                raise InputError("y, the cumulant bound of the auxiliary draws, is needed as well")
            return x
        limit = min(x.limit, m * y.limit * (1 - ROUNDING))
        return Cumulant(lambda lam: x(lam) + m * y(lam / m), limit)

    def _deviation(self, n: int, m: int, nats: float) -> float:
        return self.claim.tail_factor * self._cumulant(m).deviation(nats / n)

    def _bound(self, n: int, m: int, nats: float | None) -> float:
        """The bound at δ = exp(−nats), or on the mean."""
        if nats is None:
            return self._mean(n, m)
        return (self._threshold(n, m) + self._deviation(n, m, nats)) * (1 + ROUNDING)

    def _terms(self, n: int, m: int) -> dict[str, float]:
        return {**self.constants, "C": self._complexity(n, m), "slack": self.slack}


def uniform_law(
    covering: Covering,
    *,
    lipschitz: float,
    averaged_lipschitz: float | None = None,
    x: Cumulant | None = None,
    y: Cumulant | None = None,
    best_eta: bool = True,
    loss_range: tuple[float, float] | None = None,
) -> Law:
    """Lemmas 3.3 and 3.9 and Theorem 3.11, for sup_θ ±(the sample mean of g_θ − E g_θ).

    Args:
        covering: Covers the parameters θ.
        lipschitz: √(E L²), where g_θ(x, y) is L(x, y)-Lipschitz in θ.
        averaged_lipschitz: √(E_x (E_y L)²), which is all that is left as m grows.
        x: ξ_X of (24), a bound on log E cosh(λ·E_y h_X). Without it, only the mean is bounded.
        y: ξ_Y of (25), a bound on log E cosh(λ·h_Y). Leave it out only if g has no variable y.
        best_eta: False takes η = 0, which is Corollary E.1.
        loss_range: The range of g, which serves only to tell when a bound is vacuous.
    """
    covering = checked_covering(covering)
    for name, cumulant in (("x", x), ("y", y)):
        if not isinstance(cumulant, Cumulant | None):
            raise InputError(f"{name} must be a Cumulant, got {cumulant!r}")
    lipschitz = non_negative("lipschitz", lipschitz)
    averaged = lipschitz
    if averaged_lipschitz is not None:
        averaged = number("averaged_lipschitz", averaged_lipschitz, 0, lipschitz)
    claim = DEVIATION
    if not best_eta:
        claim = replace(claim, mean_theorem="Corollary E.1", tail_theorem="Corollary E.1")
    span = range_width(loss_range)
    return Law(claim, covering, lipschitz, averaged, x, y, best_eta=best_eta, span=span)


def optimization(law: Law, *, optimization_error: float = 0.0, form: Form = "tight") -> Law:
    """Theorems 4.3 and 4.5: the excess risk of a θ that nearly minimises the sample mean.

    Args:
        law: A result of `uniform_law`.
        optimization_error: How far the trained θ may be above the least sample mean.
        form: On average `paper` pays 2C, for two suprema. `tight` pays C, since the second can be
            the deviation at the best θ alone, which has mean 0. The tails are the same.
    """
    if form not in ("tight", "paper"):
        raise InputError(f"form must be tight or paper, got {form!r}")
    if not isinstance(law, Law) or law.claim.subject != DEVIATION.subject:
        raise InputError("law must come from uniform_law: the others take optimization_error")
    slack = non_negative("optimization_error", optimization_error)
    claim = EXCESS_RISK if form == "paper" else replace(EXCESS_RISK, mean_factor=1)
    return replace(law, claim=claim, slack=slack)


def expected_gap(net: Net | None, *, m: int, lipschitz: float) -> Guarantee:
    """Lemma 3.9 with no reuse: E sup_w ±gap(w) on a net's domain.

    So it bounds the size of every learner's mean gap. The domain is covered by the net's levels
    or by a packing, whichever is smaller.

    Args:
        net: A declared net.
        m: The number of training examples.
        lipschitz: √(E L²), where the loss is L(x)-Lipschitz in w.
    """
    domain = require_fixed(net)
    packing = Volumetric(domain.dimension, 2 * domain.radius(0), domain.diameter)
    laws = (uniform_law(cover, lipschitz=lipschitz) for cover in (net_covering(net), packing))
    return min((law.mean(n=count("m", m)) for law in laws), key=lambda bound: bound.value)
