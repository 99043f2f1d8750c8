"""The constants of known losses, for a linear model w·a on a stated domain.

A data point is (a, y). `weights`, `features` and `targets` bound ‖w‖, ‖a‖ and |y|. Labels are ±1.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from chaining.errors import InputError

LOSSES = ("zero-one", "squared", "absolute", "logistic", "hinge", "cross-entropy")
DOMAIN_KEYS = ("weights", "features", "targets")
REGRESSION = ("squared", "absolute")
ONE_LIPSCHITZ = ("zero-one", "absolute", "logistic", "hinge")  # in a label or a score


def loss_constants(
    loss: str, domain: Mapping[str, float]
) -> tuple[tuple[float, float] | None, dict[str, float]]:
    """The loss's range and its other ξ keys. Without a domain, only zero-one has any."""
    if loss == "zero-one":
        return (0.0, 1.0), {}
    if not domain:
        return None, {}
    needed = DOMAIN_KEYS if loss in (*REGRESSION, "cross-entropy") else DOMAIN_KEYS[:2]
    if absent := [key for key in needed if key not in domain]:
        raise InputError(f"the {loss} loss needs the domain's bound on {' and '.join(absent)}")
    w, a = domain["weights"], domain["features"]
    score, slope = w * a, math.hypot(w, 1)  # w·a − y has this slope in (a, y)
    error = score + domain.get("targets", 0)
    # Across labels a logistic or hinge loss changes by at most 2|w·a| for a distance of at least 1.
    across = math.hypot(w, 2 * score)
    match loss:
        case "squared":
            return (0, error**2), {
                "loss.lipschitz": 2 * error * slope,
                "gradient.bound": 2 * error * a,
                "gradient.lipschitz": 2 * (a * slope + error),
            }
        case "absolute":
            return (0, error), {"loss.lipschitz": slope, "gradient.bound": a}
        case "hinge":
            return (max(0, 1 - score), 1 + score), {"loss.lipschitz": across, "gradient.bound": a}
        case "logistic":
            top = _softplus(score)
            return (top - score, top), {
                "loss.lipschitz": across,
                "gradient.bound": a / (1 + math.exp(-score)),
                "gradient.lipschitz": math.hypot(1 + score / 4, a),
            }
    # Softmax over `targets` classes, with a matrix of weights: two logits differ by ≤ √2 · score.
    others = math.log(max(domain["targets"], 2) - 1)
    return (0, _softplus(math.sqrt(2) * score + others)), {"gradient.bound": math.sqrt(2) * a}


def linear_loss(loss: str, d: int, p: int) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
    """The loss of d weights on points of p coordinates; None if they are no linear model.

    The weights are the coefficients of each score in turn, and then any intercepts.
    """
    several = loss == "cross-entropy" and d > p
    layouts = [(d // width, width) for width in (p - 1, p) if width and d % width == 0]
    layouts = [layout for layout in layouts if (layout[0] > 1) == several]
    if len(layouts) != 1:
        return None
    scores, width = layouts[0]

    def of(w: np.ndarray, points: np.ndarray) -> np.ndarray:
        coefficients, intercepts = np.split(w, [scores * (p - 1)])
        score, y = points[:, :-1] @ coefficients.reshape(scores, p - 1).T, points[:, -1]
        score = score + intercepts if width == p else score
        if several:
            own = np.unique(y, return_inverse=True)[1].clip(max=scores - 1)
            return np.logaddexp.reduce(score, axis=1) - score[np.arange(len(y)), own]
        error, margin = score[:, 0] - y, score[:, 0] * np.where(y > y.min(), 1, -1)
        known = {"squared": error**2, "absolute": np.abs(error), "hinge": (1 - margin).clip(0)}
        return (known | {"zero-one": 1.0 * (margin <= 0)}).get(loss, np.logaddexp(0, -margin))

    return of


def _softplus(x: float) -> float:
    return x + math.log1p(math.exp(-x))
