"""`report.examples()` against each example's information from 12,000 runs, and against k-NN.

Errors are those of √(2I) on single losses, from 64 runs.
"""

import argparse

import numpy as np
from joblib import Memory
from sklearn.feature_selection import mutual_info_classif

import chaining
from benchmarks import pool_learners
from benchmarks.continuous import problems, solved
from benchmarks.pools import set_constants

RUNS, NAME = 64, "mi/membership/losses"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memorised", description=__doc__)
    parser.add_argument("--group", default="HELD_OUT", choices=["HELD_OUT", "BUILT_ON"])
    parser.add_argument("--logs", type=int, default=3)
    parser.add_argument("--cache", help="a folder that keeps the truths for the next call")
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=VALUE")
    given, rows = parser.parse_args(), []
    set_constants(given.set)
    print("| Learner | RMSE | k-NN's RMSE | Ratio | Covered |\n" + "|---" * 5 + "|")
    for name, rate in problems(given.group):
        log = Memory(given.cache, verbose=0).cache(solved)(given.group, name, rate)[0]
        nats, found = pool_learners.information(log["loss"][..., None], log["member"]), []
        for start in range(0, RUNS * given.logs, RUNS):
            member, loss = (log[key][start : start + RUNS] for key in ("member", "loss"))
            runs = chaining.Runs(member=member, loss=loss, paired=log["paired"])
            ours = chaining.estimate(runs, NAME).by_example()
            columns = zip(loss.T, member.T, strict=True)
            peer = [mutual_info_classif(v[:, None], u, random_state=0)[0] for v, u in columns]
            errors = np.sqrt(2 * np.array([ours.divergence, peer])) - np.sqrt(2 * nats)
            covered = np.mean((ours.low <= nats) & (nats <= ours.high + 1e-3))
            found.append([*np.sqrt(np.mean(errors**2, axis=1)), covered])
        error, peers, covered = np.mean(found, axis=0)
        rows.append([error, peers, error / peers, covered])
        print(f"| {name}{f', unpaired {rate}' * bool(rate)} | {cells(rows[-1])} |", flush=True)
    print(f"| Mean | {cells(np.mean(rows, axis=0))} |")


def cells(row: list[float]) -> str:
    return " | ".join(f"{figure:.3f}" for figure in row)


if __name__ == "__main__":
    main()
