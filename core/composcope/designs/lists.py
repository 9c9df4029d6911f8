"""Parse a design's lists of options, in the forms that people type or paste."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from composcope.errors import InputError, format_names
from composcope.readers.files.labels import label_key

Options = Iterable[object] | str

COMMAS, SEMICOLONS = ",，、،\t", ";；؛"
QUOTED = r""""[^"\n]*"|'[^\n]*?'|[“„][^\n]*?[”“]|‘[^\n]*?’|«[^\n]*?»|「[^\n]*?」"""
BRACKETED = re.compile(r"(?:\w+ ?(?:=|<-) ?)?(?:\[([^\[\]]*)\]|c?\(([^()]*)\)|\{([^{}]*)\})", re.S)
PRINTED = re.compile(
    r"\A[\w.]+\((\[.*\])(?:,\s*\w+=[^\[\]]*)?\)\Z|^\[\d+\] (?=\")", re.S | re.M
)  # Python's or R's output
BULLET = re.compile(r"[•◦▪‣·●○■] ?|[-*+–—] ")
NUMBER = re.compile(
    r"\(?(?:\d{1,4}|[A-Za-z]|[ivx]+)\) ?|(?:\d{1,4}|[A-Za-z]|[ivx]+)\. |\d{1,4}\.(?=[^\W\d])|\d{1,4} [-–] "
)
THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")


def options_of(name: str, given: Options) -> tuple[str, ...]:
    """Return the options in a list, or in a string that spells one out. An item of None is the empty option."""
    if getattr(given, "ndim", 1) == 2:
        given = _one_column(name, given)
    given = _split(given) if isinstance(given, str) else given
    if not isinstance(given, Iterable):
        raise InputError(f"The list '{name}' is {given!r:.60}. Give a list of words, or text with commas.")
    ordered = sorted(given, key=str) if isinstance(given, set | frozenset) else given
    options = tuple("" if pd.isna(each) is True else " ".join(str(each).split()) for each in ordered)
    if not any(options):
        raise InputError(f"The list '{name}' has no words. Give some, with commas between them.")
    counts = Counter(map(label_key, options))
    if (twice := next((each for each in options if counts[label_key(each)] > 1), None)) is not None:
        what, remedy = (format_names([twice]), "one") if twice else ("the empty option", "a comma")
        raise InputError(f"The list '{name}' has {what} twice. Remove {remedy}.")
    return options


def as_text(options: Sequence[str]) -> str:
    """Format options as text that `options_of` parses back to the same options."""
    plain = ", ".join(options).rstrip()
    return plain if _split(plain) == list(options) else ", ".join(f"“{option}”" for option in options)


def _one_column(name: str, table: Options) -> list[object]:
    cells = np.asarray(table, dtype=object)
    if 1 not in cells.shape:
        raise InputError(f"The list '{name}' is a table of {cells.shape[1]} columns. Give one of them.")
    return list(cells.ravel())


def _split(text: str) -> list[str]:
    """Split text into options. The comma in a number such as 1,000 is kept if other separators have a space after."""
    if not THOUSANDS.search(text) or not re.search(r"[,;]\s|\n", text.strip()):
        return _items(text)
    return [each.replace("\0", ",") for each in _items(THOUSANDS.sub("\0", text))]


def _items(text: str) -> list[str]:
    lines = [line.strip() for line in re.sub(r"[^\S\n\r\t]", " ", text).splitlines() if line.strip()]
    if len(lines) > 1 and all(re.match(rf"{number}\t", line) for number, line in enumerate(lines, start=1)):
        lines = [line.partition("\t")[2] for line in lines]
    text = PRINTED.sub(r"\1", "\n".join(lines))
    if len(lines) > 1 and all(line.endswith(",") for line in lines):
        text = text.removesuffix(",")
    if bracketed := BRACKETED.fullmatch(text):
        text = "".join(filter(None, bracketed.groups())).strip().removesuffix(",")
    bare = re.sub(rf"(?<!\w)(?:{QUOTED})(?!\w)", "x", text)
    # "Well, yes; no" has two options. Beside commas, a;b is one option with two parts.
    has_semicolons = re.search(r";(\s|$)|[；؛]", bare) or (";" in bare and not re.search(f"[{COMMAS}\n]", bare))
    separators = (SEMICOLONS if has_semicolons else COMMAS) + "\n"
    separators = separators if re.search(f"[{separators}]", bare) and not re.fullmatch(r"x(\s+x)+", bare) else " \n"
    item = re.compile(
        rf" *((?:{BULLET.pattern}|{NUMBER.pattern})?(?:{QUOTED})(?= *(?:[{separators}]|\Z))|[^{separators}]*)"
    )
    separator, items, at = re.compile(rf" *[{separators}] *\n?"), [], 0
    while match := item.match(text, at):
        items.append(match[1].strip())
        if not (following := separator.match(text, match.end())):
            break
        at = following.end()
    if len(items) == 1 and re.fullmatch(QUOTED, text) and re.search(f"[{COMMAS}{SEMICOLONS}]", text):
        return _items(text[1:-1])  # the quotes enclose the whole list
    if has_semicolons and not items[-1]:
        items.pop()
    if len(items) > 2 and not any(re.match("(and|or) ", each) for each in items[:-1]):
        items[-1] = re.sub("^(and|or) ", "", items[-1])
    return [each[1:-1] if re.fullmatch(QUOTED, each) else each for each in _strip_bullets(items)]


def _strip_bullets(items: list[str]) -> list[str]:
    """Strip bullets or numbering, if every option has them. In a space-separated list they are separate items."""
    for bullet in (BULLET, NUMBER):
        if len(items) > 3 and not len(items) % 2 and all(bullet.fullmatch(f"{each} ") for each in items[::2]):
            return items[1::2]
        if all(bullet.match(each) for each in items if each):
            return [bullet.sub("", each, count=1) for each in items]
    return items
