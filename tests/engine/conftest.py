import numpy as np
import pytest


@pytest.fixture
def paired_masks():
    def draw(rng, runs, pairs):
        second = rng.integers(2, size=(runs, pairs), dtype=bool)
        return np.stack([~second, second], axis=2).reshape(runs, -1)

    return draw


@pytest.fixture
def unpaired_masks():
    def draw(rng, runs, size, m):
        return rng.random((runs, size)).argsort(axis=1) < m

    return draw
