"""Lesson 4: an offset that all vectors share raises every cosine."""

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, row_cosines, unit_rows
from composcope.lessons.phrases import sentences, vectors
from composcope.lessons.script import Outcome

MAX_OFFSET = 5.0
GOAL = 4.0
SAME, UNRELATED = "Same meaning", "Unrelated"


def shifted_cosines(left: Array, right: Array, offset: float) -> Array:
    """Return the cosines after one vector of length `offset` is added to every row of `left` and `right`."""
    shared = offset * unit_rows(np.random.default_rng(0).standard_normal(int(left.shape[-1])))
    return row_cosines(unit_rows(left) + shared, unit_rows(right) + shared)


def pairs(offset: float, *, untrained: bool = False) -> pd.DataFrame:
    """Compare each sentence with its own rewording, and with the rewording of another sentence."""
    first, same = list(sentences()["sentence"]), list(sentences()["reworded"])
    second = same + same[len(same) // 2 :] + same[: len(same) // 2]
    left, right = vectors(first * 2, untrained=untrained), vectors(second, untrained=untrained)
    return pd.DataFrame(
        {
            "kind": [SAME] * len(first) + [UNRELATED] * len(first),
            "text": [f"{one} / {other}" for one, other in zip(first * 2, second, strict=True)],
            "cosine": shifted_cosines(left, right, offset),
        }
    )


def means(table: pd.DataFrame) -> pd.Series:
    return table.groupby("kind")["cosine"].mean()


def outcome(offset: float, own: float | None = None) -> Outcome:
    mean = means(pairs(offset))
    sentence = (
        f"With an offset of {offset:g}, unrelated sentences have an average cosine of {mean[UNRELATED]:.2f}, "
        f"and those that mean the same have {mean[SAME]:.2f}."
    )
    if own is not None:
        sentence += f" Yours have {own:z.2f}."
    if offset < GOAL:
        return Outcome(sentence, None)
    untrained = means(pairs(0, untrained=True))[UNRELATED]
    sentence += f" An untrained model gives the unrelated ones {untrained:.2f}, with nothing added."
    return Outcome(sentence, "high" if mean[UNRELATED] > 0.9 else "middling" if mean[UNRELATED] > 0.3 else "low")
