"""Tables that carry their own types: workbooks, Parquet, JSON Lines and DataFrames."""

import datetime
import io
import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from composcope.errors import InputError, name_some
from composcope.readers.files.header import table_from_rows
from composcope.readers.files.source import Source
from composcope.readers.files.table import Column, Table, cell_text
from composcope.study.limits import LINE_BYTES, require_at_most


def read_workbook(source: Source, *, sheet: str | None, has_header: bool | None, most_rows: int) -> Table:
    import openpyxl

    with source.open(seekable=True) as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {page.title: page for page in book.worksheets if page.sheet_state == "visible"}
        if sheet is not None and sheet not in sheets:
            raise InputError(f"{source.name} has no sheet '{sheet}'. Choose from {name_some(sheets, 20)}.")
        wanted = sheets if sheet is None else [sheet]
        grids = {title: _sheet_rows(source, sheets[title], most_rows) for title in wanted}
    # Cover sheets and notes are short; of sheets about as long as the longest, the first is taken.
    longest = max(map(len, grids.values()), default=0)
    if not longest:
        raise InputError(f"{source.name} has no rows of data. Give one row for each entity.")
    title = next(title for title, rows in grids.items() if 2 * len(rows) > longest)
    table = table_from_rows(source.name, list(grids[title].values()), has_header, numbers=list(grids[title]))
    table = replace(table, parts=tuple(sheets), part=title)
    if others := [other for other, rows in grids.items() if rows and other != title]:
        return table.noting(f"{source.name}: read the sheet '{title}', and not {name_some(others)}.")
    return table


def _sheet_rows(source: Source, sheet: Any, most_rows: int) -> dict[int, list[str]]:
    """The filled rows, by their numbers."""
    sheet.reset_dimensions()  # some programs declare a wrong size
    rows: dict[int, list[str]] = {}
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        row = [_sheet_cell(cell) for cell in cells]
        if any(row):
            rows[number] = row
            source.limits.require_table_fits(source.name, len(rows) - 1, len(row), most_rows, so_far=True)
    width = max(map(len, rows.values()), default=0)
    return {number: row + [""] * (width - len(row)) for number, row in rows.items()}


def _sheet_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # shown as 007
    return cell_text(value)


def read_parquet(source: Source, *, most_rows: int) -> Table:
    with source.open(seekable=True) as stream:
        file = pyarrow.parquet.ParquetFile(stream, arrow_extensions_enabled=False)
        meta = file.metadata
        source.limits.require_table_fits(source.name, meta.num_rows, meta.num_columns, most_rows)
        groups = [meta.row_group(i) for i in range(meta.num_row_groups)]
        values = sum(group.column(j).num_values for group in groups for j in range(meta.num_columns))
        require_at_most(source.name, values - 16 * meta.num_rows, source.limits.values, "values")
        unpacked = sum(group.total_byte_size for group in groups)
        require_at_most(source.name, unpacked, source.limits.unpacked_bytes, "bytes when unpacked")
        parsed = file.read().flatten()
        parsed.validate(full=True)
        columns = dict(zip(parsed.column_names, parsed.columns, strict=True))
        columns |= _described_columns(file.schema_arrow.metadata or {}, columns, meta.num_rows)
        index = [columns.pop(name) for name in list(columns) if name.startswith("__index_level_")]
        headings = [""] * len(index) + [cell_text(name) for name in columns]
        return Table.of(source.name, headings, [*index, *columns.values()])


def _described_columns(metadata: dict[bytes, bytes], columns: dict[str, Any], rows: int) -> dict[str, Any]:
    """What only the metadata holds: consecutive ids from pandas, and the names of Hugging Face's numbered classes."""
    found: dict[str, Any] = {}
    for index in json.loads(metadata.get(b"pandas", "{}")).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] and index["name"] not in columns:
            numbers = range(index["start"], index["stop"], index["step"])
            found |= {index["name"]: list(numbers)} if len(numbers) == rows else {}
    for name, feature in json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {}).items():
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in columns:
            names = dict(enumerate(feature.get("names", ()))) | {-1: ""}
            labels = [cell_text(names.get(code, code)) for code in columns[name].to_pylist()]
            found[name] = Column(pa.array(labels, pa.large_string()), is_categorical=True)
    return found


def read_json(source: Source, *, most_rows: int) -> Table:
    """JSON Lines, or one JSON document: a list of records or of vectors, or a mapping from id to either."""
    with source.open(seekable=True) as stream:  # unpacking first keeps to the limit on its size
        text = io.TextIOWrapper(stream, source.encoding)
        records = []
        for record in _json_records(source, text):
            records.append(_flatten(record) if isinstance(record, dict) else {"vector": record})
            source.limits.require_table_fits(source.name, len(records), len(records[-1]), most_rows, so_far=True)
        keys: dict[str, None] = {}
        for record in records:
            keys.update(dict.fromkeys(record))
            source.limits.require_table_fits(source.name, len(records), len(keys), most_rows, so_far=True)
        cells = [[record.get(key) for record in records] for key in keys]
        return Table.of(source.name, [cell_text(key) for key in keys], cells)


def _json_records(source: Source, text: io.TextIOWrapper) -> Iterator[Any]:
    first = text.readline(source.limits.upload_bytes)
    while first.isspace():
        first = text.readline(source.limits.upload_bytes)
    try:
        document = json.loads(first)
    except json.JSONDecodeError:
        document = _parse_json(source, first + text.read(source.limits.upload_bytes), 1)
    is_alone = True
    for number, line in enumerate(iter(lambda: text.readline(LINE_BYTES), ""), start=2):
        if line.strip():
            if is_alone:
                yield document
            is_alone = False
            yield _parse_json(source, line, number)
    if is_alone and isinstance(document, list):
        yield from document
    elif is_alone:
        for key, value in document.items():
            yield {"id": key} | (value if isinstance(value, dict) else {"value": value})


def _parse_json(source: Source, text: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source.name}, line {line + error.lineno - 1:,}, is not valid JSON ({error.msg}). "
            "Write one complete JSON object on each line."
        ) from error


def _flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat.update(_flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def frame_table(name: str, frame: pd.DataFrame, *, with_index: bool = True) -> Table:
    """A DataFrame, with its index as the first columns."""
    headings = [cell_text(level) for level in frame.index.names] + [cell_text(label) for label in frame.columns]
    headings[: frame.index.nlevels] = [
        "" if level in headings[frame.index.nlevels :] else level for level in headings[: frame.index.nlevels]
    ]
    cells = [frame.index.get_level_values(i).to_series() for i in range(frame.index.nlevels)]
    for _, series in frame.items():
        is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
        if is_categorical:
            texts = pa.array([cell_text(value) for value in series], pa.large_string())
            cells.append(Column(texts, is_categorical=True))
        else:
            cells.append(series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series)
    first = 0 if with_index else frame.index.nlevels
    return Table.of(name, headings[first:], cells[first:])
