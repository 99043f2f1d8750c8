"""Sends the bounds of one view on one quantity to the code that estimates them together."""

import math
from dataclasses import replace
from functools import partial

from chaining.engine.assemble import from_term
from chaining.engine.inference.design import Design
from chaining.engine.on_examples import on_examples
from chaining.engine.on_function import on_function
from chaining.engine.on_weights import on_weights
from chaining.engine.options import Options
from chaining.engine.per_example import sums
from chaining.engine.per_example.methods import floors
from chaining.engine.per_example.outputs import Outputs, few_values
from chaining.engine.plan import Request
from chaining.engine.risk import Information, risk_bounds
from chaining.engine.xi.constants import Constants
from chaining.results import Bound, Xi
from chaining.theory.chain import Chain
from chaining.theory.divergences import MI, Divergence
from chaining.theory.metric import Metric
from chaining.theory.names import Name
from estimators.bracket import Bracket


def estimate_family(
    requests: list[Request], design: Design, options: Options, alone: bool
) -> tuple[list[Bound], list[Bound]]:
    """The bounds of one view on one quantity, and the bounds on the risk that go with them."""
    constants, on = Constants(design.runs, options), requests[0].name.on
    if on == "weights":
        bounds = on_weights(requests, design, options, constants)
        return [_decoded(*each, design, options) for each in zip(bounds, requests, strict=True)], []
    bounds = []
    for request in requests:
        xi = _xi_on_outputs(request, constants, alone)
        find = on_function if request.name.on_function else on_examples
        bounds.append(find(request, design, options, constants.loss_width, xi))
    return bounds, _risks(requests, design, constants, partial(sums.information, divergence=MI))


def _xi_on_outputs(request: Request, constants: Constants, alone: bool) -> Xi:
    pairs = request.name.view != "membership" and constants.runs.paired
    return constants.on_outputs(request.key, pairs=pairs, alone=alone).xi


def _decoded(bound: Bound, request: Request, design: Design, options: Options) -> Bound:
    """An unchained bound on the weights in a pool, with the lower end that a decoder gives it."""
    name = request.name
    constant_xi = isinstance(options.xi.get(str(request.key), 1.0), float) and not options.cumulant
    if bound.status not in ("ceiling", "unresolved") or bound.at_least is None:
        return bound
    if name.chain or request.forms[0].is_transport or not constant_xi:
        return bound
    if not (design.conditional and design.masks_vary):
        return bound
    # The bound holds for the decoder's own loss, if that is scaled to have the constant ξ.
    weights = floors.WeightDirections(design, "weights", name.view in ("pair", "supersample"))
    least = floors.advantage(weights) * (1 if request.key == "loss.moment" else 2)
    if (name.divergence, name.view) == ("mi", "supersample"):
        least = max(least, 2 * math.sqrt(2 * floors.whole_information(weights) / design.runs.m))
    low = min(max(bound.at_least, least * bound.xi.value), bound.value or math.inf)
    return replace(bound, at_least=low, interval=bound.interval and (low, bound.interval[1]))


def plain_family(
    requests: list[Request], design: Design, options: Options, alone: bool
) -> tuple[list[Bound], list[Bound]]:
    """The same by the plain formulas, which have no interval, control or check against the gap."""
    from chaining.engine.plain import plain_sum

    constants, metric, bounds = Constants(design.runs, options), Metric(options.metric), []

    def found(name: Name, form: Divergence) -> Chain:
        return design.remember((name, form), lambda: plain_sum(name, form, design, metric))

    def information(outputs: Outputs) -> Bracket:
        name = Name("mi", "pair" if outputs.pairs else "membership", outputs.on)
        nats = found(name, MI).divergence or 0.0
        return replace(found(name, MI).term, value=nats, low=nats, high=nats)

    for request in requests:
        name = request.name
        if name.on == "weights":
            xi = constants.on_weights(str(request.key)).xi
        else:
            xi = _xi_on_outputs(request, constants, alone)
        chain = found(name, request.forms[0]).scaled(xi.value)
        bound = from_term(request.label, chain.term, xi, design)
        bounds.append(replace(bound, divergence=chain.divergence, advice=None, at_least=None))
    risks = _risks(requests, design, constants, information)
    return bounds, [replace(each, advice=None, at_least=None) for each in risks]


def _risks(
    requests: list[Request], design: Design, constants: Constants, information: Information
) -> list[Bound]:
    views = [view for request in requests for view in request.risks]
    if not views or few_values(design.runs.arrays["loss"]) is None:
        return []
    return [bound for view in views for bound in risk_bounds(design, constants, view, information)]
