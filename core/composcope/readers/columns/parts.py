"""Find the parts of each entity, in named columns or as the words of its text, and make attributes of common words."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from scipy import sparse

from composcope.analysis.parts import WORDS
from composcope.errors import InputError, format_names, pluralise
from composcope.readers.columns.options import PartNames, names_words
from composcope.readers.columns.texts import has_words
from composcope.readers.files.labels import split_cells
from composcope.readers.files.lines import TEXT
from composcope.readers.files.table import Column, Table
from composcope.study import Entities
from composcope.study.attributes import indicators
from composcope.study.filters import as_list
from composcope.words import are_unsegmented, unsegmented, words_of

MIN_WORDS, MAX_WORDS, TEXTS_PER_WORD = 20, 500, 10
POSITIONS = ("first", "second", "third")


def parts_of(entities: Entities, parts: PartNames) -> dict[str, list[list[str]]]:
    """Map each slot to the list of every entity's parts in that slot."""
    if names_words(parts):
        if not has_words(entities):
            raise InputError(f"{entities.name} has no texts to take words from. Add a column called 'text'.")
        _require_spaces(entities.name, entities.labels)
        return {WORDS: [words_of(text) for text in entities.labels]}
    slots = as_list(parts, entities.columns.__contains__)
    if unknown := [slot for slot in slots if slot not in entities.columns]:
        raise InputError(
            f"{entities.name} has no column {format_names(unknown)} to take parts from. "
            f"Choose from {format_names([WORDS, *entities.columns], 20)}."
        )
    return {slot: split_cells(entities.columns[slot]) for slot in slots}


def _require_spaces(name: str, texts: Collection[str]) -> None:
    if are_unsegmented(texts):
        text, language = next(iter(unsegmented(texts).items()))
        raise InputError(
            f"{name} is in {language}, which has no spaces between words, as in {format_names([text])}. Put spaces in "
            "with a word segmenter, such as jieba, MeCab or PyThaiNLP. Or give each text's parts in columns."
        )


def common_words(file: str, texts: Sequence[str]) -> tuple[list[str], sparse.csr_array, str]:
    """Choose words as attributes for unlabelled texts. Returns the words, their 0/1 matrix and a note on the rule."""
    _require_spaces(file, texts)
    split = [set(words_of(text)) for text in texts]
    counts = Counter(word for words in split for word in words)
    shared = sorted((word for word, count in counts.items() if 1 < count < len(texts)), key=lambda w: (-counts[w], w))
    if not shared:
        raise InputError(
            f"{file} has no labels, and no word that some of its texts share and others lack. "
            "Add texts that have words in common."
        )
    commonest = shared[: min(max(MIN_WORDS, len(texts) // TEXTS_PER_WORD), MAX_WORDS)]
    position = {word: j for j, word in enumerate(commonest)}
    note = (
        f"{file} has no labels, so the attributes are its {pluralise(len(commonest), 'commonest word')}, of "
        f"{len(counts):,}: "
        f"one for every {TEXTS_PER_WORD} texts, from {MIN_WORDS} to {MAX_WORDS}, among the words that two or "
        "more texts have, but not all."
    )
    return (
        commonest,
        indicators([[position[word] for word in words & position.keys()] for words in split], len(commonest)),
        note,
    )


def with_position_columns(table: Table) -> tuple[Table, str]:
    """Add a column for each word position if all lines have two words, or all three. Also returns the parts' names."""
    split = [words_of(text) for text in table.columns[TEXT].texts]
    if set(map(len, split)) not in ({2}, {3}) or are_unsegmented(table.columns[TEXT].texts):
        return table, WORDS
    places = {place: Column.of(list(words)) for place, words in zip(POSITIONS, zip(*split, strict=True), strict=False)}
    return replace(table, columns=table.columns | places), ",".join(places)
