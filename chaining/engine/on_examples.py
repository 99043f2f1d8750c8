"""The bounds of one view on the losses or predictions of single examples or pairs."""

import math

from chaining.engine.assemble import assemble, stated
from chaining.engine.inference.design import Design
from chaining.engine.options import Options
from chaining.engine.per_example import sums
from chaining.engine.per_example.outputs import Outputs
from chaining.engine.plan import Request
from chaining.engine.xi.constants import Constants
from chaining.results import Bound
from chaining.theory.chain import Chain
from chaining.theory.divergences import TV, Divergence
from chaining.theory.entries import is_direct
from estimators.bracket import refusal


def on_outputs(
    requests: list[Request], design: Design, options: Options, constants: Constants, *, alone: bool
) -> list[Bound]:
    on, pairs = requests[0].name.on, requests[0].name.view == "pair"
    source = design.pool_by_pool() if on == "predictions" else design
    reach = math.inf if on == "predictions" else constants.loss_width

    def bound(request: Request) -> Bound:
        name = request.name

        def total(divergence: Divergence, shuffled: bool) -> Chain:
            if not (name.pooled or source.masks_vary):
                return Chain(refusal("no pool has two different masks; train more runs on each"))
            outputs = Outputs(source, on, pairs, name.pooled, shuffled, reach=reach)
            if is_direct(name):
                distance = sums.distance(outputs)
                return Chain(
                    distance, divergence=stated(distance) * (1 + (on == "loss-difference"))
                )
            form = TV if divergence.is_transport else divergence  # W1 on a bit
            if name.chain:
                chain = sums.paper_chain if options.form == "paper" else sums.tight_chain
                return chain(outputs, form, name.chain == "centred")
            term = (sums.weighted if name.weighted else sums.unchained)(outputs, form)
            return Chain(
                term, divergence=None if shuffled else stated(sums.information(outputs, form))
            )

        xi = constants.on_outputs(request.key, pairs=pairs, alone=alone).xi
        return assemble(request, total, xi, design)

    return [bound(request) for request in requests]
