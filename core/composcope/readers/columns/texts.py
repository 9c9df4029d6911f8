"""Find the column of texts to encode, build it from the parts if there is none, and mark target words in sentences.

Ids that only number the rows are never taken for texts.
"""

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
from composcope.readers.files.images import are_image_names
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


def with_targets(annotated: AnnotatedTable, options: ReadOptions) -> AnnotatedTable:
    """Make the target word the text, and its sentence the context. The table must already have a text column."""
    table, sentences = annotated.table, annotated.first("text")
    if options.target is None:
        likely = likely_target(annotated)
        hint = (
            f"{table.name}: whole texts are encoded. To encode '{likely}' inside them, make it the target (--target)."
        )
        return annotated if likely is None else annotated.noting(hint)
    heading = table.require(options.target)
    if sentences is None or table.columns[sentences] is table.columns[heading]:
        raise InputError(f"{table.name} needs a column of sentences beside the target '{heading}'. Name it (--text).")
    words, cells = table.columns[heading], []
    faults: dict[int, str] = {}
    for row, (sentence, word) in enumerate(zip(table.columns[sentences].texts, words.texts, strict=True)):
        cell, fault = _mark_target(sentence, word)
        cells.append(cell)
        faults |= {row: f"row {table.row_numbers[row]:,}: {fault}"} if fault else {}
    if 2 * len(faults) > len(table):
        raise InputError(
            f"{table.name} has no single target in {len(faults):,} of its {len(table):,} rows, as in "
            f"{next(iter(faults.values()))}. {REMEDY}"
        )
    columns = table.columns | {IN_CONTEXT: declared(cells, "ignore"), f"{heading} as text": words}
    roles: dict[str, Role] = annotated.roles | {IN_CONTEXT: "ignore", f"{heading} as text": "text"}
    del columns[sentences], roles[sentences]
    if annotated.roles[heading] == "id" and options.id is None and len(words.distinct[0]) < len(table):
        roles[heading] = "ignore"  # a word may well occur in two sentences
    annotated = replace(annotated, table=replace(table, columns=columns), roles=roles)
    if not faults:
        return annotated
    note = f"{table.name}: left out {pluralise(len(faults), 'row')} with no single target. {REMEDY}"
    return annotated.take(np.delete(np.arange(len(table)), list(faults))).noting(
        f"{note} In {'; '.join(faults.values())}."
    )


def likely_target(annotated: AnnotatedTable) -> str | None:
    """Find a column called "target" or "word" whose words occur in the texts."""
    texts = annotated.values("text")
    for heading, column in annotated.table.columns.items():
        if texts is not None and TARGET_NAME.fullmatch(plain_name(heading)):
            pairs = zip(texts[:50], column.texts[:50], strict=True)
            if all(word and word != text and _occurrences(text, word) for text, word in pairs):
                return heading
    return None


def _occurrences(sentence: str, word: str) -> list[Span]:
    """Find where the word occurs as a whole word. Letter case is ignored only if there is no exact match."""
    pattern = regex.escape(word) if is_unspaced(word[0]) else f"{WORD_START}{regex.escape(word)}{WORD_END}"
    matches = list(regex.finditer(pattern, sentence)) or list(regex.finditer(pattern, sentence, regex.IGNORECASE))
    return [Span(*each.span()) for each in matches]


def _mark_target(sentence: str, word: str) -> tuple[str, str]:
    """Return the sentence with the word marked and "", or else "" and the reason why it cannot be marked."""
    if not word:
        return "", "there is no target word"
    if len(bracketed := list(regex.finditer(rf"\[({regex.escape(word)})\]", sentence, regex.IGNORECASE))) == 1:
        start, stop = bracketed[0].span()
        return marked(sentence[:start] + bracketed[0][1] + sentence[stop:], [Span(start, stop - 2)]), ""
    if len(spans := _occurrences(sentence, word)) == 1:
        return marked(sentence, spans), ""
    return "", f"'{word[:40]}' occurs {f'{len(spans)} times' if spans else 'nowhere as a whole word'}"


def are_codes(values: Iterable[str]) -> bool:
    """Check whether most values are codes, such as p017, and not words."""
    sample = list(islice(filter(None, values), 500))
    return 2 * sum(bool(CODE.fullmatch(value)) for value in sample) >= len(sample)


def has_words(entities: Entities) -> bool:
    """Check whether the entities have texts, or ids that are words, which a model could encode."""
    return entities.texts is not None or (entities.has_ids and entities.images is None and not are_codes(entities.ids))


def possible_texts(annotated: AnnotatedTable) -> list[str]:
    """List the columns that hold neither numbers nor vectors."""
    headings = annotated.having("text", "id", "ignore", "category", "labels")
    return [
        each for each in headings if (cells := annotated.table.columns[each].sample()) and share_of_numbers(cells) < 0.9
    ]


def text_column(annotated: AnnotatedTable, options: ReadOptions) -> str | None:
    """Return the text column that the user named, or else the only likely one, or else None."""
    table = annotated.table
    if options.text is not None:
        return table.require(options.text)
    given = {table.find(name): role for name, role in options.roles.items()}
    possible = possible_texts(annotated)
    if (text := annotated.first("text")) is not None and (
        text in given or text in possible or table.columns[text].role
    ):
        return text
    reserved = {*given, *map(table.find, as_list(options.against, table.find))} - {annotated.first("id")}
    lengths = {
        heading: mean_words(table.columns[heading].sample())
        for heading in annotated.having("id", "ignore")
        if heading in possible and heading not in reserved and not are_codes(table.columns[heading].sample())
        if annotated.roles[heading] == "id" or 2 * len(table.columns[heading].distinct[0]) > len(table)
    }
    longest = [heading for heading, length in lengths.items() if length > max(lengths.values()) - 0.5]
    # Ids that are words are the texts, unless they are only called ids and phrases stand beside them.
    if (ids := annotated.first("id")) in lengths and (ids in longest or not ID_NAME.fullmatch(plain_name(ids))):
        return ids
    return longest[0] if len(longest) == 1 else None


def with_texts(annotated: AnnotatedTable, options: ReadOptions) -> AnnotatedTable:
    """Give the role "text" to the likely column of texts, if there is one. A guess is noted."""
    if options.target is not None and (target := annotated.table.require(options.target)) == annotated.first("text"):
        annotated = replace(annotated, roles=annotated.roles | {target: "ignore"})
    return with_targets(_with_text_role(with_wholes(annotated, options), options), options)


def with_wholes(annotated: AnnotatedTable, options: ReadOptions) -> AnnotatedTable:
    """If a table has only columns of parts, add a text column with the phrase that the parts make."""
    table = annotated.table
    slots = [table.find(name) or "" for name in options.part_columns(table)]
    if not slots or not all(slots) or options.text or options.target:
        return annotated
    rows = list(zip(*(split_cells(table.columns[slot].texts) for slot in slots), strict=True))
    named = {table.find(name) for name in (options.id, *options.roles) if name}
    others = [
        each
        for each in possible_texts(annotated)
        if each not in slots and annotated.roles[each] in ("text", "id", "ignore")
    ]
    if any(_holds_wholes(each, table.columns[each], rows, is_named=each in named) for each in others):
        return annotated
    space = "" if any(MORPH_MARK in cell for slot in slots for cell in table.columns[slot].distinct[0]) else " "
    wholes = Column.of([space.join(chain.from_iterable(row)) for row in rows])
    heading = " + ".join(slots) if len(slots) > 1 else f"{slots[0]} joined"
    note = (
        f"{table.name} has no column of wholes, so each is its parts in order, as in {format_names(wholes.sample(1))}."
    )
    table = replace(table, columns=table.columns | {heading: wholes})
    roles: dict[str, Role] = dict.fromkeys(annotated.having("text"), "ignore")
    return replace(annotated, table=table, roles=annotated.roles | roles | {heading: "text"}).noting(note)


def _holds_wholes(heading: str, column: Column, parts: Sequence[Sequence[list[str]]], *, is_named: bool) -> bool:
    """Check whether a column holds the whole phrases, as opposed to glosses or translations.

    Unless its name or role says so, most of its cells must contain the first letters of one of their parts.
    """
    if column.role or TEXT_NAME.fullmatch(plain_name(heading)):
        return True
    if are_codes(column.sample()):
        return False
    cells = list(islice(zip(column.texts, parts, strict=True), 500))
    showing = sum(any(p[:3].casefold() in cell.casefold() for slot in row for p in slot) for cell, row in cells)
    return is_named or 2 * showing > len(cells)


def _with_text_role(annotated: AnnotatedTable, options: ReadOptions) -> AnnotatedTable:
    heading, table = text_column(annotated, options), annotated.table
    if heading is not None and heading == annotated.first("text"):
        return annotated
    annotated = replace(annotated, roles=annotated.roles | dict.fromkeys(annotated.having("text"), "ignore"))
    if heading is None:
        return annotated
    column = table.columns[heading]
    if annotated.roles[heading] == "ignore":
        note = (
            f"{table.name}: the texts are taken from the column '{heading}', such as {format_names(column.sample(2))}."
        )
        return replace(annotated, roles=annotated.roles | {heading: "text"}).noting(note)
    if annotated.roles[heading] == "id" and not are_codes(column.sample()):
        return annotated
    copy = f"{heading} as text"  # the user has named it for two roles
    return replace(
        annotated, table=replace(table, columns=table.columns | {copy: column}), roles=annotated.roles | {copy: "text"}
    )


def texts_of(annotated: AnnotatedTable) -> Array:
    """Return the texts of a table that has been through `with_texts`, and refuse it if any is missing."""
    name, texts = annotated.table.name, annotated.values("text", "id")
    if texts is None or (annotated.first("text") is None and are_codes(texts)):
        ids = "" if texts is None else f", and ids such as {format_names(texts[:1])} are not encoded"
        others = [heading for heading in possible_texts(annotated) if heading != annotated.first("id")]
        remedy = f"Choose one (--text) from {format_names(others, 20)}" if others else "Add one called 'text'"
        raise InputError(f"{name} has no column of texts that stands out{ids}. {remedy}.")
    if are_image_names(texts[:200].tolist()):
        raise InputError(
            f"The column '{annotated.first('text', 'id')}' of {name} names image files. To encode the images, give it "
            "as their column (--images). To encode texts, name another column (--text)."
        )
    if (texts == "").any():
        place = annotated.place(int(np.argmax(texts == "")))
        raise InputError(f"{name}, {place}, has no text. Fill it in, or remove the row.")
    return texts


def contexts_of(annotated: AnnotatedTable) -> list[str] | None:
    """Return each word's sentence, if the format or a target column says that the texts are words in context."""
    column = annotated.table.columns.get(IN_CONTEXT)
    return list(column.texts) if column is not None and column.role else None
