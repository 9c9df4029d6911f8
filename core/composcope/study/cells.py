"""A number, or the lack of one, as people and programs write it in a cell."""

import re
from functools import lru_cache

import numpy as np

from composcope.analysis.arrays import Array

MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>", "-", "–", "?"}
PLAIN = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'’ \xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?", re.ASCII)
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)  # 1,234 is a thousand, or a little over one
MAY_BE_LABELS = {"none", "-", "–", "?"}


def is_number(text: str) -> bool:
    text = bare(text)
    return bool(PLAIN.fullmatch(text) or GROUPED.fullmatch(text))


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def is_blank(text: str) -> bool:
    """Missing even among categories."""
    return is_missing(text) and text.casefold() not in MAY_BE_LABELS


def bare(text: str) -> str:
    return text.replace("−", "-").removeprefix("'")


@lru_cache(maxsize=4096)
def evident_mark(text: str) -> str:
    if EITHER_WAY.fullmatch(text):
        return ""
    if PLAIN.fullmatch(text):
        return "," if "," in text else "." if "." in text else ""
    grouped = GROUPED.fullmatch(text)
    return (grouped[2] or {".": ",", ",": "."}.get(grouped[1], "")) if grouped else ""


def parse_number(text: str, mark: str) -> float:
    """`mark` is "." or ",", or "?" where only a comma is in doubt, or "" where both are."""
    if is_missing(text):
        return np.nan
    if not is_number(text):
        raise ValueError("is not a number. Correct it, or give the column another role.")
    if not EITHER_WAY.fullmatch(text):
        mark = evident_mark(text) or "."
    elif mark == "?" and "." in text:
        mark = "."
    elif mark not in (".", ","):
        raise ValueError("may hold a decimal mark or a thousands mark. Save the numbers without thousands marks.")
    return float(re.sub(r"[.,'’\s]", lambda found: "." if found[0] == mark else "", text))


def as_numbers(cells: list[str]) -> Array:
    """Cells that are all numbers or missing. Where none shows the decimal mark, 1,234 is a little over one."""
    cells = [bare(cell) for cell in cells]
    mark = next(filter(None, map(evident_mark, cells)), "," if any("," in cell for cell in cells) else ".")
    return np.array([parse_number(cell, mark) for cell in cells])
