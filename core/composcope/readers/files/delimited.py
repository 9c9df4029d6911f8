"""Read CSV, TSV and their dialects. Cells stay text, so that an id such as 007 is not changed."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.readers.files.header import (
    SAMPLE_ROWS,
    Header,
    filled,
    find_header,
    is_data,
    table_from_rows,
    usual_width,
)
from composcope.readers.files.numbers import share_of_numbers
from composcope.readers.files.source import HEAD_BYTES, Source
from composcope.readers.files.table import Column, Table
from composcope.study.limits import LINE_BYTES

SEPARATORS = "\t;,| "  # in order of preference, where several fit equally well
ONE_COLUMN = "\x1f"
FAST_FROM_BYTES = 1 << 19
FRACTION = re.compile(r"-?(?:0|\d(?=[.,]\d+[eE])|\d+(?![.,]\d{3}$))([.,])\d+(?:[eE][-+]?\d+)?")  # not 1,234
SEPARATOR_LINE = re.compile(r'\A"?sep=(.)"?[^\S\r\n]*(?=[\r\n])', re.IGNORECASE)

Records = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Dialect:
    separator: str
    is_quoted: bool = True

    def records(self, text: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each record with the number of the line that it starts on."""
        csv.field_size_limit(max(csv.field_size_limit(), LINE_BYTES))
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True, strict=strict)
        line = 1
        for record in reader:
            yield line, record
            line = reader.line_num + 1

    def sample(self, text: str) -> list[list[str]]:
        return [record for _, record in islice(self.records(text), SAMPLE_ROWS)]


def read_delimited(source: Source, *, has_header: bool | None, max_rows: int) -> Table:
    start = start_of(source)
    declared, has_colons = SEPARATOR_LINE.match(start), _has_double_colons(start)
    start = start.replace("::", "\t") if has_colons else SEPARATOR_LINE.sub("", start)
    dialect = Dialect(declared[1] if declared else "\t" if has_colons else _guess_separator(start))
    sample = dialect.sample(start)
    data, breaks = unpack(source, usual_width(sample), max_rows)
    notes = source.start.notes
    if source.start.encoding != "utf-8" or not data.isascii():  # spares a large file of numbers two copies
        decoded = source.decode(data)
        data, notes = decoded.text.encode(errors="replace"), decoded.notes
    data = data.replace(b"::", b"\t") if has_colons else data
    if b'"' in data and dialect.separator in ",;|":
        _refuse_swallowed_rows(source, data, dialect)
    is_large = len(data) >= FAST_FROM_BYTES and not declared
    table = _read_regular(source, data, breaks, dialect, sample, has_header) if is_large else None
    if table is None:
        lines, rows = zip(*_all_records(source, SEPARATOR_LINE.sub("", data.decode()), dialect), strict=True)
        table = table_from_rows(source.name, rows, has_header, lines=lines, separator=dialect.separator)
    return table.noting(*notes)


def start_of(source: Source) -> str:
    """Return the start of the file as text, without a last line that is cut off."""
    text = source.start.text
    return text if len(source.head) < HEAD_BYTES else text[: text.rfind("\n") + 1] or text


def _has_double_colons(text: str) -> bool:
    """Check whether cells are separated by "::", as in MovieLens."""
    lines = [line for line in text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]
    return "\t" not in text and all(re.match(r"[^,;|]*::", line) for line in lines)


def _guess_separator(text: str) -> str:
    if re.match(r'"[^"\n]*"( "[^"\n]*")+\r?\n', text):  # the header that R's write.table gives
        return " "
    best, best_rows = ONE_COLUMN, 0
    for separator in (mark for mark in SEPARATORS if mark in text):
        rows = [row for row in Dialect(separator, is_quoted=separator != "\t").sample(text) if filled(row)]
        if separator == "\t" and '"' in text:
            quoted = [row for row in Dialect(separator).sample(text) if filled(row)]
            rows = max(rows, quoted, key=lambda records: _count_consistent_rows(records) / max(len(records), 1))
        if usual_width(rows) < 2 or _splits_one_column(rows, separator):
            continue
        # Spaces occur in most text, so they separate cells only when nothing else does.
        share = _count_consistent_rows(rows) * SAMPLE_ROWS // len(rows)
        if share > best_rows and (separator != " " or (not best_rows and share > 0.9 * SAMPLE_ROWS)):
            best, best_rows = separator, share
    if best == ONE_COLUMN:
        # Rows that leave out their empty last cells still have a header that names the separator.
        first = text.lstrip().partition("\n")[0]
        return next((mark for mark in "\t;," if mark in first and '"' not in first), ONE_COLUMN)
    return best


def _count_consistent_rows(rows: list[list[str]]) -> int:
    """Count the rows whose width agrees with the header, which is the first row that has several cells."""
    width, first = usual_width(rows), next((row for row in rows if len(row) > 1), [])
    exact = sum(len(row) == width for row in rows)
    has_short_rows = len(first) > width and first is rows[0] and all(1 < len(row) <= len(first) for row in rows)
    return len(rows) - 1 if has_short_rows else exact


def _splits_one_column(rows: list[list[str]], separator: str) -> bool:
    """Check whether the separator is really part of the cells of a one-column table, whose heading lacks it."""
    if len(rows[0]) > 1:
        return False
    split = [row for row in rows if len(row) > 1]
    if _count_consistent_rows(rows) < 0.6 * len(rows):
        return True
    is_labels = share_of_numbers(split[0]) < 0.5 and is_data(split[0], split[1:])
    return separator != "\t" and len(rows[1]) > 1 and is_labels


def unpack(source: Source, width: int, max_rows: int) -> tuple[bytes, int]:
    """Return the file's bytes and its number of line breaks outside quotes. Size limits are checked while reading."""
    source.limits.require_table_fits(source.name, 0, width, max_rows)
    whole, rows, in_quotes = io.BytesIO(), 0, 0
    with source.open() as stream:
        for chunk in source.chunks(stream):
            whole.write(chunk)
            if len(chunk) == LINE_BYTES and b"\n" not in chunk and b"\r" not in chunk:
                raise InputError(f"{source.name} has a line of over 4 MB. Give one row for each entity.")
            pieces = chunk.split(b'"') if b'"' in chunk else [chunk]
            outside = b"x".join(pieces[in_quotes::2])
            in_quotes = (in_quotes + len(pieces) - 1) % 2
            rows += int(np.count_nonzero(np.frombuffer(outside, np.uint8) == ord("\n"))) or outside.count(b"\r")
            source.limits.require_table_fits(source.name, rows - SAMPLE_ROWS, width, max_rows, so_far=True)
    return whole.getvalue(), rows


def _refuse_swallowed_rows(source: Source, data: bytes, dialect: Dialect) -> None:
    """Refuse a file in which every line is a whole row, and yet two quotation marks make one cell of several rows."""
    mark = dialect.separator.encode()
    counts = (line.count(mark) for line in io.BytesIO(data) if line.strip())
    first = next(counts)
    if not all(count == first for count in counts) or data.count(b"\n") < 3:
        return
    for line, record in dialect.records(data.decode()):
        if len(record) == first + 1 and (breaks := max(cell.strip().count("\n") for cell in record)) > 1:
            raise InputError(
                f"{source.name}, line {line:,}, has a quotation mark that opens a cell, which then takes in the next "
                f'{breaks:,} rows. Write a quotation mark inside a cell as "", and put that cell in quotation marks. '
                "If the cell does have several lines, save the table as .xlsx."
            )


def _all_records(source: Source, text: str, dialect: Dialect) -> Records:
    records: Records = []
    try:
        records.extend(dialect.records(text, strict=True))
    except csv.Error as error:
        if dialect.separator in ("\t", ONE_COLUMN):  # such files are often written with no quoting at all
            return list(Dialect(dialect.separator, is_quoted=False).records(text))
        tidied = re.sub(rf'"[ ]+(?=[{re.escape(dialect.separator)}\r\n]|\Z)', '"', text)
        if tidied != text:
            return _all_records(source, tidied, dialect)
        line = records[-1][0] + 1 if records else 1
        raise InputError(
            f"{source.name}, line {line:,} or just below, has a quotation mark that is not closed or doubled "
            f'({error}). Write a quotation mark inside a cell as "".'
        ) from error
    if dialect.separator in ("\t", ONE_COLUMN) and '"' in text:
        bare = list(Dialect(dialect.separator, is_quoted=False).records(text))
        return bare if _swallows_cells(records, bare) else records
    return records or [(1, [])]


def _swallows_cells(quoted: Records, bare: Records) -> bool:
    """Detect quotation marks that are tokens, as in a treebank. Parsed as quoting, a pair would merge several cells."""
    if all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in bare[0][1] or [""]):  # its writer does quote
        return False
    width = usual_width([row for _, row in bare])
    if width == 1:
        return any(cell.startswith(("\n", "\r")) for _, row in quoted for cell in row)
    return sum(len(row) == width for _, row in bare) > sum(len(row) == width for _, row in quoted)


def _read_regular(
    source: Source, data: bytes, breaks: int, dialect: Dialect, sample: list[list[str]], has_header: bool | None
) -> Table | None:
    """Parse a large, well-formed file with Arrow, or return None. A test checks that both parsers agree."""
    header = find_header(source.name, sample, has_header)
    quotes = data.count(b'"') if b'"' in data else 0
    if dialect.separator in (" ", ONE_COLUMN) or (quotes and not _has_tidy_quotes(data, dialect.separator)):
        return None
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):  # its rows could not be numbered
        return None
    names = [str(position) for position in range(len(header.headings))]
    mark, measured = _measured_columns(header, sample)
    as_text = dict.fromkeys(names, pa.string())
    for types in (as_text | {names[position]: pa.float64() for position in measured}, as_text):
        with suppress(pa.ArrowInvalid):
            parsed = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=header.first_data_row, block_size=1 << 22),
                pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=bool(quotes)),
                pyarrow.csv.ConvertOptions(column_types=types, decimal_point=mark, null_values=[]),
            )
            break
    else:
        return None
    columns = [Column(cells, bool(heading)) for heading, cells in zip(header.headings, parsed.columns, strict=True)]
    numbers = _row_numbers(data, breaks, dialect, header.first_data_row, parsed.num_rows)
    if len(numbers) != parsed.num_rows:
        return None
    table = Table.of(
        source.name, header.headings, columns, notes=header.notes, separator=dialect.separator, row_numbers=numbers
    )
    heading, first = next(iter(table.columns.items()))
    may_have_stray_rows = "" in first.distinct[0] or heading in first.distinct[0]
    return None if may_have_stray_rows else table


def _has_tidy_quotes(data: bytes, separator: str) -> bool:
    """Check that every quotation mark encloses a whole cell or is doubled inside one. Parsers differ otherwise."""
    other = rf"[^{re.escape(separator)}\r\n]"
    quoted = rf'(?<!{other})"(?:[^"]++|"")*+"(?!{other})'
    return separator != "\t" and re.fullmatch(rf'(?:[^"]++|{quoted})*+'.encode(), data) is not None


def _row_numbers(data: bytes, breaks: int, dialect: Dialect, above: int, rows: int) -> Array:
    """Number the rows as a spreadsheet does, counting the empty lines that Arrow skips."""
    tail = data[-100:]
    if breaks - tail.count(b"\n", len(tail.rstrip())) < above + rows:
        return np.arange(above + 1, above + rows + 1)
    records = enumerate(dialect.records(data.decode()), start=1)
    return np.array([number for number, (_, record) in records if record and number > above])


def _measured_columns(header: Header, sample: list[list[str]]) -> tuple[str, list[int]]:
    """Return the decimal mark and the positions of dimension columns, which Arrow can parse directly as numbers."""
    row = next(iter(sample[header.first_data_row :]), [])
    fractions = {
        position: match[1]
        for position, (heading, cell) in enumerate(zip(header.headings, row, strict=False))
        if (not heading or heading[-1].isdigit()) and (match := FRACTION.fullmatch(cell))
    }
    # The first few stay text: they show the table's decimal mark to its other columns, and one may be an id.
    return next(iter(fractions.values()), "."), list(fractions)[3:] if len(fractions) > 12 else []
