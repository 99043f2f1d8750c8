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
    beyond_linear,
    bins,
    blocks,
    normal_scores,
    standardize,
    whiten,
    whitener,
)
from estimators.overlap import Share, explained_share
from estimators.partition import quantize, residual_share, spatial_order
from estimators.regression import (
    EXACT,
    SIGNIFICANT,
    improves,
    regression_share,
    residuals,
    straighten,
)

SPARE_RUNS = 6  # degrees of freedom that a regression keeps
MAX_RUNS = 20_000  # past this the allowance for the model is larger than the noise
MAX_FEATURES = 600
MAX_SCANNED = 32  # coordinates of the data that are cut into cells
TWINS = 4
WINDOWS = np.array([1, 4, 16])
MAX_NEIGHBOURED = 8  # directions of W in which a run still has near neighbours
NOTHING = Share(0, 0, 0)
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
    fine_structure: bool  # much of the dependence shows only on small cells of the data
    first_order: bool  # most of the dependence shows in the directions of W themselves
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
    folded: bool  # some ψ is not monotone, so what it leaves may be its own misfit

    @cached_property
    def residuals(self) -> np.ndarray:
        return residuals(self.basis, self.outputs)

    @cached_property
    def twins(self) -> list[np.ndarray]:
        """Truly additive outputs: the fit, plus the residuals of other runs."""
        fitted = self.outputs - self.residuals
        return [fitted + np.roll(self.residuals, shift, axis=0) for shift in range(1, TWINS + 1)]

    @cached_property
    def unexplained(self) -> np.ndarray:
        """1 − adjusted R², per direction."""
        runs, q = self.basis.shape
        return np.mean(self.residuals**2, axis=0) * (runs - 1) / (runs - 1 - q)


class AdditiveModel:
    """The features of (R, m, p) samples, kept so that many W can be tried against them."""

    def __init__(self, samples: np.ndarray) -> None:
        self.samples = samples[:MAX_RUNS]
        self.runs, self.m, p = self.samples.shape
        self._head = self.samples[: max(64, MAX_POINTS // self.m // max(1, p // 8))]
        points = self._head.reshape(-1, p)
        points = points[:: max(1, points.size // MAX_POINTS) | 1].astype(float)
        self._blocks, self._bins = blocks(points), bins(points)
        self._means: dict[str, np.ndarray] = {}

    def information(self, w: np.ndarray) -> AdditiveEstimate | None:
        """I(W; X_I) for (R, d) hypotheses, or None if the runs are too few for their dimension."""
        fit = self._select(w)
        if fit is None or not fit.outputs.shape[1]:
            return None
        shares, left = 1 - fit.unexplained, float(fit.unexplained.sum())
        total = regression_share(fit.basis, fit.outputs)
        missed, unseen = self._scan_data(fit) if left > EXACT else (NOTHING, left)
        extra = self._scan_hypotheses(fit)
        if total.score <= SIGNIFICANT or len(np.unique(w[: self.runs, 0])) < self.runs / 2:
            extra = extra if extra.score > 2 * SIGNIFICANT else NOTHING  # the twin is a poor match
        elif extra.value < 2 * extra.error:
            unseen, extra = unseen + max(2 * extra.value + extra.error / 2, 0), NOTHING
        near, noise = self._scan_neighbours(fit, w[: self.runs])
        tangled = bool(np.max(near - 4 * noise) > extra.value + 0.15 * max(total.value, 0))
        if fit.folded or extra.value or np.any(near > 2.5 * noise):
            unseen = max(unseen, left - missed.value)

        gaussian = gaussian_information(shares, self.m)
        shaped = gaussian @ self._shape_factors(fit, shares)
        slope = float(np.mean(0.5 / (self.m - shares.clip(0, 1 - 1e-12))))
        error = np.hypot(
            slope * np.linalg.norm([total.error, missed.error, extra.error]), _half_error(shaped)
        )
        value = shaped[0] + slope * (missed.value + extra.value)

        # The shape and the terms of second order are exact only for a truly additive learner.
        doubt = min(1.0, 3 * np.sqrt(max(left, 0) / len(shares)))
        shape = abs(shaped[0] - gaussian.sum())
        allowance = max(doubt, 7 / np.sqrt(self.runs)) * shape
        allowance += (doubt / self.m + 0.004 + 1 / self.runs) * abs(value)
        allowance += len(shares) * 20 / self.runs * (self.m == 2)  # nothing smooths a lone term
        # Tails not yet seen only add to the shape, and so does undoing a mixing of directions.
        hidden_shape = shape * (12 / np.sqrt(self.runs) + 2 * (len(shares) > 1))
        return AdditiveEstimate(
            value=max(float(value), 0.0),
            error=float(error),
            below=float(allowance + slope * extra.value / 2),
            above=float(
                allowance + hidden_shape + slope * extra.value + unseen / max(2 * self.m - 2, 1)
            ),
            explained=float((shares.sum() + missed.value) / len(shares)),
            fine_structure=missed.value > 0.1 * total.value and missed.value > 0,
            first_order=not tangled and extra.value <= max(total.value, 0) + missed.value,
            significant=max(total.score, missed.score, extra.score) > SIGNIFICANT,
            complete=left <= EXACT or self._cells[1],
            gaussian_residual=left <= EXACT or _looks_gaussian(fit.residuals),
            features=tuple(block.name for block in fit.blocks),
        )

    def linear_information(self, w: np.ndarray) -> float | None:
        """What linear features alone show. Under independence `information` ends there too."""
        fit = self._select(w, richer=False)
        return (
            None
            if fit is None
            else max(float(gaussian_information(1 - fit.unexplained, self.m).sum()), 0)
        )

    def is_exact(self, w: np.ndarray) -> bool:
        """Whether the features leave nothing of W but rounding: the sample determines it."""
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
            w = np.stack([straighten(*pair, basis) for pair in zip(w.T, scores.T, strict=True)], 1)
        agreement = np.mean(standardize(normal_scores(w)) * scores, axis=0)[scores.any(axis=0)]
        return _Fit(chosen, basis, to_basis, whiten(w), bool(np.any(np.abs(agreement) < 0.9)))

    def _select(self, w: np.ndarray, *, richer: bool = True) -> _Fit | None:
        """Add families of features for as long as each explains significantly more."""
        first, *others = self._blocks
        if max(first.size, w.shape[1]) > min(self.runs - SPARE_RUNS, MAX_FEATURES):
            return None
        w, scores = standardize(w[: self.runs]), standardize(normal_scores(w[: self.runs]))
        best = self._fit((first,), w, scores)
        for block in others if richer else ():
            if best.unexplained.sum() <= EXACT:
                break
            if best.basis.shape[1] + block.size > min(self.runs - 2 * SPARE_RUNS, MAX_FEATURES):
                continue
            wider = self._fit((*best.blocks, block), w, scores)
            k, q = wider.outputs.shape[1], wider.basis.shape[1]
            added, spare = k * (q - best.basis.shape[1]), k * (self.runs - 1 - q)
            if improves(np.sum(best.residuals**2), np.sum(wider.residuals**2), added, spare):
                best = wider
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
        """One-hot designs of the data at several resolutions, and whether they resolve it."""
        from scipy.sparse import csr_array

        points = normal_scores(self._head[..., :MAX_SCANNED].reshape(len(self._head) * self.m, -1))
        ladder = quantize(points, min(len(points) // 4, 4096), sample=50_000)
        designs = []
        for cells in ladder[:0:-2]:
            mass = np.bincount(cells) / len(cells)
            rows = np.arange(0, len(cells) + 1, self.m)
            designs.append(csr_array((1 / np.sqrt(self.m * mass[cells]), cells, rows)))
            designs[-1].sum_duplicates()
        return designs, self._head.shape[2] <= MAX_SCANNED and residual_share(
            ladder[-1], points
        ) < 0.05

    def _scan_data(self, fit: _Fit) -> tuple[Share, float]:
        """Dependence that the features missed, and a limit on what even this scan could miss."""
        designs, resolved = self._cells
        errors = fit.residuals[: len(self._head)]
        errors = errors - errors.mean(axis=0)
        # The residuals are orthogonal to the fitted features, which the cells overlap.
        known = fit.basis.shape[1] * fit.unexplained.sum() / self.runs
        found = [explained_share(errors, design) for design in designs]
        found = [Share(share.value + known, share.error, share.null_error) for share in found]
        left = float(fit.unexplained.sum())
        significant = [share for share in found if share.value - known > 4.5 * share.null_error]
        if significant:
            best = max(significant, key=lambda share: share.value - 2 * share.error)
            missed = Share(min(best.value, left), best.error, best.null_error)
            return missed, left - missed.value
        smooth = [share.value + 2 * share.error for share in found[-3:]]
        return NOTHING, float(np.clip(max(smooth, default=0), 0, left)) if resolved else left

    def _scan_hypotheses(self, fit: _Fit) -> Share:
        """Dependence that shows only in other functions of W, as it does for a median.

        It is measured against the additive twins.
        """
        k, most = fit.outputs.shape[1], min(self.runs // 6, MAX_FEATURES // 4)
        if 2 * fit.basis.shape[1] > self.runs or fit.unexplained.sum() <= EXACT:
            return NOTHING
        counts = [self._mean(self._bins)] if self._bins.size <= most else []
        rows = slice(max(1000, 4_000_000 // k**2))
        basis = whiten(np.hstack([normal_scores(fit.basis), *counts])[rows])
        order = int(np.clip(most // (3 * k), 2, 6))
        real, *others = (
            regression_share(basis, beyond_linear(whiten(outputs[rows]), order, most))
            for outputs in (fit.outputs, *fit.twins)
        )
        values = [other.value for other in others]
        excess, spread = real.value - np.mean(values), float(np.std(values))
        return Share(float(excess), max(real.error, spread), max(real.null_error, spread))

    def _scan_neighbours(self, fit: _Fit, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What W explains in ways no feature saw, as in separate basins, and the noise of that."""
        noise = np.sqrt(fit.basis.shape[1] / self.runs / WINDOWS)
        if fit.unexplained.sum() <= EXACT or w.shape[1] > MAX_NEIGHBOURED:
            return 0 * noise, noise
        basis = whiten(normal_scores(fit.basis))
        twin = _shared_by_neighbours(basis, fit.twins[0], fit.twins[0]).clip(0)
        return _shared_by_neighbours(basis, w, fit.outputs) - twin, noise


def _shared_by_neighbours(basis: np.ndarray, w: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """What runs with nearby W have in common beyond `outputs`, in windows of 1, 4 and 16 runs."""
    order = spatial_order(normal_scores(w), np.random.default_rng(0))
    left = residuals(whiten(outputs), basis)[order]
    by_lag = np.cumsum([np.sum(left[lag:] * left[:-lag]) for lag in range(1, WINDOWS[-1] + 1)])
    return by_lag[WINDOWS - 1] / WINDOWS / len(left)


def _half_error(values: np.ndarray) -> float:
    first, second = np.split(values[1:], 2)
    return float(np.sqrt(np.mean((first - second) ** 2)) / 2)


def _looks_gaussian(errors: np.ndarray) -> bool:
    unit = standardize(errors)
    skew, kurtosis = np.mean(unit**3, axis=0), np.mean(unit**4, axis=0) - 3
    return bool(np.all(len(unit) * (skew**2 / 6 + kurtosis**2 / 24) < 25))
