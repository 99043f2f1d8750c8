"""How a log's runs were drawn: its independent units, what bounds are conditional on, its gap."""

from functools import cached_property

import numpy as np

from chaining.engine.units import Units
from chaining.logs import Runs
from chaining.results import Gap

FEWEST_POOLS = 4  # with fewer, intervals are conditional on the pools at hand
CHUNK = 2_000_000  # array entries worked on at once


class Design:
    def __init__(self, runs: Runs, confidence: float, seed: int) -> None:
        # The log itself may have been drawn from this seed. A split must not follow its draws.
        seed = int(np.random.SeedSequence([seed, *b"chaining"]).generate_state(1)[0])
        self.runs, self.seed = runs, seed
        self.pool_count = int(runs.pools.max()) + 1
        per_pool = len(runs) / self.pool_count
        many_small = per_pool < 30 and self.pool_count >= max(16, 4 * per_pool)
        # Pools with few runs each are merged: their training sets are fresh samples.
        self.merged = runs.member is not None and (per_pool == 1 or many_small)
        self.conditional = runs.member is not None and not self.merged
        self.strata = runs.pools if self.conditional else np.zeros(len(runs), np.intp)
        self.units = Units(
            runs.pools if self.merged and per_pool > 1 else runs.blocks,
            self.strata,
            pools_vary=self.conditional and self.pool_count >= FEWEST_POOLS,
            confidence=confidence,
            seed=seed,
        )

    @cached_property
    def rate(self) -> float:
        """m/N."""
        return self.runs.m / self.runs.arrays["member"].shape[1]

    @cached_property
    def shuffle(self) -> np.ndarray:
        """A permutation of the runs within each pool, for the control."""
        order = np.argsort(self.strata, kind="stable")
        noise = np.random.default_rng([self.seed, 1]).random(len(order))
        shuffle = np.empty_like(order)
        shuffle[order] = np.argsort(self.strata + noise)
        return shuffle

    @cached_property
    def mean_losses(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each run's mean loss in training and out of it."""
        runs = self.runs
        if runs.loss is None or runs.member is None:
            if runs.train_loss is None or runs.test_loss is None:
                return None
            return runs.train_loss.astype(float), runs.test_loss.astype(float)
        inside = np.einsum("ij,ij->i", runs.loss, runs.member, dtype=float)
        sizes = np.count_nonzero(runs.member, axis=1)
        outside = runs.loss.sum(axis=1, dtype=float) - inside
        return inside / sizes, outside / (runs.member.shape[1] - sizes)

    @cached_property
    def gap(self) -> Gap | None:
        if self.mean_losses is None:
            return None
        gaps = self.mean_losses[1] - self.mean_losses[0]
        mean = float(gaps.mean())
        margin = self.units.margin(gaps - mean)
        return Gap(mean, (mean - margin, mean + margin))

    @property
    def notes(self) -> list[str]:
        if self.merged:
            return ["The pools have few runs each, so they are merged."]
        if self.conditional and not self.units.pools_vary:
            pools = "this pool" if self.pool_count == 1 else f"these {self.pool_count} pools"
            return [f"The gap is held-out minus training loss. All is conditional on {pools}."]
        return []
