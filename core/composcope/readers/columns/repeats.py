"""Handle ids that occur more than once, which may mean copied rows, a table in long form, or a mistake."""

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


def one_row_each(annotated: AnnotatedTable, *, long_form: bool | None, is_id_guessed: bool = False) -> AnnotatedTable:
    """Drop exact copies and merge the rows of a long-form table. Other repeats are errors, unless the id is a guess."""
    heading, name = annotated.first("id"), annotated.table.name
    if heading is None:
        return annotated
    ids, codes = annotated.table.columns[heading].distinct
    if "" in ids:
        row = annotated.table.row_numbers[np.argmax(codes == ids.index(""))]
        raise InputError(f"{name}, row {row:,}, has no id in column '{heading}'. Fill it in, or remove the row.")
    if len(ids) == len(codes):
        return annotated
    first = np.unique(codes, return_index=True)[1]
    conflicts = _conflicts(annotated, first[codes])
    if not conflicts:
        repeated = [ids[code] for code in np.flatnonzero(np.bincount(codes) > 1)]
        copies = pluralise(len(codes) - len(ids), "row that repeats", "rows that repeat")
        return annotated.take(first).noting(f"{name}: left out {copies} an earlier one ({format_names(repeated)}).")

    varying = [column for column in conflicts if annotated.roles.get(column) in (*ATTRIBUTE_ROLES, "ignore")]
    disputed = np.unique(codes[np.any(list(conflicts.values()), axis=0)])
    is_common = len(disputed) > 1 and len(disputed) >= len(ids) / (
        20 if len(annotated.having(*ATTRIBUTE_ROLES)) <= 1 else 4
    )
    if len(varying) == len(conflicts) and (is_common if long_form is None else long_form):
        values = [column for column in annotated.roles if plain_name(column) in VALUE_NAMES]
        keys = [column for column in varying if column not in values]
        if len(values) == len(keys) == 1:
            return _pivoted(annotated, first, codes, keys[0], values[0])
        if len(varying) == 1 or long_form:
            return _gathered(annotated, first, codes, varying)
    if is_id_guessed:
        return without_id(annotated)
    raise InputError(
        f"{name}: the id {format_names(ids[code] for code in disputed)} is repeated with different values in "
        f"{format_names(conflicts, 3)}. Keep one row for each id"
        + (", or say that there is one row for each label (--long-form)." if len(varying) == len(conflicts) else ".")
    )


def has_guessed_id(annotated: AnnotatedTable, options: ReadOptions) -> bool:
    """Check whether a column was taken for the id only because most of its values differ."""
    heading = annotated.first("id")
    named = {annotated.table.find(name) for name in (options.id, *options.roles) if name}
    if heading is None or heading in named or annotated.table.columns[heading].role:
        return False
    return not re.search(r"(^|[\W_]|[a-z](?=I))(?i:u?u?ids?|identifier|key)$", heading)


def without_id(annotated: AnnotatedTable) -> AnnotatedTable:
    """Stop using a column as the id, so that each row is an entity. It becomes the text if there is no other."""
    heading = str(annotated.first("id"))
    is_text = annotated.first("text") is None and not are_codes(annotated.table.columns[heading].sample())
    note = (
        f"{annotated.table.name}: values of '{heading}' repeat, so it is no id, and each row is an entity of its own."
    )
    return replace(annotated, roles=annotated.roles | {heading: "text" if is_text else "ignore"}).noting(note)


def _conflicts(annotated: AnnotatedTable, first_of: Array) -> dict[str, Array]:
    """Mark, for each column in use, the rows that differ from the first row with the same id."""
    differing = {}
    for heading in annotated.having("text", *ATTRIBUTE_ROLES):
        values, codes = annotated.table.columns[heading].distinct
        kinds = np.unique(np.array([label_key(value) for value in values], dtype=object), return_inverse=True)[1]
        differing[heading] = kinds[codes] != kinds[codes[first_of]]
    if annotated.has_vectors:
        vectors, later = annotated.vectors(), np.flatnonzero(first_of != np.arange(len(first_of)))
        differing["the vector"] = np.zeros(len(first_of), dtype=bool)
        same = np.isclose(vectors[later], vectors[first_of[later]], rtol=0, atol=0, equal_nan=True)
        differing["the vector"][later] = ~same.all(axis=1)
    return {heading: differs for heading, differs in differing.items() if differs.any()}


def _gathered(annotated: AnnotatedTable, first: Array, codes: Array, headings: list[str]) -> AnnotatedTable:
    """Merge each id's rows into one, with a list of labels in each of these columns."""
    columns = {}
    for heading in headings:
        column = annotated.table.columns[heading]
        separator = label_separator(column.distinct[0]) if annotated.roles[heading] == "labels" else ""
        labels: list[list[str]] = [[] for _ in first]
        for code, cell in zip(codes, column.texts, strict=True):
            labels[code] += split_labels(cell, separator)
        columns[heading] = Column.of([json.dumps(each, ensure_ascii=False) for each in labels])
    return _with_more_words(annotated, first, columns, dict.fromkeys(headings, "labels"), headings)


def _pivoted(annotated: AnnotatedTable, first: Array, codes: Array, key: str, value: str) -> AnnotatedTable:
    """Turn rows of id, attribute and value into one row for each id and one column for each attribute."""
    table = annotated.table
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
    return _with_more_words(annotated, first, columns, roles, [key, value])


def _with_more_words(
    annotated: AnnotatedTable, first: Array, columns: dict[str, Column], roles: dict[str, Role], old: list[str]
) -> AnnotatedTable:
    note = (
        f"{annotated.table.name} is in long form: each id's rows of {format_names(old)} are gathered into one entity."
    )
    annotated = annotated.take(first).noting(note)
    unchanged = {heading: column for heading, column in annotated.table.columns.items() if heading not in old}
    table = replace(annotated.table, columns=unchanged | columns)
    return replace(annotated, table=table, roles={heading: annotated.roles[heading] for heading in unchanged} | roles)
