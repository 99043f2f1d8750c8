"""A short digest of data or of a learner, equal in every process, to refuse a wrong resume."""

import dis
import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import narwhals as nw
import numpy as np

SCALARS = (type(None), bool, int, float, complex, str, bytes)
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# Parameters of an estimator that change how it runs, and not what it learns.
INCIDENTAL = ("n_jobs", "verbose")


def fingerprint(thing: Any) -> str:
    digest = hashlib.sha256()
    home = getattr(getattr(thing, "func", thing), "__module__", None)
    for piece in _pieces(thing, home, ()):
        digest.update(piece)
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _pieces(thing: Any, home: str | None, parents: tuple[int, ...]) -> Iterator[Any]:
    if isinstance(thing, SCALARS):
        yield repr(thing).encode()
    elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
        yield f"{thing.dtype}{thing.shape}".encode()
        yield np.ascontiguousarray(thing).reshape(-1).view(np.uint8)
    elif id(thing) not in parents:
        yield b"("
        for part in _parts(thing, home):
            yield from _pieces(part, home, (*parents, id(thing)))
        yield b")"


def _parts(thing: Any, home: str | None) -> Any:
    """What a thing is made of. Functions are opened only in `home`, the learner's own module."""
    kind = type(thing).__qualname__
    match thing:
        case list() | tuple():
            return thing
        case set() | frozenset():
            return sorted(map(repr, thing))
        case Mapping():
            return sorted(thing.items(), key=lambda item: repr(item[0]))
        case np.ndarray():
            return thing.tolist()
        case partial():
            return thing.func, thing.args, thing.keywords
        case MethodType():
            return thing.__func__, thing.__self__
        case CodeType():
            return thing.co_code, thing.co_consts, thing.co_names
        case FunctionType() if thing.__module__ == home:
            return thing.__code__, thing.__defaults__, thing.__kwdefaults__, _inputs(thing)
        case FunctionType() | type() | ModuleType():
            return [thing.__name__]
    if isinstance(frame := nw.from_native(thing, pass_through=True), nw.DataFrame):
        return [(str(column.name), column.to_numpy()) for column in frame.iter_columns()]
    if hasattr(thing, "get_params"):
        params = thing.get_params(deep=False)
        return kind, {key: params[key] for key in params if key not in INCIDENTAL}
    if hasattr(thing, "tocsr"):
        matrix = thing.tocsr()
        return matrix.shape, matrix.data, matrix.indices, matrix.indptr
    if hasattr(thing, "__array__"):
        return [np.asarray(thing.detach().cpu() if hasattr(thing, "detach") else thing)]
    if type(thing).__repr__ is object.__repr__:
        return kind, getattr(thing, "__dict__", None)
    return [ADDRESS.sub("", repr(thing))]


def _inputs(function: FunctionType) -> dict[str, Any]:
    """The outer variables that a function reads, without those that it assigns or appends to."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    outer = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    read: set[str] = set()
    written: set[str] = set()
    for this, following in _instructions(function.__code__):
        if this.opname.endswith(("_GLOBAL", "_DEREF")):
            appends = (
                following.opname in ("LOAD_ATTR", "LOAD_METHOD") and following.argval == "append"
            )
            (written if appends or this.opname.startswith("STORE") else read).add(this.argval)
    return {name: outer[name] for name in (read - written) & outer.keys()}


def _instructions(code: CodeType) -> Iterator[tuple[dis.Instruction, dis.Instruction]]:
    yield from pairwise(dis.get_instructions(code))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
