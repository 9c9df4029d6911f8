"""Parse numbers and vectors as people and programs write them in cells."""

import base64
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.readers.files.labels import INTERVAL
from composcope.readers.files.table import Column, Table, cell_text
from composcope.study.cells import PLAIN, bare, evident_mark, is_missing, is_number, parse_number

WRAPPERS = re.compile(r"(?:np|numpy)\.\w+\(|\b(?:array|tensor|c)\(|,\s*(?:dtype|device|\w*grad\w*|shape)=.*", re.S)
ROW_BREAK = re.compile(r"\d[^\[\]]*\][^\[\]]*\[")  # between the rows of a matrix
BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){3,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
POOLING = (
    "Pool each text's tokens into one embedding first, as their mean without the padding: "
    "(states * mask[..., None]).sum(1) / mask.sum(1)[:, None]."
)

Place = Callable[[int], str]  # says in words where a row is


def share_of_numbers(cells: list[str]) -> float:
    present = [cell for cell in cells if not is_missing(cell)]
    return sum(map(is_number, present)) / len(present) if present else 0.0


def decimal_mark(table: Table) -> str:
    """Return the decimal mark of the unambiguous numbers in the table, or "" if there are none."""

    def vote() -> str:
        votes = {".": 0, ",": 0}
        for column in islice((column for column in table.columns.values() if column.holds_text), 60):
            cells = [bare(cell) for cell in column.sample()]
            if share_of_numbers(cells) == 1:
                for mark in filter(None, map(evident_mark, cells)):
                    votes[mark] += 1
        return max(votes, key=votes.__getitem__) if any(votes.values()) else ""

    return table.memo.get("decimal mark", vote)


def numbers_of(table: Table, heading: str, place: Place) -> Array:
    """Parse a column as numbers, with NaN where one is missing."""
    column = table.columns[heading]
    if column.holds_numbers:
        return column.cells.to_numpy(zero_copy_only=False)
    mark = decimal_mark(table)
    if column.holds_text and (mark or table.separator != ";"):
        try:
            if mark != ",":
                return column.cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
            if not pc.any(pc.match_substring(column.cells, ".")).as_py():
                dotted = pc.replace_substring(column.cells, ",", ".")
                return dotted.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            pass
    values, codes = column.distinct
    # A column's own decimal mark overrides the table's: if it holds 0.5, then its 1.234 is not 1,234.
    own = {evident for value in values if (evident := evident_mark(bare(value)))}
    mark = own.pop() if len(own) == 1 else mark or ("" if table.separator == ";" else "?")
    parsed = np.empty(len(values))
    for code, value in enumerate(values):
        try:
            parsed[code] = parse_number(bare(value), mark)
        except ValueError as fault:
            raise InputError(
                f"{table.name}, {place(int(np.argmax(codes == code)))}, column '{heading}': '{value[:40]}' {fault}"
            ) from None
    return parsed[codes]


def vector_tokens(text: str) -> list[str]:
    """Split a printed list, array or tensor, or a bare row of numbers, into its numbers as text."""
    text = re.sub(r"[\[\](){}\"']", " ", WRAPPERS.sub(" ", text.replace("−", "-")))
    if "." not in text and re.search(r"\d,\d+\s*[;\s|]\s*-?\d", text):
        text = text.replace(",", ".")
    return text.replace(",", " ").replace(";", " ").replace("|", " ").split()


def from_base64(heading: str, cell: object) -> list[float] | None:
    """Decode little-endian float32 as embedding services send it, if the heading names an embedding or a vector."""
    if not (isinstance(cell, str) and re.search("embed|vector", heading, re.IGNORECASE) and BASE64.fullmatch(cell)):
        return None
    data = base64.b64decode(cell)
    values = np.frombuffer(data, "<f4") if len(data) % 4 == 0 else np.full(1, np.nan)
    sizes = np.abs(values[values != 0])  # other bytes give wild exponents
    return values.tolist() if ((sizes > 1e-30) & (sizes < 1e6)).all() else None


def with_base64_read(table: Table) -> Table:
    columns, notes = dict(table.columns), []
    for heading, column in table.columns.items():
        if column.holds_text and (sample := column.sample(8)) and all(from_base64(heading, cell) for cell in sample):
            columns[heading] = Column(
                pa.array([from_base64(heading, cell) for cell in column.texts], pa.list_(pa.float32()))
            )
            width = len(columns[heading].cells[0])
            notes.append(
                f"{table.name}: '{heading}' is read as base64 of {width:,} 32-bit floats. No other type is read."
            )
    return replace(table, columns=columns).noting(*notes)


def looks_like_vectors(column: Column, *, is_named_so: bool) -> bool:
    cells = column.sample(8)
    if share_of_numbers(cells) > 0.5 or any(map(INTERVAL.fullmatch, cells)):
        return False
    rows = [[token for token in vector_tokens(cell) if token not in ("...", "…")] for cell in cells]
    rows = [row for row in rows if len(row) > 1 and share_of_numbers(row[:50]) > 0.7]
    if 2 * len(rows) <= len(cells):
        return False
    # Short lists of distinct whole numbers are more likely labels.
    has_measures = any(not token.isdigit() for row in rows for token in row)
    return is_named_so or has_measures or any(len(set(row)) < len(row) > 3 for row in rows)


def vectors_of(table: Table, heading: str, place: Place) -> Array:
    """Parse a column that has a whole vector in each cell into a matrix."""
    column = table.columns[heading]

    def fault(row: int, what: str) -> InputError:
        return InputError(f"{table.name}, {place(row)}, column '{heading}': {what}")

    if column.holds_number_lists:
        lengths = pc.list_value_length(column.cells).fill_null(0).to_numpy()
        flat = column.cells.flatten().to_numpy(zero_copy_only=False)
    else:
        vectors = []
        for row, cell in enumerate(column.cells):
            tokens = vector_tokens(text := cell_text(cell.as_py()))
            if "..." in text or "…" in text:
                raise fault(
                    row,
                    "the vector holds '...', so printing dropped most of its numbers. "
                    "Save it again with numpy.save, or convert each vector with .tolist() first.",
                )
            if text.count("[") > 2 and ROW_BREAK.search(text):
                raise fault(row, f"the cell holds a matrix, as of a vector for each token. {POOLING}")
            if text.count("[") != text.count("]"):
                raise fault(row, "the vector is cut short. Spreadsheets cut long cells: save it as .npy or Parquet.")
            try:
                vectors.append(np.array(tokens, dtype=np.float64))
            except ValueError:
                bad = next((token for token in tokens if not PLAIN.fullmatch(token)), text)
                raise fault(row, f"'{bad[:40]}' is not a number. Correct the vector, or remove the row.") from None
            if not row:
                table.limits.require_matrix_fits(table.name, len(column), len(tokens))
        lengths, flat = np.array([len(vector) for vector in vectors]), np.concatenate(vectors)
    width = int(np.bincount(lengths, weights=lengths > 0).argmax())
    if (lengths != width).any() or not width:
        row = int(np.argmax(lengths != width))
        raise fault(row, f"the vector has {lengths[row]:,} numbers and most have {width:,}. Correct or remove the row.")
    table.limits.require_matrix_fits(table.name, len(lengths), width)
    return flat.reshape(len(lengths), width)
