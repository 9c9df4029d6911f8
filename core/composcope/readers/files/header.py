"""Find the header in rows of text, if there is one, and build a table from the rows below it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import digits

import numpy as np

from composcope.errors import InputError
from composcope.readers.files.labels import label_key, label_separator, split_labels
from composcope.readers.files.numbers import share_of_numbers, vector_tokens
from composcope.readers.files.table import Table, cell_text
from composcope.study.cells import is_missing, is_number

Row = Sequence[str]
SAMPLE_ROWS = 300


@dataclass(frozen=True)
class Header:
    headings: list[str]  # empty where a column has none
    first_data_row: int
    notes: tuple[str, ...]


def filled(row: Row) -> int:
    """Count a row's non-empty cells."""
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def find_header(name: str, rows: Sequence[Row], has_header: bool | None) -> Header:
    rows = [[cell_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
    fullest = max(map(filled, rows), default=0)
    start = next((i for i, row in enumerate(rows) if not _is_title(row, rows[i + 1 :], fullest)), None)
    if start is None:
        raise InputError(f"{name} has no rows of data. Give one row for each entity.")
    titles = [" ".join(filter(None, row)) for row in rows[:start] if filled(row)]
    notes = [f"{name}: skipped the title above the table ('{titles[0][:60]}')."] if titles else []
    first, body = list(rows[start]), [row for row in rows[start + 1 :] if filled(row)]
    if has_header is None and is_data(first, body):
        has_header = False
        if share_of_numbers(first) < 0.5:
            notes.append(f"{name} seems to have no header, so its first row is read as data.")
    if has_header is False:
        return Header([""] * max(len(first), usual_width(body)), start, tuple(notes))
    if body and all(len(row) == len(first) + 1 for row in body) and any(row[-1] for row in body):
        first.insert(0, "")  # R leaves out the heading of its row names
    return Header([cell.removeprefix("#").strip() or cell for cell in first], start + 1, tuple(notes))


def _is_title(row: Row, below: Sequence[Row], fullest: int) -> bool:
    cells = filled(row)
    if not cells:
        return True
    if len(row) + 1 < usual_width(below) or (row[0].startswith("# ") and 2 * cells <= fullest):
        return not all(is_number(cell) for cell in row[1:] or ["title"])
    if cells == 1 and fullest > 1:
        return bool(row[0]) or fullest > 2
    # A line such as "Exported:,2024-05-01" above a wider table, or names for groups of columns above their headings.
    following = next((other for other in below if filled(other)), [])
    is_remark = cells == 2 < filled(following) and all(row[:2])
    is_grouping = filled(following) == fullest > cells and not all(row[1 : len(following)])
    return (is_remark or is_grouping) and not any(map(is_number, row[1:])) and not is_data(following, below[1:])


def is_data(first: Row, body: Sequence[Row]) -> bool:
    """Check whether a row looks like the rows below it, as opposed to their headings."""
    numbered = [cell for cell in first if cell.isdecimal() and len(cell) < 9]
    counts_up = [int(cell) - i for i, cell in enumerate(numbered)] in ([0] * len(numbered), [1] * len(numbered))
    votes = []
    for position, cell in enumerate(first[:60]):
        below = [row[position] for row in body if position < len(row) and row[position]]
        if not below or is_missing(cell):
            continue
        if share_of_numbers(below) > 0.9:
            votes.append(is_number(cell))
            counts_up &= len(numbered) > 2 or not set(below) <= {"0", "1"}
        elif (len(tokens := vector_tokens(cell)) > 2 and share_of_numbers(tokens) == 1) or _resembles_cells(
            cell, below
        ):
            votes.append(True)
        elif 2 * len(set(below)) <= len(below):
            # A header repeated by joining files recurs as a whole row, which data seldom does.
            others = [row for row in body if len(first) == 1 or list(row) != list(first)]
            votes.append(any(position < len(row) and label_key(row[position]) == label_key(cell) for row in others))
    if len(numbered) > 1 and counts_up and len(numbered) == sum(map(is_number, first)):
        return False
    return bool(votes) and sum(votes) > 0.5 * len(votes)


def _resembles_cells(cell: str, below: list[str]) -> bool:
    """Check whether a cell is like those below: a list of their labels, a name such as w0 above w1, or a sentence."""
    if cell in below:  # which may be the header again
        return False
    separator = label_separator(below)
    labels = split_labels(cell, separator)
    if len(labels) > 1 and {label for each in below for label in split_labels(each, separator)} & set(labels):
        return True
    if (stem := cell.rstrip(digits)) != cell and all(each.rstrip(digits) == stem for each in below):
        return True
    return len(cell.split()) >= 5 and 2 * sum(len(each.split()) >= 4 for each in below) > len(below)


def table_from_rows(
    name: str,
    rows: Sequence[Row],
    has_header: bool | None,
    *,
    lines: Sequence[int] = (),
    numbers: Sequence[int] = (),
    separator: str = "",
) -> Table:
    """Build a table from rows of text.

    `lines` gives the line on which each row starts in a text file. `numbers` gives each row's number in a sheet whose
    empty rows were left out.
    """
    header = find_header(name, rows, has_header)
    headings, width = header.headings, len(header.headings)
    body: list[Row] = []
    repeats, row_numbers = 0, []
    last_filled = next(i for i in reversed(range(len(rows))) if filled(rows[i]))
    for i in range(header.first_data_row, last_filled + 1):
        row = rows[i]
        if not any(map(str.strip, row)):
            continue
        if any(headings) and row[:1] == headings[:1] and [cell_text(cell) for cell in row] == headings:
            repeats += 1
            continue
        is_cut_off = i == last_filled and lines and body and len(row) < min(map(len, body))
        if filled(row[width:]) or is_cut_off:
            raise InputError(
                f"{name}, line {lines[i] if lines else i + 1:,} (starting '{cell_text(row[0])[:40]}'), has "
                f"{len(row):,} cells where the table has {width:,} columns. "
                + ("The file may be cut short: complete or remove the line." if is_cut_off else "")
                + ("" if is_cut_off else "Put quotes around any cell that holds the separator.")
            )
        body.append(row if len(row) == width else [*row[:width], *[""] * (width - len(row))])
        row_numbers.append(numbers[i] if numbers else i + 1)
    notes = header.notes + ((f"{name}: skipped {repeats} repeats of the header.",) if repeats else ())
    cells = [list(column) for column in zip(*body, strict=True)] if body else [[] for _ in headings]
    return Table.of(name, headings, cells, notes=notes, separator=separator, row_numbers=np.array(row_numbers))
