"""A folder that runs are written to one by one, by any number of processes at once."""

import hashlib
import json
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from chaining.errors import InputError
from chaining.logs import npz
from chaining.logs.atomic import atomic_file
from chaining.logs.limits import MIN_RUNS
from chaining.logs.runs import Runs
from chaining.logs.shapes import AXES
from chaining.logs.stack import Entry, Stack

PLAN = "plan.json"
POOLS = "pools.npz"
MAX_PLAN_BYTES = 2**20
RUN_NAMES = (*(name for name in AXES if name != "x"), "plan")


@dataclass(frozen=True)
class Folder:
    """`plan.json`, `pools.npz`, and for each run `run-N.npz`, or `run-N.failed` with its error."""

    path: Path
    runs: int  # planned
    settings: dict[str, Any]  # whatever makes runs comparable

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            with (path / PLAN).open("rb") as file:
                plan = json.loads(file.read(MAX_PLAN_BYTES))
            npz.check_format(plan["format"], path)
            return cls(path, int(plan["runs"]), dict(plan["settings"]))
        except InputError:
            raise
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise InputError(f"{path / PLAN} is cut off or damaged: {error!r}") from None

    def start(self, x: np.ndarray | None) -> None:
        """Create the folder, or resume it, perhaps with more runs. Refuse any other content."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            in_use = any(self.path.glob("[!.]*"))
        except OSError as error:
            raise InputError(f"cannot make the folder {self.path}: {error.strerror}") from None
        if not in_use or self._planned() < self.runs:
            plan = {"format": npz.FORMAT, "runs": self.runs, "settings": self.settings}
            with atomic_file(self.path / PLAN) as file:
                file.write(json.dumps(plan, indent=2).encode())
        if x is not None and not (self.path / POOLS).exists():
            npz.write(self.path / POOLS, {"x": x})

    def is_finished(self, index: int) -> bool:
        return self._file(index, "npz").exists()

    def write(self, index: int, entry: Entry) -> None:
        if not self.is_finished(index):
            npz.write(self._file(index, "npz"), entry | {"plan": self._digest})
        self._file(index, "failed").unlink(missing_ok=True)

    def write_failure(self, index: int, traceback: str) -> None:
        with atomic_file(self._file(index, "failed")) as file:
            file.write(traceback.encode(errors="replace"))

    def load(self) -> Runs:
        """All planned runs. Of an unfinished folder, those before the first that is missing."""
        self._refuse_failures()
        ready = next(i for i in count() if i >= self.runs or not self.is_finished(i))
        if ready < self.runs:
            self._report_unfinished(ready)
        stack = Stack(ready)
        for index in range(ready):
            stack.put(index, self._read(index))
        pools = npz.read(self.path / POOLS, ("x",)) if (self.path / POOLS).exists() else {}
        return stack.finish(**pools, paired=self.settings.get("design") == "paired")

    @cached_property
    def _digest(self) -> np.ndarray:
        """Stored with each run, so that runs of different plans can never be mixed."""
        text = json.dumps(self.settings, sort_keys=True)
        return np.frombuffer(hashlib.sha256(text.encode()).digest(), np.uint8)

    def _file(self, index: int, suffix: str) -> Path:
        return self.path / f"run-{index:06d}.{suffix}"

    def _planned(self) -> int:
        """The number of runs planned by whoever started this folder with the same settings."""
        if not (self.path / PLAN).exists():
            raise InputError(f"{self.path} is not empty and holds no runs; choose a new folder")
        old = self.open(self.path)
        keys = sorted(old.settings.keys() | self.settings.keys())
        changes = [
            f"{key} was {old.settings.get(key)!r} and is now {self.settings.get(key)!r}"
            for key in keys
            if old.settings.get(key) != self.settings.get(key)
        ]
        if changes:
            raise InputError(
                f"cannot resume {self.path} with other data or settings: {'; '.join(changes)}. "
                "Nothing was overwritten; choose a new folder"
            )
        return old.runs

    def _read(self, index: int) -> Entry:
        file = self._file(index, "npz")
        try:
            entry = npz.read(file, RUN_NAMES)
            if entry.pop("plan", np.array([])).tobytes() != self._digest.tobytes():
                raise InputError(f"{file} was not recorded with the settings in {PLAN}")
        except InputError as error:
            raise InputError(f"{error}. Delete that file and resume to repeat the run") from None
        return entry

    def _refuse_failures(self) -> None:
        marks = (re.fullmatch(r"run-([0-9]+)\.failed", file.name) for file in self.path.iterdir())
        failed = sorted(int(mark[1]) for mark in marks if mark)
        if failed := [index for index in failed if not self.is_finished(index)]:
            raise InputError(
                f"{len(failed)} run(s) in {self.path} failed: {', '.join(map(str, failed[:10]))}. "
                "Leaving them out would bias the bounds. The first error is in "
                f"{self._file(failed[0], 'failed')}; resume to try them again"
            )

    def _report_unfinished(self, ready: int) -> None:
        state = f"{self.path} is unfinished: run {ready} of the {self.runs} planned is missing"
        if ready < MIN_RUNS:
            raise InputError(f"{state}, which leaves too few runs before it; resume it")
        warnings.warn(f"{state}, so only the {ready} runs before it are used", stacklevel=4)
