"""Sums of words, such as king - man + woman, and the words that lie nearest to them."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, unit_rows
from composcope.errors import InputError
from composcope.lessons.phrases import vocabulary, vocabulary_vectors

MOST_TERMS = 8
SHOWN = 8
EXAMPLES = ("sun + flower", "king - man + woman", "Paris - France + Italy", "puppy - dog + cat", "butter + fly")
SIGN = re.compile(r"([-+,−–])")  # a comma adds too
SPACED_SIGN = re.compile(r"([+,−–]|(?<!\w)-|-(?!\w))")

Terms = list[tuple[int, str]]  # each sign, with its word or phrase


def parse(typed: str) -> Terms:
    """In "ice-cream + cake" the hyphen is part of a word. In "king-man+woman", with no spaces, it subtracts."""
    typed = typed.strip().rstrip("=?, ")
    first, *rest = (piece.strip() for piece in (SPACED_SIGN if " " in typed else SIGN).split(typed))
    terms = [(1, first)] if first else []
    terms += [(1 if sign in "+," else -1, word) for sign, word in zip(rest[::2], rest[1::2], strict=True)]
    if not 2 <= len(terms) <= MOST_TERMS or not all(word for _, word in terms):
        raise InputError(f"Give 2 to {MOST_TERMS} words, with + or - between them, such as king - man + woman.")
    if any(re.search(r"[*/=()^]", word) for _, word in terms):
        raise InputError("Words can only be added and subtracted. Use + and -, such as king - man + woman.")
    return terms


def written(terms: Terms) -> str:
    return " ".join(f"{'+' if sign > 0 else '−'} {word}" for sign, word in terms).removeprefix("+ ")


def total(terms: Terms, vectors: Array) -> Array:
    """The direction of the sum. `vectors` has a row for each term."""
    found = np.array([sign for sign, _ in terms]) @ unit_rows(vectors)
    if np.linalg.norm(found) < 1e-3:
        raise InputError(f"{written(terms)} leaves nothing, so it points nowhere. Change a word.")
    return unit_rows(found)


def nearest(terms: Terms, encode: Callable[[list[str]], Array]) -> tuple[pd.Series, str]:
    """The vocabulary's nearest words, without those of the sum, and a sentence. Only other words are encoded."""
    rows, stored = _rows(), vocabulary_vectors()
    words = [word.lower() for _, word in terms]
    unknown = [word for word in words if word not in rows]
    fresh = dict(zip(unknown, encode(unknown), strict=True)) if unknown else {}
    vectors = np.array([stored[rows[word]] if word in rows else fresh[word] for word in words])
    direction = total(terms, vectors)
    given = {piece + ending for word in words for piece in word.split() for ending in ("", "s")}
    cosines = pd.Series(stored @ direction, vocabulary()).loc[[each.lower() not in given for each in vocabulary()]]
    cosines, own = cosines.nlargest(SHOWN), unit_rows(vectors) @ direction
    sentence = (
        f"The nearest other word to {written(terms)} is “{cosines.index[0]}”, with a cosine of {cosines.iloc[0]:z.2f}."
    )
    if round(own.max(), 2) > round(cosines.iloc[0], 2):
        sentence += f" “{terms[own.argmax()][1]}” itself is nearer still, at {own.max():.2f}."
    return cosines, sentence


@cache
def _rows() -> dict[str, int]:
    """The model ignores capitals."""
    return {word.lower(): row for row, word in enumerate(vocabulary())}
