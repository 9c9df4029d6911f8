"""Lesson 3: with enough dimensions, noise correlates with anything."""

from functools import cache

import numpy as np
import pandas as pd

from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linearity.cca import fit_cca
from composcope.errors import pluralise
from composcope.lessons.script import Outcome

PEOPLE = 30
NEWCOMERS = 2000
MAX_DIMENSIONS = 40


@cache
def _correlations() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    heights = rng.standard_normal((PEOPLE + NEWCOMERS, 1))
    noise = rng.standard_normal((PEOPLE + NEWCOMERS, MAX_DIMENSIONS))
    rows = {}
    for width in range(1, MAX_DIMENSIONS + 1):
        cca = fit_cca(AttributeRows.of(heights[:PEOPLE]), noise[:PEOPLE, :width], reduction="none", seed=0)
        recipe = cca.embeddings.side.in_original_columns(cca.embeddings.basis_weights[:, 0])
        rows[width] = cca.correlations[0], np.corrcoef(noise[PEOPLE:, :width] @ recipe, heights[PEOPLE:, 0])[0, 1]
    return pd.DataFrame.from_dict(rows, orient="index", columns=["fitted", "new"])


def correlations(dimensions: int) -> pd.DataFrame:
    """For each number of dimensions up to this one, return the correlation on the fitted people and on new ones."""
    return _correlations().loc[:dimensions]


def outcome(dimensions: int) -> Outcome:
    fitted, new = correlations(dimensions).iloc[-1]
    sentence = (
        f"With {pluralise(dimensions, 'random number')} each, the best recipe has a correlation of {fitted:.2f} with "
        f"the heights of these {PEOPLE} people. On {NEWCOMERS:,} new people it has {new:z.2f}."
    )
    if dimensions < PEOPLE:
        return Outcome(sentence, None)
    return Outcome(sentence, "perfect" if fitted > 0.9 else "middling" if fitted > 0.25 else "zero")
