"""A data set from a table, and a learner from an import path, for the command line."""

import ast
import pkgutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from chaining.collecting.data import Data
from chaining.errors import InputError
from chaining.logs import tables
from chaining.logs.delimited import column_key

INDEX_COLUMNS = {"", "unnamed: 0", "__index_level_0__"}  # how pandas saves its row numbers


def read_data(path: Path, target: str, drop: list[str]) -> Data:
    """Every other column is a feature. If some hold text, the features are an array of objects."""
    target, dropped = column_key(target), set(map(column_key, drop))

    def choose(keys: list[str]) -> set[str]:
        if unknown := sorted((dropped | {target}) - set(keys)):
            raise InputError(f"{path} has no column {unknown[0]!r}; it has {', '.join(keys[:30])}")
        if not (features := set(keys) - dropped - INDEX_COLUMNS - {target}):
            raise InputError(f"{path} has no column of features beside {target!r}")
        return features | {target}

    with tables.errors_reported(str(path)):
        table = tables.read_file(path, {target}, choose)
        columns = {
            name: table.text(name) if table.is_categorical(name) else table.numbers(name)
            for name in table.columns
        }
    y = columns.pop(target)
    return Data.checked(np.column_stack(list(columns.values())), y)


def import_object(path: str) -> Any:
    """What `package.name` or `module:name` refers to. The current folder is searched last."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot import {path!r}: {error}. Give a path such as sklearn.linear_model.Ridge "
            "or my_module:learner"
        ) from None


def import_learner(path: str, params: list[str]) -> Any:
    """A class, an estimator or a function, with its KEY=VALUE parameters set."""
    found, values = import_object(path), dict(map(_parameter, params))
    if not values and not isinstance(found, type):
        return found
    try:
        if isinstance(found, type):
            return found(**values)
        return found.set_params(**values) if hasattr(found, "fit") else partial(found, **values)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"cannot set up {path}: {error}") from None


def send_local_modules() -> None:
    """Have the modules imported from the current folder travel to workers, which may lack them."""
    for name, module in list(sys.modules.items()):
        if getattr(module, "__file__", None) == str(Path.cwd() / f"{name}.py"):
            cloudpickle.register_pickle_by_value(module)


def _parameter(text: str) -> tuple[str, Any]:
    """The value is a Python literal, or else the text itself."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--param takes KEY=VALUE, got {text!r}")
    try:
        return key.strip(), ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return key.strip(), value
