"""Test word order: whether the vectors distinguish the roles of two columns that share a vocabulary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from composcope.analysis.arrays import Array
from composcope.analysis.order import Twins, measure_order
from composcope.analysis.shuffles import ALPHA
from composcope.errors import InputError, format_decimal, format_names, pluralise
from composcope.evaluation.run import Run
from composcope.evaluation.scores import plain_numbers
from composcope.study import Study
from composcope.study.cells import is_number

MIN_SHARED, MIN_OFFERED = 3, 4  # words
MIN_PAIRS = 6  # fewer cannot reach p = 0.05, since swapping them all changes nothing
PAIR_COLUMNS = ["first", "second", "rows", "accuracy", "agreement", "text", "swapped_text"]


@dataclass(frozen=True, eq=False, repr=False)
class Swap:
    columns: tuple[str, str]
    pairs: pd.DataFrame  # the pairs of words that could be tested, the most confused first
    twins: int  # combinations that also occur swapped
    accuracy: float = np.nan  # this and the rest are undefined without enough pairs
    p_value: float = np.nan
    r2_with: float = np.nan
    r2_without: float = np.nan
    is_of_images: bool = False  # images have roles, such as left and right, but no word order

    @property
    def rows(self) -> int:
        """The number of combinations that are scored."""
        return int(self.pairs["rows"].sum())

    @property
    def is_found(self) -> bool:
        return self.p_value <= ALPHA and self.accuracy > 0.5

    @property
    def has_enough_pairs(self) -> bool:
        return len(self.pairs) >= MIN_PAIRS

    @property
    def untestable(self) -> str | None:
        """The reason that order cannot be tested, or None if it can."""
        if self.has_enough_pairs:
            return None
        opening = f"The order of “{self.columns[0]}” and “{self.columns[1]}” cannot be tested without"
        lack = (
            f"more swapped twins: the {self.twins:,} rows that have one do not link enough pairs of words"
            if self.twins
            else "swapped twins: no two rows differ only in the order of those two words"
        )
        return (
            f"{opening} {lack}. Give at least {MIN_PAIRS} pairs in both orders, with the other columns the same, "
            "and use each word with several partners."
        )

    def to_dict(self) -> dict[str, Any]:
        keys = ("columns", "accuracy", "p_value", "r2_with", "r2_without", "rows", "twins")
        further = {"pairs": len(self.pairs), "untestable": self.untestable}
        return plain_numbers({key: getattr(self, key) for key in keys} | further)

    def __repr__(self) -> str:
        if self.untestable:
            return f"<Swap: {self.untestable}>"
        return f"<Swap {format_names(self.columns)}: accuracy {self.accuracy:.1%}, p = {format_decimal(self.p_value)}>"


@dataclass(frozen=True)
class _Column:
    values: sparse.csr_array  # entities x words
    words: list[str]

    def codes(self, vocabulary: pd.Index) -> Array:
        """Return the index of each entity's word, or -1 if it does not have exactly one."""
        is_one = (np.diff(self.values.indptr) == 1) & (self.values.sum(axis=1) == 1)
        return np.where(is_one, self.values @ vocabulary.get_indexer(self.words).astype(float), -1).astype(int)


def _attribute_words(study: Study) -> dict[str, dict[int, str]]:
    found: dict[str, dict[int, str]] = {}
    for j, (name, column) in enumerate(zip(study.attribute_names, study.attribute_columns, strict=True)):
        found.setdefault(column, {})[j] = name.removeprefix(f"{column}=")
    return found


def _slots(study: Study) -> dict[str, _Column]:
    if (parts := study.parts) is None:
        return {}
    used = {slot: (counts, np.unique(counts.indices)) for slot, counts in zip(parts.slots, parts.counts, strict=True)}
    return {slot: _Column(counts[:, at], [parts.vocabulary[j] for j in at]) for slot, (counts, at) in used.items()}


def sharing_words(columns: Mapping[str, Iterable[str]]) -> list[tuple[str, str]]:
    """List the pairs of columns that share a vocabulary. Shared numbers, or a shared yes and no, do not count."""
    words = {name: {word for word in each if word and not is_number(word)} for name, each in columns.items()}
    return [
        (a, b)
        for a, b in combinations([name for name in words if len(words[name]) >= MIN_OFFERED], 2)
        if len(words[a] & words[b]) >= max(MIN_OFFERED, min(len(words[a]), len(words[b])) / 4)
    ]


def swappable(study: Study) -> list[tuple[str, str]]:
    attributes = {column: words.values() for column, words in _attribute_words(study).items()}
    slots = {slot: column.words for slot, column in _slots(study).items()}
    return list(dict.fromkeys(sharing_words(attributes) + sharing_words(slots)))


def _roles(run: Run, a: str, b: str) -> tuple[_Column, _Column, sparse.csr_array]:
    """Return the two columns, and a matrix of each entity's other attributes or parts."""
    attributes, slots, values = _attribute_words(run.study), _slots(run.study), run.attributes.values
    if a in attributes and b in attributes:
        first, second = (_Column(values[:, list(attributes[c])], list(attributes[c].values())) for c in (a, b))
        return first, second, values[:, ~np.isin(run.study.attribute_columns, [a, b])]
    if a in slots and b in slots:
        others = [column.values for slot, column in slots.items() if slot not in (a, b)]
        return slots[a], slots[b], sparse.hstack([values[:, :0], *others], format="csr")
    raise InputError(
        f"Word order needs two columns of the attributes, or two of the parts, and {format_names([a, b])} are not. "
        f"Choose from {format_names(attributes | slots, 20)}."
    )


def swap(run: Run, a: str, b: str) -> Swap:
    return run.memo.get(("swap", a, b), lambda: _measure(run, a, b))


def _measure(run: Run, a: str, b: str) -> Swap:
    if a == b:
        raise InputError(f"Word order needs two different columns, and '{a}' is named twice.")
    first, second, others = _roles(run, a, b)
    if (shared := len(set(first.words) & set(second.words))) < MIN_SHARED:
        raise InputError(
            f"The columns '{a}' and '{b}' share no vocabulary: they have {pluralise(shared, 'word')} in common. Choose "
            f"two, such as a subject and an object, in which at least {MIN_SHARED} words take both roles."
        )
    words, seed, labels = pd.Index(sorted({*first.words, *second.words})), run.settings.seed, run.study.labels
    twins = Twins.of(first.codes(words), second.codes(words), others, run.embeddings, seed)
    untested = Swap((a, b), pd.DataFrame(columns=PAIR_COLUMNS), 0 if twins is None else twins.entities.size)
    if twins is None:
        return untested
    order = measure_order(twins, seed)
    cells = words[twins.first], words[twins.second], 2, order.right, order.agreement, *labels[twins.entities.T]
    decided = pd.DataFrame(dict(zip(PAIR_COLUMNS, cells, strict=True)), index=twins.pair).dropna(subset="accuracy")
    if decided.index.nunique() < MIN_PAIRS:
        return untested
    # Each pair of words gets the two texts that are confused most as its example.
    ways = dict.fromkeys(PAIR_COLUMNS, "first") | {"rows": "sum", "accuracy": "mean", "agreement": "mean"}
    pairs = decided.sort_values("agreement", kind="stable").groupby(level=0).agg(ways)
    pairs = pairs.sort_values(["accuracy", "agreement"], kind="stable", ignore_index=True)
    accuracy = float(np.nanmean(order.right))
    scores = accuracy, order.p_value, order.r2_with, order.r2_without
    return Swap((a, b), pairs, untested.twins, *scores, is_of_images=run.study.images is not None)
