"""Lesson 7: how the verdict on synthetic vectors changes as pairs of attributes interact more strongly."""

from functools import partial

import pandas as pd

from composcope.api import analyze
from composcope.cache import Cache
from composcope.datasets.known_answer import known_answer
from composcope.errors import format_decimal
from composcope.lessons.script import Outcome

STRENGTHS = (0.0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.5)
NOISE = 1.5  # enough that the verdict does not flip at the first step

_fits = Cache()  # students who ask at the same moment wait for one fit


def _fit(strength: float) -> tuple[float, float, float, str]:
    result = analyze(known_answer(noise=NOISE, interaction=strength, holistic=0), permutations=0)
    test = result.interactions
    return max(test.share, 0), test.p_value, result.comparison.scores("tuned")["r2"], result.verdict[-1].answer


def fits(strength: float) -> pd.DataFrame:
    """For each strength up to this one, return the share and p of the pairs, the R2 of the sum, and the verdict."""
    rows = {each: _fits.get(each, partial(_fit, each)) for each in STRENGTHS if each <= strength}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["share", "p", "sum", "verdict"])


def outcome(strength: float) -> Outcome:
    table = fits(strength)
    share, p, plain, verdict = table.iloc[-1]
    sentence = (
        f"At strength {strength:g}, pairs explain {share:.1%} of the differences (p = {format_decimal(p)}), "
        f"and the plain sum explains {plain:.0%}. "
        f"Do interactions help? The verdict is “{verdict}”."
    )
    flips = table.index[table["verdict"] == "yes"]
    if not len(flips):
        return Outcome(sentence, "never" if strength == STRENGTHS[-1] else None)
    return Outcome(f"{sentence} It flips at {flips[0]:g}.", "weaker" if flips[0] < 1 else "stronger")
