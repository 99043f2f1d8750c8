"""What a reader is shown of each result, in what order and in what words."""

from collections import Counter
from functools import singledispatch

from chaining.output.document import Document, Row, Section, grouped, number, setting, span
from chaining.results import Bound, Comparison, Gap, Report, Sweep, Xi

PER_UNIT = (
    "Figures marked ξ are per unit of ξ, which was not given: multiply them by your own "
    "constant. They say nothing against the gap, or against a bound with another ξ."
)


@singledispatch
def layout(result: object) -> Document:
    """The tables and remarks that sum up a result."""
    raise TypeError(f"cannot lay out a {type(result).__name__}")


@layout.register
def _sweep(sweep: Sweep) -> Document:
    """Intervals stand under their values, which leaves room for the series side by side."""
    rows = []
    for index, at in enumerate(sweep.values):
        values = {each.name: number(each.values[index]) or "-" for each in sweep.series}
        intervals = {each.name: span(each.limits()[index]) for each in sweep.series}
        rows.append({sweep.parameter: setting(at), **values})
        if any(intervals.values()):
            rows.append(intervals)
    return [Section(sweep.title, rows, [sweep.note] if sweep.note else [])]


@layout.register
def _report(report: Report) -> Document:
    is_ranked = len(report.ranking) > 1
    sections = [
        Section(remarks=[_headline(report), _gap(report.gap), *_baseline(report.baseline)]),
        _bounds("Bounds on the gap" + ", tightest first" * is_ranked, _by_rank(report)),
        _comparisons(report.comparisons),
        _bounds("Bounds on the risk", report.risk_bounds),
        Section("By step", [_step(checkpoint) for checkpoint in report.steps]),
        Section("Left out", remarks=grouped((out.name, out.reason) for out in report.left_out)),
        Section("Notes", remarks=report.notes),
    ]
    return [section for section in sections if section.rows or section.remarks]


def details(report: Report) -> Document:
    """How each figure was reached, and the call that repeats it. The HTML page has room for it."""
    bounds = report.bounds + report.risk_bounds + ([report.baseline] if report.baseline else [])
    methods = [{"bound": b.name, "ξ": _constant(b.xi), "method": b.method} for b in bounds]
    call = {"version": report.version, "seed": report.seed, **report.options}
    return [
        Section("Methods", methods),
        *(_links(bound) for bound in bounds if bound.levels),
        Section("To reproduce", [{"option": key, "value": repr(call[key])} for key in call]),
    ]


def per_unit(bound: Bound) -> bool:
    """Whether the bound's figures have yet to be multiplied by ξ."""
    return bound.xi.source == "unit"


def _headline(report: Report) -> str:
    facts = [f"{report.runs:,} runs"]
    if report.blocks != report.runs:
        facts[0] += f" in {report.blocks:,} independent blocks"
    if report.m is not None:
        facts.append(f"m = {setting(report.m)}")
    if report.step is not None:
        facts.append(f"step {setting(report.step)}")
    if "confidence" in report.options:
        facts.append(f"{100 * report.options['confidence']:g}% intervals")
    return ", ".join(facts)


def _gap(gap: Gap | None) -> str:
    if gap is None:
        return "The log does not give the gap."
    return f"Measured gap: {number(gap.value)} ({span(gap.interval)})"


def _baseline(bound: Bound | None) -> list[str]:
    if bound is None:
        return []
    return [f"Baseline, for any learner: {_with_status(bound)}, with {_constant(bound.xi)}"]


def _by_rank(report: Report) -> list[Bound]:
    """Those without a rank come last: they have no value, are per unit of ξ, or are violated."""
    ranks = {name: rank for rank, name in enumerate(report.ranking)}
    return sorted(report.bounds, key=lambda bound: ranks.get(bound.name, len(ranks)))


def _bounds(title: str, bounds: list[Bound]) -> Section:
    rows = [
        {
            "bound": bound.name,
            "value": _value(bound) or "-",
            "interval": span(bound.interval),
            "status": bound.status,
            "control": number(bound.control),
            "certified": number(bound.certified),
        }
        for bound in bounds
    ]
    reasons = grouped((bound.name, bound.reason) for bound in bounds)
    advice = grouped((bound.name, bound.advice) for bound in bounds)
    return Section(title, rows, [*_constants(bounds), *reasons, *advice])


def _value(bound: Bound) -> str:
    return number(bound.value) + (" ξ" if bound.value is not None and per_unit(bound) else "")


def _constant(xi: Xi) -> str:
    if xi.source == "unit":
        return f"{xi.key} not given"
    if xi.key == "none":
        return "none needed for a distance between losses"
    return f"{xi.key} = {xi.value:.4g} ({xi.source})"


def _constants(bounds: list[Bound]) -> list[str]:
    """Each ξ once. The bounds that use it are named only where its key does not tell."""
    resolved = [bound for bound in bounds if bound.value is not None]
    constants = dict.fromkeys(bound.xi for bound in resolved)
    uses = Counter(xi.key for xi in constants)
    clear = "; ".join(_constant(xi) for xi in constants if uses[xi.key] == 1)
    return [
        *([f"ξ: {clear}."] if clear else []),
        *grouped((b.name, f"ξ is {_constant(b.xi)}.") for b in resolved if uses[b.xi.key] > 1),
        *([PER_UNIT] if any(map(per_unit, resolved)) else []),
    ]


def _comparisons(comparisons: list[Comparison]) -> Section:
    rows = [
        {
            "bound": comparison.name,
            "unchained": number(comparison.unchained) or "-",
            "centred": number(comparison.centred) or "-",
            "chained": number(comparison.chained) or "-",
            "winner": comparison.winner or "-",
        }
        for comparison in comparisons
    ]
    verdicts = grouped((each.name, _verdict(each)) for each in comparisons)
    return Section("Does chaining help?", rows, verdicts)


def _verdict(comparison: Comparison) -> str:
    cost = f" The chain's cost: {comparison.scales}." if comparison.scales else ""
    return comparison.summary + cost


def _step(report: Report) -> Row:
    return {
        "step": setting(report.step),
        "gap": number(report.gap.value) if report.gap else "",
        **{bound.name: _with_status(bound) for bound in report.bounds + report.risk_bounds},
    }


def _with_status(bound: Bound) -> str:
    return f"{_value(bound)} {'' if bound.status == 'estimate' else bound.status}".strip()


def _links(bound: Bound) -> Section:
    rows = [
        {
            "level": str(link.level),
            "cells": "noise" if link.cells is None else f"{link.cells:,}",
            "link length": number(link.length),
            "divergence": number(link.divergence),
            "share": number(link.value),
        }
        for link in bound.levels
    ]
    tail = {"level": "tail", "share": number(bound.tail) or bound.status}
    return Section(f"Levels of {bound.name}", [*rows, tail])
