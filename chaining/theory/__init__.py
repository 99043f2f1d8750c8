"""What the bounds are: divergences, views, names and constants. Nothing here estimates."""

from chaining.theory.divergences import Divergence, register_divergence
from chaining.theory.entries import Entry, Family, catalogue, support

__all__ = ["Divergence", "Entry", "Family", "catalogue", "register_divergence", "support"]
