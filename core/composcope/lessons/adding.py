"""Lesson 1: build a phrase from its attributes, and see what is nearest."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, unit_rows
from composcope.lessons.phrases import COLOURS, OBJECTS, SIZES, THINGS, vectors
from composcope.lessons.script import Outcome

PARTS = (*SIZES, *COLOURS, *THINGS)
START = ("car",)
GOAL = ("tiny", "red", "car")
NEAR = 10


@cache
def _objects() -> tuple[list[str], Array, Array]:
    names = [" ".join(words) for words in OBJECTS]
    return names, np.array([[part in words for part in PARTS] for words in OBJECTS]), vectors(names)


def nearest(parts: Sequence[str], own: tuple[str, Array] | None = None) -> pd.Series:
    """Return every phrase's cosine with the sum of `parts`, nearest first.

    A part's vector is the mean of the phrases that have it, minus the mean of all phrases. The phrase that the parts
    spell is left out of both means, so finding it is a real prediction.
    """
    names, has, known = _objects()
    chosen = np.isin(PARTS, parts)
    is_seen = (has != chosen).any(axis=1)
    centre = known[is_seen].mean(axis=0)
    total = np.zeros_like(centre)
    for column in np.flatnonzero(chosen):
        total += known[is_seen & has[:, column]].mean(axis=0) - centre
    cosines = pd.Series(unit_rows(known - centre) @ unit_rows(total), names)
    if own is not None and own[0] not in cosines:
        cosines[own[0]] = unit_rows(own[1] - centre) @ unit_rows(total)
    return cosines.sort_values(ascending=False, kind="stable")


def place(cosines: pd.Series, name: str) -> int:
    return list(cosines.index).index(name) + 1


def outcome(parts: Sequence[str], cosines: pd.Series, own: str | None = None) -> Outcome:
    if not parts:
        return Outcome(f"With no part added, none of the {len(cosines)} phrases is nearer than another.", None)
    ordered = [part for part in PARTS if part in parts]
    sentence = (
        f"Of {len(cosines)} phrases, the nearest to {' + '.join(ordered)} is “{cosines.index[0]}”, "
        f"with a cosine of {cosines.iloc[0]:.2f}."
    )
    if own is not None:
        sentence += f" Yours is in place {place(cosines, own)}."
    if tuple(ordered) != GOAL:
        return Outcome(sentence, None)
    rank = place(nearest(GOAL), " ".join(GOAL))
    return Outcome(sentence, "first" if rank == 1 else "near" if rank <= NEAR else "lost")
