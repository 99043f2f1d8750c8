"""I(W; X_I) for dependence that is weak and spread over the m positions of a sample.

A stable learner is close to additive: some transform ψ(W) is Σ_i f(X_i) plus noise. Regressing
ψ(W) on the runs' mean features finds f, and the share R² that it explains gives the information,
−½ log(1 − R²/m) per direction, times a factor for the shape of f(X). Because the variance of a
mean is known, this needs far fewer runs than an estimate of the joint density.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from estimators.convolution import gaussian_information, shape_factors
from estimators.features import (
    Block,
    blocks,
    normal_scores,
    products,
    standardize,
    whiten,
    whitener,
)
from estimators.overlap import Share, explained_share
from estimators.partition import compact, quantize, residual_share

SIGNIFICANT = 3.5  # standard errors that a richer model must gain
EXACT = 1e-6  # an unexplained share below which nothing is left to find
SPARE_RUNS = 6  # degrees of freedom that a regression keeps
MAX_RUNS = 20_000  # past this the allowance for the model is larger than the noise
MAX_FEATURES = 600
MAX_TRANSFORMED = 64  # directions of W that get a transform and a shape of their own
MAX_POINTS = 400_000  # data points behind a convolution or a scan


@dataclass(frozen=True)
class AdditiveEstimate:
    """The information in nats. `below` and `above` allow for the model being wrong."""

    value: float
    error: float
    below: float
    above: float
    explained: float  # the mean R² over the directions of W
    significant: bool
    complete: bool  # nothing is unexplained, or the data were scanned at a fine resolution
    gaussian_residual: bool
    features: tuple[str, ...]


@dataclass(frozen=True)
class _Fit:
    blocks: tuple[Block, ...]
    basis: np.ndarray  # (R, q) the whitened mean features
    to_basis: np.ndarray  # from raw features to the basis
    outputs: np.ndarray  # (R, k) the whitened ψ(W)

    @cached_property
    def residuals(self) -> np.ndarray:
        return _residuals(self.basis, self.outputs)

    @cached_property
    def unexplained(self) -> np.ndarray:
        """1 − adjusted R², per direction."""
        runs, q = self.basis.shape
        return np.mean(self.residuals**2, axis=0) * (runs - 1) / (runs - 1 - q)


class AdditiveModel:
    """The features of (R, m, p) samples, kept so that many W can be tried against them."""

    def __init__(self, samples: np.ndarray) -> None:
        self.samples = np.asarray(samples[:MAX_RUNS], dtype=float)
        self.runs, self.m, _ = self.samples.shape
        self._head = self.samples[: max(64, MAX_POINTS // self.m)]
        self._blocks = blocks(self._head.reshape(-1, samples.shape[2]))
        self._means: dict[str, np.ndarray] = {}

    def information(self, w: np.ndarray) -> AdditiveEstimate | None:
        """I(W; X_I) for (R, d) hypotheses, or None if the runs are too few for their dimension."""
        fit = self._select(w)
        if fit is None or not fit.outputs.shape[1]:
            return None
        shares, left = 1 - fit.unexplained, float(fit.unexplained.sum())
        total = _regression_share(fit.basis, fit.outputs)
        missed, unseen = self._scan_data(fit) if left > EXACT else (Share(0, 0, 0), left)
        extra = self._scan_hypotheses(fit)

        gaussian = gaussian_information(shares, self.m)
        shaped = gaussian @ self._shape_factors(fit, shares)
        slope = float(np.mean(0.5 / (self.m - shares.clip(0, 1 - 1e-12))))
        error = np.hypot(
            slope * np.linalg.norm([total.error, missed.error, extra.error]), _half_error(shaped)
        )
        value = shaped[0] + slope * (missed.value + extra.value)

        # The shape and the terms of second order are exact only for a truly additive learner.
        doubt = min(1.0, 3 * np.sqrt(max(left, 0) / len(shares)))
        unseen_tails = 7 / np.sqrt(self.runs)
        allowance = max(doubt, unseen_tails) * abs(shaped[0] - gaussian.sum())
        allowance += (doubt / self.m + 0.004 + 1 / self.runs) * abs(value) + slope * extra.value / 2
        return AdditiveEstimate(
            value=max(float(value), 0.0),
            error=float(error),
            below=float(allowance),
            above=float(allowance + slope * unseen),
            explained=float((shares.sum() + missed.value) / len(shares)),
            significant=max(total.score, missed.score, extra.score) > SIGNIFICANT,
            complete=left <= EXACT or self._cells[1],
            gaussian_residual=left <= EXACT or _looks_gaussian(fit.residuals),
            features=tuple(block.name for block in fit.blocks),
        )

    def is_exact(self, w: np.ndarray) -> bool:
        """Whether the features leave nothing of W but rounding, so that the sample determines it."""
        fit = self._select(w)
        return fit is not None and bool(fit.unexplained.size and fit.unexplained.max() < 1e-11)

    def _mean(self, block: Block) -> np.ndarray:
        if block.name not in self._means:
            self._means[block.name] = block.over_runs(self.samples, lambda f: f.mean(axis=1))
        return self._means[block.name]

    def _fit(self, chosen: tuple[Block, ...], w: np.ndarray, scores: np.ndarray) -> _Fit:
        means = np.hstack([self._mean(block) for block in chosen])
        means = means - means.mean(axis=0)
        to_basis = whitener(means)
        basis = means @ to_basis
        if w.shape[1] <= MAX_TRANSFORMED:
            w = np.stack([_transform(*pair, basis) for pair in zip(w.T, scores.T, strict=True)], 1)
        return _Fit(chosen, basis, to_basis, whiten(w))

    def _select(self, w: np.ndarray) -> _Fit | None:
        """Add families of features for as long as each explains significantly more."""
        first, *others = self._blocks
        if max(first.size, w.shape[1]) > min(self.runs - SPARE_RUNS, MAX_FEATURES):
            return None
        w = standardize(w[: self.runs])
        scores = standardize(normal_scores(w))
        best = self._fit((first,), w, scores)
        for block in others:
            if best.unexplained.sum() <= EXACT:
                break
            if best.basis.shape[1] + block.size > min(self.runs - 2 * SPARE_RUNS, MAX_FEATURES):
                continue
            richer = self._fit((*best.blocks, block), w, scores)
            k, q = richer.outputs.shape[1], richer.basis.shape[1]
            added, spare = k * (q - best.basis.shape[1]), k * (self.runs - 1 - q)
            if _improves(np.sum(best.residuals**2), np.sum(richer.residuals**2), added, spare):
                best = richer
        return best

    def _shape_factors(self, fit: _Fit, shares: np.ndarray) -> np.ndarray:
        """(k, 1 + 2B): each direction's factor on all the runs, then on pairs of halves."""
        from scipy.linalg import hadamard

        shaped = np.flatnonzero(shares > 0.05)[:MAX_TRANSFORMED]
        head = self._head[: max(64, len(self._head) // max(len(shaped) // 4, 1))]
        halves = hadamard(8)[1:, np.arange(len(head)) % 8] > 0
        subsets = np.vstack([np.ones(len(head)), halves, ~halves])
        factors = np.ones((len(shares), len(subsets)))
        weights = fit.to_basis @ (fit.basis.T @ fit.outputs[:, shaped]) / self.runs
        parts = np.split(weights, np.cumsum([block.size for block in fit.blocks])[:-1])
        terms = np.zeros((len(head), self.m, len(shaped)))
        for block, part in zip(fit.blocks, parts, strict=True):
            terms += block.over_runs(head, lambda f, part=part: f @ part)  # type: ignore[misc]
        for column, direction in enumerate(shaped):
            share = min(shares[direction], 1 - 1e-9)
            factors[direction] = shape_factors(terms[..., column], share, subsets)
        return factors

    @cached_property
    def _cells(self) -> tuple[list, bool]:
        """One-hot designs of the data at several resolutions, and whether the finest resolves it."""
        from scipy.sparse import csr_array

        points = normal_scores(self._head.reshape(-1, self._head.shape[2]))
        ladder = quantize(points[:, :32], min(len(points) // 4, 4096), sample=50_000)
        designs = []
        for cells in map(compact, ladder[:0:-2]):
            mass = np.bincount(cells) / len(cells)
            rows = np.arange(0, len(cells) + 1, self.m)
            designs.append(csr_array((1 / np.sqrt(self.m * mass[cells]), cells, rows)))
            designs[-1].sum_duplicates()
        return designs, points.shape[1] <= 32 and residual_share(ladder[-1], points) < 0.05

    def _scan_data(self, fit: _Fit) -> tuple[Share, float]:
        """Dependence that the features missed, and a limit on what even this scan could miss."""
        designs, resolved = self._cells
        residuals = fit.residuals[: len(self._head)]
        residuals = residuals - residuals.mean(axis=0)
        # The residuals are orthogonal to the fitted features, which the cells overlap.
        known = fit.basis.shape[1] * fit.unexplained.sum() / self.runs
        found = [explained_share(residuals, design) for design in designs]
        found = [Share(share.value + known, share.error, share.null_error) for share in found]
        left = float(fit.unexplained.sum())
        significant = [share for share in found if share.value - known > 4.5 * share.null_error]
        if significant:
            best = max(significant, key=lambda share: share.value - 2 * share.error)
            missed = Share(min(best.value, left), best.error, best.null_error)
            return missed, left - missed.value
        smooth = [share.value + 2 * share.error for share in found[-3:]]
        return Share(0, 0, 0), float(np.clip(max(smooth, default=0), 0, left)) if resolved else left

    def _scan_hypotheses(self, fit: _Fit) -> Share:
        """Dependence that shows only in products of the directions of W."""
        k = fit.outputs.shape[1]
        if k * (k + 1) > min(self.runs // 2, 72):
            return Share(0, 0, 0)
        scores = normal_scores(fit.outputs)
        first_order = whiten(np.hstack([fit.outputs, scores]))
        novel = _residuals(first_order, standardize(products(scores, squares=True)))
        outputs = whiten(novel[:, novel.std(axis=0) > 1e-3])
        share = _regression_share(whiten(normal_scores(fit.basis)), outputs)
        value = share.value - 3 * outputs.shape[1] / self.m  # what additivity itself gives
        if value > max(5 * share.null_error, 0.1):
            return Share(value, share.error, share.null_error)
        return Share(0, 0, 0)


def _residuals(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values / len(basis))


def _regression_share(basis: np.ndarray, outputs: np.ndarray) -> Share:
    """Σ adjusted R² of whitened outputs on a whitened basis."""
    (runs, q), k = basis.shape, outputs.shape[1]
    residuals = _residuals(basis, outputs)
    inflation = (runs - 1) / (runs - 1 - q)
    left = residuals.T @ residuals / runs
    influence = np.sum(residuals**2 - (outputs @ left) * outputs, axis=1) * inflation
    null_error = np.sqrt(2 * q * k * inflation) / runs
    fitting = 2 * q * inflation**3 * np.sum(left**2) / runs**2
    error = np.sqrt(influence.var() / runs + fitting / 2)
    return Share(float(k - inflation * np.trace(left)), float(error), float(null_error))


def _improves(before: float, after: float, added: int, spare: int) -> bool:
    """An F test of a fall in the residual sum of squares."""
    from scipy.special import fdtrc, ndtr

    if added <= 0 or spare <= 0 or after >= before:
        return False
    ratio = (before - after) / added / max(after / spare, 1e-300)
    return bool(fdtrc(added, spare, ratio) < ndtr(-SIGNIFICANT))


def _transform(w: np.ndarray, scores: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The function of one standardized coordinate that the basis explains best."""
    runs, q = basis.shape

    def misfit(values: np.ndarray) -> float:
        return float(np.sum(_residuals(basis, values) ** 2))

    if misfit(w) <= EXACT * runs / 100:
        return w
    best = scores if _improves(misfit(w), misfit(scores), 1, runs - 2 - q) else w
    curves = whiten(np.stack([w, scores, scores**2, scores**3, np.abs(scores) ** 3], axis=1))
    left = _residuals(basis, curves)
    curve = curves @ np.linalg.eigh(left.T @ left)[1][:, 0]
    # The best of several curves gains by chance for every feature of the basis too.
    added = curves.shape[1] - 1 + int(q * misfit(curve) / runs)
    if _improves(misfit(best), misfit(curve), added, runs - 1 - q - added):
        best = curve

    # If W is a monotone function of the fit, the sorted fit is its exact inverse.
    order, matched = np.argsort(w if best @ scores > 0 else -w), best
    for _ in range(20 if misfit(best) < 0.2 * runs and len(np.unique(w)) > runs / 2 else 0):
        closer = np.empty(runs)
        closer[order] = standardize(np.sort(matched - _residuals(basis, matched)))
        if not misfit(closer) < 0.7 * misfit(matched):
            break
        matched = closer
    return matched if misfit(matched) < misfit(best) / 50 else best


def _half_error(values: np.ndarray) -> float:
    first, second = np.split(values[1:], 2)
    return float(np.sqrt(np.mean((first - second) ** 2)) / 2)


def _looks_gaussian(residuals: np.ndarray) -> bool:
    unit = standardize(residuals)
    skew, kurtosis = np.mean(unit**3, axis=0), np.mean(unit**4, axis=0) - 3
    return bool(np.all(len(unit) * (skew**2 / 6 + kurtosis**2 / 24) < 25))
