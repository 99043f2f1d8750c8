"""The constants of known losses, for a linear model w·a on a stated domain.

A data point is (a, y). `weights`, `features` and `targets` bound ‖w‖, ‖a‖ and |y|. Labels are ±1.
"""

import math
from collections.abc import Mapping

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
    if absent := [key for key in DOMAIN_KEYS[: 2 + (loss in REGRESSION)] if key not in domain]:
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
    others = math.log(max(domain.get("targets", 2), 2) - 1)
    return (0, _softplus(math.sqrt(2) * score + others)), {"gradient.bound": math.sqrt(2) * a}


def _softplus(x: float) -> float:
    return x + math.log1p(math.exp(-x))
