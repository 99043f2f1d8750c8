"""The entropy integral at its best η over 1,000 values of n, against a search over quadrature."""

import math
import sys
from functools import partial

import numpy as np
from scipy import integrate, optimize

from benchmarks.timing import Race, run
from chaining import uniform

SIZES = np.geomspace(10, 1e12, 1000).round().tolist()


def ours(dimension: int) -> list[float]:
    return [
        uniform.rademacher_bound(n=int(n), dimension=dimension, lipschitz=1).value for n in SIZES
    ]


def by_search(n: float, dimension: int) -> float:
    def height(epsilon: float) -> float:
        return math.sqrt(dimension * math.log1p(2 / epsilon))

    def bracket(eta: float) -> float:
        return 4 * eta + 8 * math.sqrt(2 / n) * integrate.quad(height, eta / 2, 1)[0]

    found = optimize.minimize_scalar(bracket, bounds=(0, 2), options={"xatol": 1e-7})
    return min(found.fun, bracket(0), bracket(2))  # the search stops short of the ends


def peer(dimension: int) -> list[float]:
    return [by_search(n, dimension) for n in SIZES]


def main() -> bool:
    return run(
        Race(
            f"Theorem 3.5 at 1,000 values of n from 10 to 10¹², dimension {dimension}",
            partial(ours, dimension),
            {"scipy.optimize over quad": partial(peer, dimension)},
            target=10,
            tolerance=1e-6,
        )
        for dimension in (5, 1000)
    )


if __name__ == "__main__":
    sys.exit(not main())
