"""Lesson 5: an idiom's words do not add up to what it means.

A model's vector for a phrase is close to the sum of its words whether or not it is an idiom. So the sum is compared
with a paraphrase of the meaning instead. Some meanings, such as "easy task", are near to any words, so the score is
how much nearer a meaning is to the phrase's own words than to those of the other phrases.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, row_cosines, unit_rows
from composcope.errors import format_names
from composcope.lessons.phrases import compounds, vectors
from composcope.lessons.script import Outcome
from composcope.naming import explain_phrase
from composcope.words import words_of

TARGETS = {"phrase": "The phrase itself", "paraphrase": "What the phrase means"}
MEASURES = {"phrase": "Cosine with the sum", "paraphrase": "Cosine above other phrases' words"}
CLEAR_GAP = 0.1


def against_words(phrases: Sequence[str], targets: Sequence[str], lookup: Callable[[list[str]], Array]) -> Array:
    """Encode each phrase's words separately, and return the cosine between their sum and the phrase's target."""
    words = [phrase.split() for phrase in phrases]
    encoded = unit_rows(lookup([*targets, *(word for each in words for word in each)]))
    starts = np.cumsum([0, *map(len, words[:-1])])
    return row_cosines(np.add.reduceat(encoded[len(targets) :], starts), encoded[: len(targets)])


@cache
def scores(target: str) -> pd.DataFrame:
    table = compounds()
    if target == "paraphrase":
        return table.assign(cosine=_gains())
    return table.assign(cosine=against_words(list(table["phrase"]), list(table["phrase"]), vectors))


def by_kind(target: str) -> tuple[Array, Array]:
    table = scores(target)
    return table["cosine"][table["kind"] == "idiom"].to_numpy(), table["cosine"][table["kind"] == "literal"].to_numpy()


def try_own(phrase: str, meaning: str, target: str, lookup: Callable[[Sequence[str]], Array]) -> tuple[float, str]:
    """Score a student's phrase, and say what the model adds to its words and what the score shows."""
    score, sentence = _score_own(phrase, meaning, target, lookup)
    words = words_of(phrase)
    return score, f"{explain_phrase(phrase, words, lookup).sentence} {sentence}" if len(words) > 1 else sentence


def _score_own(phrase: str, meaning: str, target: str, lookup: Callable[[Sequence[str]], Array]) -> tuple[float, str]:
    words, meant = phrase.split(), phrase if target == "phrase" else meaning
    score = float(against_words([phrase], [meant], lookup)[0])
    if target == "phrase":
        longer = " The examples have two words, and longer phrases tend to score lower." if len(words) > 2 else ""
        return score, f"Idioms and literal phrases overlap here, so this does not say which yours is.{longer}"
    gain = score - float((_sums() @ unit_rows(lookup([meaning]))[0]).mean())
    idioms, literals = (each.mean() for each in by_kind(target))
    boundary = (by_kind(target)[0].max() + by_kind(target)[1].min()) / 2
    like = "an idiom" if gain < boundary else "a literal phrase"
    conclusion = f"So to this model yours is more like {like}."
    if shared := sorted((_words_in(phrase) & _words_in(meaning)) - {"a", "an", "the"}):
        conclusion = f"But both have {format_names(shared)}, which raises the score whatever the phrase means."
    return gain, (
        f"Your words gain {gain:z.2f} with “{meaning}”, where idioms average {idioms:.2f} and literal phrases "
        f"{literals:.2f}. {conclusion} That is about the model and your wording, not about English."
    )


@cache
def _sums() -> Array:
    return unit_rows(np.array([vectors(phrase.split()).sum(axis=0) for phrase in compounds()["phrase"]]))


@cache
def _gains() -> Array:
    """Compute how much nearer each example's meaning is to its own words than to the other examples' words."""
    cosines = _sums() @ vectors(compounds()["paraphrase"]).T
    own = cosines.diagonal()
    return own - (cosines.sum(axis=0) - own) / (len(own) - 1)


def _words_in(text: str) -> set[str]:
    return set(words_of(text))


def outcome(target: str, own: float | None = None) -> Outcome:
    idioms, literals = by_kind(target)
    cosine_of = scores(target).set_index("phrase")["cosine"]
    verb, over = ("scores", "") if target == "phrase" else ("gains", " over the other phrases' words")
    sentence = (
        f"Against {TARGETS[target].lower()}, hot + dog {verb} {cosine_of['hot dog']:.2f} and hot + soup "
        f"{cosine_of['hot soup']:.2f}{over}. Idioms average {idioms.mean():.2f}, and literal phrases "
        f"{literals.mean():.2f}."
    )
    if own is not None:
        sentence += f" Yours {verb} {own:z.2f}."
    gap = literals.mean() - idioms.mean()
    answer = "lower" if gap > CLEAR_GAP else "higher" if gap < -CLEAR_GAP else "same"
    return Outcome(sentence, answer if target == "paraphrase" else None)
