"""Which examples each run trains on. Every draw follows from the seed and the run's index."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from chaining.arguments import Seed, count, seed
from chaining.errors import InputError
from chaining.logs.limits import MIN_RUNS, ONE_SPLIT, check_size

DESIGNS = ("paired", "unpaired", "fresh")
MAX_RUNS = 10**7
POOL_STREAM, RUN_STREAM, TRAJECTORY_STREAM = 0, 1, 2


@dataclass(frozen=True)
class Draw:
    """The random choices for one run."""

    index: int
    group: int  # its pool
    chosen: np.ndarray  # (m,) positions in the pool of its training examples
    seed: int  # for the learner's own randomness


@dataclass(frozen=True)
class SamplingDesign:
    """`pools` pools of `pool_size` examples. Run r trains on `m` examples of pool r mod `pools`.

    For fresh samples the pool is the population: runs draw from it with replacement.
    """

    design: str
    examples: int
    m: int
    pool_size: int
    pools: int
    seed: int

    @classmethod
    def checked(
        cls, design: str, examples: int, m: int, pool_size: int | None, pools: int, rng: Seed
    ) -> Self:
        if design not in DESIGNS:
            raise InputError(f"unknown design {design!r}; choose from {', '.join(DESIGNS)}")
        examples, m = count("the number of examples", examples), count("m", m)
        if pool_size is None:
            pool_size = 2 * m if design == "paired" else examples
        size, pools = count("pool_size", pool_size), count("pools", pools)
        return cls(design, examples, m, size, pools, seed(rng))

    def __post_init__(self) -> None:
        check_size(8 * max(self.m, self.examples), "the indices of the examples")
        if self.design == "paired" and self.pool_size != 2 * self.m:
            raise InputError("a paired pool holds 2m examples; leave out pool_size")
        if self.pool_size > self.examples:
            raise InputError(
                f"the pool needs {self.pool_size} examples (m = {self.m}, {self.design}), but "
                f"the data has {self.examples}; lower {'m' if self.paired else 'pool_size'}"
            )
        if self.design == "unpaired" and self.m >= self.pool_size:
            raise InputError(f"m = {self.m} leaves none of the pool's {self.pool_size} held out")
        if self.pools > 1 and self.fresh:
            raise InputError("fresh samples have no pools; leave out pools")
        if self.pools > 1 and self._takes_all:
            raise InputError("several unpaired pools need a pool_size below the size of the data")

    @property
    def paired(self) -> bool:
        return self.design == "paired"

    @property
    def fresh(self) -> bool:
        return self.design == "fresh"

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def checked_runs(self, runs: int, least: int = MIN_RUNS) -> int:
        runs = count("runs", runs)
        if runs == 1:
            raise InputError(f"runs is 1. {ONE_SPLIT}")
        if not max(least, self.pools) <= runs <= MAX_RUNS:
            raise InputError(
                f"runs must be from {max(least, self.pools)} (at least {least}, and one "
                f"for each pool) to {MAX_RUNS:,}, got {runs}"
            )
        size = self.m if self.fresh else self.pool_size
        check_size(runs * size, f"a log of {runs:,} runs and {size:,} examples")
        return runs

    def pool(self, group: int) -> np.ndarray:
        """(N,) the rows of the data that make up this pool."""
        if self._takes_all:
            return np.arange(self.examples)
        return self._rng(POOL_STREAM, group).choice(self.examples, self.pool_size, replace=False)

    def all_pools(self) -> np.ndarray:
        """(G, N) the rows of the data in each pool."""
        return np.stack([self.pool(group) for group in range(self.pools)])

    def draw(self, index: int) -> Draw:
        rng = self._rng(RUN_STREAM, index)
        if self.paired:
            chosen = 2 * np.arange(self.m) + rng.integers(2, size=self.m)
        else:
            chosen = rng.choice(self.pool_size, self.m, replace=self.fresh)
        return Draw(index, index % self.pools, chosen, int(rng.integers(2**31)))

    def trajectory_rng(self, index: int) -> np.random.Generator:
        """For a run's minibatches and noise, which must be independent of its mask."""
        return self._rng(TRAJECTORY_STREAM, index)

    @property
    def _takes_all(self) -> bool:
        return not self.paired and self.pool_size == self.examples

    def _rng(self, stream: int, index: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, index)))
