"""Least squares on a whitened basis, and the transform of a response that suits it best."""

import numpy as np

from estimators.features import standardize, whiten
from estimators.overlap import Share

SIGNIFICANT = 3.5  # standard errors that a richer model must gain
EXACT = 1e-6  # an unexplained share below which nothing is left to find


def residuals(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values / len(basis))


def regression_share(basis: np.ndarray, outputs: np.ndarray) -> Share:
    """Σ adjusted R² of whitened outputs on a whitened basis."""
    (runs, q), k = basis.shape, outputs.shape[1]
    errors = residuals(basis, outputs)
    inflation = (runs - 1) / (runs - 1 - q)
    left = errors.T @ errors / runs
    influence = np.sum(errors**2 - (outputs @ left) * outputs, axis=1) * inflation
    null_error = np.sqrt(2 * q * k * inflation) / runs
    fitting = 2 * q * inflation**3 * np.sum(left**2) / runs**2
    error = np.sqrt(influence.var() / runs + fitting / 2)
    return Share(float(k - inflation * np.trace(left)), float(error), float(null_error))


def improves(before: float, after: float, added: int, spare: int) -> bool:
    """An F test of a fall in the residual sum of squares."""
    from scipy.special import fdtrc, ndtr

    if added <= 0 or spare <= 0 or after >= before:
        return False
    ratio = (before - after) / added / max(after / spare, 1e-300)
    return bool(fdtrc(added, spare, ratio) < ndtr(-SIGNIFICANT))


def straighten(w: np.ndarray, scores: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The function of a standardized response that is most nearly a linear fit plus noise."""
    runs, q = basis.shape
    ties = len(np.unique(scores)) < runs / 2

    def misfit(values: np.ndarray) -> float:
        return float(np.sum(residuals(basis, values) ** 2))

    def likelihood(values: np.ndarray) -> float:
        """As in Box and Cox, with spacings for the Jacobian. R² alone would favour outliers."""
        ordered, lag = np.sort(values), max(2, int(np.sqrt(runs) / 2))
        stretch = 0 if ties else np.log((ordered[lag:] - ordered[:-lag]).clip(1e-12)).mean()
        return runs * (stretch - np.log(misfit(values) + 1e-300) / 2)

    if misfit(w) <= EXACT * runs / 100:
        return w
    curves = whiten(np.stack([w, scores, scores**2, scores**3, np.abs(scores) ** 3], axis=1))
    left = residuals(basis, curves)
    curve = curves @ np.linalg.eigh(left.T @ left)[1][:, 0]
    # The best of several curves gains by chance for every feature of the basis too.
    penalties = 0, SIGNIFICANT**2 / 2, SIGNIFICANT**2 + 2 * q * misfit(curve) / runs
    merits = [
        likelihood(each) - cost for each, cost in zip((w, scores, curve), penalties, strict=True)
    ]
    best = (w, scores, curve)[int(np.argmax(merits))]

    # If the response is a monotone function of the fit, the sorted fit is its exact inverse.
    order, matched = np.argsort(scores if best @ scores > 0 else -scores), best
    for _ in range(0 if ties else 20):
        closer = np.empty(runs)
        closer[order] = standardize(np.sort(matched - residuals(basis, matched)))
        if not misfit(closer) < 0.7 * misfit(matched):
            break
        matched = closer
    return matched if misfit(matched) < misfit(best) / 50 else best
