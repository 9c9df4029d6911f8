"""Parse labels and yes/no values as people write them in cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from composcope.study.cells import FALSE, TRUE

LETTER_PAIRS = (("y", "n"), ("t", "f"), ("x", ""))
PLUS_ONE, MINUS_ONE = {"1", "1.0", "+1"}, {"-1", "-1.0", "−1"}
FLAG_WORDS = TRUE.union(FALSE, *LETTER_PAIRS, PLUS_ONE, MINUS_ONE)
MORPH_MARK = "@@"
RECORDS = re.compile(r"""(?:array\()?\[\s*\{\s*["']""")  # how a list of mappings starts
PLUS = re.compile(r"(?<=[^\s+\0])\+(?=[^\s+\0])")  # not that of C++ or 65+
ABSENT = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>", "character(0)"}
INTERVAL = re.compile(r"\[[^,\[\]()]+,[^,\[\]()]+\)|\([^,\[\]()]+,[^,\[\]()]+\]")  # as pandas.cut writes one
LIST = re.compile(
    rf"(?!(?:{INTERVAL.pattern})\Z)" r"(?:array\(|set\(|c(?=\())?[\[({](.*)[\])}](?:,\s*dtype=.*\))?|set\(\)", re.S
)
QUOTED = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\""""
LIST_ITEM = re.compile(rf"""(?:np\.str_\()?(?:{QUOTED})\)?|([^,;|\s][^,;|]*)""", re.S)


def flag_values(values: Sequence[str]) -> dict[str, bool | None] | None:
    """Map each cell of a yes/no column to True, False or None for missing. Returns None for any other column."""
    if not all(value in ABSENT or value.casefold() in FLAG_WORDS for value in values):
        return None
    folded = {value: value.casefold() for value in values}
    present = {word for value, word in folded.items() if value not in ABSENT}
    if present & MINUS_ONE and present <= PLUS_ONE | MINUS_ONE:
        return {value: None if value in ABSENT else word in PLUS_ONE for value, word in folded.items()}
    for yes, no in (("1", "0"), *LETTER_PAIRS):
        true, false = TRUE | {yes}, FALSE | {no}
        if present and present <= true | false:
            # Where only the yeses are marked, an empty cell is a no.
            blank = None if present & false else False
            return {value: blank if value in ABSENT else word in true for value, word in folded.items()}
    return None


def label_separator(values: Iterable[str]) -> str:
    cells = [value for value in values if not INTERVAL.fullmatch(value)]
    joined = "\0".join(cells)
    return next(
        (mark for mark in (MORPH_MARK, *"|;\n,") if mark in joined),
        "+" if PLUS.search(joined) and _are_sets(cells) else "",
    )


def _are_sets(cells: list[str]) -> bool:
    """Check whether labels joined by + are sets. They are not if N+N occurs, or both A+N and N+A."""
    parts = [PLUS.split(cell) for cell in set(cells)]
    return all(len(set(each)) == len(each) for each in parts) and len(set(map(frozenset, parts))) == len(parts)


def split_labels(cell: str, separator: str) -> list[str]:
    """Split one cell into its labels. A printed list is parsed with patterns and never evaluated."""
    if re.fullmatch(r"\[[\d\s]*\]", cell):  # class numbers, as NumPy prints them
        parts = cell[1:-1].split()
    elif cell.endswith(("]", ")", "}")) and (listed := LIST.fullmatch(cell)) and _is_list(cell):
        parts = [unescape(a or b) or c for a, b, c in LIST_ITEM.findall(listed[1] or "")]
    elif separator in ("|", ";", "\n"):
        parts = re.split(r"[|;\n]", cell)
    elif separator == "+":
        parts = PLUS.split(cell)
    else:
        parts = cell.split(separator) if separator else [cell]
    return [label for part in parts if (label := part.strip())]


def split_cells(cells: Collection[str]) -> list[list[str]]:
    """Split each cell of a column into its labels, without placeholders such as NA."""
    separator = label_separator(distinct := set(cells))
    split = {cell: split_labels(cell, separator) for cell in distinct}
    if separator == "," and not _commas_separate(split):
        split = {cell: split_labels(cell, "") for cell in distinct}
    absent = absent_marks(part for parts in split.values() for part in parts)
    return [[part for part in split[cell] if part not in absent] for cell in cells]


def _commas_separate(split: dict[str, list[str]]) -> bool:
    """Check whether the pieces recur in other cells, as labels do and those of "$1,000" or "Paris, France" do not."""
    counts = Counter(chain.from_iterable(split.values()))
    pieces = [piece for each in split.values() if len(each) > 1 for piece in each]
    are_numbers = all(re.search(r"\d,\d{3}", cell) for cell in split if "," in cell)
    return not are_numbers and 2 * sum(counts[piece] > 1 for piece in pieces) > len(pieces)


def _is_list(cell: str) -> bool:
    """Tell a printed list from a label in parentheses, such as '(other)'."""
    return not cell.startswith("(") or cell == "()" or cell[1] in "'\""


def unescape(text: str) -> str:
    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", lambda match: match[2] or _character(match[1]), text)


def _character(code: str) -> str:
    return f"\\u{code}" if 0xD800 <= int(code, 16) < 0xE000 else chr(int(code, 16))


def label_key(label: str) -> str:
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())


def absent_marks(labels: Iterable[str]) -> set[str]:
    """Return the spellings that mean "no label". Among short upper-case codes, NA is taken as a code."""
    others = [label for label in labels if label not in ABSENT]
    are_codes = bool(others) and all(label.isupper() and 2 <= len(label) <= 5 for label in others)
    return ABSENT - {"NA"} if are_codes else ABSENT


def merge_spellings(counts: Counter[str]) -> dict[str, str]:
    """Map each label to the commonest of the spellings that differ from it only in case or spacing."""
    commonest: dict[str, str] = {}
    for label, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0].swapcase())):
        commonest.setdefault(label_key(label), " ".join(label.split()))
    return {label: commonest[label_key(label)] for label in counts}
