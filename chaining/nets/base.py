"""What every net offers: a sequence of ever finer partitions of the hypotheses."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Level:
    """One partition of n hypotheses. Only the K occupied cells are stored.

    Attributes:
        cells: (n,) labels from 0 to K − 1.
        points: (K, d) the representative of each cell.
        radius: ε_k. No hypothesis is further than this from its representative.
    """

    cells: np.ndarray
    points: np.ndarray
    radius: float


class Net(ABC):
    """A sequence of ε-nets. Level 0 is a single point."""

    fixed: bool = True
    """Whether the net was chosen without looking at the runs."""

    convex: bool = True
    """Whether a representative may move to its cell's centroid, off the net's own points."""

    nested: bool = True
    """Whether each cell lies inside one cell of the level above."""

    depth: int
    """The last level that `levels` yields."""

    log_branching: float
    """The log of the most cells that can meet one cell of the level above; inf if unknown."""

    shrink: float
    """Past `depth`, each radius is at most this times the one before; 1 if the net just ends."""

    @abstractmethod
    def levels(self, hypotheses: np.ndarray) -> Iterator[Level]:
        """Levels 0 to `depth` of an (n, d) array, computed as they are asked for.

        Raises InputError, naming the row, for a hypothesis outside the net's domain.
        """
