"""What a decoder of the mask shows that a run's outputs or weights reveal, at least."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from chaining.engine.inference.decoder import FOLDS, decode
from chaining.engine.inference.masks import mask_entropy
from chaining.engine.per_example.outputs import Items, Outputs
from estimators.arrays.labels import label_codes

NUMBERS = 60_000  # outputs that are decoded; more would narrow the margin very little
MOST_RUNS, FEWEST_COLUMNS = 400, 16
RUNS_PER_DIRECTION = 8
METHOD = "a decoder of the mask, scored on other runs"

Earnings = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""What each decoded chance earns, given its bit."""


@dataclass(frozen=True, eq=False)
class WeightDirections(Outputs):
    """The leading directions of the weights, as the output on every example or pair."""

    @property
    def columns(self) -> int:
        return self.design.runs.arrays["member"].shape[1] // (1 + self.pairs)

    @property
    def width(self) -> int:
        most = min(self.design.runs_per_pool, MOST_RUNS) // RUNS_PER_DIRECTION
        return int(np.clip(most, 1, self.array.shape[1]))

    def read(self, rows: np.ndarray, columns: np.ndarray) -> Items:
        offsets = self.array[rows] - self.array[rows].mean(axis=0)
        directions = np.linalg.eigh(offsets @ offsets.T)[1][:, None, -self.width :]
        bits, weights = self.bits(rows, columns)
        return Items(directions.repeat(bits.shape[1], axis=1), bits, weights)


def advantage(outputs: Outputs) -> float:
    """A floor on the mean over the columns of TV between V's laws on the two sides of U.

    It is the gap of a loss that is 1 where the decoder guesses "held out", and 0 elsewhere.
    """
    rate = outputs.design.rate

    def score(chances: np.ndarray, bits: np.ndarray) -> np.ndarray:
        return np.sign(chances - rate) * (bits - rate) / (2 * rate * (1 - rate))

    return max(0, *(_least(each, score, "advantage") for each in _sources(outputs)))


def whole_information(outputs: Outputs) -> float:
    """A floor in nats on I(all the outputs; U): the mask's entropy less the decoder's log loss."""

    def score(chances: np.ndarray, bits: np.ndarray) -> np.ndarray:
        return np.log(np.where(bits, chances, 1 - chances))

    least = max(_least(each, score, "whole") for each in _sources(outputs))
    return max(mask_entropy(outputs.design) + outputs.columns * least, 0)


def _sources(outputs: Outputs) -> list[Outputs]:
    """Weights and predictions determine the losses, so what those reveal counts too."""
    on = "loss-difference" if outputs.pairs else "losses"
    losses = Outputs(outputs.design, on, outputs.pairs)
    own = outputs.on in ("weights", "predictions")
    return [outputs] * own + [losses] * (outputs.design.runs.loss is not None)


def _least(outputs: Outputs, score: Earnings, task: str) -> float:
    """The lower end of the mean score, from some of the runs and columns."""
    design, whole = outputs.design, task == "whole"

    def find() -> float:
        if design.one_block:  # no run is independent of the others
            return -math.inf
        pools = [np.intersect1d(rows, design.distinct_runs) for rows in design.pool_rows]
        pools = [rows[np.argsort(design.units.turn[rows])][:MOST_RUNS] for rows in pools]
        most = NUMBERS * (1 + whole) / math.sqrt(outputs.width) / sum(map(len, pools))
        columns, found = outputs.at_random(max(int(most), FEWEST_COLUMNS)), []
        for rows in pools:
            values, bits, weights = outputs.read(rows, columns)
            fold = label_codes(design.units.blocks[rows]) % FOLDS
            found.append(
                weights * score(decode(values, bits, fold, design.rate, whole=whole), bits)
            )
        by_run, by_column = (np.vstack(found).mean(axis=axis) for axis in (1, 0))
        margin = design.units.margin(by_run - by_run.mean(), np.concatenate(pools))
        unread = (1 - len(columns) / outputs.columns) / len(columns)
        unread = design.units.quantile(len(columns) - 1) * by_column.std() * math.sqrt(unread)
        return float(by_run.mean()) - math.hypot(margin, unread)

    return design.remember((task, outputs.on, outputs.pairs), find)
