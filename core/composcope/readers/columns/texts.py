"""Which column holds the texts to encode. Ids that only number the rows are never taken for texts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import regex

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names, pluralise
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.columns.roles import ID_NAME, TEXT_NAME, mean_words
from composcope.readers.corpora.tables import declared
from composcope.readers.files.labels import MORPH_MARK, split_cells
from composcope.readers.files.numbers import share_of_numbers
from composcope.readers.files.table import Column, plain_name
from composcope.study import Entities
from composcope.study.filters import as_list
from composcope.study.marked import IN_CONTEXT, Span, marked
from composcope.words import WORD_END, WORD_START, is_unspaced

TARGET_NAME = regex.compile(r"target(_?word)?|word")
REMEDY = "Write each target as its sentence does, and put brackets around the one that is meant: [word]."
CODE = re.compile(r"(?=\D*\d)\S+|\w+ \d+")  # 17, p017, a UUID, item 17


def with_targets(side: AnnotatedTable, choices: ReadOptions) -> AnnotatedTable:
    """The target becomes the text, and the sentence its context. The side must have its column of texts."""
    table, sentences = side.table, side.first("text")
    if choices.target is None:
        likely = likely_target(side)
        hint = (
            f"{table.name}: whole texts are encoded. To encode '{likely}' inside them, make it the target (--target)."
        )
        return side if likely is None else side.noting(hint)
    heading = table.require(choices.target)
    if sentences is None or table.columns[sentences] is table.columns[heading]:
        raise InputError(f"{table.name} needs a column of sentences beside the target '{heading}'. Name it (--text).")
    words, cells = table.columns[heading], []
    faults: dict[int, str] = {}
    for row, (sentence, word) in enumerate(zip(table.columns[sentences].texts, words.texts, strict=True)):
        cell, fault = _in_context(sentence, word)
        cells.append(cell)
        faults |= {row: f"row {table.row_numbers[row]:,}: {fault}"} if fault else {}
    if 2 * len(faults) > len(table):
        raise InputError(
            f"{table.name} has no single target in {len(faults):,} of its {len(table):,} rows, as in "
            f"{next(iter(faults.values()))}. {REMEDY}"
        )
    columns = table.columns | {IN_CONTEXT: declared(cells, "ignore"), f"{heading} as text": words}
    roles: dict[str, Role] = side.roles | {IN_CONTEXT: "ignore", f"{heading} as text": "text"}
    del columns[sentences], roles[sentences]
    if side.roles[heading] == "id" and choices.id is None and len(words.distinct[0]) < len(table):
        roles[heading] = "ignore"  # a word may well occur in two sentences
    side = replace(side, table=replace(table, columns=columns), roles=roles)
    if not faults:
        return side
    note = f"{table.name}: left out {pluralise(len(faults), 'row')} with no single target. {REMEDY}"
    return side.take(np.delete(np.arange(len(table)), list(faults))).noting(f"{note} In {'; '.join(faults.values())}.")


def likely_target(side: AnnotatedTable) -> str | None:
    """A column called so, whose words occur in the texts."""
    texts = side.values("text")
    for heading, column in side.table.columns.items():
        if texts is not None and TARGET_NAME.fullmatch(plain_name(heading)):
            pairs = zip(texts[:50], column.texts[:50], strict=True)
            if all(word and word != text and _occurrences(text, word) for text, word in pairs):
                return heading
    return None


def _occurrences(sentence: str, word: str) -> list[Span]:
    """As a whole word, in its own letter case if it occurs so."""
    pattern = regex.escape(word) if is_unspaced(word[0]) else f"{WORD_START}{regex.escape(word)}{WORD_END}"
    found = list(regex.finditer(pattern, sentence)) or list(regex.finditer(pattern, sentence, regex.IGNORECASE))
    return [Span(*each.span()) for each in found]


def _in_context(sentence: str, word: str) -> tuple[str, str]:
    """The sentence with the word marked, or else why it cannot be."""
    if not word:
        return "", "there is no target word"
    if len(chosen := list(regex.finditer(rf"\[({regex.escape(word)})\]", sentence, regex.IGNORECASE))) == 1:
        start, stop = chosen[0].span()
        return marked(sentence[:start] + chosen[0][1] + sentence[stop:], [Span(start, stop - 2)]), ""
    if len(found := _occurrences(sentence, word)) == 1:
        return marked(sentence, found), ""
    return "", f"'{word[:40]}' occurs {f'{len(found)} times' if found else 'nowhere as a whole word'}"


def are_codes(values: Iterable[str]) -> bool:
    sample = list(islice(filter(None, values), 500))
    return 2 * sum(bool(CODE.fullmatch(value)) for value in sample) >= len(sample)


def has_words(entities: Entities) -> bool:
    """Whether the entities' labels are something that a model could read."""
    return entities.texts is not None or (entities.has_ids and not are_codes(entities.ids))


def possible_texts(side: AnnotatedTable) -> list[str]:
    """The columns that hold neither numbers nor vectors."""
    headings = side.having("text", "id", "ignore", "category", "labels")
    return [each for each in headings if (cells := side.table.columns[each].sample()) and share_of_numbers(cells) < 0.9]


def text_column(side: AnnotatedTable, choices: ReadOptions) -> str | None:
    """The column that the user named, or the only likely one."""
    table = side.table
    if choices.text is not None:
        return table.require(choices.text)
    given = {table.find(name): role for name, role in choices.roles.items()}
    possible = possible_texts(side)
    if (found := side.first("text")) is not None and (found in given or found in possible or table.columns[found].role):
        return found
    spoken_for = {*given, *map(table.find, as_list(choices.against, table.find))} - {side.first("id")}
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


def with_texts(side: AnnotatedTable, choices: ReadOptions) -> AnnotatedTable:
    """The side with its likely column of texts, if it has one, in that role. A guess is noted."""
    if choices.target is not None and (target := side.table.require(choices.target)) == side.first("text"):
        side = replace(side, roles=side.roles | {target: "ignore"})
    return with_targets(_with_text_role(with_wholes(side, choices), choices), choices)


def with_wholes(side: AnnotatedTable, choices: ReadOptions) -> AnnotatedTable:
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
    note = (
        f"{table.name} has no column of wholes, so each is its parts in order, as in {format_names(wholes.sample(1))}."
    )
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


def _with_text_role(side: AnnotatedTable, choices: ReadOptions) -> AnnotatedTable:
    heading, table = text_column(side, choices), side.table
    if heading is not None and heading == side.first("text"):
        return side
    side = replace(side, roles=side.roles | dict.fromkeys(side.having("text"), "ignore"))
    if heading is None:
        return side
    column = table.columns[heading]
    if side.roles[heading] == "ignore":
        note = (
            f"{table.name}: the texts are taken from the column '{heading}', such as {format_names(column.sample(2))}."
        )
        return replace(side, roles=side.roles | {heading: "text"}).noting(note)
    if side.roles[heading] == "id" and not are_codes(column.sample()):
        return side
    copy = f"{heading} as text"  # the user has named it for two roles
    return replace(
        side, table=replace(table, columns=table.columns | {copy: column}), roles=side.roles | {copy: "text"}
    )


def texts_of(side: AnnotatedTable) -> Array:
    """The texts of a side that `with_texts` gave."""
    name, texts = side.table.name, side.values("text", "id")
    if texts is None or (side.first("text") is None and are_codes(texts)):
        ids = "" if texts is None else f", and ids such as {format_names(texts[:1])} are not encoded"
        others = [heading for heading in possible_texts(side) if heading != side.first("id")]
        remedy = f"Choose one (--text) from {format_names(others, 20)}" if others else "Add one called 'text'"
        raise InputError(f"{name} has no column of texts that stands out{ids}. {remedy}.")
    if (texts == "").any():
        place = side.place(int(np.argmax(texts == "")))
        raise InputError(f"{name}, {place}, has no text. Fill it in, or remove the row.")
    return texts


def contexts_of(side: AnnotatedTable) -> list[str] | None:
    """Each word's sentence, if a format or a target column says that the texts are words in context."""
    column = side.table.columns.get(IN_CONTEXT)
    return list(column.texts) if column is not None and column.role else None
