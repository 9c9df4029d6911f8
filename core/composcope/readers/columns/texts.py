"""Which column holds the texts to encode. Ids that only number the rows are never taken for texts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError, name_some
from composcope.readers.columns.choices import Choices, Role
from composcope.readers.columns.roles import ID_NAME, TEXT_NAME, mean_words
from composcope.readers.columns.sides import Side
from composcope.readers.columns.targets import with_targets
from composcope.readers.files.labels import MORPH_MARK, split_cells
from composcope.readers.files.numbers import share_of_numbers
from composcope.readers.files.table import Column, plain_name
from composcope.study import Entities
from composcope.study.filters import listed
from composcope.study.marked import IN_CONTEXT

CODE = re.compile(r"(?=\D*\d)\S+|\w+ \d+")  # 17, p017, a UUID, item 17


def are_codes(values: Iterable[str]) -> bool:
    sample = list(islice(filter(None, values), 500))
    return 2 * sum(bool(CODE.fullmatch(value)) for value in sample) >= len(sample)


def has_words(entities: Entities) -> bool:
    """Whether the entities' labels are something that a model could read."""
    return entities.texts is not None or (entities.has_ids and not are_codes(entities.ids))


def possible_texts(side: Side) -> list[str]:
    """The columns that hold neither numbers nor vectors."""
    headings = side.having("text", "id", "ignore", "category", "labels")
    return [each for each in headings if (cells := side.table.columns[each].sample()) and share_of_numbers(cells) < 0.9]


def text_column(side: Side, choices: Choices) -> str | None:
    """The column that the user named, or the only likely one."""
    table = side.table
    if choices.text is not None:
        return table.require(choices.text)
    given = {table.find(name): role for name, role in choices.roles.items()}
    possible = possible_texts(side)
    if (found := side.first("text")) is not None and (found in given or found in possible or table.columns[found].role):
        return found
    spoken_for = {*given, *map(table.find, listed(choices.against, table.find))} - {side.first("id")}
    lengths = {
        heading: mean_words(table.columns[heading].sample())
        for heading in side.having("id", "ignore")
        if heading in possible and heading not in spoken_for and not are_codes(table.columns[heading].sample())
        if side.roles[heading] == "id" or 2 * len(table.columns[heading].distinct[0]) > len(table)
    }
    longest = [heading for heading, length in lengths.items() if length > max(lengths.values()) - 0.5]
    # Ids that are words are the texts, unless they are only called ids and phrases stand beside them.
    if (ids := side.first("id")) in lengths and (ids in longest or not ID_NAME.fullmatch(plain_name(ids))):
        return ids
    return longest[0] if len(longest) == 1 else None


def with_texts(side: Side, choices: Choices) -> Side:
    """The side with its likely column of texts, if it has one, in that role. A guess is noted."""
    if choices.target is not None and (target := side.table.require(choices.target)) == side.first("text"):
        side = replace(side, roles=side.roles | {target: "ignore"})
    return with_targets(_with_text_role(with_wholes(side, choices), choices), choices)


def with_wholes(side: Side, choices: Choices) -> Side:
    """A table that has only the parts gains a column with the phrase that they make."""
    table = side.table
    slots = [table.find(name) or "" for name in choices.part_columns(table)]
    if not slots or not all(slots) or choices.text or choices.target:
        return side
    rows = list(zip(*(split_cells(table.columns[slot].texts) for slot in slots), strict=True))
    named = {table.find(name) for name in (choices.id, *choices.roles) if name}
    others = [
        each for each in possible_texts(side) if each not in slots and side.roles[each] in ("text", "id", "ignore")
    ]
    if any(_holds_wholes(each, table.columns[each], rows, is_named=each in named) for each in others):
        return side
    space = "" if any(MORPH_MARK in cell for slot in slots for cell in table.columns[slot].distinct[0]) else " "
    wholes = Column.of([space.join(chain.from_iterable(row)) for row in rows])
    heading = " + ".join(slots) if len(slots) > 1 else f"{slots[0]} joined"
    note = f"{table.name} has no column of wholes, so each is its parts in order, as in {name_some(wholes.sample(1))}."
    table = replace(table, columns=table.columns | {heading: wholes})
    roles: dict[str, Role] = dict.fromkeys(side.having("text"), "ignore")
    return replace(side, table=table, roles=side.roles | roles | {heading: "text"}).noting(note)


def _holds_wholes(heading: str, column: Column, parts: Sequence[Sequence[list[str]]], *, is_named: bool) -> bool:
    """A gloss or a translation beside the parts is no whole. A whole mostly shows how one of its parts begins."""
    if column.role or TEXT_NAME.fullmatch(plain_name(heading)):
        return True
    if are_codes(column.sample()):
        return False
    cells = list(islice(zip(column.texts, parts, strict=True), 500))
    showing = sum(any(p[:3].casefold() in cell.casefold() for slot in row for p in slot) for cell, row in cells)
    return is_named or 2 * showing > len(cells)


def _with_text_role(side: Side, choices: Choices) -> Side:
    heading, table = text_column(side, choices), side.table
    if heading is not None and heading == side.first("text"):
        return side
    side = replace(side, roles=side.roles | dict.fromkeys(side.having("text"), "ignore"))
    if heading is None:
        return side
    column = table.columns[heading]
    if side.roles[heading] == "ignore":
        note = f"{table.name}: the texts are taken from the column '{heading}', such as {name_some(column.sample(2))}."
        return replace(side, roles=side.roles | {heading: "text"}).noting(note)
    if side.roles[heading] == "id" and not are_codes(column.sample()):
        return side
    copy = f"{heading} as text"  # the user has named it for two roles
    return replace(
        side, table=replace(table, columns=table.columns | {copy: column}), roles=side.roles | {copy: "text"}
    )


def texts_of(side: Side) -> Array:
    """The texts of a side that `with_texts` gave."""
    name, texts = side.table.name, side.values("text", "id")
    if texts is None or (side.first("text") is None and are_codes(texts)):
        ids = "" if texts is None else f", and ids such as {name_some(texts[:1])} are not encoded"
        others = [heading for heading in possible_texts(side) if heading != side.first("id")]
        remedy = f"Choose one (--text) from {name_some(others, 20)}" if others else "Add one called 'text'"
        raise InputError(f"{name} has no column of texts that stands out{ids}. {remedy}.")
    if (texts == "").any():
        place = side.place(int(np.argmax(texts == "")))
        raise InputError(f"{name}, {place}, has no text. Fill it in, or remove the row.")
    return texts


def contexts_of(side: Side) -> list[str] | None:
    """Each word's sentence, if a format or a target column says that the texts are words in context."""
    column = side.table.columns.get(IN_CONTEXT)
    return list(column.texts) if column is not None and column.role else None
