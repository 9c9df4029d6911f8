"""What a table says that each whole is made of: the cells of some columns, or the words of its text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from scipy import sparse

from composcope.analysis.controls import words_of
from composcope.analysis.parts import WORDS
from composcope.errors import InputError, counted, name_some
from composcope.readers.columns.choices import PartNames, names_words
from composcope.readers.columns.texts import has_words
from composcope.readers.files.labels import absent_marks, label_separator, split_labels
from composcope.readers.files.lines import TEXT
from composcope.readers.files.table import Column, Table
from composcope.study import Entities
from composcope.study.attributes import indicators
from composcope.study.filters import listed

FEWEST_WORDS, MOST_WORDS, TEXTS_FOR_A_WORD = 20, 500, 10
PLACES = ("first", "second", "third")


def parts_of(entities: Entities, parts: PartNames) -> dict[str, list[list[str]]]:
    """For each slot, each entity's parts."""
    if names_words(parts):
        if not has_words(entities):
            raise InputError(f"{entities.name} has no texts to take words from. Add a column called 'text'.")
        return {WORDS: [words_of(text) for text in entities.labels]}
    slots = listed(parts, entities.columns.__contains__)
    if unknown := [slot for slot in slots if slot not in entities.columns]:
        raise InputError(
            f"{entities.name} has no column {name_some(unknown)} to take parts from. "
            f"Choose from {name_some([WORDS, *entities.columns], 20)}."
        )
    return {slot: _split(entities.columns[slot]) for slot in slots}


def _split(cells: Iterable[str]) -> list[list[str]]:
    separator = label_separator(distinct := set(cells))
    split = {cell: split_labels(cell, separator) for cell in distinct}
    absent = absent_marks(part for parts in split.values() for part in parts)
    return [[part for part in split[cell] if part not in absent] for cell in cells]


def common_words(file: str, texts: Sequence[str]) -> tuple[list[str], sparse.csr_array, str]:
    """The words that stand as attributes of texts with no labels, which texts have them, and a note on the rule."""
    split = [set(words_of(text)) for text in texts]
    counts = Counter(word for words in split for word in words)
    shared = sorted((word for word, count in counts.items() if 1 < count < len(texts)), key=lambda w: (-counts[w], w))
    if not shared:
        raise InputError(
            f"{file} has no labels, and no word that some of its texts share and others lack. "
            "Add texts that have words in common."
        )
    kept = shared[: min(max(FEWEST_WORDS, len(texts) // TEXTS_FOR_A_WORD), MOST_WORDS)]
    position = {word: j for j, word in enumerate(kept)}
    note = (
        f"{file} has no labels, so the attributes are its {counted(len(kept), 'commonest word')}, of {len(counts):,}: "
        f"one for every {TEXTS_FOR_A_WORD} texts, from {FEWEST_WORDS} to {MOST_WORDS}, among the words that two or "
        "more texts have, but not all."
    )
    return kept, indicators([[position[word] for word in words & position.keys()] for words in split], len(kept)), note


def with_places(table: Table) -> tuple[Table, str]:
    """A table of lines, and its parts. Lines that all have two words, or all three, get a column for each place."""
    split = [words_of(text) for text in table.columns[TEXT].texts]
    if set(map(len, split)) not in ({2}, {3}):
        return table, WORDS
    places = {place: Column.of(list(words)) for place, words in zip(PLACES, zip(*split, strict=True), strict=False)}
    return replace(table, columns=table.columns | places), ",".join(places)
