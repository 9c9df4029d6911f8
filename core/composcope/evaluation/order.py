"""Word order: two columns that draw on one vocabulary, and whether the vectors tell them apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from composcope.analysis.arrays import Array
from composcope.analysis.order import Rows, measure_order
from composcope.analysis.shuffles import ALPHA
from composcope.errors import InputError, counted, in_full, name_some
from composcope.evaluation.run import Run
from composcope.evaluation.scores import plain_numbers
from composcope.study import Study
from composcope.study.cells import is_number

FEWEST_SHARED, FEWEST_OFFERED = 3, 4  # words
FEWEST_PAIRS = 6  # fewer cannot reach p = 0.05, since swapping them all changes nothing


@dataclass(frozen=True, eq=False, repr=False)
class Swap:
    columns: tuple[str, str]
    accuracy: float
    p_value: float
    r2_with: float
    r2_without: float
    rows: int  # combinations whose order was decided
    twins: int  # those of them that also occur swapped
    pairs: pd.DataFrame  # first, second, rows, accuracy, agreement, text, swapped_text: the most confused first

    @property
    def is_found(self) -> bool:
        return self.p_value <= ALPHA and self.accuracy > 0.5

    @property
    def has_enough_pairs(self) -> bool:
        return len(self.pairs) >= FEWEST_PAIRS

    def to_dict(self) -> dict[str, Any]:
        keys = ("columns", "accuracy", "p_value", "r2_with", "r2_without", "rows", "twins")
        return plain_numbers({key: getattr(self, key) for key in keys} | {"pairs": len(self.pairs)})

    def __repr__(self) -> str:
        return f"<Swap {name_some(self.columns)}: accuracy {self.accuracy:.1%}, p = {in_full(self.p_value)}>"


@dataclass(frozen=True)
class _Column:
    values: sparse.csr_array  # entities x words
    words: list[str]

    def codes(self, vocabulary: pd.Index) -> Array:
        """Each entity's word, or -1 unless it has exactly one."""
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
    """The pairs of columns that plainly share a vocabulary. Shared numbers, or yes and no, are not one."""
    words = {name: {word for word in each if word and not is_number(word)} for name, each in columns.items()}
    return [
        (a, b)
        for a, b in combinations([name for name in words if len(words[name]) >= FEWEST_OFFERED], 2)
        if len(words[a] & words[b]) >= max(FEWEST_OFFERED, min(len(words[a]), len(words[b])) / 4)
    ]


def swappable(study: Study) -> list[tuple[str, str]]:
    attributes = {column: words.values() for column, words in _attribute_words(study).items()}
    slots = {slot: column.words for slot, column in _slots(study).items()}
    return list(dict.fromkeys(sharing_words(attributes) + sharing_words(slots)))


def _roles(run: Run, a: str, b: str) -> tuple[_Column, _Column, sparse.csr_array]:
    """The two columns, and everything else that is known of each entity."""
    attributes, slots, values = _attribute_words(run.study), _slots(run.study), run.attributes.values
    if a in attributes and b in attributes:
        first, second = (_Column(values[:, list(attributes[c])], list(attributes[c].values())) for c in (a, b))
        return first, second, values[:, ~np.isin(run.study.attribute_columns, [a, b])]
    if a in slots and b in slots:
        others = [column.values for slot, column in slots.items() if slot not in (a, b)]
        return slots[a], slots[b], sparse.hstack([values[:, :0], *others], format="csr")
    raise InputError(
        f"Word order needs two columns of the attributes, or two of the parts, and {name_some([a, b])} are not. "
        f"Choose from {name_some(attributes | slots, 20)}."
    )


def swap(run: Run, a: str, b: str) -> Swap:
    return run.memo.get(("swap", a, b), lambda: _measure(run, a, b))


def _measure(run: Run, a: str, b: str) -> Swap:
    if a == b:
        raise InputError(f"Word order needs two different columns, and '{a}' is named twice.")
    first, second, others = _roles(run, a, b)
    if (shared := len(set(first.words) & set(second.words))) < FEWEST_SHARED:
        raise InputError(
            f"The columns '{a}' and '{b}' share no vocabulary: they have {counted(shared, 'word')} in common. Choose "
            f"two, such as a subject and an object, in which at least {FEWEST_SHARED} words take both roles."
        )
    words, seed, labels = pd.Index(sorted({*first.words, *second.words})), run.settings.seed, run.study.labels
    rows = Rows.of(first.codes(words), second.codes(words), others, run.embeddings, seed)
    order = None if rows is None else measure_order(rows, seed)
    if rows is None or order is None or np.isnan(order.right).all():
        raise InputError(
            f"The order of '{a}' and '{b}' cannot be tested: no pair's order follows from the other pairs. "
            "Give each entity one word in each column, and use each word in both roles with several partners."
        )
    decided = pd.DataFrame(
        {
            "first": words[rows.first],
            "second": words[rows.second],
            "rows": 1,
            "accuracy": order.right,
            "agreement": order.agreement,
            "text": labels[rows.entity],
            "swapped_text": np.where(rows.twin >= 0, labels[rows.entity[rows.twin]], ""),
        },
        index=rows.pair,
    ).dropna(subset="accuracy")
    # A pair is shown by its worst row.
    ways = dict.fromkeys(decided.columns, "first") | {"rows": "sum", "accuracy": "mean", "agreement": "mean"}
    pairs = decided.sort_values("agreement", kind="stable").groupby(level=0).agg(ways)
    pairs = pairs.sort_values(["accuracy", "agreement"], kind="stable", ignore_index=True)
    accuracy, twins = float(np.nanmean(order.right)), int(np.isfinite(order.right[rows.twin >= 0]).sum())
    return Swap((a, b), accuracy, order.p_value, order.r2_with, order.r2_without, len(decided), twins, pairs)
