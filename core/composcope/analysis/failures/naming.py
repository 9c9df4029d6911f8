"""Find the words that describe what a whole's vector holds beyond its parts.

What is left of a whole is its vector less its projection on the span of its parts' vectors. Every vector of a model
also holds the mean of its vocabulary, so that mean joins the span. The words are ranked by their cosine with what is
left. Some word is always nearest, so chance is what the nearest word reaches for a random direction with the
vocabulary's covariance.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from composcope.analysis.arrays import Array, double, row_chunks, unit_rows

CHANCE_DRAWS, CHANCE_QUANTILE = 400, 0.95
ROUNDING = 0.01  # of a whole's length: less than this is left by storing vectors at half precision
ENDINGS = ("s", "es", "ed", "d", "ing", "er", "r", "est", "st", "ly")
SHORTEST_STEM = 3

Ranking = list[tuple[str, float]]  # words with their cosines, the best first


class Vocabulary:
    """Words with their vectors from one model and layer."""

    def __init__(self, words: Sequence[str], vectors: Array) -> None:
        self.words, self.mean = list(words), vectors.mean(axis=0, dtype=np.float64)
        centred = (vectors - self.mean).astype(np.float32)
        self._lengths = np.linalg.norm(centred, axis=1)
        self._units = centred / np.maximum(self._lengths, np.finfo(np.float32).tiny)[:, None]
        self._position = {word.lower(): position for position, word in enumerate(self.words)}

    @property
    def nbytes(self) -> int:
        return self._units.nbytes

    @cached_property
    def chance(self) -> float:
        return self.chance_among(self._units, self._lengths)

    def chance_among(self, units: Array, lengths: Array | float = 1.0) -> float:
        """Return what the nearest word reaches by chance, for random mixtures of these vectors."""
        weights = np.random.default_rng(0).standard_normal((CHANCE_DRAWS, len(units)), dtype=np.float32)
        directions = unit_rows((weights * lengths) @ units).astype(np.float32)
        return float(np.quantile((directions @ self._units.T).max(axis=1), CHANCE_QUANTILE))

    def leftover(self, whole: Array, parts: Array) -> Array:
        """Return what the parts cannot supply of the whole, or zeros if that is only rounding."""
        span = np.vstack([double(parts), self.mean]).T
        left = whole - span @ np.linalg.lstsq(span, double(whole), rcond=1e-5)[0]
        return left if np.linalg.norm(left) > ROUNDING * np.linalg.norm(whole) else np.zeros_like(left)

    def rank(self, directions: Array, own_words: Sequence[Iterable[str]], count: int) -> list[Ranking]:
        """Return the best words for each direction, apart from its own words and their inflections."""
        rankings: list[Ranking] = []
        for chunk in row_chunks(len(directions), len(self.words)):
            cosines = unit_rows(directions[chunk]).astype(np.float32) @ self._units.T
            for row, words in zip(cosines, own_words[chunk], strict=True):
                forms = {form for word in words for form in inflections(word.lower())}
                row[[self._position[form] for form in forms & self._position.keys()]] = 0
                rankings.append([])
                while len(rankings[-1]) < count and row[best := int(row.argmax())] > 0:
                    rankings[-1].append((self.words[best], float(row[best])))
                    row[best] = 0
        return rankings


@lru_cache(maxsize=20_000)
def inflections(word: str) -> frozenset[str]:
    """Return the word's regular English forms. Some are no words, which does no harm."""
    stems = {word}
    for ending in (*ENDINGS, "ies", "ied", "'s"):
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) >= SHORTEST_STEM:
            stems |= {stem, f"{stem}e", f"{stem}y" if ending in ("ies", "ied") else stem}
            stems |= {stem[:-1]} if stem[-1] == stem[-2] else set()
    bases = {base for stem in stems for base in (stem, stem + stem[-1:], stem.removesuffix("e"), f"{stem[:-1]}i")}
    return frozenset(stems | {base + ending for base in bases for ending in ENDINGS})


def pair_interactions(words: Sequence[str], encode: Callable[[list[str]], Array]) -> Array:
    """Measure how far each two adjacent words are from adding their effects to a text.

    For words i and j of a text S, this is the length of f(S) - f(S without i) - f(S without j) + f(S without both),
    with f at unit length. The text needs three words or more.
    """

    def without(start: int, count: int) -> str:
        return " ".join([*words[:start], *words[start + count :]])

    count = len(words)
    texts = [without(0, 0), *(without(i, 1) for i in range(count)), *(without(i, 2) for i in range(count - 1))]
    whole, less_one, less_two = np.split(unit_rows(double(encode(texts))), [1, 1 + count])
    return np.linalg.norm(whole - less_one[:-1] - less_one[1:] + less_two, axis=1)


def parts_in_plane(whole: Array, parts: Array) -> tuple[Array, float]:
    """Lay out the best weighted sum of the parts in the plane that it spans with the whole.

    Returns how far each part moves along that sum, and the length of the gap, which is at a right angle to it.
    """
    weighted = np.linalg.lstsq(double(parts).T, double(whole), rcond=1e-5)[0][:, None] * parts
    total = weighted.sum(axis=0)
    return weighted @ unit_rows(total), float(np.linalg.norm(whole - total))
