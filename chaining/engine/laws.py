"""From counts of (context, cell, atom) to the divergence of each cell."""

from collections.abc import Callable

import numpy as np

from chaining.engine.terms import Term, infinite, unresolved
from chaining.theory.divergences import Divergence

IMPUTED = 0.56  # exp ψ(1), the count whose log an empty entry estimates with the least bias


def needs_support(divergence: Divergence) -> bool:
    """Whether one atom that a cell cannot hold makes the divergence infinite, as for lautum."""
    return not divergence.is_transport and bool(np.isinf(divergence.revealed(1.0)))


def cell_divergences(
    counts: np.ndarray,
    divergence: Divergence,
    transport: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """(C, K) the divergence between the law of the atoms and their law in a cell; 0 if empty."""
    sizes, margin = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    mu = margin / np.maximum(margin.sum(axis=2, keepdims=True), 1)
    if needs_support(divergence):
        counts = np.where(counts > 0, counts, np.minimum(IMPUTED, sizes * mu))
        sizes = counts.sum(axis=2, keepdims=True)
    nu = np.where(sizes > 0, counts / np.maximum(sizes, 1), mu)
    values = divergence.averaged(transport(mu, nu)) if transport else divergence.between(mu, nu)
    return np.where(sizes[..., 0] > 0, values, 0)


def empty_entries(counts: np.ndarray, each: np.ndarray, divergence: Divergence) -> Term | None:
    """The status of a divergence that hangs on entries with no count, or None if it does not."""
    if not needs_support(divergence):
        return None
    sizes, margin = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    expected = np.where(
        counts == 0, sizes * margin / np.maximum(margin.sum(axis=2, keepdims=True), 1), 0
    )
    glaring = np.where(expected > 5, expected, 0).sum(axis=2)
    hanging = np.sum(
        np.minimum(glaring * np.log1p(glaring) * divergence.scale, sizes[..., 0] * each)
    )
    if hanging <= 0.1 * np.sum(sizes[..., 0] * each):
        return None
    if expected.max() >= 100:
        return infinite(
            "some data never occur with some hypotheses, as with any deterministic learner"
        )
    return unresolved(
        "some data were not seen with some hypotheses, so it may be infinite; more runs would tell"
    )
