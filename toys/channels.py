"""Divergence terms of a finite channel from data Z to a hypothesis W, by enumeration."""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Channel:
    """Z is drawn from one of C known priors, and W from Z. Terms are conditional on the prior."""

    weights: np.ndarray  # (C,) the probability of each prior
    priors: np.ndarray  # (C, Z)
    kernel: np.ndarray  # (Z, H) P(w | z)
    points: np.ndarray  # (Z, p) where each z lies

    def term(self, divergence: str, power: float) -> float:
        joint = self.priors[:, :, None] * self.kernel
        mass = joint.sum(axis=1)
        condition, hypothesis = np.nonzero(mass)
        chance = self.weights[condition] * mass[condition, hypothesis]
        mu = self.priors[condition]
        nu = joint[condition, :, hypothesis] / mass[condition, hypothesis, None]
        ratio = np.divide(nu, mu, out=np.zeros_like(nu), where=mu > 0)

        def mean(values: np.ndarray) -> float:
            return max(0.0, float(chance @ values))

        match divergence:
            case "mi":
                return (2 * mean(special.rel_entr(nu, mu).sum(axis=1))) ** 0.5
            case "lautum":
                return (2 * mean(special.rel_entr(mu, nu).sum(axis=1))) ** 0.5
            case "tv":
                return mean(np.abs(nu - mu).sum(axis=1))
            case "chi2":
                return mean((mu * (ratio - 1) ** 2).sum(axis=1) ** 0.5)
            case "power":
                return mean((mu * ratio**power).sum(axis=1)) ** (1 / power)
            case "power-centred":
                return mean((mu * np.abs(ratio - 1) ** power).sum(axis=1)) ** (1 / power)
            case "wasserstein":
                return mean(self._transport(mu, nu))
        raise ValueError(f"unknown divergence {divergence!r}")

    def _transport(self, mu: np.ndarray, nu: np.ndarray) -> np.ndarray:
        import ot
        from scipy.spatial.distance import cdist

        costs = cdist(self.points, self.points)
        return np.array([ot.emd2(a, b, costs) for a, b in zip(mu, nu, strict=True)])
