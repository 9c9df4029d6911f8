"""Read JSON as embedding services, vector stores and pandas write it, and expand cells that hold mappings."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Number
from typing import Any

from composcope.errors import InputError, format_names, pluralise
from composcope.readers.files.labels import ABSENT, unescape
from composcope.readers.files.numbers import from_base64
from composcope.readers.files.source import Source
from composcope.readers.files.table import Column, Table, cell_text
from composcope.study.limits import Limits

Record = dict[str, Any]
NUMBERED = re.compile(r"\D*\d+")
DIMENSION = re.compile(r"(d|dim|dimension|v|x|e|f|emb|embedding|feature)[ _]?\d+", re.IGNORECASE)
TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
MAPPING = re.compile(rf"\{{\s*(?:(?:{TEXT})\s*:.*)?\}}", re.S)
TOKEN = re.compile(rf"""{TEXT}|[^'"\[\](){{}},:]+|.""", re.S)
SCALAR = re.compile(r"np\.\w+\((.*)\)", re.S)
MAX_NESTING = 3


def read_json(source: Source, *, max_rows: int) -> Table:
    """Read JSON Lines or a single JSON document."""
    decoded = source.text()
    documents = _documents(source.name, decoded.text)
    first, second = next(documents), next(documents, None)
    if second is None:
        records = _records_of(first)
    else:
        records = (row for each in chain([first, second], documents) for row in _rows_of_line(each))
    return records_table(source.name, records, source.limits, max_rows).noting(*decoded.notes)


def _documents(name: str, text: str) -> Iterator[Any]:
    decoder, filled, at = json.JSONDecoder(), re.compile(r"\S"), 0
    while start := filled.search(text, at):
        try:
            document, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # A record that is cut short shows its fault only where the next one starts.
            is_at_next = error.colno == 1 and error.pos > start.start()
            line = text.count("\n", 0, len(text[: error.pos].rstrip()) if is_at_next else error.pos) + 1
            raise InputError(
                f"{name}, line {line:,}, is not valid JSON ({error.msg}). Write one complete JSON object on each line."
            ) from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{name} is not JSON that can be read ({error}). Write one object a line.") from error
        yield document


def records_table(name: str, records: Iterable[Any], limits: Limits, max_rows: int) -> Table:
    rows: list[Record] = []
    keys: dict[str, None] = {}
    failed = []
    for number, record in enumerate(records, start=1):
        row = _flat(record) if isinstance(record, Mapping) else {"vector": record}
        if _is_failed_request(row):
            failed.append(row.get("custom_id", number))
            continue
        rows.append(row)
        keys.update(dict.fromkeys(row))
        limits.require_table_fits(name, len(rows), len(keys), max_rows, so_far=True)
    failures = f"{pluralise(len(failed), 'request')} in {name} that failed: {format_names(failed, len(failed))}"
    if failed and not rows:
        raise InputError(f"{name} holds only requests that failed ({format_names(failed)}). Send them again.")
    table = Table.of(name, [cell_text(key) for key in keys], [[row.get(key) for row in rows] for key in keys])
    return table.noting(f"Left out {failures}.") if failed else table


def _is_failed_request(row: Record) -> bool:
    has_error = any(value for key, value in row.items() if "error" in key.split("."))
    return "custom_id" in row and has_error and not any(map(_is_vector, row.values()))


def _flat(record: Mapping[Any, Any], prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        value = from_base64(str(key), value) or value
        flat.update(_flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value})
    return flat


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and isinstance(value[0], Number)


def _inner_records(flat: Record) -> dict[str, list[Record]]:
    return {
        key: value
        for key, value in flat.items()
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
    }


def _in_order(replies: list[Record]) -> list[Record]:
    """Sort a service's vectors by their index, since they may arrive in any order. Gemini leaves out an index of 0."""
    if all(each.get("object") == "embedding" and isinstance(each.get("index", 0), int) for each in replies):
        ordered = sorted(replies, key=lambda each: each.get("index", 0))
        return [{key: value for key, value in each.items() if key not in ("object", "index")} for each in ordered]
    return replies


def _rows_of_line(line: Any) -> list[Any]:
    """Unwrap a line that holds a service's reply into one row for each vector, with the line's own scalar fields."""
    if isinstance(line, dict) and not any(map(_is_vector, (flat := _flat(line)).values())):
        for inner in _inner_records(flat).values():
            if any(map(_is_vector, _flat(inner[0]).values())):
                own = {key: value for key, value in line.items() if not isinstance(value, dict | list)}
                return [own | each for each in _in_order(inner)]
    return [line]


def _records_of(document: Any) -> Iterable[Any]:
    if not isinstance(document, dict):
        return (row for each in document for row in _rows_of_line(each))
    if set(document) - {"index"} == {"columns", "data"}:  # to_json(orient="split")
        rows = [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
        return _indexed(zip(document["index"], rows, strict=False)) if "index" in document else rows
    if set(document) == {"schema", "data"}:  # to_json(orient="table")
        return list(document["data"])
    flat = _flat(document)
    if all(isinstance(value, dict) for value in document.values()) and (len(document) > 1 or not _inner_records(flat)):
        return _records_of_nested(document)
    if _holds_columns(flat):
        return _records_of_columns(flat)
    if inner := _inner_records(flat):
        return _in_order(max(inner.values(), key=len))
    for value in document.values():  # records by id, beside facts about the request
        if isinstance(value, dict) and value and all(isinstance(each, dict) for each in value.values()):
            return _indexed(value.items())
    return ({"id": key} | (value if isinstance(value, dict) else {"value": value}) for key, value in document.items())


def _holds_columns(document: Record) -> bool:
    """Check whether a document holds parallel lists, as opposed to a vector or labels under each id."""
    lists = [value for value in document.values() if isinstance(value, list)]
    rows = max(map(len, lists), default=0)
    kinds = [_kind(value[0]) for value in lists if len(value) == rows > 1]
    if list in kinds or dict in kinds:
        return kinds != [dict]
    is_even = len(kinds) == len(document) > 0
    return is_even and (len(set(kinds)) > 1 or (kinds[0] is str and rows > len(kinds)))


def _records_of_columns(columns: Record) -> Iterator[Record]:
    rows = max(len(value) for value in columns.values() if isinstance(value, list))
    whole = {key: value for key, value in columns.items() if isinstance(value, list) and len(value) == rows}
    return (dict(zip(whole, row, strict=True)) for row in zip(*whole.values(), strict=True))


def _records_of_nested(document: Mapping[Any, Mapping[Any, Any]]) -> Iterable[Record]:
    if not is_by_column(document):
        return _indexed(document.items())
    index = next(iter(document.values()))
    return _indexed((row, {key: column[row] for key, column in document.items()}) for row in index)


def is_by_column(document: Mapping[Any, Mapping[Any, Any]]) -> bool:
    """Check whether a mapping of mappings holds columns, as pandas writes by default, as opposed to records by id."""
    inner = next(iter(document.values()), {})
    if not inner or any(each.keys() != inner.keys() for each in document.values()):
        return False
    kinds = {_kind(value) for value in inner.values() if value is not None}
    first_row = {_kind(value) for each in document.values() if (value := each[next(iter(inner))]) is not None}
    if (len(kinds) > 1) != (len(first_row) > 1):  # a column holds one kind of value
        return len(first_row) > 1
    if kinds == {Number} and any(isinstance(value, float) for value in inner.values()):
        for pattern in (DIMENSION, NUMBERED):
            outside, inside = (all(pattern.fullmatch(str(key)) for key in keys) for keys in (document, inner))
            if outside != inside:
                return outside
    return len(inner) > len(document)


def _kind(value: Any) -> type:
    return Number if isinstance(value, Number) else type(value)


def _indexed(rows: Iterable[tuple[Any, Mapping[Any, Any]]]) -> list[Record]:
    """Add each key to its record as the id, unless the record has one or the keys only count the rows."""
    pairs = list(rows)
    is_count = [str(key) for key, _ in pairs] == [str(i) for i in range(len(pairs))]
    return [{"" if is_count or "id" in row else "id": key, **row} for key, row in pairs]


def with_mappings_spread(table: Table, depth: int = MAX_NESTING) -> Table:
    """Replace each column of printed mappings by one column for each key."""
    headings = [heading for heading, column in table.columns.items() if _holds_mappings(column)]
    if not headings or not depth:
        return table
    columns: dict[str, Column] = {}
    for heading, column in table.columns.items():
        if heading not in headings:
            columns[heading] = column
            continue
        cells, codes = column.distinct
        mappings = [_entries(cell) if MAPPING.fullmatch(cell) else {} for cell in cells]
        if odd := [cell for cell in cells if cell not in ABSENT and not MAPPING.fullmatch(cell)]:
            table = table.noting(
                f"{table.name}, column '{heading}': {format_names(odd, 3)} is no mapping, and is not read."
            )
        keys = dict.fromkeys(key for mapping in mappings for key in mapping)
        table.limits.require_table_fits(table.name, len(table), len(columns) + len(keys), len(table))
        prefix = f"{heading}." if column.is_named else ""
        columns |= {prefix + key: Column.of([each.get(key, "") for each in mappings]).take(codes) for key in keys}
    return with_mappings_spread(replace(table, columns=columns), depth - 1)


def _holds_mappings(column: Column) -> bool:
    if not column.holds_text or not any(cell.startswith("{") for cell in column.sample(3)):
        return False
    cells = [cell for cell in column.distinct[0] if cell]
    return 2 * sum(bool(MAPPING.fullmatch(cell)) for cell in cells) > len(cells) and cells != ["{}"]


def _entries(cell: str) -> dict[str, str]:
    items: list[list[list[str]]] = [[[]]]  # the tokens of each item's key and value
    depth = 0
    for token in TOKEN.findall(cell[1:-1]):
        depth += (token in "[({") - (token in "])}")
        if not depth and token == ",":
            items.append([[]])
        elif not depth and token == ":" and len(items[-1]) == 1:
            items[-1].append([])
        else:
            items[-1][-1].append(token)
    return {_plain(item[0]): _plain(item[1]) for item in items if len(item) == 2}


def _plain(tokens: list[str]) -> str:
    text = "".join(tokens).strip()
    text = match[1] if (match := SCALAR.fullmatch(text)) else text
    return unescape(text[1:-1]) if re.fullmatch(TEXT, text, re.S) else "" if text in ("None", "null") else text
