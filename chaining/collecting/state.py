"""A hash of an object's whole state, code included, that is the same in every process.

A pickle holds what an object is made of. Its bytes also depend on where code is stored, on
addresses in memory and on the order of sets, so pickle's own hooks replace those parts.
"""

import copy
import dis
import hashlib
import inspect
import sys
import sysconfig
from abc import ABC
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import joblib
import numpy as np

from chaining.logs.tensors import is_tensor, untensored

# Parameters of an estimator that change how it runs, and not what it learns.
INCIDENTAL = {"n_jobs", "verbose"}
CACHED_FUNCTION = type(cache(len))


class _Blank(ABC):
    field: int


def _class_notes() -> set[str]:
    """The names that this Python adds to a class on its own, as it is defined, read and copied."""
    inspect.get_annotations(_Blank)  # each of these two calls caches something on the class
    copy.copy(_Blank())
    from_source = {"__module__", "__abstractmethods__", "__static_attributes__"}
    return vars(_Blank).keys() - from_source


CLASS_NOTES = _class_notes()
# Where a module is stored and what it has warned of, by the names of the language reference.
MODULE_NOTES = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__", "__doc__"),
    *("__annotations__", "__annotate__", "__warningregistry__"),
}


def state_hash(thing: Any) -> bytes:
    """Raises whatever pickling does, for an object that holds a lock or a connection, say."""
    digest = hashlib.sha256()
    function = getattr(thing, "func", thing)
    home = function.__module__ if isinstance(function, FunctionType) else "__main__"
    _Pickler(SimpleNamespace(write=digest.update), home).dump(thing)
    return digest.digest()


class _Pickler(cloudpickle.Pickler):
    """Its output is never loaded. The user's code counts by value, and a library's by name."""

    def __init__(self, file: Any, home: str) -> None:
        super().__init__(file, protocol=5)
        self._home = home

    def persistent_id(self, thing: Any) -> Any:
        """Replace values by their content, since pickle writes a repeated object as a reference."""
        kind = type(thing)
        if kind in (str, bytes) or isinstance(thing, np.dtype):
            return _integer_hash(repr(thing).encode())
        if kind is tuple:
            return list(thing)
        if kind in (set, frozenset):
            return sorted(map(state_hash, thing))
        if kind is CodeType:
            return thing.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
        if kind in (np.ndarray, np.memmap) and not thing.dtype.hasobject:
            return _integer_hash(joblib.hash(np.asarray(thing, order="C")).encode())
        if is_tensor(thing):
            return [str(thing.dtype), thing.requires_grad, untensored(thing)]
        return None

    def reducer_override(self, thing: Any) -> Any:
        from sklearn.base import BaseEstimator

        by_name = super().reducer_override(thing) is NotImplemented
        match thing:
            case FunctionType() if not by_name or self._is_own(thing.__module__):
                content = [thing.__code__, vars(thing), _surroundings(thing)]
            case type() if thing.__module__ == "builtins":
                return super().reducer_override(thing)
            case type() if not by_name or self._is_own(thing.__module__):
                content = [thing.__name__, thing.__bases__, _without(vars(thing), CLASS_NOTES)]
            case ModuleType() if self._is_own(thing.__name__):
                content = [_without(vars(thing), MODULE_NOTES)]
            case cached_property():
                content = [thing.func]
            case _ if isinstance(thing, CACHED_FUNCTION):
                content = [thing.__wrapped__]
            case BaseEstimator() if isinstance(state := thing.__getstate__(), dict):
                content = [type(thing), _without(state, INCIDENTAL)]
            case _:
                return super().reducer_override(thing)
        # Pickle writes an object's state after the object, so the content may refer back to it.
        return object, (), content

    def _is_own(self, module: str | None) -> bool:
        if module in (self._home, "__main__"):
            return True
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        return file is not None and not _is_installed(Path(file))


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """The code's instructions, and those of the functions that it defines."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def _surroundings(function: FunctionType) -> list[Any]:
    """Its names, its defaults, its closure and the globals that it uses."""
    code, outer = function.__code__, function.__globals__
    used = {each.argval for each in instructions(code) if each.opname.endswith("_GLOBAL")}
    found = {n: getattr(function, n) for n in ("__closure__", "__defaults__", "__kwdefaults__")}
    found["__globals__"] = _without(outer, outer.keys() - used)
    names = {"__module__": outer.get("__name__"), "__name__": code.co_name}
    return _without(found | names | {"__qualname__": code.co_qualname}, ())


def _is_installed(file: Path) -> bool:
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_packages or file.is_relative_to(sysconfig.get_path("stdlib"))


def _without(names: Any, left_out: Collection[str]) -> list[Any]:
    return [(name, names[name]) for name in sorted(names) if name not in left_out]


def _integer_hash(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest())
