"""A method on the outputs is one function in one list."""

import numpy as np
import pytest

from chaining import Runs, compare
from chaining.engine.inference.design import Design
from chaining.engine.per_example.methods import answers
from chaining.engine.per_example.outputs import Outputs
from chaining.engine.per_example.question import OutputQuestion
from chaining.theory.divergences import LAUTUM, MI, WASSERSTEIN
from estimators.bracket import Bracket, refusal

NAME = "mi/membership/predictions"
SHAPES = {"classes": (40, 20), "numbers": (40, 20), "vectors": (40, 20, 3)}


@pytest.fixture(params=SHAPES)
def runs(request, unpaired_masks):
    rng = np.random.default_rng(0)
    pred = rng.normal(size=SHAPES[request.param])
    pred = pred > 0 if request.param == "classes" else pred
    return Runs(pred=pred, member=unpaired_masks(rng, 40, 20, 10))


@pytest.mark.parametrize("form", ["tight", "paper"])
def test_a_new_method_serves_the_unchained_bound_the_chain_and_the_control(runs, form, monkeypatch):
    def oracle(question):
        value = 0.01 if question.outputs.shuffled else 0.4
        return Bracket(value, value, value, method="the oracle")

    monkeypatch.setattr(answers, "TIERS", [[oracle], *answers.TIERS])
    for bound in compare(runs, NAME, form=form).bounds:
        assert (bound.status, bound.method) == ("estimate", "the oracle")
        assert bound.value / bound.control == pytest.approx(40)


def test_a_method_that_refuses_changes_nothing_and_is_not_replayed(runs, monkeypatch):
    before, asked = compare(runs, NAME).bounds, []

    def idle(question):
        asked.append(question)
        return refusal("it applies to nothing")

    monkeypatch.setattr(answers, "TIERS", [[idle, *answers.TIERS[0]], *answers.TIERS[1:]])
    assert compare(runs, NAME).bounds == before
    assert {each.kind for each in asked} == {"term", "links"}
    assert not any(each.outputs.shuffled for each in asked)


def test_every_refusal_has_a_reason(runs):
    outputs = Outputs(Design(runs, 0.95, 0), "predictions", pairs=False)
    questions = [
        OutputQuestion(outputs, each, kind) for each in (MI, LAUTUM) for kind in ("term", "links")
    ]
    questions += [
        OutputQuestion(outputs, MI, level=1),
        OutputQuestion(outputs, WASSERSTEIN, "distance"),
    ]
    found = [method(each) for tier in answers.TIERS for method in tier for each in questions]
    assert all(each.reason for each in found if not each.resolved)
