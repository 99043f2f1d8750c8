"""Files that appear whole or not at all."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from chaining.errors import InputError

STALE_SECONDS = 3600  # a draft that nobody has written to for this long has lost its writer


def check_replaceable(path: Path) -> None:
    """A folder or a device must not be replaced by a file."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")


@contextmanager
def atomic_file(
    path: Path, publish: Callable[[Path, Path], object] = Path.replace
) -> Iterator[BinaryIO]:
    """Write to a hidden file beside `path`, which takes its place once it is on the disk.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        check_replaceable(path)
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            publish(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def remove_stale_drafts(folder: Path) -> None:
    """Delete what `atomic_file` left behind in processes that were killed."""
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.part"):
        with suppress(OSError):  # it has just been published, or is not ours to delete
            if time.time() - draft.stat().st_mtime > STALE_SECONDS:
                draft.unlink()


def create_once(path: Path, content: bytes) -> bool:
    """Whether this call made the file. Of several that try at once, exactly one does."""
    made = []

    def publish(draft: Path, target: Path) -> None:
        with suppress(FileExistsError):
            try:
                target.hardlink_to(draft)
            except OSError:  # without hard links, the file is empty for a moment
                with target.open("xb") as file:
                    file.write(content)
            made.append(target)

    with atomic_file(path, publish) as file:
        file.write(content)
    return bool(made)
