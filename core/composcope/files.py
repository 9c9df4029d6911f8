"""Writing files so that a crash never leaves half of one."""

import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from composcope.errors import InputError
from composcope.paths import expanded

# Endings that promise a format. Any other, as in run.v2 or a temporary file's name, promises none.
FORMAT_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".feather", ".arrow", ".json", ".jsonl", ".xml", ".yaml"}
    | {".npy", ".npz", ".pt", ".pth", ".safetensors", ".pkl", ".pickle", ".h5", ".hdf5", ".mat", ".vec", ".bin"}
    | {".rds", ".sav", ".dta", ".db", ".sqlite", ".composcope", ".zip", ".gz", ".bz2", ".xz", ".zst"}
    | {".html", ".htm", ".pdf", ".docx", ".md", ".tex", ".png", ".svg"}
)


@contextmanager
def replacing(location: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write beside the file, then rename. What was there stays until the new content is complete."""
    path = expanded(location)
    with _writing(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout
            with path.open("wb") as stream:
                yield stream
            return
        path = Path(os.path.realpath(path))
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as stream:
                if path.exists():
                    shutil.copymode(path, partial)  # before any content, which may be private
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def require_writable(path: Path | None, *inputs: Path | str | None, formats: Collection[str] = ()) -> None:
    """Fail before long work, not after it, and never overwrite an input. `formats` are the endings that are written."""
    if path is None:
        return
    path = expanded(path)
    if any(other is not None and _is_same(path, expanded(other)) for other in inputs):
        raise InputError(f"{path} is also an input or another output, and would be overwritten. Choose another name.")
    if formats and path.suffix.lower() in FORMAT_SUFFIXES.difference(formats):
        raise InputError(f"{path} cannot be written as {path.suffix}. End the name in {' or '.join(formats)}.")
    with _writing(path):
        if path.is_dir() or not path.parent.is_dir():
            fault = "is a folder" if path.is_dir() else f"is in {path.parent}, which is not a folder"
            raise InputError(f"{path} {fault}. Name a file in an existing folder.")
        try:
            if not stat.S_ISREG(path.stat().st_mode):
                return
            path.open("r+b").close()  # a rename would get past a read-only file
        except FileNotFoundError:
            path.touch()  # only the file system knows which names it takes
            path.resolve().unlink()
        with tempfile.TemporaryFile(dir=path.resolve().parent, buffering=0) as trial:
            trial.write(b"\0")


def _is_same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)  # also where letter case does not count
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Choose another name or place.") from error
