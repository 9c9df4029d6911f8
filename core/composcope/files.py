"""Writing files so that a crash never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from composcope.errors import InputError


@contextmanager
def replacing(location: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write beside the file, then rename. What was there stays until the new content is complete."""
    path = Path(location)
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            with path.open("wb") as stream:
                yield stream
            return
        path = path.resolve()
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Choose another place.") from error


def require_writable(path: Path | None, *inputs: Path | str | None) -> None:
    """Fail before long work, not after it, and never overwrite an input."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        fault = "is a folder" if path.is_dir() else f"is in {path.parent}, which is not a folder"
        raise InputError(f"{path} {fault}. Name a file in an existing folder.")
    if any(other is not None and Path(other).resolve() == path.resolve() for other in inputs):
        raise InputError(f"{path} is also an input or another output, and would be overwritten. Choose another name.")
