"""Pairs each vector with its attributes: by id where both sides have one, else by position."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from composcope.errors import InputError, counted, name_some
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.repeats import one_row_each
from composcope.readers.columns.roles import INDEX_NAME, counts_up, has_fractions
from composcope.readers.columns.sides import Side
from composcope.readers.files.table import plain_name


class JoinNote(str):
    """A note that says how rows were paired."""


class PositionNote(JoinNote):
    """They were paired in order."""


@dataclass(frozen=True)
class Joined:
    """Two sides with their rows in step."""

    vectors: Side
    attributes: Side
    method: str
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # ids, by the reason


def join(vectors: Side, attributes: Side, choices: Choices) -> Joined:
    keys = None if choices.by_position else _keys(vectors, attributes, choices)
    if keys is None:
        return _by_position(vectors, one_row_each(attributes, long_form=choices.long_form))
    is_plain = keys == (vectors.first("id"), attributes.first("id"))  # any other join is worth a note
    attributes = one_row_each(attributes.keyed_by(keys[1]), long_form=choices.long_form)
    vectors = vectors.keyed_by(keys[0])
    wanted, offered = pd.Index(attributes.values("id"), dtype=object), pd.Index(vectors.values("id"), dtype=object)
    is_wanted = offered.isin(wanted)
    here, there = vectors.table.name, attributes.table.name
    if not is_wanted.any():
        raise InputError(
            f"No id in {here} ({name_some(offered, 3)}) matches one in {there} ({name_some(wanted, 3)}). Ids are "
            "compared as literal text. Correct them, name the id column (--id), or pair by position (--by-position)."
        )
    vectors = one_row_each(vectors.take(np.flatnonzero(is_wanted)), long_form=False)
    unmatched = {
        f"in {there} with no vector in {here}": list(wanted[~wanted.isin(offered)]),
        f"in {here} with no row in {there}": list(offered[~is_wanted].unique()),
    }
    left_out = {reason: ids for reason, ids in unmatched.items() if ids}
    notes = [f"Left out {counted(len(ids), 'id')} {reason}: {name_some(ids)}." for reason, ids in left_out.items()]
    attributes = attributes.take(wanted.get_indexer(pd.Index(vectors.values("id"), dtype=object)))
    method = f"Joined by id: '{keys[0]}' in {here} and '{keys[1]}' in {there}."
    return Joined(vectors, attributes, method, notes if is_plain else [JoinNote(method), *notes], left_out)


def _keys(vectors: Side, attributes: Side, choices: Choices) -> tuple[str, str] | None:
    """The columns to join on, or None to pair by position."""
    here, there = vectors.first("id"), attributes.first("id")
    if here and there and choices.id:
        return here, there
    if here and (match := _matching_column(vectors, here, attributes)):
        return here, match
    text, other_text = vectors.first("text"), attributes.first("text", "id")
    if text and other_text and _cells(vectors, text) & _cells(attributes, other_text):
        return None if _in_step(vectors, text, attributes, other_text) else (text, other_text)
    if shared := _shared_key(vectors, attributes):
        return shared
    return (here, there) if here and there else _index_keys(vectors, attributes, choices)


def _cells(side: Side, heading: str) -> set[str]:
    return set(side.table.columns[heading].distinct[0]) - {""}


def _in_step(vectors: Side, here: str, attributes: Side, there: str) -> bool:
    return np.array_equal(vectors.table.columns[here].texts, attributes.table.columns[there].texts)


def _matching_column(vectors: Side, here: str, attributes: Side) -> str | None:
    """The column that holds the vectors' ids. It may have passed for something else, as ids in long form do."""
    offered, there = _cells(vectors, here), attributes.first("id")
    common = offered & _cells(attributes, there) if there else set()
    # A vocabulary holds numbers too, so numbers that match among words may be only a count of the rows.
    if common and (not all(map(str.isdecimal, common)) or all(map(str.isdecimal, offered))):
        return there
    overlaps = {
        heading: len(found)
        for heading in attributes.having("text", "category", "labels", "ignore", "number")[:20]
        if attributes.roles[heading] != "number" or attributes.table.find(here) == heading
        if 2 * len(found := offered & _cells(attributes, heading)) > len(_cells(attributes, heading))
        if 2 * len(found) > len(common)
    }
    return max(overlaps, key=overlaps.__getitem__, default=there if common else None)


def _shared_key(vectors: Side, attributes: Side) -> tuple[str, str] | None:
    """A heading in both files with a different value for each vector, as numeric ids under any name have."""
    for here in vectors.having("id", "ignore", "index")[:20]:
        column, there = vectors.table.columns[here], attributes.table.find(here)
        if there and column.is_named and not INDEX_NAME.fullmatch(plain_name(here)) and not has_fractions(column):
            mine, theirs = _cells(vectors, here), _cells(attributes, there)
            if len(mine) == len(column) and 2 * len(mine & theirs) > min(len(mine), len(theirs)):
                return here, there
    return None


def _index_keys(vectors: Side, attributes: Side, choices: Choices) -> tuple[str, str] | None:
    """A saved row index may be the ids, or only a count of the rows."""
    left, right = vectors.first("id", "index"), attributes.first("id", "index")
    if not (left and right):
        return None
    mine, theirs = _cells(vectors, left), _cells(attributes, right)
    has_id = bool(vectors.first("id") or attributes.first("id"))
    if has_id and (choices.id or len(vectors.table) != len(attributes.table)):
        return (left, right) if mine <= theirs or theirs <= mine else None
    if _in_step(vectors, left, attributes, right):
        return None
    is_count = any(
        counts_up(side.table.columns[key].distinct[0]) for side, key in ((vectors, left), (attributes, right))
    )
    if mine == theirs or (mine & theirs and not is_count):
        raise InputError(
            f"'{left}' in {vectors.table.name} and '{right}' in {attributes.table.name} number the rows in different "
            f"orders, and may be ids or a saved row index. Join on them by making '{right}' the id (--id) or calling "
            "both 'id'. Or pair the rows as they stand, by position (--by-position)."
        )
    return None


def _by_position(vectors: Side, attributes: Side) -> Joined:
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
    return Joined(vectors, attributes, method, [PositionNote(method)])
