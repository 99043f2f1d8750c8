"""What runs that blow up as wholes may add to a bound, beyond what the log's runs show.

Such a run scales all of its outputs at once, so more examples tell nothing more of it. A bound that
multiplies by the outputs' length needs a moment of that scale, which a sample mostly understates.
"""

import math
from dataclasses import replace

import numpy as np

from chaining.engine.inference.design import SMALL_CHUNK
from chaining.engine.per_example.outputs import Outputs
from chaining.engine.per_example.ranked import MEDIAN_RUNS
from chaining.engine.weights.questions.question import remembered
from estimators.bracket import Bracket, floor

HEAVY = (
    "some runs' outputs are so much larger than the rest that the {} may be infinite; "
    "more runs, or a loss with a declared range, would limit it"
)


def with_tail(term: Bracket, outputs: Outputs, order: float) -> Bracket:
    """A sum whose lengths are norms of this order, with an upper end that allows for the tail."""
    if outputs.shuffled or outputs.is_counted or not term.resolved:
        return term  # a control has no interval, and counted outputs take only the values seen
    sizes = _sizes(outputs)
    z = outputs.design.units.quantile(len(sizes) - 1)
    factor = unseen_factor(sizes**order, outputs.reach**order, z) ** (1 / order)
    if math.isinf(factor):
        return floor(term.low, term.method, HEAVY.format("variance" if order > 1 else "mean"))
    margin = math.hypot(term.high - term.value, (factor - 1) * term.value)
    return replace(term, high=term.value + margin)


def unseen_factor(values: np.ndarray, largest: float, z: float) -> float:
    """The most that the true mean can be, over the sample's, under a Pareto tail up to `largest`.

    The tail's index is Hill's, from the top n^⅔ values (Hall's rate) and at most a quarter. So far
    into the body it errs high, and half of its margin of `z` standard errors is enough:
    `python -m benchmarks.continuous --group HEAVY_TAILED` measures the coverage.
    """
    from scipy.special import boxcox

    distinct = len(np.unique(values[values > 0]))
    if distinct < 2:
        return 1.0
    count, ordered = math.ceil(min(distinct / 4, distinct ** (2 / 3))), np.sort(values)
    top, start = ordered[-count:], ordered[-count - 1]
    index = np.mean(np.log(top / start)) * (1 + z / 2 / math.sqrt(count))
    if not index:
        return 1.0
    # The mean of min(X, largest), where P(X > x) = (x/start)^(−1/index).
    mean = start * (1 + boxcox(largest / start, 1 - 1 / index))
    return float(1 + max(count * mean - top.sum(), 0) / values.sum())


@remembered
def _sizes(outputs: Outputs) -> np.ndarray:
    """Each run's mean distance from the median outputs of its pool."""
    design, found = outputs.design, []
    columns = outputs.at_random(max(SMALL_CHUNK // len(design.runs) // outputs.width, 1))
    for rows in design.distinct_rows:
        values = outputs.read(rows, columns).values
        found.append(outputs.length(values - np.median(values[:MEDIAN_RUNS], axis=0)).mean(axis=1))
    return np.concatenate(found)
