"""Accuracy and coverage on learners with many weights, in each divergence and view that is known.

python -m benchmarks.many_weights [NAME ...] --runs 1500 --seeds 3

Truths are kept in many/truths.json. Delete a learner's line there to derive it afresh.
"""

import argparse
import json
import math
import time
from collections import Counter
from pathlib import Path

import numpy as np

import chaining
from benchmarks.learners import XI, misses
from benchmarks.many.channels import CHANNELS
from benchmarks.many.families import FAMILIES
from benchmarks.many.held_out import HELD_OUT
from benchmarks.many.kinds import KINDS
from benchmarks.many.variants import VARIANTS

STORE = Path(__file__).with_name("many") / "truths.json"
DEVELOPMENT = FAMILIES | VARIANTS | KINDS | CHANNELS
PROBLEMS = DEVELOPMENT | HELD_OUT
TOLERANCE = 0.01  # of a truth from Monte Carlo


def truths(name: str) -> dict[str, float]:
    stored = json.loads(STORE.read_text(encoding="utf-8"))
    if name not in stored:
        stored[name] = {key: round(each, 4) for key, each in PROBLEMS[name].truths().items()}
        lines = [f'"{key}": {json.dumps(stored[key])}' for key in PROBLEMS if key in stored]
        STORE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    return stored[name]


def answers(name: str, runs: int, seed: int, only: str = "") -> list[tuple[chaining.Bound, float]]:
    """The bounds whose names hold `only`, on one fresh log, each with its truth."""
    known = {f"{key}/weights": truth for key, truth in truths(name).items() if only in key}
    log = chaining.Runs(**PROBLEMS[name].sample(runs, np.random.default_rng([seed, runs])))
    report = chaining.estimate(log, list(known), xi=XI, rng=seed) if known else {}
    return [(report[key], truth) for key, truth in known.items()]


def outcome(bound: chaining.Bound, truth: float, slack: float) -> str:
    if misses(bound, truth * (1 + slack / 2), TOLERANCE + slack / 2):
        return "miss"
    if bound.status != "estimate":
        return bound.status
    return "within 10%" if abs(bound.value / truth - 1) <= 0.1 else "off by more"


def shown(bound: chaining.Bound, truth: float) -> str:
    """The answer as multiples of the truth, where that is finite."""
    unit = truth if truth < math.inf else 1
    if bound.value is None:
        return f"≥ {bound.at_least / unit:.2f}" if bound.at_least is not None else "∞"
    low, high = np.divide(bound.interval, unit)
    return f"{bound.value / unit:.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a part of a learner's name")
    parser.add_argument("--runs", type=int, default=1500)
    parser.add_argument("--seeds", type=int, default=1, help="logs for each learner")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--bound", default="", help="a part of a bound's name")
    parser.add_argument("--held-out", action="store_true", help="the held-out learners instead")
    options, tally = parser.parse_args(), Counter[str]()
    for name, problem in (HELD_OUT if options.held_out else DEVELOPMENT).items():
        if options.names and not any(part in name for part in options.names):
            continue
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            start = time.process_time()
            found = answers(name, options.runs, seed, options.bound)
            print(f"{name}, seed {seed}: {time.process_time() - start:.1f} s with the training")
            for bound, truth in found:
                tally[kind := outcome(bound, truth, problem.slack)] += 1
                print(f"  {bound.name:32}{truth:8.3f}  {shown(bound, truth):22}{kind}", flush=True)
    shares = (f"{kind} {count / tally.total():.0%}" for kind, count in tally.most_common())
    print(f"{tally.total()} answers: {', '.join(shares)}")


if __name__ == "__main__":
    main()
