"""Bounds of one view on one quantity, which share their cells, sorts and counts."""

import math
from collections.abc import Callable
from dataclasses import replace

from chaining.engine.chain import Chain
from chaining.engine.constants import Constant, Constants
from chaining.engine.design import Design
from chaining.engine.examples.bounds import ExampleBounds
from chaining.engine.examples.outputs import Outputs, few_values
from chaining.engine.options import Options
from chaining.engine.requests import Request
from chaining.engine.terms import Term
from chaining.engine.weights.bounds import WeightBounds
from chaining.results import Bound, Gap, Xi
from chaining.theory.divergences import TV, Divergence
from chaining.theory.entries import ARRAYS, is_direct
from chaining.theory.views import VIEWS, coefficient

Sum = Callable[[Divergence, bool], Chain]
"""A bound's sum times its coefficient, for one form of its divergence; shuffled if True."""


def example_bounds(design: Design, options: Options, view: str, on: str) -> ExampleBounds:
    array, member = design.runs.arrays[ARRAYS[on]], design.runs.arrays["member"]
    return ExampleBounds(
        Outputs(array, member, on, view == "pair", few_values(array)), design, options
    )


def on_weights(
    requests: list[Request], design: Design, options: Options, constants: Constants
) -> list[Bound]:
    view = VIEWS[requests[0].name.view]
    found = [constants.on_weights(str(request.key)) for request in requests]
    sums = WeightBounds(design, view, options, varying=any(each.varying for each in found))
    rate = design.rate if view.given or sums.seen.conditional else 0.0

    def bound(request: Request, constant: Constant) -> Bound:
        cumulant = (
            options.loss_cumulant
            if request.key == "loss.subgaussian" and request.name.divergence == "mi"
            else None
        )

        def total(divergence: Divergence, shuffled: bool) -> Chain:
            factor = coefficient(divergence, view, design.runs.m, rate)
            if constant.with_pool and divergence.root == 1:
                divergence = replace(divergence, root=2)  # Hölder's inequality, across the pools
            chain = sums.chain(request.name.chain, divergence, constant.varying, shuffled=shuffled)
            if cumulant:
                # The coefficient times √(2I) is the subgaussian case of the cumulant's inverse.
                inside = factor * (1 - rate)
                return Chain(
                    chain.term.map(
                        lambda term: cumulant.deviation((inside * term) ** 2 / 2) / (1 - rate)
                    )
                )
            return _scaled(chain, factor)

        xi = Xi(1.0, "declared", f"cumulant {cumulant.name}") if cumulant else constant.xi
        return _assemble(request, total, xi, design)

    return [bound(request, constant) for request, constant in zip(requests, found, strict=True)]


def on_outputs(
    requests: list[Request], design: Design, options: Options, constants: Constants, *, alone: bool
) -> list[Bound]:
    view, on = requests[0].name.view, requests[0].name.on
    real = example_bounds(design, options, view, on)
    sides = real, ExampleBounds(real.outputs.shuffled(design.shuffle), design, options)
    width = (
        constants.span[1] - constants.span[0] if constants.span and on != "predictions" else None
    )

    def bound(request: Request) -> Bound:
        name = request.name

        def total(divergence: Divergence, shuffled: bool) -> Chain:
            if is_direct(name):
                return sides[shuffled].distance(pooled=name.pooled, width=width)
            divergence = TV if divergence.is_transport else divergence  # W1 on a bit
            factor = coefficient(divergence, VIEWS[view], design.runs.m, design.rate)
            return _scaled(
                sides[shuffled].chain(name.chain, divergence, pooled=name.pooled), factor
            )

        return _assemble(request, total, constants.on_outputs(request.key, alone=alone).xi, design)

    return [bound(request) for request in requests]


def _scaled(chain: Chain, factor: float) -> Chain:
    links = tuple(replace(link, value=link.value * factor) for link in chain.links)
    return replace(
        chain, term=chain.term.scaled(factor), links=links, tail=chain.tail and chain.tail * factor
    )


def _assemble(request: Request, total: Sum, xi: Xi, design: Design) -> Bound:
    chain, form = min(
        ((total(form, False), form) for form in request.forms),
        key=lambda found: found[0].term.value,
    )
    chain = _scaled(chain, xi.value)
    bound = from_term(request.label, chain.term, xi, design)
    if bound.value is None:
        return bound
    control = total(form, True).term.scaled(xi.value)
    bound = replace(
        bound,
        control=control.value if control.resolved else None,
        levels=list(chain.links),
        tail=chain.tail,
        tail_length=chain.tail_length,
    )
    if xi.source != "unit" and design.gap and _below(chain.term, design.gap):
        reason = "it lies below the measured gap, so ξ or an assumption of the bound is wrong"
        return replace(bound, status="violated", reason=reason)
    return bound


def from_term(name: str, term: Term, xi: Xi, design: Design) -> Bound:
    if not term.resolved:
        lower = f" (it is at least {term.low:.3g})" if 0 < term.low < math.inf else ""
        return Bound(name, term.status, xi, term.method or "none", reason=f"{term.reason}{lower}")
    certified = max(term.certified, term.value) if term.certified < math.inf else None
    interval = float(min(term.low, term.value)), float(max(term.high, term.value))
    return Bound(
        name,
        term.status,
        xi,
        term.method or "exact",
        float(term.value),
        interval,
        certified,
        reason=term.reason,
        advice=_advice(term, design),
    )


def _below(term: Term, gap: Gap) -> bool:
    return term.high * (1 + 1e-9) < max(gap.interval[0], -gap.interval[1]) - 1e-12


def _advice(term: Term, design: Design) -> str:
    if term.high - term.value <= 1e-9 * term.value:
        return "It has no noise: more runs would not change it."
    # Near zero a root halves only when what is under it falls fourfold.
    factor = 16 if term.status == "estimate" and term.low == 0 else 4
    what = "interval" if term.status == "estimate" else "sampling error"
    count, unit = (
        (design.pool_count, "pools") if design.units.pools_vary else (len(design.runs), "runs")
    )
    return f"About {factor * count:,} {unit} would halve the {what}."
