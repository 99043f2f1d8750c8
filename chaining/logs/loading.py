"""Read a log from wherever it is."""

import os
from pathlib import Path
from typing import Any

from chaining.errors import InputError
from chaining.logs import npz
from chaining.logs.runs import Runs


def load(source: Any) -> Runs:
    """Read a log from a file, a folder or a data frame. A `Runs` is returned as it is."""
    if isinstance(source, Runs):
        return source
    path = Path(os.fspath(source))
    try:
        arrays: dict[str, Any] = npz.read_folder(path) if path.is_dir() else npz.read(path)
        return Runs(**arrays)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
