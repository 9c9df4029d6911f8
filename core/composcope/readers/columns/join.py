"""Pair each vector with its attributes: by id if both tables have one, and otherwise by position."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from composcope.errors import InputError, format_names, pluralise
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.keys import find_keys, require_same_order, shuffled_count
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.repeats import has_guessed_id, one_row_each, without_id


class JoinNote(str):
    """A note that says how rows were paired."""


class PositionNote(JoinNote):
    """A note that says that rows were paired by position."""


@dataclass(frozen=True)
class Joined:
    """The table of vectors and the table of attributes, with their rows aligned."""

    vectors: AnnotatedTable
    attributes: AnnotatedTable
    method: str
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # the ids that were left out, for each reason


def join(vectors: AnnotatedTable, attributes: AnnotatedTable, options: ReadOptions) -> Joined:
    keys = None
    if not options.by_position:
        vectors, attributes, keys = find_keys(vectors, attributes, options)
    if keys is None:
        is_aligned = len(vectors.table) == len(attributes.table) and has_guessed_id(attributes, options)
        if is_aligned and _has_repeated_ids(attributes):
            attributes = without_id(attributes)
        return _by_position(vectors, one_row_each(attributes, long_form=options.long_form), options)
    is_plain = keys == (vectors.first("id"), attributes.first("id"))  # any other join is worth a note
    attributes = one_row_each(attributes.keyed_by(keys[1]), long_form=options.long_form)
    vectors = vectors.keyed_by(keys[0])
    attribute_ids, vector_ids = (
        pd.Index(attributes.values("id"), dtype=object),
        pd.Index(vectors.values("id"), dtype=object),
    )
    is_wanted = vector_ids.isin(attribute_ids)
    vector_file, attribute_file = vectors.table.name, attributes.table.name
    if not is_wanted.any():
        raise InputError(
            f"No id in {vector_file} ({format_names(vector_ids, 3)}) matches one in {attribute_file} "
            f"({format_names(attribute_ids, 3)}). Ids are "
            "compared as literal text. Correct them, name the id column (--id), or pair by position (--by-position)."
        )
    vectors = one_row_each(vectors.take(np.flatnonzero(is_wanted)), long_form=False)
    unmatched = {
        f"in {attribute_file} with no vector in {vector_file}": list(attribute_ids[~attribute_ids.isin(vector_ids)]),
        f"in {vector_file} with no row in {attribute_file}": list(vector_ids[~is_wanted].unique()),
    }
    left_out = {reason: ids for reason, ids in unmatched.items() if ids}
    notes = [
        f"Left out {pluralise(len(ids), 'id')} {reason}: {format_names(ids, len(ids))}."
        for reason, ids in left_out.items()
    ]
    attributes = attributes.take(attribute_ids.get_indexer(pd.Index(vectors.values("id"), dtype=object)))
    method = f"Joined by id: '{keys[0]}' in {vector_file} and '{keys[1]}' in {attribute_file}."
    return Joined(vectors, attributes, method, notes if is_plain else [JoinNote(method), *notes], left_out)


def _has_repeated_ids(annotated: AnnotatedTable) -> bool:
    return len(annotated.table.columns[str(annotated.first("id"))].distinct[0]) < len(annotated.table)


def _by_position(vectors: AnnotatedTable, attributes: AnnotatedTable, options: ReadOptions) -> Joined:
    here, there = vectors.table, attributes.table
    if len(here) != len(there):
        is_transposed = vectors.matrix is not None and vectors.matrix.shape[1] == len(there)
        hint = " The array seems transposed: save it with one row for each entity." if is_transposed else ""
        if len(here) == len(there) + 1:
            hint += " If the attributes have no header line, add one, or say that the first row is data (--no-header)."
        raise InputError(
            f"{here.name} has {len(here):,} rows and {there.name} has {len(there):,}, with no ids to join on. "
            f"Give both the same entities in the same order, or an id column in each.{hint}"
        )
    method = f"Paired by position: row 1 of {here.name} goes with row 1 of {there.name}, and so on."
    if attributes.first("id") is None:
        one_row_each(vectors, long_form=False)  # its ids name the entities, so a conflict among them matters
    notes: list[str] = [PositionNote(method)]
    if not options.by_position:
        require_same_order(vectors, attributes)
        notes += _order_warnings(vectors, attributes)
    return Joined(vectors, attributes, method, notes)


def _order_warnings(vectors: AnnotatedTable, attributes: AnnotatedTable) -> list[str]:
    """Warn if the attributes' row index is shuffled, since a bare array has nothing to check the order against."""
    index = attributes.first("index")
    if index is None or vectors.first("id", "index", "text") or not shuffled_count(attributes, index):
        return []
    return [
        f"The row index of {attributes.table.name} is out of order, and rows are paired by position. "
        "If it was sorted or shuffled after the vectors were made, restore its order."
    ]
