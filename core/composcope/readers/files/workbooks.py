"""Read Excel workbooks, with each cell as it is displayed."""

import datetime
import warnings
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any
from xml.etree.ElementTree import iterparse

from composcope.errors import InputError, format_names
from composcope.readers.files.header import filled, find_header, table_from_rows
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table, cell_text

Rows = dict[int, list[str]]  # the non-empty rows, by row number


@dataclass
class Markup:
    """The merged cells and formulas of a sheet, which openpyxl skips when it streams the values."""

    merged: list[Any] = field(default_factory=list)
    formulas: dict[str, str | None] = field(default_factory=dict)  # each cell's stored value


def read_workbook(source: Source, *, sheet: str | None, has_header: bool | None, max_rows: int) -> Table:
    import openpyxl

    with source.open(seekable=True) as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {page.title: page for page in book.worksheets if page.sheet_state == "visible"}
        if sheet is not None and sheet not in sheets:
            raise InputError(f"{source.name} has no sheet '{sheet}'. Choose from {format_names(sheets, 20)}.")
        wanted = sheets if sheet is None else [sheet]
        grids = {title: _rows(source, sheets[title], max_rows) for title in wanted}
        # Cover sheets and notes are short; of sheets about as long as the longest, the first is taken.
        longest = max(map(len, grids.values()), default=0)
        if not longest:
            raise InputError(f"{source.name} has no rows of data. Give one row for each entity.")
        title = next(title for title, rows in grids.items() if 2 * len(rows) > longest)
        rows, markup = grids[title], _markup(sheets[title])
    _unmerge(source.name, rows, markup.merged, has_header)
    table = table_from_rows(source.name, list(rows.values()), has_header, numbers=list(rows))
    table = replace(_with_formulas_checked(table, markup.formulas), sheets=tuple(sheets), sheet=title)
    if others := [other for other, rows in grids.items() if rows and other != title]:
        return table.noting(f"{source.name}: read the sheet '{title}', and not {format_names(others)}.")
    return table


def _rows(source: Source, sheet: Any, max_rows: int) -> Rows:
    sheet.reset_dimensions()  # some programs declare a wrong size
    rows: Rows = {}
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        row = [_displayed_text(cell) for cell in cells]
        if any(row):
            rows[number] = row
            source.limits.require_table_fits(source.name, len(rows) - 1, len(row), max_rows, so_far=True)
    width = max(map(len, rows.values()), default=0)
    return {number: row + [""] * (width - len(row)) for number, row in rows.items()}


def _displayed_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # shown as 007
    return cell_text(value)


def _markup(sheet: Any) -> Markup:
    """Read the markup from the sheet's XML. openpyxl's full mode has it, but loads every cell with no size limit."""
    from openpyxl.worksheet.cell_range import CellRange

    markup = Markup()
    with sheet._get_source() as xml:
        for _, element in iterparse(xml):
            if element.tag.endswith("}mergeCell"):
                markup.merged.append(CellRange(element.get("ref")))
            elif element.tag.endswith("}row"):
                for cell in element.iterfind("{*}c[{*}f]"):
                    is_text = cell.get("t") == "str"  # which may rightly be empty
                    markup.formulas[cell.get("r", "")] = cell.findtext("{*}v") or ("" if is_text else None)
                element.clear()
    return markup


def _unmerge(name: str, rows: Rows, merged: list[Any], has_header: bool | None) -> None:
    """Copy each merged value to all of its rows and, unless it is a title, to all of its columns."""
    if not merged:
        return
    last, width = max(rows), len(next(iter(rows.values())))
    spans = [
        (area, rows[area.min_row][area.min_col - 1], range(area.min_row, min(area.max_row, last) + 1))
        for area in merged
        if area.min_row in rows and area.min_col <= width
    ]
    for area, value, numbers in spans:
        for number in filter(rows.__contains__, numbers):
            rows[number][area.min_col - 1] = value
    body = set(list(rows)[find_header(name, list(rows.values()), has_header).first_data_row :])
    for area, value, numbers in spans:
        for number in (each for each in numbers if each in body and filled(rows[each]) > 1):
            rows[number][area.min_col : area.max_col] = [value] * (min(area.max_col, width) - area.min_col)


def _with_formulas_checked(table: Table, formulas: dict[str, str | None]) -> Table:
    remedy = "Open the workbook in a spreadsheet, let it calculate, and save it."
    in_table = set(map(str, table.row_numbers))
    stored = {cell: value for cell, value in formulas.items() if cell.lstrip(ascii_uppercase) in in_table}
    if empty := [cell for cell, value in stored.items() if value is None]:
        raise InputError(f"{table.name} has a formula with no stored value in {format_names(empty, 3)}. {remedy}")
    if set(stored.values()) == {"0"}:
        return table.noting(f"{table.name}: every formula holds 0, as when a program wrote it. {remedy}")
    return table
