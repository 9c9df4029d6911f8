"""The playground's three activities: word arithmetic, a whole against its parts, and unseen pairs of attributes."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, double, row_cosines, unit_rows
from composcope.analysis.attributes import co_occurrence
from composcope.datasets.built_in import built_in
from composcope.errors import InputError
from composcope.lessons.figures import OWN
from composcope.lessons.phrases import compounds, vocabulary, vocabulary_vectors

MAX_TERMS = 8
EXAMPLES = ("sun + flower", "king - man + woman", "Paris - France + Italy", "puppy - dog + cat", "butter + fly")
SIGN = re.compile(r"([-+,−–])")  # a comma adds too
SPACED_SIGN = re.compile(r"([+,−–]|(?<!\w)-|-(?!\w))")

Terms = list[tuple[int, str]]  # each sign, with its word or phrase
SHOWN = 8
DEFAULT_PAIR = ("cuisine", "pet")
SUM = "Sum of the parts"


def parse_sum(typed: str) -> Terms:
    """Parse a sum of words.

    The hyphen in "ice-cream + cake" is part of a word, but in "king-man+woman" it subtracts.
    """
    typed = typed.strip().rstrip("=?, ")
    first, *rest = (piece.strip() for piece in (SPACED_SIGN if " " in typed else SIGN).split(typed))
    terms = [(1, first)] if first else []
    terms += [(1 if sign in "+," else -1, word) for sign, word in zip(rest[::2], rest[1::2], strict=True)]
    if not 2 <= len(terms) <= MAX_TERMS or not all(word for _, word in terms):
        raise InputError(f"Give 2 to {MAX_TERMS} words, with + or - between them, such as king - man + woman.")
    if any(re.search(r"[*/=()^]", word) for _, word in terms):
        raise InputError("Words can only be added and subtracted. Use + and -, such as king - man + woman.")
    return terms


def format_sum(terms: Terms) -> str:
    return " ".join(f"{'+' if sign > 0 else '−'} {word}" for sign, word in terms).removeprefix("+ ")


def sum_vector(terms: Terms, vectors: Array) -> Array:
    """Return the unit vector of the sum. `vectors` has a row for each term."""
    total = np.array([sign for sign, _ in terms]) @ unit_rows(vectors)
    if np.linalg.norm(total) < 1e-3:
        raise InputError(f"{format_sum(terms)} leaves nothing, so it points nowhere. Change a word.")
    return unit_rows(total)


def nearest_words(terms: Terms, encode: Callable[[list[str]], Array]) -> tuple[pd.Series, str]:
    """Return the vocabulary words nearest to the sum, apart from its own terms, and a sentence about them.

    `encode` is called only for terms that have no stored vector.
    """
    rows, stored = _rows(), vocabulary_vectors()
    words = [word.lower() for _, word in terms]
    unknown = [word for word in words if word not in rows]
    fresh = dict(zip(unknown, encode(unknown), strict=True)) if unknown else {}
    vectors = np.array([stored[rows[word]] if word in rows else fresh[word] for word in words])
    direction = sum_vector(terms, vectors)
    given = {piece + ending for word in words for piece in word.split() for ending in ("", "s")}
    cosines = pd.Series(stored @ direction, vocabulary()).loc[[each.lower() not in given for each in vocabulary()]]
    cosines, own = cosines.nlargest(SHOWN), unit_rows(vectors) @ direction
    sentence = (
        f"The nearest other word to {format_sum(terms)} is “{cosines.index[0]}”, with a cosine of "
        f"{cosines.iloc[0]:z.2f}."
    )
    source = f"“{terms[own.argmax()][1]}”"
    if round(own.max(), 2) > round(cosines.iloc[0], 2):
        sentence += f" With your own words allowed, {source} itself is nearer still, at {own.max():.2f}."
    else:
        sentence += f" It stays the nearest with your own words allowed, among which {source} has {own.max():.2f}."
    return cosines, sentence


@cache
def _rows() -> dict[str, int]:
    """Map each vocabulary word to its row. Words are lower-cased, because the model ignores case."""
    return {word.lower(): row for row, word in enumerate(vocabulary())}


def examples() -> dict[str, list[str]]:
    """Map each example whole to its parts. All of them have stored vectors."""
    table = compounds()
    return {
        whole: phrase.split()
        for phrase, paraphrase in zip(table["phrase"], table["paraphrase"], strict=True)
        for whole in (phrase, paraphrase)
    }


def against_whole(whole: str, parts: Terms, embeddings: Array) -> tuple[pd.Series, str]:
    """Return the whole's cosine with the sum of its parts and with each part, and a sentence about them.

    The first row of `embeddings` is the whole, and the rest are the parts.
    """
    compared = np.vstack([sum_vector(parts, embeddings[1:]), unit_rows(embeddings[1:])])
    cosines = pd.Series(row_cosines(compared, unit_rows(embeddings[0])), [SUM, *(word for _, word in parts)])
    alone = cosines.iloc[1:]
    return cosines, (
        f"“{whole}” has a cosine of {cosines.iloc[0]:z.2f} with {format_sum(parts)}. "
        f"The nearest single part is “{alone.idxmax()}”, at {alone.max():z.2f}."
    )


@cache
def unseen_partners() -> dict[str, list[str]]:
    """Map each attribute of the Requests study to the attributes that never occur together with it."""
    study = built_in("requests")
    names, together = np.array(study.attribute_names), co_occurrence(study.matrix)
    return {str(name): names[row == 0].tolist() for name, row in zip(names, together, strict=True) if not row.all()}


@cache
def _requests() -> tuple[Array, Array, Array]:
    """Return the mean request, the attribute vectors, and each request's direction from the mean."""
    study = built_in("requests")
    centre = double(study.embeddings).mean(axis=0)
    centred = study.embeddings - centre
    return centre, np.linalg.pinv(double(study.matrix.toarray()), rtol=1e-10) @ centred, unit_rows(centred)


def unseen_pair(first: str, second: str, own: Array | None = None) -> tuple[pd.DataFrame, str]:
    """Return the requests nearest to the sum of two attributes, and a sentence about them."""
    study, (centre, attribute_vectors, directions) = built_in("requests"), _requests()
    columns = [study.attribute_names.index(name) for name in (first, second)]
    direction = unit_rows(unit_rows(attribute_vectors[columns]).sum(axis=0))  # equal lengths, so neither dominates
    cosines = directions @ direction
    rows = np.argsort(-cosines, kind="stable")[:SHOWN]
    has_first, has_second = study.matrix[rows][:, columns].toarray().T == 1
    kinds = np.select([has_first, has_second], [f"Has {first}", f"Has {second}"], "Has neither")
    sentence = (
        f"None of {len(study):,} requests has both {first} and {second}. Of the {SHOWN} nearest to their sum, "
        f"{first} is in {has_first.sum()} and {second} in {has_second.sum()}."
    )
    table = pd.DataFrame({"text": study.labels[rows], "kind": kinds, "cosine": cosines[rows]})
    if own is not None:
        cosine = unit_rows(own - centre) @ direction
        table.loc[len(table)] = "Your request", OWN, cosine
        sentence += f" Yours has a cosine of {cosine:z.2f}, in place {(cosines > cosine).sum() + 1:,}."
    return table.sort_values("cosine", ascending=False, kind="stable"), sentence
