"""Tables of triples or of ratings."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from composcope.errors import InputError, name_some
from composcope.readers.files.delimited import read_delimited
from composcope.readers.files.detect import open_contents
from composcope.readers.files.numbers import numbers_of, share_of_numbers
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table, plain_name
from composcope.study.limits import require_at_most
from composcope.training.graphs.graph import Graph
from composcope.training.graphs.layout import HEAD, RELATION, TAIL, Layout, shared_ids, stem


def graph_of(table: Table, layout: Layout) -> Graph:
    (head, relation, tail), is_ratings = layout.columns, layout.is_ratings
    for heading in (head, relation, tail):
        if "" in (values := table.columns[heading].distinct)[0]:
            row = table.row_numbers[np.argmax(values[1] == values[0].index(""))]
            raise InputError(f"{table.name}, row {row:,}, has nothing in '{heading}'. Complete the row, or remove it.")
    kinds = table.columns[relation]
    relations = (
        numbers_of(table, relation, lambda row: f"row {table.row_numbers[row]:,}") if is_ratings else kinds.texts
    )
    if is_ratings and not np.isfinite(relations).all():
        row = table.row_numbers[np.argmin(np.isfinite(relations))]
        raise InputError(f"{table.name}, row {row:,}, has an unknown rating. Put in a number, or remove the row.")

    heads, tails = table.columns[head].texts, table.columns[tail].texts
    graph = Graph.of(table.name, heads, relations, tails, is_ratings=is_ratings, is_separate=layout.is_separate)
    require_at_most(table.name, len(graph.entities), table.limits.entities, "entities")
    notes = [*table.notes, f"{table.name}: read {layout}.", *graph.notes]
    if not layout.is_separate and (both := shared_ids(table, head, tail)) and share_of_numbers(both[:200]) == 1:
        notes.append(
            f"{table.name}: {both[0]} in '{head}' and {both[0]} in '{tail}' are read as one entity. "
            "If the two columns number different things, read them as separate kinds."
        )
    if lone := [
        name for name, count in zip(graph.relations, np.bincount(graph.triples[:, 1]), strict=True) if count == 1
    ]:
        notes.append(
            f"{table.name}: the relation {name_some(lone)} occurs only once. Is it a typing error or a heading?"
        )
    return replace(graph, notes=tuple(notes), layout=str(layout))


def open_triples(source: Source, columns: Sequence[str] | None = None, *, has_header: bool | None = None) -> Table:
    """`columns` are those that will be asked for, which show a header for what it is."""
    words = [plain_name(word) for word in re.split(r'(?:[\s,;|"]|::)+', source.start.text[:300])[:8]]
    named = {plain_name(name) for name in columns or () if not name.isdecimal()}
    if has_header is None and (
        any(word in named for word in words)
        or all(any(pattern.fullmatch(stem(word)) for word in words) for pattern in (HEAD, RELATION, TAIL))
    ):
        has_header = True
    table = open_contents(source, has_header=has_header, most_rows=source.limits.long_form_rows)
    if isinstance(table, Table) and table.separator and has_header is None and _starts_with_data(table):
        table = read_delimited(source, has_header=False, most_rows=source.limits.long_form_rows)
    if not isinstance(table, Table):
        if source.head.isascii():  # rows of a name and two numbers pass for word vectors
            table = read_delimited(source, has_header=bool(has_header), most_rows=source.limits.long_form_rows)
        else:
            raise InputError(f"{source.name} is not a table. Give one row for each triple or rating.")
    return replace(table, limits=source.limits)


def _starts_with_data(table: Table) -> bool:
    """Whether the supposed headings are names that the graph uses elsewhere."""
    columns = list(table.columns.items())[:3]
    return any(column.is_named and heading in other.distinct[0] for heading, column in columns for _, other in columns)
