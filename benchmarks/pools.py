"""Bounds on single examples and pairs: accuracy against exact values, speed and scale.

`python -m benchmarks.pools [accuracy] [speed] [scale] [NAME=VALUE …]`

NAME=VALUE changes a constant of the methods on outputs, to see what it costs.
"""

import sys
import time
import timeit
from ast import literal_eval
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import rel_entr, softmax
from sklearn.metrics import mutual_info_score

import chaining
from benchmarks.timing import peak_memory
from chaining.engine import examples
from chaining.engine.per_example import averages, rates
from chaining.engine.per_example.methods import counts, ranks
from estimators.membership import mixture
from estimators.membership import ranks as rank_model
from toys import ErrorRates

DIFFERENCE = "mi/pair/loss-difference"
MIXED = {(0.01, 0.02): 0.3, (0.3, 0.4): 0.6, (0, 0.85): 0.1}
REPEATS = 20

Problem = tuple[str, str, Callable[[int], dict], float]  # title, bound, log by seed, truth


def set_constants(settings: list[str]) -> None:
    """Each setting is NAME=VALUE."""
    modules = examples, averages, rates, counts, ranks, mixture, rank_model
    for name, value in (each.split("=") for each in settings):
        setattr(next(each for each in modules if hasattr(each, name)), name, literal_eval(value))


def _errors(title: str, shares: dict, pairs: int, runs: int, coupling: float = 0) -> Problem:
    toy = ErrorRates.mixture(shares, pairs, coupling=coupling)
    title = f"{title}; {pairs:,} pairs, {runs:,} runs"
    return title, DIFFERENCE, partial(toy.sample, runs), toy.loss_difference_bound


def _classes(
    title: str, boost: float, jitter: float, classes: int = 10, pairs: int = 250, runs: int = 100
) -> Problem:
    """Training raises the score of an example's label by about `boost`, and shakes all scores."""
    rng = np.random.default_rng(0)
    label = np.eye(classes)[rng.integers(classes, size=2 * pairs)]
    scores = 1.5 * rng.normal(size=label.shape) + 5 * label
    moved = boost * rng.exponential(size=(2 * pairs, 1)) * label
    out = softmax(scores, axis=1)
    trained = softmax(scores + moved + jitter * rng.normal(size=label.shape), axis=1)
    laws = np.stack([a[::2, :, None] * b[1::2, None] for a, b in ((trained, out), (out, trained))])
    twice = rel_entr(laws, laws.mean(axis=0)).sum(axis=(0, 2, 3))

    def sample(seed: int) -> dict:
        rng = np.random.default_rng(seed)
        member = (rng.integers(2, size=(runs, pairs, 1)) == np.arange(2)).reshape(runs, -1)
        below = np.where(member[..., None], trained.cumsum(1), out.cumsum(1))[..., :-1]
        pred = (rng.random((*member.shape, 1)) > below).sum(axis=2)
        return {"pred": pred, "member": member, "paired": True}

    title = f"f-CMI, {classes} classes, {title}; {pairs} pairs, {runs} runs"
    return title, "mi/pair/predictions", sample, float(np.sqrt(twice.clip(0)).mean())


def _shifts(runs: int) -> Problem:
    """Training moves the losses of half of the examples up, and those of the others down."""

    def sample(seed: int) -> dict:
        rng = np.random.default_rng(seed)
        member = rng.random((runs, 200)).argsort(axis=1) < 100
        return {
            "loss": 0.8 * rng.random(member.shape) + 0.1 * (member ^ (np.arange(200) < 100)),
            "member": member,
        }

    return f"W1 of shifts both ways; {runs} runs", "wasserstein/membership/losses", sample, 0.1


def problems() -> Iterator[Problem]:
    for pairs, runs in ((3000, 30), (40, 30), (200, 6), (3, 300), (200, 1000)):
        yield _errors("mixed", MIXED, pairs, runs)
    for pairs in (3000, 40):
        yield _errors("no information", {(0.3, 0.3): 1}, pairs, 30)
    yield _errors("rare errors", {(0, 0.02): 1}, 250, 10)
    yield _errors("leaning both ways", {(0.3, 0.45): 0.5, (0.45, 0.3): 0.5}, 500, 30)
    yield _errors("coupled", MIXED, 1000, 30, coupling=0.7)
    yield _classes("the label gains", 1.5, 0)
    yield _classes("all classes move", 1, 0.7)
    yield _classes("no information", 0, 0)
    # Where one method gives way to another.
    yield _errors("mixed", MIXED, 100, 1400)
    yield _errors("slightly coupled", MIXED, 1000, 30, coupling=0.25)
    yield _classes("the label gains", 1.5, 0, classes=40, pairs=50)
    yield from map(_shifts, (30, 60))


def _estimate(log: object, name: str = DIFFERENCE, **options: str) -> chaining.Bound:
    return chaining.estimate(log, name, loss_range=(0, 1), **options).bounds[0]


def accuracy() -> None:
    print("| Problem | Truth | Bias | RMSE | Coverage | Plain, one log |\n" + "|---" * 6 + "|")
    for title, name, sample, truth in problems():
        found = [_estimate(sample(seed), name) for seed in range(REPEATS)]
        errors = np.array([each.value for each in found]) - truth
        covered = sum(each.interval[0] <= truth <= each.interval[1] for each in found)
        plain = _estimate(sample(0), name, method="plain").value
        print(
            f"| {title} | {truth:.3f} | {errors.mean():+.3f} | {np.sqrt(np.mean(errors**2)):.3f} "
            f"| {covered}/{REPEATS} | {plain:.3f} |",
            flush=True,
        )


def _seconds(job: Callable[[], object], repeats: int = 2) -> float:
    """The least processor time of a call, which other work on the machine hardly changes."""
    return min(timeit.repeat(job, timer=time.process_time, number=1, repeat=repeats))


def _loop(differences: np.ndarray, bits: np.ndarray) -> list[float]:
    return [mutual_info_score(*pair) for pair in zip(differences, bits, strict=True)]


def speed() -> None:
    toy = ErrorRates.mixture(MIXED, 3000)
    log = toy.sample(40, 0)
    columns = np.diff(log["loss"])[:, ::2].T.astype(int), log["member"][:, ::2].T
    ours, peer = _seconds(partial(_estimate, log), 10), _seconds(partial(_loop, *columns), 2)
    print(
        f"40 masks of 3,000 pairs: {ours:.3f} s. That is {peer / ours:.0f}x `mutual_info_score`, "
        f"or {peer / 2 / ours:.0f}x if it used two cores perfectly; the target is 20x"
    )
    rng, rates = np.random.default_rng(0), np.where(log["member"], *toy.rates.T)
    steps = np.linspace(0.02, 1, 50)
    losses = rng.random(rates.shape) < 0.5 + (rates - 0.5) * steps[:, None, None]
    together = _seconds(partial(_estimate, log | {"loss": losses, "step": steps}))
    apart = _seconds(lambda: [_estimate(log | {"loss": loss}) for loss in losses])
    print(f"50 checkpoints: {together:.1f} s, {apart / together:.1f}x 50 calls; the target is 3x")


def scale() -> None:
    print("| Losses | Runs | Examples | Log, MB | Seconds | Peak, MB |\n" + "|---" * 6 + "|")
    for kind, name in (("0/1", DIFFERENCE), ("continuous", f"{DIFFERENCE}/chained")):
        for runs, pairs in ((100, 5000), (100, 50_000), (1000, 5000), (10_000, 500)):
            log = ErrorRates.mixture(MIXED, pairs).sample(runs, 0)
            noise = np.random.default_rng(0).random(log["loss"].shape, np.float32)
            log["loss"] = log["loss"] > 0 if kind == "0/1" else noise * log["loss"].astype("f4")
            job = partial(_estimate, chaining.Runs(**log), name)
            size = (log["loss"].nbytes + log["member"].nbytes) / 1e6
            figures = f"{size:.0f} | {_seconds(job):.1f} | {peak_memory(job) / 1e6:.0f}"
            print(f"| {kind} | {runs:,} | {2 * pairs:,} | {figures} |", flush=True)


if __name__ == "__main__":
    set_constants([each for each in sys.argv[1:] if "=" in each])
    asked = [each for each in sys.argv[1:] if "=" not in each]
    for part in (accuracy, speed, scale):
        if part.__name__ in asked or not asked:
            part()
