"""Puts one question to tiers of methods, for the bounds on weights and on outputs alike."""

import logging
from collections.abc import Callable, Collection
from typing import TypeVar

from estimators.bracket import Bracket, combine

AnyMethod = TypeVar("AnyMethod", bound=Callable[..., Bracket])


def ask(
    tiers: list[list[AnyMethod]],
    find: Callable[[AnyMethod], Bracket],
    replayed: Collection[AnyMethod] | None = None,
    last_for_ceiling: AnyMethod | None = None,
) -> dict[AnyMethod, Bracket]:
    """What each method finds, until an estimate stands. A control asks only those `replayed`.

    Once `last_for_ceiling` has been asked, a ceiling ends the search too.
    """
    findings: dict[AnyMethod, Bracket] = {}
    for tier in tiers:
        for method in (each for each in tier if replayed is None or each in replayed):
            findings[method] = find(method)
            logging.getLogger(__name__).debug("%s: %s", method.__name__, findings[method])
        status = combine(findings.values()).status
        if status != "unresolved" and (status != "ceiling" or last_for_ceiling in findings):
            break
    return findings


def to_replay(findings: dict[AnyMethod, Bracket]) -> set[AnyMethod]:
    """The methods that found an upper end on the real runs."""
    return {method for method, found in findings.items() if found.resolved}
