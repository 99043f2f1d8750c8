"""Puts a question to the methods, and combines what they find."""

from collections.abc import Callable
from dataclasses import replace

from chaining.engine.inference.selector import ask, to_replay
from chaining.engine.per_example.methods.caps import revealed
from chaining.engine.per_example.methods.counts import counts, transport
from chaining.engine.per_example.methods.floors import decoder
from chaining.engine.per_example.methods.ranks import ranks
from chaining.engine.per_example.question import OutputQuestion
from chaining.engine.per_example.scores import largest_term
from estimators.bracket import Bracket, combine

OutputMethod = Callable[[OutputQuestion], Bracket]

# A tier is asked only while no estimate stands. A model shares its tier with what challenges it.
TIERS: list[list[OutputMethod]] = [[counts, transport], [ranks, decoder, revealed]]


def answer(question: OutputQuestion) -> Bracket:
    """What the methods show together. A term is never more than if the output revealed U."""
    findings = _findings(question).values()
    found = combine(findings)
    if found.status == "unresolved":  # the first method that applied knows best why
        reasons = (each.reason for each in findings if each.method != "none")
        return replace(found, reason=next(reasons, found.reason))
    if question.kind != "term" or question.level:
        return found
    top = largest_term(question.divergence, question.outputs.rate)
    return found.map(lambda end: min(end, top))


def _findings(question: OutputQuestion) -> dict[OutputMethod, Bracket]:
    return question.outputs.design.remember(question, lambda: _ask(question))


def _ask(question: OutputQuestion) -> dict[OutputMethod, Bracket]:
    real = replace(question, outputs=question.outputs.real)
    replayed = to_replay(_findings(real)) if question.outputs.shuffled else None
    return ask(TIERS, lambda method: method(question), replayed)
