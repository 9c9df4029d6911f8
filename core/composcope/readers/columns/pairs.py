"""A table with two texts in each row, read as two entities for each row."""

import numpy as np

from composcope.errors import InputError, format_names
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.options import Role
from composcope.readers.files.table import Column, Table
from composcope.study.filters import Names, as_list
from composcope.study.questions import PAIR, SIDE

ROLES: dict[str, Role] = {"id": "id", "text": "text", PAIR: "category", SIDE: "category"}


def as_pairs(table: Table, names: Names) -> AnnotatedTable:
    """Reshape a table of pairs to a row for each text, with the attributes pair and side.

    The two sides are named after the two headings. Other columns are kept, but are not attributes.
    """
    by_number = {str(number): heading for number, heading in enumerate(table.columns, start=1)}
    headings = [table.find(name) or by_number.get(name) or table.require(name) for name in as_list(names, table.find)]
    if len(set(headings)) != 2 or len(headings) != 2:
        raise InputError(
            f"The pairs (--pairs) are {format_names(headings)}. Name two columns of texts, or number them."
        )
    if len(table) > (limit := table.limits.attributes - 2):
        raise InputError(f"{table.name} has {len(table):,} pairs, and the limit is {limit:,}. Use a part of the file.")
    rows, numbers = np.repeat(np.arange(len(table)), 2), np.repeat(table.row_numbers, 2)
    sides = headings * len(table)
    cells = {
        "id": [f"{number} {side}" for number, side in zip(numbers, sides, strict=True)],
        "text": np.column_stack([table.columns[heading].texts for heading in headings]).ravel().tolist(),
        PAIR: [f"row {number}" for number in numbers],
        SIDE: sides,
    }
    others = {
        f"{heading} of the pair" if heading.lower() in cells else heading: column.take(rows)
        for heading, column in table.columns.items()
        if heading not in headings
    }
    columns = {heading: Column.of(values) for heading, values in cells.items()} | others
    ignored: dict[str, Role] = dict.fromkeys(others, "ignore")
    return AnnotatedTable(
        Table(table.name, columns, table.notes, row_numbers=numbers, limits=table.limits), ROLES | ignored
    )
