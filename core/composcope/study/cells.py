"""Parse numbers, yes and no, and missing values in table cells, with either decimal mark."""

import re
from functools import lru_cache

import numpy as np

from composcope.analysis.arrays import Array

MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>", "-", "–", "?"}
TRUE = {"1", "1.0", "1.00", "1,0", "1,00", "true", "yes", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "✓", "✔"}
FALSE = {"0", "0.0", "0.00", "0,0", "0,00", "false", "no", "falsch", "nein", "faux", "non", "falso"}
PLAIN = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'’ \xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?", re.ASCII)
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)  # 1,234 could mean 1234 or 1.234
MAY_BE_LABELS = {"none", "-", "–", "?"}


def is_number(text: str) -> bool:
    text = bare(text)
    return bool(PLAIN.fullmatch(text) or GROUPED.fullmatch(text))


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def is_blank(text: str) -> bool:
    """Return whether a cell is missing even in a column of categories, where "none" or "-" may be a label."""
    return is_missing(text) and text.casefold() not in MAY_BE_LABELS


def bare(text: str) -> str:
    return text.replace("−", "-").removeprefix("'")


@lru_cache(maxsize=4096)
def evident_mark(text: str) -> str:
    """Return the decimal mark that a number clearly uses, or "" if it has none or is ambiguous."""
    if AMBIGUOUS.fullmatch(text):
        return ""
    if PLAIN.fullmatch(text):
        return "," if "," in text else "." if "." in text else ""
    grouped = GROUPED.fullmatch(text)
    return (grouped[2] or {".": ",", ",": "."}.get(grouped[1], "")) if grouped else ""


def parse_number(text: str, mark: str) -> float:
    """Parse one cell, using `mark` to resolve ambiguous numbers such as 1,234.

    `mark` is the decimal mark, "." or ",". It is "?" if a point is decimal but a comma is ambiguous, and "" if both are
    ambiguous.
    """
    if is_missing(text):
        return np.nan
    if not is_number(text):
        raise ValueError("is not a number. Correct it, or give the column another role.")
    if not AMBIGUOUS.fullmatch(text):
        mark = evident_mark(text) or "."
    elif mark == "?" and "." in text:
        mark = "."
    elif mark not in (".", ","):
        raise ValueError("may hold a decimal mark or a thousands mark. Save the numbers without thousands marks.")
    return float(re.sub(r"[.,'’\s]", lambda match: "." if match[0] == mark else "", text))


def as_numbers(cells: list[str]) -> Array:
    """Parse cells that are all numbers or missing. If no cell shows the decimal mark, 1,234 is read as 1.234."""
    cells = [bare(cell) for cell in cells]
    mark = next(filter(None, map(evident_mark, cells)), "," if any("," in cell for cell in cells) else ".")
    return np.array([parse_number(cell, mark) for cell in cells])
