"""`chaining.compare` beside plain scripts over scikit-learn and POT, intervals included.

Each script computes the same bounds with an interval and a shuffled control. It searches the
levels of a chain as `compare` does, on a tenth of the runs. Values are compared on a log scale.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import ot
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_selection import mutual_info_regression
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score

import chaining
from benchmarks.timing import Race, run
from chaining.studies.demo import OPTIONS, demo_runs
from toys import Direction, UniformMean

SPLITS = 7


def with_interval(statistic: Callable[..., Any], *arrays: np.ndarray) -> tuple[Any, Any, Any]:
    """The statistic, half its interval from half-samples, and its control."""
    rng, runs = np.random.default_rng(0), len(arrays[0])
    splits = [np.split(rng.permutation(runs), 2) for _ in range(SPLITS)]
    halves = np.array(
        [[statistic(*(array[half] for array in arrays)) for half in split] for split in splits]
    )
    error = np.sqrt(np.mean(np.diff(halves, axis=1) ** 2, axis=(0, 1))) / 2
    control = statistic(rng.permutation(arrays[0]), *arrays[1:])
    return statistic(*arrays), stats.t.ppf(0.975, SPLITS) * error, control


def cell_distances(x: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """W1 from each cell's data to the rest: all of it on a line, and else 300 against 600."""
    rng = np.random.default_rng(0)
    distances, ordered = np.zeros(cells.max() + 1), np.sort(x[:, 0])
    for cell in np.unique(cells):
        own = x[cells == cell]
        if x.shape[1] == 1:
            distances[cell] = ot.emd2_1d(own[:, 0], ordered, metric="euclidean")
        else:
            cost = cdist(x[rng.integers(len(x), size=600)], own[:300])
            distances[cell] = ot.emd2([], [], cost, numItermax=10**7)
    return distances[cells]


def plain_transport(w: np.ndarray, x: np.ndarray, net: KMeans) -> np.ndarray:
    """The unchained bound and the chain of one link."""
    distances = cell_distances(x, net.predict(w))
    return np.array([distances.mean(), np.mean(distances * np.linalg.norm(w - w.mean(0), axis=1))])


def noise_chain(variances: np.ndarray) -> float:
    """The stochastic chain of a deterministic learner, with the best constant ratio of noise."""
    sums = []
    for ratio in np.geomspace(0.005, 0.2, 12):
        water = variances.max() * ratio ** np.arange(12)[:, None]
        left = np.minimum(variances, water).sum(axis=1)
        nats = np.log(np.maximum(variances / water, 1)).sum(axis=1) / 2
        sums.append(np.sqrt(-np.diff(left)) @ np.sqrt(2 * nats[1:]))
    return min(sums)


def plain_example(log: dict[str, np.ndarray], xi: dict[str, float]) -> np.ndarray:
    w, x = log["w"].reshape(len(log["w"]), -1), log["s"][:, 0]
    probe = len(w) // 10
    for count in 2 ** np.arange(1, 7):  # the search, which finds that one link is best
        net = KMeans(count, n_init=1, random_state=0).fit(w[:probe])
        cell_distances(x[:probe], net.labels_)
    for size in (len(w) // 4, len(w)):  # it grows with the runs, so it is infinite
        mutual_info_regression(x[:size], w[:size, -1], random_state=0)
    transport, *_ = with_interval(partial(plain_transport, net=net), w, x)
    chain, *_ = with_interval(lambda w: noise_chain(PCA().fit(w).explained_variance_), w)
    return np.log([*transport, xi["gradient.subgaussian"] * chain])


def our_example(log: dict[str, np.ndarray], xi: dict[str, float]) -> np.ndarray:
    report = chaining.compare(chaining.Runs(**log), xi=xi)
    names = (
        "wasserstein/full/weights",
        "wasserstein/full/weights/chained",
        "mi/full/weights/chained",
    )
    return np.log([report[name].value for name in names])


def plain_weight_chain(w: np.ndarray, member: np.ndarray) -> float:
    """Leading directions by adjusted R², then noise for what is left."""
    runs, m = len(w), member.shape[1] // 2
    scores = PCA().fit_transform(w)
    variances = scores.var(axis=0)
    errors = scores - LinearRegression().fit(member[:, ::2], scores).predict(member[:, ::2])
    shares = (1 - errors.var(axis=0) / variances * (runs - 1) / (runs - 1 - m)).clip(0)
    ends = [0, 1, 2, 4, 8, 16, len(variances)]
    best = [0.0]
    for end in ends[1:]:
        term = np.sqrt(shares[:end].sum() / m)
        best.append(
            min(
                cost + np.sqrt(variances[start:end].sum()) * term
                for start, cost in zip(ends, best, strict=False)
            )
        )
    left = np.sqrt(variances.sum() / 400) * np.sqrt(len(variances) * np.log(400 * 30) / m)
    return 2 * (best[-1] + 1.2 * left)


def plain_loss_chain(loss: np.ndarray, member: np.ndarray) -> float:
    """Pair by pair, 16 cells of the loss difference and the tail within them."""
    total = []
    for difference, bit in zip((loss[:, 1::2] - loss[:, ::2]).T, member[:, 1::2].T, strict=True):
        cells = np.digitize(
            difference, difference.mean() + difference.std() * np.linspace(-2.1, 2.1, 15)
        )
        centres = (np.bincount(cells, difference) / np.bincount(cells).clip(1))[cells]
        nats = max(mutual_info_score(cells, bit) - 15 / (2 * len(bit)), 0)
        total.append(
            centres.std() * np.sqrt(2 * nats)
            + (difference - centres).std() * np.sqrt(2 * np.log(2))
        )
    return float(np.mean(total))


def plain_demo(runs: chaining.Runs) -> np.ndarray:
    chains = (plain_weight_chain, runs.w), (plain_loss_chain, runs.loss)
    return np.log([with_interval(chain, array, runs.member)[0] for chain, array in chains])


def our_demo(runs: chaining.Runs) -> np.ndarray:
    return np.log([each.chained for each in chaining.compare(runs, **OPTIONS).comparisons])


def start(*arguments: str) -> int:
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).returncode


def races() -> Iterator[Race]:
    for name, toy in (("Example 1", UniformMean(0.1)), ("Example 2", Direction(8))):
        log = toy.sample(20_000, 0)
        peer = {"plain script": partial(plain_example, log, toy.xi)}
        yield Race(
            f"`compare`, {name}, 20,000 runs", partial(our_example, log, toy.xi), peer, 10, 0.1
        )
    numpy = {"`import numpy`": partial(start, "-c", "import numpy")}
    yield Race(
        "`chaining --help`", partial(start, "-m", "chaining", "--help"), numpy, round(1 / 3, 2)
    )
    runs = demo_runs()
    yield Race(
        "`compare`, the demo's log",
        partial(our_demo, runs),
        {"plain script": partial(plain_demo, runs)},
        10,
        0.2,
    )


if __name__ == "__main__":
    argparse.ArgumentParser(
        prog="python -m benchmarks.end_to_end", description=__doc__
    ).parse_args()
    run(races())
