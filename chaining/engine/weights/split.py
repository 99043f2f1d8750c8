"""Runs that choose a net and its levels, and the other runs, which evaluate them."""

import math
from dataclasses import replace

import numpy as np

from chaining.engine.weights.channel import Data

FEWEST_TO_SPLIT = 8  # blocks in each pool; with fewer there is nothing to fit a net on
MAX_FITTED = 50_000
MAX_PROBED = 2_000  # runs that choose the levels, unless the divergence is MI
CERTIFIED_TERMS = 64  # a chain's terms share the risk that their certified limits fail


class Split:
    """Parts of the runs by name: "whole", and if there are enough, "fit", "probe" and "test".

    "levels" is the whole again, for a chain through every level of a declared net.
    """

    def __init__(self, whole: Data) -> None:
        turn, risk = whole.units.turn, whole.risk / CERTIFIED_TERMS
        everything = np.arange(len(turn))
        self.rows = {"whole": everything, "levels": everything}
        self._data = {"whole": whole, "levels": replace(whole, risk=risk)}
        self.possible = turn.max() + 1 >= FEWEST_TO_SPLIT * (whole.units.pools.max() + 1)
        stride = max(2 if len(turn) <= 2 * MAX_PROBED else 4, math.ceil(len(turn) / MAX_FITTED))
        self.rows["fit"] = np.flatnonzero(turn % stride == 0) if self.possible else everything
        self.rows["test"] = np.flatnonzero(turn % stride)
        thinning = math.ceil(len(self.rows["fit"]) / MAX_PROBED)
        self.rows["probe"] = np.flatnonzero(turn % (stride * thinning) == 0)

    def data(self, part: str) -> Data:
        if part not in self._data:
            self._data[part] = self._data["levels"].take(self.rows[part], quick=part != "test")
        return self._data[part]
