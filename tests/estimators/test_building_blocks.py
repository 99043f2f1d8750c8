"""The estimators behind the engine, against slow twins and closed forms."""

import itertools

import numpy as np
import pytest
from scipy import sparse, stats

from estimators.convolution import gaussian_information, shape_factors
from estimators.mixture import RateMixture
from estimators.overlap import explained_share
from estimators.partition import distinct, quantize, residual_share, spatial_order
from estimators.spacings import spacing_information


@pytest.mark.parametrize("blocks", [np.arange(30), np.arange(30) // 2, np.arange(30) % 7])
def test_the_explained_share_multiplies_across_blocks_only(blocks):
    rng = np.random.default_rng(0)
    outputs, design = rng.normal(size=(30, 3)), rng.normal(size=(30, 50))
    products = (outputs @ outputs.T) * (design @ design.T)
    expected = products[blocks[:, None] != blocks].mean()
    assert explained_share(outputs, design, blocks).value == pytest.approx(expected)


def test_the_explained_share_of_one_hot_cells_is_unbiased_under_independence():
    rng, scores = np.random.default_rng(1), []
    for _ in range(200):
        cells, outputs = rng.integers(40, size=100), stats.zscore(rng.normal(size=(100, 2)))
        design = np.eye(40)[cells] / np.sqrt(np.bincount(cells, minlength=40).clip(1) / 100)
        scores.append(explained_share(outputs, sparse.csr_array(design)).score)
    assert np.mean(scores) == pytest.approx(0, abs=0.25)
    assert np.std(scores) < 1.2


@pytest.mark.parametrize(("shape", "m"), [(0.5, 10), (1, 30), (4, 5)])
def test_convolution_gives_the_information_in_a_sum_of_gamma_terms(shape, m):
    terms = np.random.default_rng(2).gamma(shape, size=(5000, m))
    found = shape_factors(terms, 1 - 1e-9, np.ones((1, 5000)))[0] * gaussian_information(1, m)
    exact = stats.gamma(m * shape).entropy() - stats.gamma((m - 1) * shape).entropy()
    assert found == pytest.approx(exact, rel=0.015)


def test_spacings_are_unbiased_under_independence_even_in_tiny_cells():
    rng = np.random.default_rng(3)
    found = [spacing_information(rng.integers(20, size=300), [1, 4]) for _ in range(400)]
    assert np.mean(found, axis=0) == pytest.approx([0, 0], abs=0.006)


def test_spacings_find_the_information_of_a_noisy_sign():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(50_000, 2))
    cells = (x[:, 0] + rng.normal(size=len(x)) > 0).astype(int)
    found = spacing_information(cells[spatial_order(x, rng)], [8])
    assert found[0] == pytest.approx(np.log(2) - 0.5, abs=0.01)  # P(cell | x) is uniform


def test_the_mixture_recovers_the_spread_of_the_rates():
    rng = np.random.default_rng(5)
    rates = np.array([(0.05, 0.05), (0.8, 0.1)])[(rng.random(5000) < 0.3).astype(int)]
    trials = np.full((5000, 2), 10)
    mixture = RateMixture(rng.binomial(trials, rates), trials)
    used, weights = mixture.posterior
    found = weights.mean(axis=0) @ np.abs(np.diff(mixture.rates[used]))
    assert found == pytest.approx(np.abs(np.diff(rates)).mean(), abs=0.01)


def test_quantized_cells_are_nested_and_shrink():
    points = np.random.default_rng(6).lognormal(size=(3000, 2))
    ladder = quantize(points, 64)
    shares = [residual_share(cells, points) for cells in ladder]
    assert shares == sorted(shares, reverse=True)
    assert ladder[-1].max() < 64
    for coarse, fine in itertools.pairwise(ladder):
        assert len(np.unique(np.stack([coarse, fine]), axis=1).T) == fine.max() + 1


def test_values_that_differ_only_by_rounding_are_one_value():
    draws = np.random.default_rng(7).integers(2, size=(500, 10))
    assert np.array_equal(
        distinct((0.1 * draws).cumsum(axis=1)[:, -1:]),
        np.unique(draws.sum(axis=1), return_inverse=True)[1],
    )
