"""Use the study's own columns to find entities that are not independent.

If a label is a property of a word, every entity with that word repeats it, and those entities would be similar whatever
the label was. The sample size for testing such a label is therefore the number of words, not of entities.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, joint_codes
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import linked, recurs
from composcope.study import Study
from composcope.study.marked import MARKED_COLUMNS, contexts

MIN_WORDS = 6  # a column with fewer values is more likely a recoding of the attributes
MAX_COLUMNS = 200
LEMMA, TEXT = "lemma", "text"


@dataclass(frozen=True)
class Words:
    """A non-attribute column, such as the lemma, and the attribute columns that its value determines."""

    name: str
    codes: Array
    columns: tuple[str, ...]

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


@dataclass(frozen=True)
class Dependence:
    units: Array  # entities with the same label share a fold, are shuffled together, and count as one observation
    unit_name: str | None  # the column that defines the units; None if they only group duplicates
    words: tuple[Words, ...]
    is_covered: bool  # whether the units account for all of `words`

    @property
    def confounded(self) -> set[frozenset[str]]:
        """Return the pairs of attribute columns that depend on the same word.

        Two such labels can identify the word, so the word's own vector would look like their interaction.
        """
        uncovered = () if self.is_covered else self.words
        return {frozenset((a, b)) for words in uncovered for a in words.columns for b in words.columns}


def dependence_of(study: Study, attributes: AttributeRows, copies: Array) -> Dependence:
    is_in_context, names = contexts(study) is not None, np.array(study.attribute_columns)
    candidates = {name: codes for name, codes in word_columns(study).items() if name not in study.attribute_columns}
    columns = list(dict.fromkeys(study.attribute_columns))
    # Each blank cell has a code of its own, which must not make a column of few values look like one of words.
    varied = {
        name: codes
        for name, codes in candidates.items()
        if len(set(study.columns.get(name, codes)) - {""}) >= MIN_WORDS
    }
    words = _words_with_labels(attributes, names, columns, varied) if varied else ()
    if len(words) == 1 and len(words[0].columns) == len(columns):
        return Dependence(linked(copies, words[0].codes), words[0].name, words, is_covered=True)
    if is_in_context and not words:
        name = LEMMA if LEMMA in study.columns else TEXT
        if name in candidates and not is_constant_within(candidates[name], attributes.distinct()[1]):
            return Dependence(linked(copies, candidates[name]), name, words, is_covered=True)
    return Dependence(copies, None, words, is_covered=not words)


def word_columns(study: Study) -> dict[str, Array]:
    """Return codes for each slot and column whose values recur. Each blank cell gets a code of its own."""
    cells = {name: each for name, each in list(study.columns.items())[:MAX_COLUMNS] if name not in MARKED_COLUMNS}
    if contexts(study) is not None and study.texts is not None:
        cells.setdefault(TEXT, study.texts)
    codes_of = {name: _codes(each) for name, each in cells.items()}
    if study.parts is not None and not study.parts.is_words:
        for slot, counts in zip(study.parts.slots, study.parts.counts, strict=True):
            codes_of.setdefault(slot, AttributeRows(counts).distinct()[1])
    return {name: codes for name, codes in codes_of.items() if codes.any() and recurs(codes)}


def column_levels(attributes: AttributeRows, names: Array) -> dict[str, Array]:
    """Return codes for the values of each attribute column. `names` gives each attribute's column."""
    columns = list(dict.fromkeys(names.tolist()))[:MAX_COLUMNS]
    return {name: AttributeRows(attributes.matrix[:, names == name]).distinct()[1] for name in columns}


def template_columns(study: Study) -> dict[str, Array]:
    """Return codes for each non-attribute column that has few values."""
    names = [name for name in study.label_columns[:MAX_COLUMNS] if name not in study.attribute_columns]
    return {name: pd.factorize(study.columns[name])[0] for name in names}


def is_constant_within(values: Array, groups: Array) -> bool:
    """Return whether `values` is constant within each group. Both arguments are codes from 0."""
    one = np.empty(groups.max() + 1, dtype=values.dtype)
    one[groups] = values
    return bool((one[groups] == values).all())


def divides_combinations(study: Study, attributes: AttributeRows, column: str) -> bool:
    """Return whether a column tells apart entities that have the same attributes."""
    return not is_constant_within(pd.factorize(study.columns[column])[0], attributes.distinct()[1])


def _codes(cells: Array) -> Array:
    codes, is_blank = pd.factorize(cells)[0], cells == ""
    codes[is_blank] = len(codes) + np.arange(is_blank.sum())
    return pd.factorize(codes)[0]


def _words_with_labels(
    attributes: AttributeRows, names: Array, columns: list[str], candidates: dict[str, Array]
) -> tuple[Words, ...]:
    """Find the word columns that determine attribute columns.

    If one word column determines them all, return it alone. Otherwise assign each attribute column to the word column
    with the fewest values that determines it.
    """
    levels = column_levels(attributes, names)
    is_measure = {name: bool((attributes.matrix[:, names == name].data != 1).any()) for name in levels}
    matches = []
    for name, codes in sorted(candidates.items(), key=lambda item: item[1].max()):
        count = codes.max() + 1
        determined = [c for c, each in levels.items() if is_constant_within(each, codes)]
        # If there are about as many words as values, the word column is just that attribute column renamed.
        own = [c for c in determined if is_measure[c] or count >= 2 * (levels[c].max() + 1)]
        if count < MIN_WORDS or not own or len(own) < len(determined):
            continue
        if any(is_measure[c] for c in own) or count > joint_codes(*(levels[c] for c in own)).max() + 1:
            matches.append(Words(name, codes, tuple(own)))
    if whole := [words for words in matches if len(words.columns) == len(levels)]:
        return (Words(whole[0].name, whole[0].codes, tuple(columns)),)
    taken: set[str] = set()
    parts = []
    for words in matches:
        if own := [column for column in words.columns if column not in taken and levels[column].any()]:
            parts.append(Words(words.name, words.codes, tuple(own)))
            taken.update(own)
    return tuple(parts)
