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
from chaining.errors import InputError
from chaining.nets import Cells
from chaining.results import Bound, Gap, Xi
from chaining.theory.divergences import TV, Divergence
from chaining.theory.entries import ARRAYS, is_direct
from chaining.theory.views import VIEWS, coefficient

Sum = Callable[[Divergence, bool], Chain]
"""A bound's sum times its coefficient, for one form of its divergence; shuffled if True."""


def example_bounds(design: Design, options: Options, view: str, on: str) -> ExampleBounds:
    design = design.pool_by_pool() if on == "predictions" else design
    array, member = design.runs.arrays[ARRAYS[on]], design.runs.arrays["member"]
    if abs(lowest := float(array.min())) > 1000 * (float(array.max()) - lowest):
        array = array - array.min()  # no bound minds a shift, but sums of squares would
    return ExampleBounds(
        Outputs(array, member, on, view == "pair", few_values(array)), design, options
    )


def on_weights(
    requests: list[Request], design: Design, options: Options, constants: Constants
) -> list[Bound]:
    view, m = VIEWS[requests[0].name.view], design.runs.m
    found = [constants.on_weights(str(request.key)) for request in requests]
    varying = any(constant.varying for constant in found)
    by_run = varying or isinstance(options.net, Cells)
    sums = WeightBounds(
        design if by_run else design.without_repeats(), view, options, varying=varying
    )
    rate = design.rate if view.given else sums.seen.rate

    def bound(request: Request, constant: Constant) -> Bound:
        subgaussian = request.key == "loss.subgaussian" and request.name.divergence == "mi"
        cumulant = options.loss_cumulant if subgaussian else None
        if cumulant and constant.varying:
            raise InputError("give either a cumulant or a varying loss.subgaussian, not both")

        def total(divergence: Divergence, shuffled: bool) -> Chain:
            factor = coefficient(divergence, view, m, rate)
            if constant.with_pool and divergence.root == 1:
                divergence = replace(divergence, root=2)  # Hölder's inequality, across the pools
            chain = sums.chain(request.name.chain, divergence, constant.varying, shuffled=shuffled)
            if cumulant is None:
                return _scaled(chain, factor)
            # √(2I) is the inverse of the subgaussian cumulant. Take this one's inverse instead.
            information = chain.term.scaled(factor * (1 - rate)).map(lambda term: term**2 / 2)
            return Chain(information.map(cumulant.deviation).scaled(1 / (1 - rate)))

        xi = Xi(1.0, "declared", f"cumulant {cumulant.name}") if cumulant else constant.xi
        return _assemble(request, total, xi, design)

    return [bound(request, constant) for request, constant in zip(requests, found, strict=True)]


def on_outputs(
    requests: list[Request], design: Design, options: Options, constants: Constants, *, alone: bool
) -> list[Bound]:
    view, on = requests[0].name.view, requests[0].name.on
    real = example_bounds(design, options, view, on)
    sides = real, real.control()
    span = None if on == "predictions" else constants.span
    width = span[1] - span[0] if span else None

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

        return _assemble(
            request,
            total,
            constants.on_outputs(request.key, pairs=view == "pair", alone=alone).xi,
            design,
        )

    return [bound(request) for request in requests]


def _scaled(chain: Chain, factor: float) -> Chain:
    if not (chain.term.resolved and factor):
        return Chain(chain.term.scaled(factor))
    links = tuple(replace(link, value=link.value * factor) for link in chain.links)
    tail = None if chain.tail is None else chain.tail * factor
    return Chain(chain.term.scaled(factor), links, tail, chain.tail_length)


def _assemble(request: Request, total: Sum, xi: Xi, design: Design) -> Bound:
    chain, form = min(
        ((total(form, False), form) for form in request.forms),
        key=lambda found: found[0].term.value,
    )
    chain = _scaled(chain, xi.value)
    if not chain.term.resolved:
        return from_term(request.label, chain.term, xi, design)
    term, control = chain.term, total(form, True).term.scaled(xi.value)
    if control.status == "estimate" and control.value > term.low and not form.floor:
        term = replace(term, low=0.0)  # shuffled runs reach it, so it shows no dependence
    bound = from_term(request.label, term, xi, design)
    bound = replace(
        bound,
        control=control.value if control.resolved else None,
        levels=list(chain.links),
        tail=chain.tail,
        tail_length=chain.tail_length,
    )
    if xi.source != "unit" and design.gap and _below(chain.term, design.gap):
        reason = (
            "it lies below the measured gap, so ξ or an assumption of the bound is wrong, or these "
            "runs hide some of the dependence"
        )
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
    if term.certified == term.value:
        return "It has no noise: more runs would not change it."
    # Near zero a root halves only when what is under it falls fourfold.
    factor = 16 if term.status == "estimate" and term.low == 0 else 4
    what = "interval" if term.status == "estimate" else "sampling error"
    count, unit = (
        (design.pool_count, "pools") if design.units.pools_vary else (len(design.runs), "runs")
    )
    return f"About {factor * count:,} {unit} would halve the {what}."
