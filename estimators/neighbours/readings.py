"""Every description of two continuous variables gives a floor, and the highest sure one wins."""

from dataclasses import replace

import numpy as np

from estimators.fitted.ratio import fitted_runs
from estimators.fitted.towers import Towers
from estimators.neighbours.ksg import Neighbours, mean_and_error
from estimators.neighbours.projection import projected
from estimators.neighbours.residual import through_residual
from estimators.result import SURE, Reading

STRONG = 2  # nats, at which the noise is a seventh of the signal and a smooth fit is sharper
ROWS_TO_FIT = 256  # below this, fits in several dimensions would take most of a call's time


def best_reading(sample: Neighbours, x: np.ndarray, y: np.ndarray, k: int) -> Reading:
    """`sample` holds the ranks of x and y. Fits are tried where those alone may fall short."""
    plain, fitted = sample.mutual_information(k), sample.rows >= ROWS_TO_FIT
    found = [plain, *(projected(sample, k, plain) if fitted and sample.dimensions > 2 else ())]
    unresolved = fitted and plain.status != "estimate"
    if unresolved or plain.status == "saturated" or plain.value > STRONG:
        x, y = x[sample.order].astype(float), y[sample.order].astype(float)
        found += [*through_residual(x, y, k, sample), *through_residual(y, x, k, sample)]
        if unresolved and sample.dimensions > 3:
            rows = (rng := np.random.default_rng(0)).permutation(len(x))
            net = Towers(y[rows], x[rows, None], fitted_runs(len(x), 1), rng)
            found.append(Reading(*mean_and_error(net.held_out), 0, "critic", plain.status))
    best = max(found, key=lambda each: each.value - SURE * each.error)
    # A reading that the best one surely beats has missed something, and has no upper end.
    close = [one for one in found if best.value - one.value <= SURE * max(best.error, one.error)]
    if not (standing := [each for each in close if each.status == "estimate"]):
        return best
    cap = min(standing, key=lambda each: (not each.complete, each.bracket(SURE).high))
    best = max(best, cap, key=lambda each: each.value)
    bias = max(cap.bracket(SURE).high - best.value - SURE * best.error, 0)
    return replace(best, bias=bias, status="estimate", complete=cap.complete)
