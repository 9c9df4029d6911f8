"""Atomic writes, and the check that an output file can be written."""

import errno
import os
import platform
import re
import shutil
import stat
import tempfile
import time
import uuid
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from composcope.errors import InputError
from composcope.paths import expanded

# Suffixes that name a file format. Any other, as in run.v2 or a temporary file's name, is accepted for every output.
FORMAT_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".feather", ".arrow", ".json", ".jsonl", ".xml", ".yaml"}
    | {".npy", ".npz", ".pt", ".pth", ".safetensors", ".pkl", ".pickle", ".h5", ".hdf5", ".mat", ".vec", ".bin"}
    | {".rds", ".sav", ".dta", ".db", ".sqlite", ".composcope", ".zip", ".gz", ".bz2", ".xz", ".zst"}
    | {".html", ".htm", ".pdf", ".docx", ".md", ".tex", ".png", ".svg"}
)
PARTIAL = re.compile(r"\.(?:(?P<computer>[0-9a-f]+)-(?P<process>\d{1,9})-)?[0-9a-f]{32}\.partial")
ABANDONED_SECONDS = 24 * 3600
RENAME_WAITS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


@contextmanager
def atomic_write(location: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write to a temporary file in the same folder, then rename it, so that a crash leaves the old content intact."""
    path = expanded(location)
    with _writing(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout
            with path.open("wb") as stream:
                yield stream
            return
        path = Path(os.path.realpath(path))
        _require_not_read_only(path)
        remove_abandoned(path.parent)
        partial = path.with_name(f".{_computer()}-{os.getpid()}-{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as stream:
                if path.exists():
                    shutil.copymode(path, partial)  # before any content, which may be private
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            _rename(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Delete the partial files of interrupted saves, if their process has ended or they are a day old."""
    with suppress(OSError):
        for match in filter(None, map(PARTIAL.fullmatch, os.listdir(folder))):  # noqa: PTH208  (quicker than iterdir)
            import psutil

            path = folder / match[0]
            has_ended = match["computer"] == _computer() and not psutil.pid_exists(int(match["process"]))
            with suppress(OSError):
                if has_ended or time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()


def _computer() -> str:
    """Identify this computer. Several may share a folder, and each can check only its own process ids."""
    return f"{zlib.crc32(platform.node().encode()):x}"


def _require_not_read_only(path: Path) -> None:
    """Refuse a read-only file, which a rename would replace without complaint."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "it is read-only")


def _rename(partial: Path, path: Path) -> None:
    """Rename with retries, since Windows refuses while a program such as a virus scanner has either file open."""
    for seconds in RENAME_WAITS:
        with suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(seconds)
    try:
        partial.replace(path)
    except PermissionError as error:
        raise PermissionError(error.errno, "another program has it open, or it is protected") from error


def require_writable(path: Path | None, *inputs: Path | str | None, formats: Collection[str] = ()) -> None:
    """Check, before long work starts, that `path` can be written and is not one of the inputs.

    `formats` lists the suffixes that the caller can write.
    """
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
            _require_not_read_only(path)
        except FileNotFoundError:
            path.touch()  # only the file system knows which names are valid
            path.resolve().unlink()
        with tempfile.TemporaryFile(dir=path.resolve().parent, buffering=0) as trial:
            trial.write(b"\0")


def _is_same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)  # this also works on case-insensitive file systems
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Choose another name or place.") from error
