"""Pairs each vector with its attributes: by id where both sides have one, else by position."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from composcope.errors import InputError, counted, name_some
from composcope.readers.choices import Choices
from composcope.readers.repeats import one_row_each
from composcope.readers.sides import Side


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
    attributes = one_row_each(attributes.keyed_by(keys[1]), long_form=choices.long_form)
    vectors = vectors.keyed_by(keys[0])
    wanted, offered = pd.Index(attributes.values("id"), dtype=object), pd.Index(vectors.values("id"), dtype=object)
    is_wanted = offered.isin(wanted)
    here, there = vectors.table.name, attributes.table.name
    if not is_wanted.any():
        raise InputError(
            f"No id in {here} ({name_some(offered, 3)}) matches one in {there} ({name_some(wanted, 3)}). Ids are "
            "compared as literal text. Correct them, name the id column (--id), or pair rows in order (--by-position)."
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
    return Joined(vectors, attributes, method, notes, left_out)


def _keys(vectors: Side, attributes: Side, choices: Choices) -> tuple[str, str] | None:
    """The columns to join on, or None to pair by position."""

    def cells(side: Side, heading: str) -> set[str]:
        return set(side.table.columns[heading].distinct[0]) - {""}

    here, there = vectors.first("id"), attributes.first("id")
    if here and there and (choices.id or cells(vectors, here) & cells(attributes, there)):
        return here, there
    if here:
        # The matching column may have passed for something else, as ids in long form do.
        offered = cells(vectors, here)
        overlaps = {
            heading: len(offered & cells(attributes, heading)) / max(len(cells(attributes, heading)), 1)
            for heading in attributes.having("text", "category", "labels", "ignore", "number")[:20]
            if attributes.roles[heading] != "number" or attributes.table.find(here) == heading
        }
        if overlaps and overlaps[best := max(overlaps, key=overlaps.__getitem__)] > 0.5:
            return here, best
    text, other_text = vectors.first("text"), attributes.first("text", "id")
    if text and other_text and cells(vectors, text) & cells(attributes, other_text):
        in_step = np.array_equal(vectors.table.columns[text].texts, attributes.table.columns[other_text].texts)
        return None if in_step else (text, other_text)
    if here and there:
        return here, there

    left, right = vectors.first("id", "index"), attributes.first("id", "index")
    if not (left and right):
        return None
    mine, theirs = cells(vectors, left), cells(attributes, right)
    if here or there:
        return (left, right) if mine <= theirs or theirs <= mine else None
    if mine == theirs and not np.array_equal(vectors.table.columns[left].texts, attributes.table.columns[right].texts):
        raise InputError(
            f"{vectors.table.name} and {attributes.table.name} both have a saved row index, in different orders. "
            f"Join on it (--id '{right}'), or pair the rows as they stand (--by-position)."
        )
    return None


def _by_position(vectors: Side, attributes: Side) -> Joined:
    here, there = vectors.table, attributes.table
    if len(here) != len(there):
        is_turned = vectors.matrix is not None and vectors.matrix.shape[1] == len(there)
        hint = " The array seems transposed: save it with one row for each entity." if is_turned else ""
        if len(here) == len(there) + 1:
            hint += " If the attributes have no header line, add one or pass --no-header."
        raise InputError(
            f"{here.name} has {len(here):,} rows and {there.name} has {len(there):,}, with no ids to join on. "
            f"Give both the same entities in the same order, or an id column in each.{hint}"
        )
    method = f"Paired by position: row 1 of {here.name} goes with row 1 of {there.name}, and so on."
    if attributes.first("id") is None:
        one_row_each(vectors, long_form=False)  # its ids name the entities, so a conflict among them matters
    return Joined(vectors, attributes, method, [method])
