"""The Orlicz norm of a SciPy distribution whose tail is light enough for it to be finite.

What cannot be computed is charged at its worst, so a norm errs upward or is refused.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaining.errors import InputError
from chaining.uniform.atoms import Atoms
from chaining.uniform.quadrature import ACCEPTED, WEIGHTS, LogFunction, Panels, require_accuracy
from chaining.uniform.tails import is_from_scipy, shapes_and_location

REACH = 1e10  # how far a tail is followed, in units of the spread
NEGLIGIBLE = -30.0  # the log of a share of the integral
UNDERFLOW = -700.0  # the log of the mass that is charged where a density rounds to 0
HIDDEN = 1e-13  # a shortfall of mass that rounding does not explain
MAX_VALUES = 10**6  # of a lattice that is summed value by value
EXACT_STEPS = 2**15  # on a longer lattice, values this near the median are summed one by one
BLOCK_GROWTH = 1.0005  # the others go in blocks, each this much further out than the last


def discrete_norm(distribution: Any, q: float) -> float:
    family, (low, high) = distribution.dist, distribution.support()
    shapes, location = shapes_and_location(distribution)

    def log_mass(values: np.ndarray) -> np.ndarray:
        """SciPy gives no mass to a value that rounding has moved off a shifted lattice."""
        return family.logpmf(np.rint(values - location), *shapes)

    if hasattr(family, "xk"):  # made from a list of values, which need not be whole
        return Atoms(family.xk + location, np.log(family.pk)).norm(q)
    if high - low < MAX_VALUES:
        values = low + np.arange(round(high - low) + 1)
        return _checked_norm(Atoms(values, _log_density(log_mass, values)), q)
    if math.isfinite(high - low) and not is_from_scipy(distribution):
        raise InputError(f"distribution is spread over more than {MAX_VALUES:,} values")
    centre, spread = _centre_and_spread(distribution)
    low, high, least = _range(log_mass, (low, high), centre, max(spread, 1), q)
    sides = [_blocks(log_mass, centre, end) for end in (low, high)]
    middle = np.array([centre]), log_mass(np.array([centre]))
    values, log_weights = map(np.concatenate, zip(middle, *sides, strict=True))
    return max(least, _checked_norm(Atoms(values, log_weights), q))


def continuous_norm(distribution: Any, q: float) -> float:
    centre, spread = _centre_and_spread(distribution)
    low, high, least = _range(distribution.logpdf, distribution.support(), centre, spread, q)
    outward, inward = spread * 2.0 ** np.arange(-2, 60), spread * 8.0 ** -np.arange(12)
    graded = centre - outward, centre + outward, low + inward, high - inward
    edges = np.unique(np.concatenate([*graded, np.array([low, 0, centre, high])]).clip(low, high))
    # The density at an end of the support is often 0 or infinite, unlike that just inside.
    inset = np.maximum(1e-20 * spread, 4 * np.spacing(np.abs([low, high])))
    inside = low + inset[0], high - inset[1]
    panels = Panels.between(
        lambda x: _log_density(distribution.logpdf, x.clip(*inside), spread), edges
    )
    # The cdf can be slow and noisy, so it checks every panel only if the nodes have missed mass.
    for audit in (False, True):
        integrand = _Integrand(distribution, q, least, audit)
        panels = panels.refined(integrand.errors)
        atoms, errors = integrand.weigh(panels)
        if np.exp(atoms.log_weights).sum() > 1 - HIDDEN:
            break
    require_accuracy("distribution", errors.sum(), 2)
    return max(least, _checked_norm(atoms, q, errors.sum()))


@dataclass(frozen=True)
class _Integrand:
    """exp((|x|/K)^q) times the density, at the K that the panels give so far."""

    distribution: Any
    q: float
    least: float
    audit: bool

    def errors(self, panels: Panels) -> np.ndarray:
        return self.weigh(panels)[1]

    def weigh(self, panels: Panels) -> tuple[Atoms, np.ndarray]:
        """The panels as atoms, and each one's error.

        At a pole or a jump, the density is rougher than the exponential is steep. Such a panel
        takes its mass from the cdf, and puts it all at its outer end.
        """
        sizes, (masses, roughness) = np.abs(panels.nodes), panels.areas()
        log_weights = panels.log_values + np.log(panels.widths[:, None] * WEIGHTS)
        so_far = Atoms(sizes.ravel(), log_weights.ravel() - math.log(max(masses.sum(), 1)))
        growth = (sizes / max(self.least, so_far.norm(self.q))) ** self.q
        errors, top = panels.areas(growth)[1], np.exp(growth.max(axis=1).clip(max=-UNDERFLOW / 2))
        if self.audit:
            missed = self._masses(panels.nodes) - masses * (1 + ACCEPTED / 10) - HIDDEN / 10
            missed = missed.clip(0)
            masses, roughness, errors = masses + missed, roughness + missed, errors + missed * top
        rise = np.ptp(growth, axis=1)
        rough = np.flatnonzero((roughness > rise * masses) & (masses > HIDDEN))
        lumps = self._masses(panels.nodes[rough]).clip(0) + 4 * np.finfo(float).eps
        log_weights[rough] = np.log(lumps[:, None] * WEIGHTS)
        sizes[rough] = sizes[rough].max(axis=1, keepdims=True)
        errors[rough] = lumps * rise[rough] * top[rough]
        return Atoms(sizes.ravel(), log_weights.ravel()), errors

    def _masses(self, nodes: np.ndarray) -> np.ndarray:
        return np.diff(self.distribution.cdf(nodes[:, [0, -1]]))[:, 0]


def _checked_norm(atoms: Atoms, q: float, error: float = 0.0) -> float:
    """The norm of atoms that hold all the mass. What rounding lost is shared out among them."""
    mass = min(float(np.exp(atoms.log_weights).sum()), 1.0)
    require_accuracy("distribution", 1 - mass, 1)
    return Atoms(atoms.values, atoms.log_weights - math.log(mass)).norm(q, error)


def _centre_and_spread(distribution: Any) -> tuple[float, float]:
    """The median, and the interquartile range, or a larger scale where that would be too small."""
    first, median, third = distribution.ppf([0.25, 0.5, 0.75])
    width = np.ptp(distribution.support())
    spread = np.fmax(third - first, distribution.std() if width == math.inf else 1e-12 * width)
    if not math.isfinite(median + spread):
        raise InputError("distribution has quartiles that SciPy cannot compute")
    return median, float(spread) or 1.0


def _log_density(function: LogFunction, points: np.ndarray, spread: float = 1.0) -> np.ndarray:
    """The log density, raised to `UNDERFLOW` where it rounds to 0 and so may not be 0."""
    found = function(points)
    return np.where(np.isfinite(found), found, UNDERFLOW - math.log(spread))


def _range(
    log_density: LogFunction, support: tuple[float, float], centre: float, spread: float, q: float
) -> tuple[float, float, float]:
    """Where to integrate from and to, and the least K at which the rest is negligible.

    An unbounded side ends at the last point where SciPy can still compute the density.
    """
    distances = spread * np.geomspace(1, REACH, 1000)
    ends, least = list(support), 0.0
    for index, side in enumerate((-1, 1)):
        if math.isinf(support[index]):
            points = centre + side * distances
            log_masses = log_density(points) + np.log(distances)
            last = np.flatnonzero(np.isfinite(log_masses)).max(initial=0)
            if log_masses[last] > NEGLIGIBLE and -np.inf in log_masses[last : last + 2]:
                last += 1  # the density ends abruptly, inside the stated support
            room = NEGLIGIBLE - (UNDERFLOW if log_masses[last] == -np.inf else log_masses[last])
            if not room > 0:
                raise InputError("distribution has a tail that SciPy cannot compute far enough")
            ends[index], least = points[last], max(least, abs(points[last]) / room ** (1 / q))
    return ends[0], ends[1], float(least)


def _blocks(log_mass: LogFunction, centre: float, end: float) -> tuple[np.ndarray, np.ndarray]:
    """The lattice from past the median to `end`. Each block is charged as its worse end."""
    reach = round(abs(end - centre))
    count = math.ceil(math.log(max(reach / EXACT_STEPS, 1), BLOCK_GROWTH))
    far = np.ceil(EXACT_STEPS * BLOCK_GROWTH ** np.arange(count + 1))
    steps = np.unique(np.concatenate([np.arange(EXACT_STEPS), far]).clip(max=reach))
    points = centre + math.copysign(1, end - centre) * steps
    logs, sizes, counts = _log_density(log_mass, points), np.abs(points), np.diff(steps)
    # The block after point i runs up to point i + 1, so a block of one value is that point.
    return (
        np.where(counts > 1, np.maximum(sizes[:-1], sizes[1:]), sizes[1:]),
        np.where(counts > 1, np.maximum(logs[:-1], logs[1:]), logs[1:]) + np.log(counts),
    )
