"""The catalogue of bounds, with one table for each view and quantity."""

from collections import defaultdict

from chaining.output.document import Document, Section, gathered
from chaining.theory import Entry

LEGEND = Section(
    "Reading the catalogue",
    remarks=[
        "A name is DIVERGENCE/VIEW/ON. /chained is the chained twin, /centred in its place is the "
        "chain of one link, and /pooled pools the examples. Every chain ends with a tail.",
        "The view is what a run is compared with. full: its whole sample. individual: one example. "
        "supersample: which of each pair it trained on, for all pairs at once. pair: the same for "
        "one pair. membership: whether it trained on one example of a pool.",
        "The assumption is the key of ξ. W is the weights, F the predictions, L the losses, ΔL a "
        "pair's difference in loss, S the sample, X one example, U the membership and p = m/N. A "
        "subscript k means the cell at level k, and a star the supersample.",
    ],
)


def listing(entries: list[Entry]) -> Document:
    families = defaultdict(list)
    for entry in entries:
        _, view, on, *_ = entry.name.split("/")
        families[f"*/{view}/{on}"].append(entry)
    return [LEGEND, *(_family(name, members) for name, members in families.items())]


def _family(name: str, entries: list[Entry]) -> Section:
    rows = [{"bound": e.name, "assumption": e.assumption, "formula": e.formula} for e in entries]
    usual = entries[0].arrays
    sources = "; ".join(dict.fromkeys(entry.source for entry in entries))
    others = gathered((e.name, f"needs {e.arrays}.") for e in entries if e.arrays != usual)
    return Section(name, rows, [f"Needs {usual}. Source: {sources}.", *others])
