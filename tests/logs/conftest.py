import numpy as np
import pytest


@pytest.fixture
def pool():
    """The arrays of a sound paired log: 12 runs on 40 pairs."""
    rng = np.random.default_rng(0)
    first = rng.random((12, 40)) < 0.5
    member = np.stack([first, ~first], axis=-1).reshape(12, 80)
    return {"member": member, "loss": rng.random((12, 80)).round(4), "paired": True}


@pytest.fixture
def frame(pool):
    """The same log as a long table."""
    import pandas as pd

    run, example = np.indices((12, 80)).reshape(2, -1)
    columns = {"member": pool["member"].ravel().astype(int), "loss": pool["loss"].ravel()}
    return pd.DataFrame({"run": run, "example": example, "pair": example // 2, **columns})
