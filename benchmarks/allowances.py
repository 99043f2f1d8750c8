"""What each constant that could make a number too small buys: a bed, with it and without it.

python -m benchmarks.allowances [NAME ...] --seeds 3

Relaxing a constant that matters brings more misses or a larger error. The last column shows the
margin that is left: one upper end in twenty is below that multiple of the truth.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from unittest.mock import patch

import numpy as np

import chaining
from benchmarks import many_weights
from benchmarks.learners import XI, is_scalar, misses, true_bound
from toys.learners import LEARNERS

Answer = tuple[chaining.Bound, float]


def one_weight(seeds: range) -> Iterator[Answer]:
    learners = filter(is_scalar, LEARNERS.values())
    for learner, runs, seed in product(learners, (100, 400, 2000), seeds):
        log = learner.sample(runs, rng=np.random.default_rng([seed, runs]))
        report = chaining.estimate(chaining.Runs(**log), "mi/individual/weights", xi=XI, rng=seed)
        yield report.bounds[0], true_bound(learner, "mi")


def some_of_many(parts: str, sizes: tuple[int, ...], only: str):
    def bed(seeds: range) -> Iterator[Answer]:
        names = [name for name in many_weights.DEVELOPMENT if any(map(name.count, parts.split()))]
        for name, runs, seed in product(names, sizes, seeds):
            yield from many_weights.answers(name, runs, seed, only)

    return bed


MI = "mi/individual"
BEDS = {
    "one weight": one_weight,
    "sums": some_of_many("exact-m covariance gamma-10 cauchy-3 histogram squared-25", (400,), MI),
    "near sums": some_of_many("least-squares-8 sgd-logistic naive student-8", (400, 1500), MI),
    "critics": some_of_many("poisson precision bent medians medoid -3- units", (400, 1500), MI),
    "ratios": some_of_many("gibbs-mean quiet pool-noisy pool-sharp fresh-pools", (1500,), ""),
}
# For each bed, the constants that it judges, and the value that relaxes each.
RELAXED = {
    "one weight": {
        "NEAR_CAP": 0,
        "AGREEMENT": 1,
        "NOISE_PRICE": 5,
        "BLEND": 0.01,
        "LIKELY_STEPS": 0,
        "SLOWEST_DECAY": 0.5,
        "LARGEST_STEP": 1,
        "HALVINGS": 1,
        "RUNS_TO_FIND_NOTHING": 64,
        "BLIND_RUNS": 0,
        "UNSEEN_TAILS": 0,
    },
    "sums": {"GRID_ERROR": 0, "MOST_MIXED": 1},
    "near sums": {"HIDDEN_IF_NOT_NOISE": 1, "MISFIT": 0.05},
    "critics": {"LEAST_LEARNT": 0, "RUNS_TO_FIND_EDGES": 0, "TOLERATED": 0.1, "UNLEARNT": 0},
    "ratios": {"ROUGH": 0},
}


def judged(answers: list[Answer]) -> str:
    estimates = [(bound.value, truth) for bound, truth in answers if bound.status == "estimate"]
    errors = [value / truth - 1 for value, truth in estimates if 0 < truth < math.inf]
    missed = sum(misses(bound, truth, many_weights.TOLERANCE) for bound, truth in answers)
    rmse = math.sqrt(np.mean(np.square(errors)))
    ends = [bound.interval[1] / truth for bound, truth in answers if bound.interval and truth]
    share, lowest = len(estimates) / len(answers), np.quantile(ends, 0.05)
    return f"{share:.0%} | {rmse:.1%} | {missed} of {len(answers)} | {lowest:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a constant, or a bed")
    parser.add_argument("--seeds", type=int, default=3, help="logs for each learner and size")
    given = parser.parse_args()
    seeds = range(given.seeds)
    print("| Bed | Relaxed | Estimates | RMSE | Misses | Upper end |\n" + "|---" * 6 + "|")
    for bed, trials in RELAXED.items():
        chosen = [name for name in trials if not given.names or {name, bed} & {*given.names}]
        if chosen:
            print(f"| {bed} | nothing | {judged(list(BEDS[bed](seeds)))} |", flush=True)
        for name in chosen:
            with ExitStack() as patches:
                for module in list(sys.modules.values()):
                    ours = module.__name__.startswith(("chaining.engine.weights", "estimators"))
                    if ours and name in vars(module):
                        patches.enter_context(patch.object(module, name, trials[name]))
                found = judged(list(BEDS[bed](seeds)))
            print(f"| {bed} | {name} = {trials[name]} | {found} |", flush=True)


if __name__ == "__main__":
    main()
