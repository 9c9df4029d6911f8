"""Lesson 6: word order and negation move a vector less than their meaning would suggest."""

from functools import cache

import pandas as pd

from composcope.analysis.arrays import row_cosines
from composcope.lessons.phrases import sentences, vectors
from composcope.lessons.script import Outcome

CHANGES = {"reworded": "Say it in other words", "swapped": "Swap the two roles", "negated": "Add “not”"}
CLEAR_GAP = 0.05


@cache
def cosines() -> pd.DataFrame:
    """Return each sentence's cosine with each of its changed forms."""
    table = sentences()
    original = vectors(table["sentence"])
    return pd.DataFrame({name: row_cosines(original, vectors(table[name])) for name in CHANGES}, table["sentence"])


def outcome(change: str, own: float | None = None) -> Outcome:
    table, first = cosines(), sentences().iloc[0]
    sentence = f"“{first['sentence'][:-1]}” and “{first[change][:-1]}” have a cosine of {table[change].iloc[0]:.2f}."
    if change == "reworded":
        sentence += f" The average of {len(table)} such pairs is {table[change].mean():.2f}."
    else:
        closer = (table[change] > table["reworded"]).sum()
        sentence += f" In {closer} of {len(table)} cases, the {change} sentence is nearer than the reworded one."
    if own is not None:
        sentence += f" Yours have {own:z.2f}."
    gap = (table["swapped"] - table["reworded"]).iloc[0]
    answer = "swapped" if gap > CLEAR_GAP else "reworded" if gap < -CLEAR_GAP else "same"
    return Outcome(sentence, answer if change == "swapped" else None)
