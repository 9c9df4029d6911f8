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
from composcope.training.graphs.graph import MOST_RATINGS, Graph

HEAD = re.compile(r"h|head|subject|source|src|from|(user|customer|reviewer)(_?id)?")
RATING = re.compile(r"rating|score|stars")
RELATION = re.compile(rf"r|rel|relation|predicate|type|{RATING.pattern}")
TAIL = re.compile(r"t|tail|object|target|dst|to|(item|movie|product|book)(_?id)?")


def read_graph(
    source: Source | Table, *, columns: Sequence[str] | None = None, is_ratings: bool | None = None
) -> Graph:
    """`columns` names the head, relation and tail; for ratings, the user, rating and item."""
    table = source if isinstance(source, Table) else _table(source, columns)
    head, relation, tail = _columns(table, columns)
    for heading in (head, relation, tail):
        if "" in (values := table.columns[heading].distinct)[0]:
            row = table.row_numbers[np.argmax(values[1] == values[0].index(""))]
            raise InputError(f"{table.name}, row {row:,}, has nothing in '{heading}'. Complete the row, or remove it.")
    kinds = table.columns[relation]
    if is_ratings is None:
        is_last = list(table.columns).index(relation) == 2 and not kinds.is_named
        is_ratings = bool(RATING.fullmatch(plain_name(relation))) or (
            is_last and share_of_numbers(kinds.sample()) > 0.9
        )
    relations = (
        numbers_of(table, relation, lambda row: f"row {table.row_numbers[row]:,}") if is_ratings else kinds.texts
    )
    if is_ratings and not np.isfinite(relations).all():
        row = table.row_numbers[np.argmin(np.isfinite(relations))]
        raise InputError(f"{table.name}, row {row:,}, has an unknown rating. Put in a number, or remove the row.")

    graph = Graph.of(table.name, table.columns[head].texts, relations, table.columns[tail].texts, is_ratings=is_ratings)
    require_at_most(table.name, len(graph.entities), source.limits.entities, "entities")
    parts = "user, rating and item" if is_ratings else "head, relation and tail"
    notes = [*table.notes, f"{table.name}: read {name_some([head, relation, tail])} as {parts}.", *graph.notes]
    if lone := [
        name for name, count in zip(graph.relations, np.bincount(graph.triples[:, 1]), strict=True) if count == 1
    ]:
        notes.append(
            f"{table.name}: the relation {name_some(lone)} occurs only once. Is it a typing error or a heading?"
        )
    return replace(graph, notes=tuple(notes))


def _table(source: Source, columns: Sequence[str] | None) -> Table:
    if b"::" in source.head.partition(b"\n")[0] and b"\t" not in source.head:  # as MovieLens writes it
        with source.open() as stream:
            source = replace(source, content=b"".join(source.chunks(stream)).replace(b"::", b"\t"))
    words = [
        plain_name(word) for word in re.split(r'[\s,;|"]+', source.head[:300].decode(source.encoding, "ignore"))[:8]
    ]
    named = {plain_name(name) for name in columns or () if not name.isdecimal()}
    has_header = any(word in named for word in words) or all(
        any(pattern.fullmatch(word) for word in words) for pattern in (HEAD, RELATION, TAIL)
    )
    table = open_contents(source, has_header=has_header or None, most_rows=source.limits.long_form_rows)
    if isinstance(table, Table) and table.separator and not has_header and _starts_with_data(table):
        table = read_delimited(source, has_header=False, most_rows=source.limits.long_form_rows)
    if not isinstance(table, Table):
        if source.head.isascii():  # rows of a name and two numbers pass for word vectors
            return read_delimited(source, has_header=has_header, most_rows=source.limits.long_form_rows)
        raise InputError(f"{source.name} is not a table. Give one row for each triple or rating.")
    return table


def _starts_with_data(table: Table) -> bool:
    """Whether the supposed headings are names that the graph uses elsewhere."""
    columns = list(table.columns.items())[:3]
    return any(column.is_named and heading in other.distinct[0] for heading, column in columns for _, other in columns)


def _columns(table: Table, asked: Sequence[str] | None) -> tuple[str, str, str]:
    headings = list(table.columns)
    if asked is not None:
        if len(set(asked)) != 3:
            raise InputError(f"The columns are {name_some(asked)}. Name three: head, relation and tail.")
        by_number = {str(i): heading for i, heading in enumerate(headings, start=1)}
        head, relation, tail = (table.find(name) or by_number.get(name) or table.require(name) for name in asked)
        return head, relation, tail
    if len(headings) < 3:
        raise InputError(
            f"{table.name} has {len(headings)} columns. Give three: head, relation and tail, or user, item and rating."
        )
    found = [[name for name in headings if pattern.fullmatch(plain_name(name))] for pattern in (HEAD, RELATION, TAIL)]
    if all(found):
        return found[0][0], found[1][0], found[2][0]
    first, second, third = headings[:3]
    counts = [len(table.columns[heading].distinct[0]) for heading in (second, third)]
    is_last = counts[1] < counts[0] or (
        counts[1] <= MOST_RATINGS and share_of_numbers(table.columns[third].sample()) == 1 and counts[1] == counts[0]
    )
    return (first, third, second) if is_last else (first, second, third)
