"""A user's file, on disk or uploaded, compressed or not."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from composcope.errors import InputError
from composcope.paths import expanded
from composcope.study.limits import LINE_BYTES, Limits, require_at_most

HEAD_BYTES = 1 << 20
PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b\x08": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ\x00": lzma.open}
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes
    limits: Limits = field(default_factory=Limits)

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "Source":
        path = expanded(location)
        try:
            if path.is_dir():
                raise InputError(f"{location} is a folder. Name a file in it.")
            if not path.exists():
                raise InputError(f"There is no file {location}. Check the spelling and the current folder.")
            # A pipe can be read only once.
            return cls(path.name, path if path.is_file() else path.read_bytes())
        except OSError as error:
            raise InputError(f"{location} cannot be opened ({error.strerror}). Check the path.") from error

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        """Judged from the start of the file. Text that is not valid UTF-8 later falls back to Windows-1252."""
        for mark, encoding in BYTE_ORDER_MARKS.items():
            if self.head.startswith(mark):
                return encoding
        start = self.head[:400]
        for encoding, high, low in (("utf-16-le", start[1::2], start[::2]), ("utf-16-be", start[::2], start[1::2])):
            if high.count(0) > 0.8 * len(high) and 0 not in low:
                return encoding
        return "utf-8-sig"

    @contextmanager
    def open(self, *, seekable: bool = False) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Whatever goes wrong while they are parsed is reported as a fault of the file."""
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(
                    self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)
                )
                start = stream.read(10)
                stream.seek(0)
                if unpack := next((opener for magic, opener in PACKINGS.items() if re.match(magic, start)), None):
                    stream = stack.enter_context(unpack(stream))
                    if seekable:
                        copy = stack.enter_context(tempfile.SpooledTemporaryFile(1 << 26))
                        copy.writelines(self.chunks(stream))
                        copy.seek(0)
                        stream = copy
                yield stream
        except InputError:
            raise
        except PermissionError as error:
            raise InputError(f"{self.name} cannot be opened. Check its permissions.") from error
        except MemoryError as error:
            raise InputError(f"{self.name} does not fit in memory. Export a smaller part of it.") from error
        except Exception as error:  # libraries answer damaged bytes with errors of every type
            raise self.damaged(str(error).strip().partition("\n")[0][:150] or type(error).__name__) from error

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
        return InputError(f"{self.name} is damaged or cut short: {fault}. Save or download it again.")


def legacy_text(data: bytes) -> str:
    """UTF-8 if it is valid, else Windows-1252."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
