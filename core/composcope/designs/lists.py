"""A design's lists of options, as people type or paste them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from composcope.errors import InputError, name_some
from composcope.readers.files.labels import label_key

Options = Iterable[object] | str

COMMAS, SEMICOLONS = ",，、،\t", ";；؛"
QUOTED = r""""[^"\n]*"|'[^\n]*?'|[“„][^\n]*?[”“]|‘[^\n]*?’|«[^\n]*?»|「[^\n]*?」"""
BRACKETED = re.compile(r"(?:\w+ ?(?:=|<-) ?)?(?:\[([^\[\]]*)\]|c?\(([^()]*)\)|\{([^{}]*)\})", re.S)
BULLET = re.compile(r"[•◦▪‣·] ?|[-*+–—] ")
NUMBER = re.compile(r"\(?(?:\d{1,4}|[a-z])\) ?|(?:\d{1,4}|[a-z])\. |\d{1,4}\.(?=[^\W\d])")


def options_of(name: str, given: Options) -> tuple[str, ...]:
    """The options of a list, or of text that spells one. None stands for the empty option."""
    given = _split(given) if isinstance(given, str) else given
    if not isinstance(given, Iterable):
        raise InputError(f"The list '{name}' is {given!r:.60}. Give a list of words, or text with commas.")
    ordered = sorted(given, key=str) if isinstance(given, set | frozenset) else given
    options = tuple("" if pd.isna(each) is True else " ".join(str(each).split()) for each in ordered)
    if not any(options):
        raise InputError(f"The list '{name}' has no words. Give some, with commas between them.")
    counts = Counter(map(label_key, options))
    if (twice := next((each for each in options if counts[label_key(each)] > 1), None)) is not None:
        what, remedy = (name_some([twice]), "one") if twice else ("the empty option", "a comma")
        raise InputError(f"The list '{name}' has {what} twice. Remove {remedy}.")
    return options


def as_text(options: Sequence[str]) -> str:
    """Text that `options_of` reads as these options."""
    plain = ", ".join(options).rstrip()
    return plain if _split(plain) == list(options) else ", ".join(f"“{option}”" for option in options)


def _split(text: str) -> list[str]:
    text = "\n".join(line.strip() for line in text.splitlines() if line.strip())
    if bracketed := BRACKETED.fullmatch(text):
        text = "".join(filter(None, bracketed.groups())).strip().removesuffix(",")
    bare = re.sub(rf"(?<!\w)(?:{QUOTED})(?!\w)", "x", text)
    # "Well, yes; no" has two options. Beside commas, a;b is one option with two parts.
    has_semicolons = re.search(r";(\s|$)|[；؛]", bare) or (";" in bare and not re.search(f"[{COMMAS}\n]", bare))
    marks = (SEMICOLONS if has_semicolons else COMMAS) + "\n"
    marks = marks if re.search(f"[{marks}]", bare) else " "
    item = re.compile(rf" *((?:{BULLET.pattern}|{NUMBER.pattern})?(?:{QUOTED})(?= *(?:[{marks}]|\Z))|[^{marks}]*)")
    separator, items, at = re.compile(rf" *[{marks}] *\n?"), [], 0
    while found := item.match(text, at):
        items.append(found[1].strip())
        if not (following := separator.match(text, found.end())):
            break
        at = following.end()
    if len(items) == 1 and re.fullmatch(QUOTED, text) and re.search(f"[{COMMAS}{SEMICOLONS}]", text):
        return _split(text[1:-1])  # the marks enclose the whole list
    if has_semicolons and not items[-1]:
        items.pop()
    return [each[1:-1] if re.fullmatch(QUOTED, each) else each for each in _unmarked(items)]


def _unmarked(items: list[str]) -> list[str]:
    """Without bullets or numbers, if every option has one. In a list with spaces, they are items of their own."""
    for mark in (BULLET, NUMBER):
        if len(items) > 3 and not len(items) % 2 and all(mark.fullmatch(f"{each} ") for each in items[::2]):
            return items[1::2]
        if all(mark.match(each) for each in items if each):
            return [mark.sub("", each, count=1) for each in items]
    return items
