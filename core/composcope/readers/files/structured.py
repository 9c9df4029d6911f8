"""Read tables that carry their own types: Parquet, Arrow and DataFrames."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from composcope.readers.files.source import Source
from composcope.readers.files.table import Column, Table, cell_text
from composcope.study.limits import require_at_most


def read_parquet(source: Source, *, max_rows: int) -> Table:
    with source.open(seekable=True) as stream:
        file = pyarrow.parquet.ParquetFile(stream, arrow_extensions_enabled=False)
        meta = file.metadata
        source.limits.require_table_fits(source.name, meta.num_rows, meta.num_columns, max_rows)
        groups = [meta.row_group(i) for i in range(meta.num_row_groups)]
        values = sum(group.column(j).num_values for group in groups for j in range(meta.num_columns))
        require_at_most(source.name, values - 16 * meta.num_rows, source.limits.values, "values")
        unpacked = sum(group.total_byte_size for group in groups)
        require_at_most(source.name, unpacked, source.limits.unpacked_bytes, "bytes when unpacked")
        return arrow_table(source.name, file.read())


def read_arrow(source: Source, *, max_rows: int) -> Table:
    """Read Feather, Arrow's file format, or Arrow's stream format, in which Hugging Face saves data sets."""
    with source.open(seekable=True) as stream:
        if source.head.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(stream)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(stream)
        loaded, rows, size = [], 0, 0
        for batch in batches:
            loaded.append(batch)
            rows, size = rows + len(batch), size + batch.get_total_buffer_size()
            source.limits.require_table_fits(source.name, rows, batch.num_columns, max_rows, so_far=True)
            require_at_most(source.name, size, source.limits.unpacked_bytes, "bytes when unpacked", so_far=True)
        return arrow_table(source.name, pa.Table.from_batches(loaded, reader.schema))


def arrow_table(name: str, table: pa.Table) -> Table:
    flat = table.flatten()
    flat.validate(full=True)
    columns = dict(zip(flat.column_names, flat.columns, strict=True))
    columns |= _described_columns(table.schema.metadata or {}, columns, len(table))
    index = [columns.pop(heading) for heading in list(columns) if heading.startswith("__index_level_")]
    headings = [""] * len(index) + [cell_text(heading) for heading in columns]
    return Table.of(name, headings, [*index, *columns.values()])


def _described_columns(metadata: dict[bytes, bytes], columns: dict[str, Any], rows: int) -> dict[str, Any]:
    """Rebuild the columns that are only in the metadata: a pandas RangeIndex, and Hugging Face's class names."""
    described: dict[str, Any] = {}
    for index in json.loads(metadata.get(b"pandas", "{}")).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] and index["name"] not in columns:
            numbers = range(index["start"], index["stop"], index["step"])
            described |= {index["name"]: list(numbers)} if len(numbers) == rows else {}
    for name, feature in json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {}).items():
        inner = feature[0] if isinstance(feature, list) and feature else feature
        inner = inner.get("feature", inner) if isinstance(inner, dict) else None
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel" and name in columns:
            names = dict(enumerate(inner.get("names", ()))) | {-1: ""}
            labels = [
                cell_text([names.get(code, code) for code in cell] if isinstance(cell, list) else names.get(cell, cell))
                for cell in columns[name].to_pylist()
            ]
            described[name] = Column(pa.array(labels, pa.large_string()), is_categorical=inner is feature)
    return described


def frame_table(name: str, frame: pd.DataFrame, *, with_index: bool = True) -> Table:
    """Convert a DataFrame to a Table, with its index as the first columns."""
    headings = [cell_text(level) for level in frame.index.names] + [cell_text(label) for label in frame.columns]
    headings[: frame.index.nlevels] = [
        "" if level in headings[frame.index.nlevels :] else level for level in headings[: frame.index.nlevels]
    ]
    levels = [frame.index.get_level_values(i).to_series() for i in range(frame.index.nlevels)]
    cells: list[Any] = [
        replace(Column.of(level, is_named=bool(heading)), is_level=len(levels) > 1)
        for heading, level in zip(headings, levels, strict=False)
    ]
    for _, series in frame.items():
        is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
        if is_categorical:
            texts = pa.array([cell_text(value) for value in series], pa.large_string())
            cells.append(Column(texts, is_categorical=True))
        else:
            cells.append(series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series)
    first = 0 if with_index else frame.index.nlevels
    return Table.of(name, headings[first:], cells[first:])
