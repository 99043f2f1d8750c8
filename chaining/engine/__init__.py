"""From a log to a report: view, cells, a divergence per cell, the chain's sum."""

from chaining.engine.api import compare, estimate

__all__ = ["compare", "estimate"]
