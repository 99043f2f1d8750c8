"""Make sure that a folder is resumed by the learner that began it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from chaining.collecting.data import LearnerData
from chaining.collecting.fingerprint import fingerprint
from chaining.collecting.format_1 import weak_fingerprint
from chaining.collecting.learners import unfitted
from chaining.collecting.losses import LOSSES
from chaining.collecting.trainer import Trainer
from chaining.errors import InputError
from chaining.logs.folder import Folder
from chaining.logs.stack import RunEntry

REPEATS = 8  # finished runs to train again, where hashes cannot tell
REPEAT_TOLERANCE = 1e-6  # of a repeated array, as a fraction of its largest value
HASHED = ("data", "learner", "loss", "weights")

Repeat = Callable[[list[int]], dict[int, RunEntry]]


def identity(trainer: Trainer, data: LearnerData, tag: str | None) -> dict[str, Any]:
    """The settings that tell learners apart. A hash that cannot be had is None."""
    rule, weights = trainer.loss.rule, trainer.weights
    return {
        "data": fingerprint((data.X, data.y)),
        "learner": fingerprint(unfitted(trainer.learner)) if tag is None else "tagged",
        "loss": fingerprint(rule) if callable(rule) else rule,
        "weights": fingerprint(weights) if callable(weights) else bool(weights),
        "tag": tag if tag is None else str(tag),
    }


def resumed(
    folder: Folder, trainer: Trainer, data: LearnerData, x: np.ndarray | None, repeat: Repeat
) -> Folder:
    """How to go on with a folder that has been begun. `repeat` trains runs and saves nothing.

    A folder of format 1 has weaker hashes, and a `tag` that is new has none to be compared with.
    There the learner has to repeat some finished runs, and the folder keeps its settings.
    """
    old, new = Folder.open(folder.path).settings, folder.settings
    tag, is_format_1 = new["tag"], "learner" in old and "tag" not in old
    if not is_format_1 and (tag is None or old.get("tag") is not None):
        _check_hashes(folder, old)
        return folder
    # The hashes are taken over from the folder, and all other settings must be equal.
    functions = [key for key in ("loss", "weights") if old.get(key) not in (*LOSSES, True, False)]
    unchecked = ["learner", "tag", *functions, *["data"] * is_format_1]
    kept = {key: value for key, value in new.items() if key != "tag"}
    adopted = replace(folder, settings=kept | {key: old[key] for key in unchecked if key in old})
    adopted.check_resumable()
    same_data = old["data"] in (new["data"], weak_fingerprint((data.X, data.y)))
    if not same_data:  # the same table may now be read with other types, so compare values
        adopted.check_examples(x)
    elif tag == old["learner"] and not functions:  # the tag is the very hash that is stored
        return adopted
    parts = {"learner": trainer.learner, "loss": trainer.loss.rule, "weights": trainer.weights}
    hashed = all(old[key] == weak_fingerprint(parts[key]) for key in ("learner", *functions))
    finished = dict(islice(adopted.finished(), max(REPEATS, new["pools"])))
    vouched = same_data and (hashed or tag is not None)
    if not finished and not vouched:
        folder.check_resumable()  # with no run to repeat, refuse it for its hashes
    _check_repeated(folder, finished, repeat, vouched)
    return adopted


def _check_hashes(folder: Folder, old: dict[str, Any]) -> None:
    """Refuse an untagged learner whose hash is missing or differs, and suggest a tag."""
    new = folder.settings
    if new["tag"] is not None or "learner" not in old:
        return
    if unknown := [key for key in HASHED if new[key] is None]:
        raise InputError(
            f"cannot resume {folder.path}: the {unknown[0]} cannot be pickled, so nothing shows "
            "that it is unchanged. If it is, pass a `tag` (--tag) to say so"
        )
    if [key for key in new if new[key] != old.get(key)] == ["learner"]:
        raise folder.mismatch(
            "the learner's parameters, code, state or scikit-learn version differ",
            advice=". If it still learns the same, pass a `tag` (--tag) to say so",
        )


def _check_repeated(
    folder: Folder, finished: dict[int, RunEntry], repeat: Repeat, vouched: bool
) -> None:
    """Refuse a learner that does not reproduce the finished runs.

    A learner whose own repeats differ cannot be tested so. It passes if a hash or a tag has
    `vouched` for it.
    """
    again = repeat(list(finished))
    for index, entry in finished.items():
        if name := _differing(entry, again[index]):
            if vouched and _differing(again[index], repeat([index])[index]):
                return
            raise folder.mismatch(
                f"trained again, run {index} has another `{name}`, so this is another learner or "
                "other data"
            )


def _differing(stored: RunEntry, found: RunEntry) -> str | None:
    # Weights that no longer pass their check are absent, and the log then drops them.
    names = [name for name in stored if name in found or name != "w"]
    return next((name for name in names if not _is_close(stored[name], found.get(name))), None)


def _is_close(stored: np.ndarray, found: np.ndarray | None) -> bool:
    if found is None or stored.shape != found.shape:
        return False
    if stored.dtype.kind != "f" or found.dtype.kind != "f":
        return np.array_equal(stored, found)
    return bool(np.abs(stored - found).max() <= REPEAT_TOLERANCE * np.abs(stored).max())
