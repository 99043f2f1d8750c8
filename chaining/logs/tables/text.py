"""The text of a file, whatever its compression and line ends."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from chaining.errors import InputError
from chaining.logs.limits import BYTES_PER_CHARACTER, check_size

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
CHUNK_BYTES = 2**26


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: `.csv` for `log.CSV.gz`, and for `log.gz`."""
    if path.suffix.lower() in COMPRESSIONS:
        return Path(path.stem).suffix.lower() or ".csv"
    return path.suffix.lower()


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 by its byte-order mark. Other bytes become escapes, and so stay distinct."""
    import webencodings

    text, _ = webencodings.decode(_read_bytes(path), "utf-8", errors="backslashreplace")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(
            f"{path} has a zero byte at line {line}, so it is damaged or is not text; save the "
            "table as UTF-8 text, .xlsx, Parquet or Feather"
        )
    # Files that were joined keep a byte-order mark each.
    return text.replace("\ufeff", "")


def _read_bytes(path: Path) -> bytes:
    check_size(BYTES_PER_CHARACTER * path.stat().st_size, f"reading {path}")
    chunks: list[bytes] = []
    with _opened(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            chunks.append(chunk)
            check_size(BYTES_PER_CHARACTER * sum(map(len, chunks)), f"unpacking {path}")
    return b"".join(chunks)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    from xopen import xopen

    if path.suffix.lower() != ".zip":
        with xopen(path, "rb", threads=0) as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        names = [name for name in names if not name.endswith("/")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files; unpack the table that you mean")
        with archive.open(names[0]) as member:
            yield member
