"""The hashes in folders of format 1. They miss much of a learner, so no new folder gets them."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import narwhals as nw
import numpy as np

from chaining.collecting.fingerprint import digest, plain_parts
from chaining.collecting.state import INCIDENTAL, instructions


def weak_fingerprint(thing: Any) -> str | None:
    home = getattr(getattr(thing, "func", thing), "__module__", None)
    return digest(thing, partial(_weak_parts, home=home))


def _weak_parts(thing: Any, home: str | None) -> Any:
    """Functions are opened only in `home`, the learner's own module."""
    kind = type(thing).__qualname__
    match thing:
        case list() | tuple() | Mapping() | np.ndarray():
            return plain_parts(thing)
        case set() | frozenset():
            return sorted(map(repr, thing))
        case partial():
            return thing.func, thing.args, thing.keywords
        case MethodType():
            return thing.__func__, thing.__self__
        case CodeType():
            return thing.co_code, thing.co_consts, thing.co_names
        case FunctionType() if thing.__module__ == home:
            return thing.__code__, thing.__defaults__, thing.__kwdefaults__, _outer_variables(thing)
        case FunctionType() | type() | ModuleType():
            return [thing.__name__]
    if hasattr(thing, "get_params"):
        params = thing.get_params(deep=False)
        return kind, {key: params[key] for key in params.keys() - INCIDENTAL}
    if hasattr(thing, "tocsr") or nw.dependencies.is_into_dataframe(thing):
        return plain_parts(thing)
    if hasattr(thing, "__array__"):
        return [np.asarray(thing.detach().cpu() if hasattr(thing, "detach") else thing)]
    if type(thing).__repr__ is object.__repr__:
        return kind, getattr(thing, "__dict__", None)
    return [re.sub(r" at 0x[0-9a-fA-F]+", "", repr(thing))]


def _outer_variables(function: FunctionType) -> dict[str, Any]:
    """The outer variables that a function reads, without those that it assigns or appends to."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    outer = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    read: set[str] = set()
    written: set[str] = set()
    for this, following in pairwise(instructions(function.__code__)):
        if this.opname.endswith(("_GLOBAL", "_DEREF")):
            appends = following.argval == "append" and following.opname.endswith(("ATTR", "METHOD"))
            (written if appends or this.opname.startswith("STORE") else read).add(this.argval)
    return {name: outer[name] for name in (read - written) & outer.keys()}
