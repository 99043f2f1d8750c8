"""How much of the runs' outputs is explained by which items they drew, without fitting anything.

With thousands of one-hot features and few runs a regression would interpolate. The covariance
between output and feature can still be squared without bias, by multiplying across runs only.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from estimators.partition import cell_sums


@dataclass(frozen=True)
class Share:
    """A sum of R² over whitened outputs, with its standard error."""

    value: float
    error: float
    null_error: float  # the standard error if there were nothing to explain

    @property
    def score(self) -> float:
        """Standard errors above zero, under the null."""
        return self.value / self.null_error if self.null_error else 0.0


def explained_share(outputs: np.ndarray, design: Any, blocks: np.ndarray | None = None) -> Share:
    """Σ ‖Cov(output, design)‖² over the (R, k) centred outputs.

    `design` is a dense or sparse (R, q) matrix whose covariance is a projection, and which is
    centred unless sparse. Runs in one block are not multiplied with each other.
    """
    runs = len(outputs)
    blocks = np.arange(runs) if blocks is None else blocks
    sizes = np.bincount(blocks)
    if not outputs.size:
        return Share(0, 0, 0)
    pairs = runs**2 - sizes @ sizes
    dense = isinstance(design, np.ndarray)
    mean = np.zeros(design.shape[1]) if dense else np.asarray(design.mean(axis=0)).ravel()
    along = design @ mean
    loadings = design.T @ outputs.astype(design.dtype)
    fitted = design @ loadings - mean @ loadings

    # Take out each run's product with itself and with the other runs of its block.
    order = np.argsort(blocks, kind="stable")
    for lag in range(sizes.max()):
        same = blocks[order[lag:]] == blocks[order[: runs - lag]]
        left, right = order[lag:][same], order[: runs - lag][same]
        kernel = _row_products(design, left, right) - along[left] - along[right] + mean @ mean
        fitted[left] -= kernel[:, None] * outputs[right]
        if lag:
            fitted[right] -= kernel[:, None] * outputs[left]
        else:
            rank = float(kernel.mean())

    fitted = fitted * (runs / pairs)
    terms = np.einsum("ij,ij->i", outputs, fitted)
    covariance = outputs.T @ outputs / runs
    null_error = np.sqrt(2 * rank * np.sum(covariance**2) * sizes.mean() ** 2 / pairs)
    influence = cell_sums(blocks, 2 * (terms - terms.mean())[:, None], len(sizes))
    error = np.sqrt(np.sum(influence**2)) / runs
    # Centring a sparse design by its sample mean makes the kernel -rank/R off the diagonal.
    offset = 0.0 if dense else rank * np.trace(covariance) / runs**2
    return Share(float(terms.mean() - offset), float(max(error, null_error)), float(null_error))


def _row_products(design: Any, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    step = max(1, 2_000_000 // design.shape[1]) if isinstance(design, np.ndarray) else len(left)
    parts = [slice(i, i + step) for i in range(0, len(left), max(step, 1))]
    return np.concatenate([(design[left[i]] * design[right[i]]).sum(axis=1) for i in parts])
