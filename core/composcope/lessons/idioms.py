"""Lesson 5: an idiom's words do not add up to what it means.

A model's vector for a phrase is close to the sum of its words whether or not it is an idiom. So the sum is compared
with a paraphrase of the meaning instead.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, row_cosines, unit_rows
from composcope.lessons.phrases import compounds, vectors
from composcope.lessons.script import Outcome

TARGETS = {"phrase": "The phrase itself", "paraphrase": "What the phrase means"}
CLEAR_GAP = 0.1


def against_words(phrases: Sequence[str], targets: Sequence[str], lookup: Callable[[list[str]], Array]) -> Array:
    """The cosine between the sum of each phrase's words, each encoded alone, and its target."""
    words = [phrase.split() for phrase in phrases]
    found = unit_rows(lookup([*targets, *(word for each in words for word in each)]))
    starts = np.cumsum([0, *map(len, words[:-1])])
    return row_cosines(np.add.reduceat(found[len(targets) :], starts), found[: len(targets)])


@cache
def scores(target: str) -> pd.DataFrame:
    table = compounds()
    return table.assign(cosine=against_words(list(table["phrase"]), list(table[target]), vectors))


def by_kind(target: str) -> tuple[Array, Array]:
    table = scores(target)
    return table["cosine"][table["kind"] == "idiom"].to_numpy(), table["cosine"][table["kind"] == "literal"].to_numpy()


def outcome(target: str, own: float | None = None) -> Outcome:
    idioms, literals = by_kind(target)
    of = scores(target).set_index("phrase")["cosine"]
    sentence = (
        f"Against {TARGETS[target].lower()}, hot + dog scores {of['hot dog']:.2f} and hot + soup "
        f"{of['hot soup']:.2f}. Idioms average {idioms.mean():.2f}, and literal phrases {literals.mean():.2f}."
    )
    if own is not None:
        sentence += f" Yours scores {own:z.2f}."
    gap = literals.mean() - idioms.mean()
    answer = "lower" if gap > CLEAR_GAP else "higher" if gap < -CLEAR_GAP else "same"
    return Outcome(sentence, answer if target == "paraphrase" else None)
