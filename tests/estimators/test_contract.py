"""What holds for every public estimator: invariances, and the refusal of bad input."""

import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

import estimators
from estimators.arrays.workers import thread_count

RANK_BASED = [
    estimators.mutual_information,
    estimators.cell_mutual_information,
    estimators.total_variation,
    estimators.chi_squared,
    estimators.lautum_information,
    estimators.power_information,
]
TRANSPORT = [estimators.cell_wasserstein, estimators.wasserstein_information]
LADDERS = [estimators.cell_mutual_information, estimators.cell_wasserstein]

every_estimator = pytest.mark.parametrize("estimator", RANK_BASED + TRANSPORT)
every_kind = pytest.mark.parametrize(
    ("values", "dimensions"), [(4, 1), (4, 2), (60, 1), (250, 2), (10**6, 1), (10**6, 2)]
)


def sample(values, dimensions, rows=150):
    """Whole numbers below `values`: discrete, tied or as good as continuous."""
    rng = np.random.default_rng(values + dimensions)
    x = rng.integers(values, size=(rows, dimensions))
    return x, (x[:, 0] + rng.integers(values, size=rows)) // 2


def value(estimator, x, y, **options):
    if estimator in LADDERS:
        y = np.array([y % 2, y // max(1, y.max() // 6)])
    return estimator(x, y, **options).value


@every_estimator
@every_kind
def test_order_layout_and_dtype_change_nothing(estimator, values, dimensions):
    x, y = sample(values, dimensions)
    expected = pytest.approx(value(estimator, x, y), rel=1e-10)
    order = np.random.default_rng(0).permutation(len(x))
    assert value(estimator, x[order], y[order]) == expected
    frozen = x.copy()
    frozen.flags.writeable = False
    layouts = [np.asfortranarray(x), np.repeat(x, 2, axis=0)[::2], x.squeeze(), x[..., None]]
    dtypes = [np.min_scalar_type(values), np.uint64, np.float32, ">f8", object]
    for twin in [*layouts, *map(x.astype, dtypes), frozen, x.tolist(), pd.DataFrame(x)]:
        assert value(estimator, twin, y) == expected


@every_estimator
@every_kind
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e10), (0.37, -5), (1e-200, 0), (1e200, 0)])
def test_shift_and_scale(estimator, values, dimensions, scale, shift):
    x, y = sample(values, dimensions)
    unit = scale if estimator in TRANSPORT else 1
    moved = value(estimator, x * scale + shift, y) / unit
    assert moved == pytest.approx(value(estimator, x, y), rel=1e-9)


@every_estimator
@pytest.mark.parametrize(("values", "dimensions"), [(5000, 1), (10**9, 2)])
def test_the_number_of_workers_changes_nothing(estimator, values, dimensions):
    rows = 7000 if estimator not in TRANSPORT else 500
    x, y = sample(values, dimensions, rows=rows if dimensions > 1 else 12_000)
    assert np.array_equal(value(estimator, x, y, n_jobs=1), value(estimator, x, y, n_jobs=4))


def test_workers_follow_the_configuration_of_joblib():
    assert thread_count(None, 1e9) == joblib.cpu_count()
    with joblib.parallel_config(n_jobs=3):
        assert (thread_count(None, 1e9), thread_count(5, 1e9), thread_count(5, 1)) == (3, 5, 1)


@every_estimator
@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.r_[np.arange(5), np.nan, np.arange(4)], "row 5"),
        (np.r_[np.inf, np.arange(9)], "row 0"),
        (np.ma.masked_equal(np.arange(10), 3), "masked"),
        (list(np.ma.masked_equal(np.eye(10), 1)), "masked"),
        (np.arange(9), "9 rows"),
        ([], "one row per observation"),
        (3.0, "one row per observation"),
        (list("abcdefghij"), "real numbers"),
        (np.arange(10) * 1j, "real numbers"),
        (np.broadcast_to(0.0, 10**8), "20,000,000 rows"),
        (np.broadcast_to(0.0, (10, 10**11)), "limit"),
    ],
)
def test_bad_samples_are_refused_with_the_cause(estimator, x, cause):
    with pytest.raises(ValueError, match=cause):
        estimator(x, np.arange(10))


X = np.random.default_rng(0).normal(size=(30, 2))
MASKED = np.ma.masked_equal(X > 0, True)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: estimators.mutual_information(X, X, k=0), "k must"),
        (lambda: estimators.mutual_information(X, X, k=30), "more than 30 distinct rows"),
        (lambda: estimators.mutual_information(X, X, n_jobs=0), "n_jobs"),
        (lambda: estimators.power_information(X, X, p=0.5), "p must"),
        (lambda: estimators.cell_wasserstein(X, np.zeros(30), metric="l7"), "unknown metric"),
        (lambda: estimators.cell_wasserstein(X, X[:, 0]), "whole numbers"),
        (lambda: estimators.cell_mutual_information(X, np.zeros((30, 2))), "shape"),
        (lambda: estimators.column_mutual_information(X, X), "whole numbers"),
        (lambda: estimators.column_mutual_information(X > 0, X.T > 0), "one shape"),
        (lambda: estimators.column_mutual_information(MASKED, MASKED.data), "a has masked"),
        (lambda: estimators.cell_wasserstein(X, MASKED.T), "cells has masked"),
    ],
)
def test_bad_options_are_refused_with_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("cells", [2, 10**5])
def test_transport_past_the_limits_is_refused(cells):
    x = np.random.default_rng(0).random((10**5, 2))
    with pytest.raises(ValueError, match="past the limit"):
        estimators.cell_wasserstein(x, np.arange(10**5) % cells)


def test_importing_loads_only_numpy():
    heavy = "{'scipy', 'ot', 'sklearn', 'joblib', 'threadpoolctl'}"
    code = f"import sys, estimators; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
