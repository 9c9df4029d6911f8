"""Open a user's file, on disk or uploaded, and decompress and decode it."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from bs4.dammit import UnicodeDammit

from composcope import container
from composcope.errors import InputError
from composcope.paths import expanded
from composcope.study.limits import LINE_BYTES, Limits, require_at_most

HEAD_BYTES = 1 << 20
DECOMPRESSORS: dict[bytes, Any] = {rb"\x1f\x8b\x08": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ\x00": lzma.open}
FORMAT_MEMBERS = (".npy", ".xml", "composcope.json", "seq.in")  # a zip of one of these is not unpacked
SLOT_FILES = ("seq.in", "seq.out", "label")  # a folder of these is read as one file
CLUTTER = re.compile(r"__MACOSX/.*|.*/|(.*/)?\.DS_Store")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    notes: tuple[str, ...]


def decode(name: str, data: bytes, named: str | None = None, errors: str = "strict") -> Decoded:
    """Decode by a byte-order mark, or else as UTF-8, or else as the named encoding or Windows-1252.

    UTF-8 is tried before `named` because one encoding is named for two files, and often only one of them needs it.
    """
    other = known_encoding(named or "cp1252")
    # UTF-16 without a mark can be valid UTF-8 too, and only its zero bytes show it.
    order = [other, "utf-8"] if other.startswith(("utf-16", "utf-32")) and b"\0" in data[:1000] else ["utf-8", other]
    dammit = UnicodeDammit(data, user_encodings=[*order, "latin-1"])  # latin-1 never fails, so the search ends
    encoding = codecs.lookup(dammit.original_encoding or other).name
    encoding = encoding if encoding in order or dammit.detector.sniffed_encoding else other  # never the library's guess
    try:
        text = data.decode(encoding, errors).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{name}, line {line:,}, is not valid {encoding}. Save the file as UTF-8, or name its encoding "
            "(--encoding), such as shift_jis or cp1251."
        ) from error
    note = f"{name} is not UTF-8, and is read as {encoding}. If letters look wrong, name its encoding (--encoding)."
    return Decoded(text, encoding, () if named or encoding == "utf-8" else (note,))


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)  # which refuses codecs that are not for text
        return codecs.lookup(name).name
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"'{name}' is not an encoding. Write one such as cp1251, shift_jis or utf-16.") from error


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes
    limits: Limits = field(default_factory=Limits)
    encoding: str | None = None  # as the user names it

    @classmethod
    def at(cls, location: str | os.PathLike[str], encoding: str | None = None) -> "Source":
        if not isinstance(location, str | os.PathLike):
            raise InputError(f"A {type(location).__name__} is not a file's path. Pass data in memory to `analyze`.")
        path = expanded(location)
        try:
            if path.is_dir() and not _slot_files(path):
                raise InputError(f"{location} is a folder. Name a file in it.")
            if not path.exists():
                raise InputError(f"There is no file {location}. Check the spelling and the current folder.")
            # A pipe can be read only once.
            return cls(
                path.name or path.resolve().name,
                path if path.is_file() or path.is_dir() else path.read_bytes(),
                encoding=encoding,
            )
        except OSError as error:
            raise InputError(f"{location} cannot be opened ({error.strerror}). Check the path.") from error

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def start(self) -> Decoded:
        """Decode the first bytes of the file, from which its format is recognised."""
        ends = range(len(self.head), 0, -4) if len(self.head) == HEAD_BYTES else ()
        between_characters = next((end for end in ends if self.head[end - 1] < 0x80), len(self.head))
        return decode(self.name, self.head[:between_characters], self.encoding, errors="replace")

    def text(self) -> Decoded:
        with self.open() as stream:
            return self.decode(b"".join(self.chunks(stream)))

    def decode(self, data: bytes) -> Decoded:
        return decode(self.name, data, self.encoding)

    @contextmanager
    def open(self, *, seekable: bool = False) -> Iterator[IO[bytes]]:
        """Open the decompressed bytes. Any error inside the block is reported as damage to the file."""
        try:
            with ExitStack() as stack:
                stream = stack.enter_context(_opened(self.content))
                if (packed := _unpacked(stream, stack)) is not None:
                    stream = packed
                    if seekable:
                        stream = stack.enter_context(tempfile.SpooledTemporaryFile(1 << 26))
                        stream.writelines(self.chunks(packed))
                        stream.seek(0)
                yield stream
        except InputError:
            raise
        except PermissionError as error:
            raise InputError(f"{self.name} cannot be opened. Check its permissions.") from error
        except MemoryError as error:
            raise InputError(f"{self.name} does not fit in memory. Export a smaller part of it.") from error
        except Exception as error:  # libraries answer damaged bytes with errors of every type
            raise container.damaged(self.name, error) from error

    def chunks(self, stream: IO[bytes]) -> Iterator[bytes]:
        total = 0
        while chunk := stream.read(LINE_BYTES):
            total += len(chunk)
            require_at_most(self.name, total, self.limits.unpacked_bytes, "bytes when unpacked", so_far=True)
            yield chunk

    def read_exactly(self, stream: IO[bytes], size: int) -> bytes:
        data = stream.read(size)
        if len(data) != size:
            raise self.damaged("it ends too early")
        return data

    def damaged(self, fault: str) -> InputError:
        return container.damaged(self.name, fault)


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Pack several files that belong together into one zip archive."""
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return whole.getvalue()


def _slot_files(folder: Path) -> list[Path]:
    """List the slot files in the folder or, if it has none, in each of its subfolders."""
    folders = [file.parent for file in list(folder.glob(SLOT_FILES[0])) or folder.glob(f"*/{SLOT_FILES[0]}")]
    return [parent / name for parent in folders for name in SLOT_FILES if (parent / name).is_file()]


def _opened(content: Path | bytes) -> IO[bytes]:
    if isinstance(content, Path) and content.is_dir():
        content = zipped({path.relative_to(content).as_posix(): path.read_bytes() for path in _slot_files(content)})
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def _unpacked(stream: IO[bytes], stack: ExitStack) -> IO[bytes] | None:
    """Open the content of a compressed file, or of a zip with one file. Returns None for any other file."""
    start = stream.read(10)
    if start.startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(stream))
        members = [name for name in archive.namelist() if not CLUTTER.fullmatch(name)]
        if len(members) == 1 and not members[0].endswith(FORMAT_MEMBERS):
            return stack.enter_context(archive.open(members[0]))
    stream.seek(0)
    unpack = next((opener for magic, opener in DECOMPRESSORS.items() if re.match(magic, start)), None)
    return None if unpack is None else stack.enter_context(unpack(stream))
