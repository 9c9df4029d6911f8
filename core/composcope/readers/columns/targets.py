"""A table with a sentence and a target word in each row, as words in context."""

import re
import unicodedata
from dataclasses import replace

from composcope.errors import InputError
from composcope.readers.columns.choices import Choices, Role
from composcope.readers.columns.sides import Side
from composcope.readers.corpora.tables import declared
from composcope.readers.files.table import plain_name
from composcope.study.marked import IN_CONTEXT, Mark, marked

TARGET_NAME = re.compile(r"target(_?word)?|word")
UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
WORD_CHARACTER = r"[\w\u0300-\u036f]"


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
    for number, sentence, word in zip(table.row_numbers, table.columns[sentences].texts, words.texts, strict=True):
        cells.append(_in_context(f"{table.name}, row {number:,}", sentence, word))
    columns = table.columns | {IN_CONTEXT: declared(cells, "ignore"), f"{heading} as text": words}
    roles: dict[str, Role] = side.roles | {IN_CONTEXT: "ignore", f"{heading} as text": "text"}
    del columns[sentences], roles[sentences]
    if side.roles[heading] == "id" and choices.id is None and len(words.distinct[0]) < len(table):
        roles[heading] = "ignore"  # a word may well occur in two sentences
    return replace(side, table=replace(table, columns=columns), roles=roles)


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
    pattern = re.escape(word)
    if not unicodedata.name(word[0], "").startswith(UNSPACED_SCRIPTS):
        pattern = rf"(?<!{WORD_CHARACTER}){pattern}(?!{WORD_CHARACTER})"
    found = list(re.finditer(pattern, sentence)) or list(re.finditer(pattern, sentence, re.IGNORECASE))
    return [Mark(*each.span()) for each in found]


def _in_context(place: str, sentence: str, word: str) -> str:
    if not word:
        raise InputError(f"{place}, has no target word. Fill it in, or remove the row.")
    if len(chosen := list(re.finditer(rf"\[({re.escape(word)})\]", sentence, re.IGNORECASE))) == 1:
        start, stop = chosen[0].span()
        return marked(sentence[:start] + chosen[0][1] + sentence[stop:], [Mark(start, stop - 2)])
    found = _occurrences(sentence, word)
    if len(found) == 1:
        return marked(sentence, found)
    fault = f"{len(found)} times. Put brackets around the one that is meant: [{word[:40]}]"
    raise InputError(
        f"{place}: '{word[:40]}' occurs in '{sentence[:80]}' "
        f"{fault if found else 'nowhere as a whole word. Write it as the sentence does'}."
    )
