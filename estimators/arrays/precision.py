"""How precise the estimators aim to be, and the sample sizes that this takes."""

import math

import numpy as np

TOLERANCE = 0.1  # the share of a value that an estimate aims to come within
SLIGHT = TOLERANCE / 2  # a share that leaves room for noise within that
SIGNIFICANT = 3.5  # standard errors at which a test rejects, as it does by chance once in 4,000
ROUNDING = 1e-10  # results in double precision that differ by less are taken for equal
SINGLE_ROUNDING = 1e-6  # the same for logged numbers, which may be in single precision
TINY = 1e-150  # keeps a quotient or a log finite; its square is still a float

# Larger samples are thinned to these sizes. A mean's noise is its terms' spread over their root.
ROWS_TO_TEST = 2_000  # a shift of TOLERANCE times the spread is then SIGNIFICANT
ROWS_TO_ESTIMATE = 20_000  # the noise is then under a hundredth of the spread
POINTS_TO_FIT = 100_000  # data points, over all runs, behind a fitted law
FEWEST_ROWS = 64  # that thinning leaves, however wide the rows are
MAX_INPUTS = 128  # coordinates of one variable in a fit

CHUNK = 2_000_000  # array entries worked on at once
SMALL_CHUNK = CHUNK // 8  # where each entry needs several copies, or is worked on many times


def shared(z: float, ways: int) -> float:
    """The standard errors at which each of several limits takes an equal share of the risk of z."""
    from scipy.special import ndtr, ndtri

    return float(-ndtri(ndtr(-z) / ways))


def mean_and_error(terms: np.ndarray) -> tuple[float, float]:
    """The mean of independent terms, and its standard error."""
    mean = float(terms.sum()) / len(terms)
    return mean, math.sqrt((terms - mean) @ (terms - mean)) / len(terms)
