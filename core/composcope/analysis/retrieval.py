"""Where the true vector ranks among all vectors, by cosine to a prediction."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from composcope.analysis.arrays import Array, row_chunks, row_dots, unit_rows

COSINE_ROUNDING = 1e-11


@dataclass(frozen=True)
class Ranks:
    """For each query, the rivals that beat the true vector, and those that tie with it (itself included).

    Ties are credited with what breaking them at random would give on average.
    """

    above: Array
    tied: Array

    @property
    def expected(self) -> Array:
        return self.above + (self.tied + 1) / 2

    @property
    def reciprocal(self) -> Array:
        return (digamma(self.above + self.tied + 1) - digamma(self.above + 1)) / self.tied

    def hits(self, k: int) -> Array:
        return np.clip((k - self.above) / self.tied, 0, 1)

    def curve(self, longest: int) -> Array:
        """Hits@1 to Hits@longest, averaged over the queries."""
        credit = (np.arange(1.0, longest + 1)[:, None] - self.above[..., None, :]) / self.tied[..., None, :]
        return np.clip(credit, 0, 1, out=credit).mean(axis=-1)


def count_rivals(cosines: Array, true_cosines: Array) -> tuple[Array, Array]:
    above = np.count_nonzero(cosines > true_cosines[..., None] + COSINE_ROUNDING, axis=-1)
    return above, np.count_nonzero(cosines >= true_cosines[..., None] - COSINE_ROUNDING, axis=-1) - above


def rank_predictions(predicted: Array, true_rows: Array, vectors: Array) -> Ranks:
    queries = unit_rows(predicted)
    true_cosines = row_dots(queries, unit_rows(vectors[true_rows]))
    counts = np.zeros((2, len(queries)), dtype=np.intp)
    for chunk in row_chunks(len(vectors), max(len(queries), vectors.shape[1])):
        counts += count_rivals(queries @ unit_rows(vectors[chunk]).T, true_cosines)
    return Ranks(counts[0], np.maximum(counts[1], 1))


def cosines_to(vector: Array, vectors: Array) -> Array:
    query = unit_rows(vector)
    return np.concatenate([unit_rows(vectors[chunk]) @ query for chunk in row_chunks(*vectors.shape)])
