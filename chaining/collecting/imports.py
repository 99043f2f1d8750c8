"""A learner or a loss from an import path, for the command line."""

import ast
import pkgutil
import sys
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import cloudpickle

from chaining import shadowing
from chaining.errors import InputError


def import_object(path: str) -> Any:
    """What `package.name` or `module:name` refers to. The current folder is searched last."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(_unshadowed(path))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot import {path!r}: {error}. Give a path such as sklearn.linear_model.Ridge "
            "or my_module:learner"
        ) from None
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {path!r}: its module raised {error!r}") from None


def _unshadowed(path: str) -> str:
    """A user's module that is named like one of our packages is imported under another name."""
    name = path.replace(":", ".").partition(".")[0]
    if name not in shadowing.PACKAGES:
        return path
    alias = f"my_{name}_"
    if alias not in sys.modules:
        ours = shadowing.HOME.resolve()
        folders = [each for each in (str(Path.cwd()), *sys.path) if Path(each).resolve() != ours]
        found = PathFinder.find_spec(name, folders)
        spec = spec_from_file_location(alias, found.origin) if found and found.origin else None
        if spec is None or spec.loader is None:
            raise ImportError(f"the current folder has no module named {name!r}")
        module = sys.modules[alias] = module_from_spec(spec)
        spec.loader.exec_module(module)
        cloudpickle.register_pickle_by_value(module)  # no worker can import the alias
    return alias + path.removeprefix(name)


def import_learner(path: str, params: list[str]) -> Any:
    """A class, an estimator or a function, with its KEY=VALUE parameters set."""
    found, values = import_object(path), dict(map(_key_and_value, params))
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


def _key_and_value(text: str) -> tuple[str, Any]:
    """The value is a Python literal, or else the text itself."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--param takes KEY=VALUE, got {text!r}")
    try:
        return key.strip(), ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return key.strip(), value
