"""The estimators beside POT, scikit-learn, ennemi and infomeasure.

Run `python -m benchmarks.speed [WORD]`, where WORD keeps only the rows whose name contains it.
"""

import sys
from collections.abc import Iterator

import ennemi
import infomeasure
import numpy as np
import ot
from scipy.spatial.distance import cdist
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KDTree

import estimators
from benchmarks.timing import Race, run

SMALL = 200
NEIGHBOUR_TOLERANCE = 0.02
# Two valid neighbour estimates from 200 rows differ by their sampling noise.
SMALL_TOLERANCE = 0.06


def correlated(rows: int, dimensions: int, rho: float = 0.8) -> tuple[np.ndarray, np.ndarray]:
    x, noise = np.random.default_rng(0).normal(size=(2, rows, dimensions))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


def ladder(w: np.ndarray, levels: int = 10) -> np.ndarray:
    """Nested dyadic cells of a normal variable, which are full in the middle and thin outside."""
    unit = np.clip((w + 3) / 6, 0, 1 - 1e-9)
    return (unit * 2 ** np.arange(1, levels + 1)[:, None]).astype(int)


def members(level: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(level, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(level[order])) + 1)


def line_race(rows: int, target: float) -> Race:
    x, w = (array[:, 0] for array in correlated(rows, 1))
    cells = ladder(w)
    order = np.argsort(x)
    ordered, ordered_cells = x[order], cells[:, order]

    def term(cell: np.ndarray) -> float:
        return len(cell) / rows * ot.emd2_1d(ordered, ordered[cell], metric="euclidean")

    return Race(
        f"W1 ladder, 1-D, N = {rows:,}",
        lambda: estimators.cell_wasserstein(x, cells).value,
        {"ot.emd2_1d": lambda: [sum(map(term, members(level))) for level in ordered_cells]},
        target,
    )


def transport_race(rows: int, dimensions: int, target: float) -> Race:
    x, w = correlated(rows, dimensions)
    cells = ladder(w[:, 0])

    def term(cell: np.ndarray) -> float:
        a, b = ot.unif(rows), ot.unif(len(cell))
        return len(cell) / rows * ot.emd2(a, b, cdist(x, x[cell]), numItermax=10**9)

    return Race(
        f"exact W1 ladder, {dimensions}-D, N = {rows:,}",
        lambda: estimators.cell_wasserstein(x, cells).value,
        {"ot.emd2": lambda: [sum(map(term, members(level))) for level in cells]},
        target,
    )


def ross_race(rows: int, levels: int, target: float, tolerance: float) -> Race:
    x, w = correlated(rows, 1)
    cells = ladder(w[:, 0], levels)
    peers = {
        "scikit-learn": lambda: [mutual_info_classif(x, c, random_state=0)[0] for c in cells],
        "ennemi": lambda: ennemi.estimate_mi(x[:, 0], cells.T, discrete_x=True)[0],
    }
    return Race(
        f"Ross ladder, {levels} levels, N = {rows:,}",
        lambda: estimators.cell_mutual_information(x, cells).value,
        peers,
        target,
        tolerance,
    )


def scalar_ksg_race(rows: int, target: float, tolerance: float) -> Race:
    x, y = correlated(rows, 1)
    peers = {
        "scikit-learn": lambda: mutual_info_regression(x, y[:, 0], random_state=0)[0],
        "ennemi": lambda: ennemi.estimate_mi(y[:, 0], x[:, 0]).item(),
    }
    work = f"KSG, 1-D, N = {rows:,}"
    return Race(work, lambda: estimators.mutual_information(x, y).value, peers, target, tolerance)


def plain_ksg(x: np.ndarray, y: np.ndarray, k: int = 3) -> float:
    joint = np.hstack([x, y])
    radius = np.nextafter(KDTree(joint, metric="chebyshev").query(joint, k + 1)[0][:, -1], 0)
    a, b = (KDTree(v, metric="chebyshev").query_radius(v, radius, count_only=True) for v in (x, y))
    return digamma(k) + digamma(len(x)) - np.mean(digamma(a) + digamma(b))


def vector_ksg_race(rows: int, target: float, tolerance: float) -> Race:
    x, y = correlated(rows, 3, rho=0.6)
    peers = {
        "KDTree": lambda: plain_ksg(x, y),
        "infomeasure": lambda: infomeasure.mutual_information(x, y, approach="ksg", k=3),
    }
    work = f"KSG, 3-D against 3-D, N = {rows:,}"
    return Race(work, lambda: estimators.mutual_information(x, y).value, peers, target, tolerance)


def tables_race(pools: int, masks: int, pairs: int, target: float) -> Race:
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(pools, masks, pairs))
    losses = rng.integers(3, size=bits.shape) + bits * rng.integers(2, size=bits.shape)
    logs = list(zip(losses, bits, strict=True))
    return Race(
        f"plug-in tables, {pools} × {masks} × {pairs:,}",
        lambda: [estimators.column_mutual_information(a, b) for a, b in logs],
        {"mutual_info_score": lambda: [list(map(mutual_info_score, a.T, b.T)) for a, b in logs]},
        target,
    )


def races() -> Iterator[Race]:
    yield line_race(100_000, target=200)
    for dimensions in (2, 5, 10):
        yield transport_race(2000, dimensions, target=4)
    yield ross_race(100_000, levels=10, target=25, tolerance=NEIGHBOUR_TOLERANCE)
    yield scalar_ksg_race(100_000, target=3, tolerance=NEIGHBOUR_TOLERANCE)
    yield vector_ksg_race(20_000, target=2, tolerance=NEIGHBOUR_TOLERANCE)
    yield tables_race(5, 30, 4000, target=200)
    yield line_race(SMALL, target=1)
    yield transport_race(SMALL, 3, target=1)
    # Deeper levels of 200 rows have cells of a few rows, where the peers are wrong.
    yield ross_race(SMALL, levels=2, target=1, tolerance=SMALL_TOLERANCE)
    yield scalar_ksg_race(SMALL, target=1, tolerance=SMALL_TOLERANCE)
    yield vector_ksg_race(SMALL, target=1, tolerance=SMALL_TOLERANCE)
    yield tables_race(1, SMALL, 1, target=1)


if __name__ == "__main__":
    word = " ".join(sys.argv[1:])
    sys.exit(0 if run(race for race in races() if word in race.work) else 1)
