"""I(cell; X) from how a cell's points bunch together along a spatial ordering of X.

This is Ross's estimator on ranks. It is exactly unbiased under independence, costs the same for
every window, and errs low where the cell's density changes within a window.
"""

import numpy as np


def spacing_information(cells: np.ndarray, windows: list[int]) -> np.ndarray:
    """One estimate, in nats, for each half-width in `windows`.

    `cells` holds the points' labels in the order of X. A point alone in its cell counts log n.
    """
    from scipy.special import digamma

    n = len(cells)
    psi = digamma(np.arange(n + 2).clip(1))
    sizes = np.bincount(cells)
    ranks = np.argsort(cells.astype(np.min_scalar_type(len(sizes))), kind="stable")
    last = np.repeat(np.cumsum(sizes) - 1, sizes)
    first = last - np.repeat(sizes - 1, sizes)
    entropy = psi[n + 1] - sizes @ psi[sizes + 1] / n
    index = np.arange(n)
    estimates = []
    for window in windows:
        left, right = np.maximum(index - window, first), np.minimum(index + window, last)
        estimates.append(entropy + np.mean(psi[right - left] - psi[ranks[right] - ranks[left]]))
    return np.array(estimates)
