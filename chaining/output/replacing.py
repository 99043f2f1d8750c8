"""Checks on a path before a result is saved there, so that nobody's own file is lost."""

import re
from pathlib import Path
from tempfile import TemporaryFile

from chaining.errors import InputError
from chaining.logs import load
from chaining.logs.atomic import check_replaceable

READ_BYTES = 2**16
# A report opens with its facts. A sweep opens with a table, which has the gap or a key to it.
REPORT = rb"(Exact values|[\d,]+ runs( in [\d,]+ independent blocks)?)(, [^\n]+)?\n\n?"
REPORT += rb"(Training risk|Held-out risk|Gap|The log does not give the gap)"
SWEEP_KEY = rb"(?s:.*)(Measured gap|\ngap  |The longer side of the|A ceiling: the|rate: the fitted)"
PAGE = rb"<!doctype html>(?s:.*)<title>Generalization bounds"
# How a saved result begins, by suffix.
OPENINGS = {
    ".json": [rb'\{\s*"(runs": \d+,\s*"blocks|title|bound": "[^"]+",\s*"step)"'],
    ".csv": [rb"kind,name,", rb"series,parameter,", rb"group,example,(name,)?gap,divergence,"],
    ".txt": [REPORT, rb"[^\n]*  \S" + SWEEP_KEY],
    ".md": [REPORT, rb"\| [^\n]+ \|\n\| --- " + SWEEP_KEY],
    ".tex": [rb"\\noindent ([\d,]+ runs|Exact values)", rb"\\noindent\{\\small\\begin\{tabular\}"],
    ".html": [PAGE],
    ".htm": [PAGE],
    "": [PAGE],
}


def check_writable(path: Path) -> None:
    """Fail now, and not after the work that was to be saved."""
    check_replaceable(path)
    try:
        TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def check_same_kind(path: Path) -> None:
    """Refuse to replace a file that holds something else than what would be saved to `path`."""
    if path.is_file() and path.stat().st_size and not _is_same_kind(path):
        raise InputError(
            f"cannot write {path}: it would replace a file of another kind, such as a log, data "
            "or your own writing; choose another name, or delete that file"
        )


def _is_same_kind(path: Path) -> bool:
    suffix = path.suffix.lower()
    if path.resolve().suffix.lower() != suffix:  # a link to another format
        return False
    if suffix not in OPENINGS:
        return suffix != ".npz" or is_log(path)
    with path.open("rb") as file:
        start = file.read(READ_BYTES)
    return any(re.match(opening, start) for opening in OPENINGS[suffix])


def is_log(path: Path) -> bool:
    try:
        load(path)
    except InputError:
        return False
    return True
