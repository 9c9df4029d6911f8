"""Bytes as text."""

import codecs
from dataclasses import dataclass

from bs4.dammit import UnicodeDammit

from composcope.errors import InputError


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    notes: tuple[str, ...]


def decode(name: str, data: bytes, named: str | None = None, errors: str = "strict") -> Decoded:
    """Decode by a byte-order mark, or else as UTF-8, or else as the named encoding or Windows-1252.

    `named` comes after UTF-8 because it is named for a pair of files, of which often only one needs it.
    """
    other = known_encoding(named or "cp1252")
    # UTF-16 without a mark can be valid UTF-8 too, and only its zero bytes show it.
    order = [other, "utf-8"] if other.startswith(("utf-16", "utf-32")) and b"\0" in data[:1000] else ["utf-8", other]
    dammit = UnicodeDammit(data, user_encodings=[*order, "latin-1"])  # which takes any bytes, so ends the search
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
