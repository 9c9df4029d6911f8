"""Bytes as text."""

import codecs
from dataclasses import dataclass

import charset_normalizer

from composcope.errors import InputError

# With more code pages on offer, short Western European tables are taken for Central European ones.
LIKELY = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    notes: tuple[str, ...]


def decode(name: str, data: bytes, named: str | None = None, errors: str = "strict") -> Decoded:
    """`named` is the user's encoding for text that is not UTF-8: one file of a pair often is."""
    offered = LIKELY if named is None else ["utf_8", codecs.lookup(named).name]
    # Tables of numbers and symbols look untidy beside prose, hence the high threshold.
    found = charset_normalizer.from_bytes(data, cp_isolation=offered, threshold=1, preemptive_behaviour=False).best()
    encoding = codecs.lookup(found.encoding if found else named or "utf-8").name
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


def require_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"'{name}' is not an encoding. Write one such as cp1251, shift_jis or utf-16.") from error
