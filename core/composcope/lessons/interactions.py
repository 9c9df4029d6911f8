"""Lesson 7: the verdict on generated vectors, as their pairs of attributes interact more."""

import threading
from functools import cache

import pandas as pd

from composcope.api import analyze
from composcope.datasets.known_answer import known_answer
from composcope.lessons.script import Outcome

STRENGTHS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0, 1.5)
NOISE = 1.5  # enough that the verdict does not flip at the first step

_fitting = threading.Lock()  # a class that moves together waits for one fit


@cache
def _fit(strength: float) -> tuple[float, float, str]:
    result = analyze(known_answer(noise=NOISE, interaction=strength, holistic=0), permutations=0)
    scores = result.comparison.scores
    return scores("ridge")["r2"], scores("pairwise")["r2"], result.verdict[-1].answer


def fits(strength: float) -> pd.DataFrame:
    """For each strength up to this one: held-out R2 without and with pairs, and whether interactions help."""
    with _fitting:
        rows = {each: _fit(each) for each in STRENGTHS if each <= strength}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["sum", "pairs", "verdict"])


def outcome(strength: float) -> Outcome:
    table = fits(strength)
    plain, pairs, verdict = table.iloc[-1]
    sentence = (
        f"At strength {strength:g}, the plain sum scores {plain:.2f} and the sum with pairs {pairs:.2f}. "
        f"Do interactions help? The verdict is “{verdict}”."
    )
    flips = table.index[table["verdict"] == "yes"]
    if not len(flips):
        return Outcome(sentence, "never" if strength == STRENGTHS[-1] else None)
    return Outcome(f"{sentence} It flips at {flips[0]:g}.", "weaker" if flips[0] < 1 else "stronger")
