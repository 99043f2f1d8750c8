import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import digamma
from scipy.stats import norm, rankdata
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import mutual_info_score

from estimators import cell_mutual_information, column_mutual_information, mutual_information
from estimators.neighbours.scores import count_within, score_grid

U = np.tile([0, 1], 20)
TRUE = -0.5 * np.log(1 - 0.8**2)


def normals(rows, rho=0.8, dimensions=1, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows, dimensions))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


def scores(x):
    return score_grid(len(x))[rankdata(x, axis=0).astype(int) - 1]


def distances(x):
    return np.abs(x[:, None] - x).max(axis=2) + np.diag(np.full(len(x), np.inf))


def slow_ksg(x, y, k):
    dx, dy = distances(x), distances(y)
    radius = np.sort(np.maximum(dx, dy))[:, [k - 1]]
    a, b = (dx < radius).sum(axis=1), (dy < radius).sum(axis=1)
    return digamma(k) + digamma(len(x)) - np.mean(digamma(a + 1) + digamma(b + 1))


def slow_ross(x, cells, k):
    terms = []
    for row, cell in zip(distances(x), cells, strict=True):
        size = np.sum(cells == cell)
        near = min(k, size - 1)
        within = np.sum(row < np.sort(row[cells == cell])[near - 1]) + 1
        term = digamma(len(x)) - digamma(size) + digamma(near) - digamma(within)
        terms.append(term if size > 1 else np.log(len(x)))
    return np.mean(terms)


@pytest.mark.parametrize(("rows", "dimensions", "k"), [(301, 1, 3), (200, 1, 1), (1100, 2, 5)])
def test_ksg_is_the_definition_on_normal_scores(rows, dimensions, k):
    x, y = normals(rows, dimensions=dimensions)
    assert mutual_information(x, y, k).value == pytest.approx(slow_ksg(scores(x), scores(y), k))


@pytest.mark.parametrize("dimensions", [1, 3])
@pytest.mark.parametrize("k", [1, 3, 6])
def test_ross_is_the_definition_on_cells_of_every_size(dimensions, k):
    x, y = normals(300, dimensions=dimensions)
    cells = np.floor(y[:, 0] * np.array([[0.5], [5], [25]])).astype(int)
    expected = [slow_ross(scores(x), level, k) for level in cells]
    result = cell_mutual_information(x, cells, k)
    assert result.value == pytest.approx(expected)
    assert [terms.sum() for terms in result.per_cell] == pytest.approx(expected)
    assert result.mass[0] == pytest.approx(np.unique(cells[0], return_counts=True)[1] / 300)


@pytest.mark.parametrize("size", [2, 4, 7])
def test_small_cells_match_the_definition_on_the_raw_values(size):
    x, y = normals(840)
    cells = rankdata(y[:, 0]).astype(int) % 840 // size
    result = cell_mutual_information(x, cells)
    assert result.value[0] == pytest.approx(slow_ross(x, cells, 3), abs=0.01)
    assert result.status == ("small-cells",)


@pytest.mark.parametrize("dimensions", [1, 2, 7])
def test_counts_in_cubes_match_a_full_scan(dimensions):
    rng = np.random.default_rng(0)
    ranks, grid = np.array([rng.permutation(2500) for _ in range(dimensions)]), score_grid(2500)
    centres, radius = rng.normal(size=(dimensions, 150)), rng.exponential(2, size=150)
    expected = (np.abs(grid[ranks][:, None] - centres[..., None]).max(0) < radius[:, None]).sum(1)
    assert np.array_equal(count_within(ranks, grid, centres, radius, 2), expected)


def test_values_match_scikit_learn():
    x, y = normals(4000)
    cells = np.digitize(y[:, 0], [-1, 0, 0.5])
    ksg = mutual_info_regression(x, y[:, 0], random_state=0)[0]
    ross = mutual_info_classif(x, cells, random_state=0)[0]
    assert mutual_information(x, y).value == pytest.approx(ksg, abs=0.01)
    assert cell_mutual_information(x, cells).value[0] == pytest.approx(ross, abs=0.01)
    assert mutual_information(cells, x).value == pytest.approx(ross, abs=0.01)


def test_ross_stays_right_where_the_scores_are_closely_spaced():
    x, y = normals(200_000)

    def conditional_entropy(t):
        p = norm.cdf(t * 0.8 / 0.6)
        return -2 * p * norm.logcdf(t * 0.8 / 0.6) * norm.pdf(t)

    expected = np.log(2) - quad(conditional_entropy, -9, 9)[0]
    assert cell_mutual_information(x, y[:, 0] > 0).value[0] == pytest.approx(expected, abs=0.005)


def test_independent_samples_give_nearly_zero_and_never_less():
    values = [mutual_information(*normals(50, 0, seed=seed)).value for seed in range(100)]
    assert min(values) == 0
    assert np.mean(values) < 0.04


@pytest.mark.parametrize("change", [lambda x: x * 1e4, lambda x: x + 1e10, lambda x: np.exp(5 * x)])
def test_increasing_maps_change_nothing(change):
    x, y = normals(1000)
    cells = np.floor(10 * y[:, 0])
    result = mutual_information(change(x), y)
    assert (result.value, result.status) == (pytest.approx(TRUE, abs=0.06), "estimate")
    assert result.value == pytest.approx(mutual_information(x, y).value, abs=1e-3)
    plain = cell_mutual_information(x, cells).value
    assert cell_mutual_information(change(x), cells).value == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize(("rows", "dimensions"), [(20, 1), (100, 1), (1000, 1), (200, 3)])
def test_a_variable_against_itself_is_saturated(rows, dimensions):
    x, _ = normals(rows, dimensions=dimensions)
    result = mutual_information(x, x)
    assert result.status == "saturated"
    assert "infinite" in result.reason


def test_a_function_on_part_of_the_rows_is_saturated():
    x, y = normals(3000, 0)
    y[:900] = x[:900]
    assert mutual_information(x, y).status == "saturated"


def test_ten_dimensions_are_flagged_and_two_are_right():
    x, y = normals(2000, dimensions=10)
    assert mutual_information(x, y).status == "high-dimension"
    assert cell_mutual_information(x, y[:, 0] > 0).status == ("high-dimension",)
    result = mutual_information(x[:, :2] * [1, 1e6], y[:, :2])
    assert (result.value, result.status) == (pytest.approx(2 * TRUE, abs=0.06), "estimate")


def test_independent_bits_give_exactly_zero():
    other = np.tile([0, 0, 1, 1], 10)
    assert mutual_information(other, U).value == 0
    assert cell_mutual_information(other, U).value[0] == 0
    assert column_mutual_information(other[:, None], U[:, None])[0] == 0


def test_a_bit_against_itself_is_in_nats_on_every_path():
    values = [
        mutual_information(U, U).value,
        mutual_information(U * 0.3, U.astype(bool)).value,
        mutual_information(U, U, discrete=True).value,
        cell_mutual_information(U, [U]).value[0],
        column_mutual_information(U[:, None], U[:, None])[0],
    ]
    assert values == pytest.approx([np.log(2)] * 5)


@pytest.mark.parametrize("decimals", [3, 15])
@pytest.mark.parametrize("rho", [0, 0.8])
@pytest.mark.parametrize("copies", [2, 4, 30, "bootstrap"])
def test_copied_rows_are_not_dependence(copies, rho, decimals):
    x, y = (array.round(decimals) for array in normals(800, rho))
    resampled = np.random.default_rng(0).integers(800, size=800)
    rows = resampled if copies == "bootstrap" else np.repeat(np.arange(800), copies)
    result = mutual_information(x[rows], y[rows])
    assert result.value == pytest.approx(TRUE if rho else 0, abs=0.08)
    assert result.status == "repeated-rows"


@pytest.mark.parametrize("dimensions", [1, 2])
def test_copied_rows_leave_the_information_in_cells_unchanged(dimensions):
    x, y = normals(500, dimensions=dimensions)
    cells = np.array([y[:, 0] > 0, np.arange(500) % 5])
    copied = cell_mutual_information(np.tile(x, (4, 1)), np.tile(cells, 4))
    assert copied.value == pytest.approx(cell_mutual_information(x, cells).value)


def test_a_shared_atom_is_dependence():
    x, y = normals(3000, 0)
    x[:1500] = y[:1500] = 0
    assert mutual_information(x, y).value == pytest.approx(np.log(2), abs=0.04)


@pytest.mark.parametrize("decimals", [1, 2])
def test_rounding_loses_little(decimals):
    x, y = normals(3000)
    exact = mutual_information(x, y).value
    assert mutual_information(x.round(decimals), y).value == pytest.approx(exact, abs=0.04)
    rounded = mutual_information(x.round(decimals), y.round(decimals))
    assert rounded.value == pytest.approx(exact, abs=0.04)


def test_many_labels_are_counted():
    rng = np.random.default_rng(0)
    x = np.repeat(np.arange(50), 20)
    assert mutual_information(x, rng.permutation(50)[x]).value == pytest.approx(np.log(50))
    a, b = rng.integers(40, size=(2, 300))
    counted = mutual_information(a, b, discrete=True)
    assert (counted.value, counted.status) == (pytest.approx(mutual_info_score(a, b)), "sparse")
    assert mutual_information(a, b).value < 0.1


def test_discrete_vectors_are_counted_as_whole_rows():
    x = np.random.default_rng(0).integers(2, size=(2000, 5))
    cells = np.array([x.sum(axis=1) % 2, x[:, 0] + 2 * x[:, 1]])
    expected = [mutual_info_score(x @ 2 ** np.arange(5), level) for level in cells]
    assert cell_mutual_information(x, cells).value == pytest.approx(expected)


def test_singletons_are_kept_and_flagged():
    x, _ = normals(400)
    cells = np.array([np.maximum(np.arange(400), 199), np.arange(400)])
    result = cell_mutual_information(x, cells)
    assert result.value == pytest.approx([np.log(400) / 2, np.log(400)], abs=0.05)
    assert result.status == ("singletons", "singletons")
    assert len(result.per_cell[0]) == 201


def test_constants_carry_nothing():
    x, y = normals(200)
    assert mutual_information(x, np.ones(200)).value == 0
    assert cell_mutual_information(x, np.zeros(200)).value[0] == 0
    assert mutual_information(np.c_[x, np.ones(200)], y) == mutual_information(x, y)


@pytest.mark.parametrize("labels", [2, 7, 10**12])
def test_columns_match_scikit_learn(labels):
    rng = np.random.default_rng(0)
    a = rng.choice(rng.integers(-labels, labels, size=9), size=(30, 1200))
    b = (a + rng.integers(2, size=a.shape)) % 3
    expected = [mutual_info_score(a[:, j], b[:, j]) for j in range(0, 1200, 25)]
    assert column_mutual_information(a, b)[::25] == pytest.approx(expected, abs=1e-12)
