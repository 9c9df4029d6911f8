"""A table with a sentence and a target word in each row, as words in context."""

from dataclasses import replace

import numpy as np
import regex

from composcope.errors import InputError, counted
from composcope.readers.columns.choices import Choices, Role
from composcope.readers.columns.sides import Side
from composcope.readers.corpora.tables import declared
from composcope.readers.files.table import plain_name
from composcope.study.marked import IN_CONTEXT, Mark, marked
from composcope.words import WORD_END, WORD_START, is_unspaced

TARGET_NAME = regex.compile(r"target(_?word)?|word")
REMEDY = "Write each target as its sentence does, and put brackets around the one that is meant: [word]."


def with_targets(side: Side, choices: Choices) -> Side:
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
    note = f"{table.name}: left out {counted(len(faults), 'row')} with no single target. {REMEDY}"
    return side.take(np.delete(np.arange(len(table)), list(faults))).noting(f"{note} In {'; '.join(faults.values())}.")


def likely_target(side: Side) -> str | None:
    """A column called so, whose words occur in the texts."""
    texts = side.values("text")
    for heading, column in side.table.columns.items():
        if texts is not None and TARGET_NAME.fullmatch(plain_name(heading)):
            pairs = zip(texts[:50], column.texts[:50], strict=True)
            if all(word and word != text and _occurrences(text, word) for text, word in pairs):
                return heading
    return None


def _occurrences(sentence: str, word: str) -> list[Mark]:
    """As a whole word, in its own letter case if it occurs so."""
    pattern = regex.escape(word) if is_unspaced(word[0]) else f"{WORD_START}{regex.escape(word)}{WORD_END}"
    found = list(regex.finditer(pattern, sentence)) or list(regex.finditer(pattern, sentence, regex.IGNORECASE))
    return [Mark(*each.span()) for each in found]


def _in_context(sentence: str, word: str) -> tuple[str, str]:
    """The sentence with the word marked, or else why it cannot be."""
    if not word:
        return "", "there is no target word"
    if len(chosen := list(regex.finditer(rf"\[({regex.escape(word)})\]", sentence, regex.IGNORECASE))) == 1:
        start, stop = chosen[0].span()
        return marked(sentence[:start] + chosen[0][1] + sentence[stop:], [Mark(start, stop - 2)]), ""
    if len(found := _occurrences(sentence, word)) == 1:
        return marked(sentence, found), ""
    return "", f"'{word[:40]}' occurs {f'{len(found)} times' if found else 'nowhere as a whole word'}"
