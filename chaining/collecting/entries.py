"""What a run hands back, as its part of the log."""

from typing import Any

import numpy as np

from chaining.collecting.design import Draw, SamplingDesign
from chaining.errors import InputError
from chaining.logs.shapes import as_numeric, check_finite
from chaining.logs.stack import RunEntry
from chaining.logs.tensors import untensored


def measurement(examples: int, loss: Any = None, pred: Any = None, w: Any = None) -> RunEntry:
    """Checked copies of the losses and predictions on the pool's `examples`, and of the weights."""
    given = {"loss": loss, "pred": pred, "w": w}
    found = {name: _checked_copy(name, value) for name, value in given.items() if value is not None}
    if not found:
        raise InputError("nothing was recorded: give `loss`, `pred` or `w`")
    for name, most_axes in (("loss", 1), ("pred", 2)):
        shape = found[name].shape if name in found else (examples,)
        if shape[:1] != (examples,) or len(shape) > most_axes:
            raise InputError(
                f"`{name}` has shape {shape}, but needs one entry for each of the pool's "
                f"{examples} examples, trained on or not"
            )
    if "w" in found:
        found["w"] = found["w"].ravel()
    return found


def entry(
    design: SamplingDesign, draw: Draw, measured: RunEntry, pools: np.ndarray | None
) -> RunEntry:
    """Add what the run trained on. `measured` may have a leading axis of checkpoints."""
    if not design.fresh:
        member = np.zeros(design.pool_size, bool)
        member[draw.chosen] = True
        group = {"group": np.array(draw.group)} if design.pools > 1 else {}
        return measured | {"member": member} | group
    if "w" not in measured:
        raise InputError("fresh samples need the learner's weights; else use a pool design")
    assert pools is not None
    kept: RunEntry = {name: measured[name] for name in ("w", "step") if name in measured}
    if "loss" in measured:
        kept["train_loss"] = measured["loss"][..., draw.chosen].mean(axis=-1)
        kept["test_loss"] = measured["loss"].mean(axis=-1)
    return kept | {"s": pools[0, draw.chosen]}


def shared_pools(design: SamplingDesign, pools: np.ndarray | None) -> dict[str, Any]:
    """The log's `x` and `example`. Fresh samples have neither, as each run holds its own sample."""
    if not design.fresh:
        return {"x": pools, "example": design.all_pools()}
    if pools is None:
        raise InputError(
            "fresh samples are stored in the log, so they need the examples as a dense array "
            "of finite numbers; else use a pool design"
        )
    return {}


def _checked_copy(name: str, value: Any) -> np.ndarray:
    value = untensored(value)
    array = as_numeric(name, value)
    if name == "loss" and array.shape[1:] == (1,):
        array = array[:, 0]
    if name == "pred" and (labels := np.asarray(value)).dtype.kind in "OSUT":
        # Class names get their codes once every run is in, so that all runs agree on them.
        return np.array(labels.tolist())
    axes = ("d" if name == "w" else "N") + "c" * array.ndim  # for the message, which names N alone
    check_finite(name, array, axes[: array.ndim])
    return array.copy()
