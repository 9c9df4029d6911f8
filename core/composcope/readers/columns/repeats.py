"""Ids that occur more than once: copies, a table in long form, or a mistake."""

import json
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names, pluralise
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.options import ATTRIBUTE_ROLES, ReadOptions, Role
from composcope.readers.columns.roles import attribute_role
from composcope.readers.columns.texts import are_codes
from composcope.readers.files.labels import label_key, label_separator, split_labels
from composcope.readers.files.table import Column, plain_name
from composcope.study.limits import require_at_most

VALUE_NAMES = {"value", "values", "val", "level", "present"}


def one_row_each(side: AnnotatedTable, *, long_form: bool | None, is_id_guessed: bool = False) -> AnnotatedTable:
    """Drop exact copies, and gather a long table's labels. Any other repeat is an error, unless the id was a guess."""
    heading, name = side.first("id"), side.table.name
    if heading is None:
        return side
    ids, codes = side.table.columns[heading].distinct
    if "" in ids:
        row = side.table.row_numbers[np.argmax(codes == ids.index(""))]
        raise InputError(f"{name}, row {row:,}, has no id in column '{heading}'. Fill it in, or remove the row.")
    if len(ids) == len(codes):
        return side
    first = np.unique(codes, return_index=True)[1]
    conflicts = _conflicts(side, first[codes])
    if not conflicts:
        repeated = [ids[code] for code in np.flatnonzero(np.bincount(codes) > 1)]
        copies = pluralise(len(codes) - len(ids), "row that repeats", "rows that repeat")
        return side.take(first).noting(f"{name}: left out {copies} an earlier one ({format_names(repeated)}).")

    varying = [column for column in conflicts if side.roles.get(column) in (*ATTRIBUTE_ROLES, "ignore")]
    disputed = np.unique(codes[np.any(list(conflicts.values()), axis=0)])
    is_common = len(disputed) > 1 and len(disputed) >= len(ids) / (20 if len(side.having(*ATTRIBUTE_ROLES)) <= 1 else 4)
    if len(varying) == len(conflicts) and (is_common if long_form is None else long_form):
        values = [column for column in side.roles if plain_name(column) in VALUE_NAMES]
        keys = [column for column in varying if column not in values]
        if len(values) == len(keys) == 1:
            return _pivoted(side, first, codes, keys[0], values[0])
        if len(varying) == 1 or long_form:
            return _gathered(side, first, codes, varying)
    if is_id_guessed:
        return without_id(side)
    raise InputError(
        f"{name}: the id {format_names(ids[code] for code in disputed)} is repeated with different values in "
        f"{format_names(conflicts, 3)}. Keep one row for each id"
        + (", or say that there is one row for each label (--long-form)." if len(varying) == len(conflicts) else ".")
    )


def has_guessed_id(side: AnnotatedTable, choices: ReadOptions) -> bool:
    """Whether a column is the id only because most of its values differ."""
    heading = side.first("id")
    named = {side.table.find(name) for name in (choices.id, *choices.roles) if name}
    if heading is None or heading in named or side.table.columns[heading].role:
        return False
    return not re.search(r"(^|[\W_]|[a-z](?=I))(?i:u?u?ids?|identifier|key)$", heading)


def without_id(side: AnnotatedTable) -> AnnotatedTable:
    """Each row is an entity after all. The column still names them, unless they have texts."""
    heading = str(side.first("id"))
    is_text = side.first("text") is None and not are_codes(side.table.columns[heading].sample())
    note = f"{side.table.name}: values of '{heading}' repeat, so it is no id, and each row is an entity of its own."
    return replace(side, roles=side.roles | {heading: "text" if is_text else "ignore"}).noting(note)


def _conflicts(side: AnnotatedTable, first_of: Array) -> dict[str, Array]:
    """For each column in use, the rows that differ from their id's first row."""
    found = {}
    for heading in side.having("text", *ATTRIBUTE_ROLES):
        values, codes = side.table.columns[heading].distinct
        kinds = np.unique(np.array([label_key(value) for value in values], dtype=object), return_inverse=True)[1]
        found[heading] = kinds[codes] != kinds[codes[first_of]]
    if side.has_vectors:
        vectors, later = side.vectors(), np.flatnonzero(first_of != np.arange(len(first_of)))
        found["the vector"] = np.zeros(len(first_of), dtype=bool)
        same = np.isclose(vectors[later], vectors[first_of[later]], rtol=0, atol=0, equal_nan=True)
        found["the vector"][later] = ~same.all(axis=1)
    return {heading: differs for heading, differs in found.items() if differs.any()}


def _gathered(side: AnnotatedTable, first: Array, codes: Array, headings: list[str]) -> AnnotatedTable:
    columns = {}
    for heading in headings:
        column = side.table.columns[heading]
        separator = label_separator(column.distinct[0]) if side.roles[heading] == "labels" else ""
        labels: list[list[str]] = [[] for _ in first]
        for code, cell in zip(codes, column.texts, strict=True):
            labels[code] += split_labels(cell, separator)
        columns[heading] = Column.of([json.dumps(each, ensure_ascii=False) for each in labels])
    return _widened(side, first, columns, dict.fromkeys(headings, "labels"), headings)


def _pivoted(side: AnnotatedTable, first: Array, codes: Array, key: str, value: str) -> AnnotatedTable:
    """Rows of id, attribute and value."""
    table = side.table
    width = len(table.columns[key].distinct[0])
    table.limits.require_attributes_fit(table.name, len(first), width)
    require_at_most(table.name, len(first) * width, table.limits.values, "cells when it is made wide")
    cells: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    spellings: dict[str, str] = {}
    for code, attribute, cell in zip(codes, table.columns[key].texts, table.columns[value].texts, strict=True):
        held = cells[spellings.setdefault(label_key(attribute), attribute)][code]
        held += [] if cell in held else [cell]
    columns = {}
    for attribute, by_entity in cells.items():
        column = Column.of(["|".join(by_entity.get(code, ())) for code in range(len(first))])
        columns[f"{key}={attribute}" if attribute in table.columns or not attribute else attribute] = column
    roles = {heading: attribute_role(column) for heading, column in columns.items()}
    return _widened(side, first, columns, roles, [key, value])


def _widened(
    side: AnnotatedTable, first: Array, columns: dict[str, Column], roles: dict[str, Role], old: list[str]
) -> AnnotatedTable:
    note = f"{side.table.name} is in long form: each id's rows of {format_names(old)} are gathered into one entity."
    side = side.take(first).noting(note)
    kept = {heading: column for heading, column in side.table.columns.items() if heading not in old}
    table = replace(side.table, columns=kept | columns)
    return replace(side, table=table, roles={heading: side.roles[heading] for heading in kept} | roles)
