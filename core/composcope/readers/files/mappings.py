"""A mapping in each cell, such as a store's metadata, as a column for each key. It is matched, never evaluated."""

import re
from dataclasses import replace

from composcope.errors import name_some
from composcope.readers.files.labels import ABSENT, unescape
from composcope.readers.files.table import Column, Table

TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
MAPPING = re.compile(rf"\{{\s*(?:(?:{TEXT})\s*:.*)?\}}", re.S)
TOKEN = re.compile(rf"""{TEXT}|[^'"\[\](){{}},:]+|.""", re.S)
SCALAR = re.compile(r"np\.\w+\((.*)\)", re.S)
DEEPEST = 3


def with_mappings_spread(table: Table, depth: int = DEEPEST) -> Table:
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
                f"{table.name}, column '{heading}': {name_some(odd, 3)} is no mapping, and is not read."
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
    text = found[1] if (found := SCALAR.fullmatch(text)) else text
    return unescape(text[1:-1]) if re.fullmatch(TEXT, text, re.S) else "" if text in ("None", "null") else text
