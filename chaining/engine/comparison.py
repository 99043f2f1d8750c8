"""Which of the unchained, centred and chained bounds wins, and where the chain's cost lies."""

import math

from chaining.engine.inference.design import Design
from chaining.engine.options import Options
from chaining.engine.xi.constants import Constants
from chaining.nets import BallNet, DeclaredNet
from chaining.results import Bound, Comparison, Gap, Winner, Xi
from chaining.results.figures import Range, in_times, rounded
from chaining.theory.entries import restates_gap

RANGES = ("loss.bound", "loss.subgaussian")  # the constants that stand for the loss's whole size


def ranking(bounds: list[Bound]) -> list[str]:
    """The bounds on one scale, tightest first. Those that only restate the gap come last."""
    usable = [bound for bound in bounds if _high(bound) < math.inf and bound.xi.source != "unit"]
    order = sorted(usable, key=lambda bound: (restates_gap(bound.name), bound.value))
    return [bound.name for bound in order]


def compare_twins(
    unchained: Bound,
    centred: Bound,
    chained: Bound,
    *,
    gap: Gap | None = None,
    has_gradient: bool = True,
) -> Comparison:
    """A side wins only if all of its interval lies below all that the other could be."""
    comparable = "unit" not in (unchained.xi.source, chained.xi.source)
    centring = _range(unchained, centred) if comparable else None
    chaining = _chaining_range(centred, chained, gap)
    beaten = _low(unchained) if comparable or unchained.status == "infinite" else 0.0
    winner: Winner | None = None
    gain = None
    if _high(chained) < beaten and (chaining[0] > 1 or _high(centred) >= beaten):
        winner, gain = "chained", _range(unchained, chained)[0]
    elif _high(centred) < beaten:
        winner, gain = "centred", _range(unchained, centred)[0]
    elif comparable and _high(unchained) < (least := min(_low(centred), _low(chained))):
        winner, gain = "unchained", least / (_high(unchained) or math.nan)
    gain = gain if gain is not None and math.isfinite(gain) else None

    summary = _verdict(winner, gain, unchained, chained)
    if not (winner or has_gradient) and chained.per_unit and chained.xi.key.startswith("gradient"):
        summary = "No verdict: a 0/1 loss has no gradient, so chain its losses and not its weights."
    if min(_low(centred), _low(chained)) > 0 and unchained.status != "infinite":
        summary += _parts(winner, centring, chaining)
    if winner == "chained" and not chained.levels and "/weights" not in chained.name:
        summary += " That comes from paying for each example on its own, not from coarser levels."
    if winner == "centred" and unchained.xi.key in RANGES:
        summary += " Centring also puts the loss's measured size in place of its range."
    return Comparison(
        unchained.name,
        *(unchained.value, centred.value, chained.value),
        winner,
        bool(winner),
        _scales(chained),
        summary,
        _ratio(unchained, centred) if comparable else None,
        _ratio(centred, chained),
        gain,
        centring,
        chaining,
    )


def _low(bound: Bound) -> float:
    if bound.status in ("infinite", "violated"):
        return math.inf if bound.status == "infinite" else 0.0
    return bound.interval[0] if bound.interval else bound.at_least or 0.0


def _high(bound: Bound) -> float:
    return bound.interval[1] if bound.interval and bound.status != "violated" else math.inf


def _ratio(before: Bound, after: Bound) -> float | None:
    """There is none where either may be 0, as it would be a ratio of noise."""
    if before.value is None or not after.value or min(_low(before), _low(after)) <= 0:
        return None
    return before.value / after.value


def _range(before: Bound, after: Bound) -> Range:
    """The least and the most that one bound can be, as a multiple of another."""
    known = _low(before) and math.isfinite(_high(after))
    least = _over(_low(before), _high(after)) if known else 0.0
    return least, math.inf if math.isinf(_high(before)) else _over(_high(before), _low(after))


def _over(first: float, second: float) -> float:
    return first / second if second else math.inf


def _chaining_range(centred: Bound, chained: Bound, gap: Gap | None) -> Range:
    least, most = _range(centred, chained)
    if gap and centred.excess and chained.excess and gap.interval[0] * gap.interval[1] > 0:
        # Both are the gap plus an excess, so most of the gap's noise cancels.
        sizes = [abs(end) for end in gap.interval]
        least = max(least, min((x + centred.excess[0]) / (x + chained.excess[1]) for x in sizes))
        most = min(most, max((x + centred.excess[1]) / (x + chained.excess[0]) for x in sizes))
    if chained.value is not None and chained.value <= (centred.value or math.inf):
        least = max(least, 1.0)  # one link is a chain too
    return least, max(most, least)


def _verdict(winner: Winner | None, gain: float | None, unchained: Bound, chained: Bound) -> str:
    factor = f" by a factor of at least {rounded(gain, math.floor):g}" if gain else ""
    if winner and unchained.status == "infinite":
        return "Chaining wins: the unchained bound is infinite."
    if winner == "centred":
        return f"Centring wins{factor}."
    if winner:
        return f"Chaining {'wins' if winner == 'chained' else 'loses'}{factor}."
    for side, bound in (("unchained", unchained), ("chained", chained)):
        if _high(bound) == math.inf:
            return f"No verdict: the {side} bound is {bound.status}."
    if units := [bound.xi.key for bound in (unchained, chained) if bound.xi.source == "unit"]:
        return f"No verdict: declare {' and '.join(units)}, since different ξ cannot be ranked."
    if max(unchained, chained, key=_high).status == "ceiling":
        return "No verdict: the larger is only a ceiling, and may truly be the smaller."
    return "No verdict: the intervals overlap."


def _parts(winner: Winner | None, centring: Range | None, chaining: Range) -> str:
    """What centring gains and what further links gain, as far as the verdict has not said it."""
    words = ""
    if winner == "chained" and centring and centring[0] > 1:
        words = f" Centring gains {in_times(centring)}."
    elif winner == "chained" and chaining[0] <= 1:
        return " How much of that is centring is unknown."
    return words + (f" Further links gain {said}." if (said := in_times(chaining)) else "")


def _scales(chain: Bound) -> str | None:
    if not chain.value or chain.tail is None:
        return None
    if not chain.levels:
        return f"100% at scale {chain.tail_length:.2g}"
    costliest = sorted(chain.levels, key=lambda link: -link.value)[:3]
    costliest.sort(key=lambda link: link.level)
    parts = [f"{link.value / chain.value:.0%} at scale {link.length:.2g}" for link in costliest]
    if chain.tail:
        parts.append(
            f"{chain.tail / chain.value:.0%} in the tail, at scale {chain.tail_length:.2g}"
        )
    return ", ".join(parts)


def uniform_baseline(design: Design, options: Options, constants: Constants) -> Bound | None:
    """The bound that holds for every learner on the domain, where the assumptions are given."""
    from chaining.uniform import expected_gap

    w, slope = design.runs.w, constants.given("gradient.bound")
    if w is None or slope is None:
        return None
    net = options.declared_net(w.shape[1])
    if not isinstance(net, DeclaredNet):
        if not options.domain.get("weights"):
            return None
        net = BallNet(options.domain["weights"], w.shape[1])
    # A gradient with half-range ξ is within 2ξ of its value at any one data point.
    declared = "gradient.bound" in options.xi
    value = expected_gap(net, m=round(design.runs.m), lipschitz=slope[0] * (1 + declared)).value
    value /= 1 - design.rate if design.conditional else 1
    xi = Xi(slope[0], "declared" if declared else "derived", "gradient.bound")
    method = "the entropy integral of the domain"
    return Bound("uniform", "estimate", xi, method, value, (value, value), value)
