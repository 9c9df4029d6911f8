"""Pairs each vector with its attributes: by id where both sides have one, else by position."""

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
    """They were paired in order."""


@dataclass(frozen=True)
class Joined:
    """Two sides with their rows in step."""

    vectors: AnnotatedTable
    attributes: AnnotatedTable
    method: str
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # ids, by the reason


def join(vectors: AnnotatedTable, attributes: AnnotatedTable, choices: ReadOptions) -> Joined:
    keys = None
    if not choices.by_position:
        vectors, attributes, keys = find_keys(vectors, attributes, choices)
    if keys is None:
        is_in_step = len(vectors.table) == len(attributes.table) and has_guessed_id(attributes, choices)
        if is_in_step and _has_repeated_ids(attributes):
            attributes = without_id(attributes)
        return _by_position(vectors, one_row_each(attributes, long_form=choices.long_form), choices)
    is_plain = keys == (vectors.first("id"), attributes.first("id"))  # any other join is worth a note
    attributes = one_row_each(attributes.keyed_by(keys[1]), long_form=choices.long_form)
    vectors = vectors.keyed_by(keys[0])
    wanted, offered = pd.Index(attributes.values("id"), dtype=object), pd.Index(vectors.values("id"), dtype=object)
    is_wanted = offered.isin(wanted)
    here, there = vectors.table.name, attributes.table.name
    if not is_wanted.any():
        raise InputError(
            f"No id in {here} ({format_names(offered, 3)}) matches one in {there} ({format_names(wanted, 3)}). Ids are "
            "compared as literal text. Correct them, name the id column (--id), or pair by position (--by-position)."
        )
    vectors = one_row_each(vectors.take(np.flatnonzero(is_wanted)), long_form=False)
    unmatched = {
        f"in {there} with no vector in {here}": list(wanted[~wanted.isin(offered)]),
        f"in {here} with no row in {there}": list(offered[~is_wanted].unique()),
    }
    left_out = {reason: ids for reason, ids in unmatched.items() if ids}
    notes = [
        f"Left out {pluralise(len(ids), 'id')} {reason}: {format_names(ids, len(ids))}."
        for reason, ids in left_out.items()
    ]
    attributes = attributes.take(wanted.get_indexer(pd.Index(vectors.values("id"), dtype=object)))
    method = f"Joined by id: '{keys[0]}' in {here} and '{keys[1]}' in {there}."
    return Joined(vectors, attributes, method, notes if is_plain else [JoinNote(method), *notes], left_out)


def _has_repeated_ids(side: AnnotatedTable) -> bool:
    return len(side.table.columns[str(side.first("id"))].distinct[0]) < len(side.table)


def _by_position(vectors: AnnotatedTable, attributes: AnnotatedTable, choices: ReadOptions) -> Joined:
    here, there = vectors.table, attributes.table
    if len(here) != len(there):
        is_turned = vectors.matrix is not None and vectors.matrix.shape[1] == len(there)
        hint = " The array seems transposed: save it with one row for each entity." if is_turned else ""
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
    if not choices.by_position:
        require_same_order(vectors, attributes)
        notes += _doubts(vectors, attributes)
    return Joined(vectors, attributes, method, notes)


def _doubts(vectors: AnnotatedTable, attributes: AnnotatedTable) -> list[str]:
    """A bare array has no order of its own, so a shuffled table may or may not be in step with it."""
    index = attributes.first("index")
    if index is None or vectors.first("id", "index", "text") or not shuffled_count(attributes, index):
        return []
    return [
        f"The row index of {attributes.table.name} is out of order, and rows are paired by position. "
        "If it was sorted or shuffled after the vectors were made, restore its order."
    ]
