"""Rank the true vector among all vectors, by their cosine with a prediction."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from composcope.analysis.arrays import Array, row_chunks, row_dots, unit_rows

COSINE_ROUNDING = 1e-11
SINGLE_ROUNDING = float(np.finfo(np.float32).eps) / 2
SCREENED_FROM = 1000  # vectors


@dataclass(frozen=True)
class Ranks:
    """For each query, how many vectors beat the true one, and how many tie with it (itself included).

    A tie gets the expected score of breaking it at random.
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
        """Return Hits@1 to Hits@longest, averaged over the queries."""
        above, tied = (each.reshape(-1, each.shape[-1]) for each in (self.above, self.tied))
        # A query's credit rises by 1 / tied at each k from above + 1 to above + tied.
        slopes, pairings = np.zeros((len(above), longest + 1)), np.arange(len(above))[:, None]
        np.add.at(slopes, (pairings, np.minimum(above, longest)), 1 / tied)
        np.add.at(slopes, (pairings, np.minimum(above + tied, longest)), -1 / tied)
        credit = slopes[:, :-1].cumsum(axis=1).cumsum(axis=1) / above.shape[1]
        return np.clip(credit, 0, 1).reshape(*self.above.shape[:-1], longest)


def count_rivals(products: Array, true_products: Array, lengths: Array) -> Ranks:
    """Compute ranks from the products of predictions with unit vectors. A zero prediction ties with every vector."""
    rounding = np.where(lengths > 0, COSINE_ROUNDING * lengths, np.inf)
    above = _count(products > (true_products + rounding)[..., None])
    return Ranks(above, _count(products >= (true_products - rounding)[..., None]) - above)


def _count(flags: Array) -> Array:
    """Count the true values along the last axis, several times faster than count_nonzero."""
    return np.bitwise_count(np.packbits(flags, axis=-1)).sum(axis=-1, dtype=np.intp)


def rank_predictions(predicted: Array, true_rows: Array, vectors: Array) -> Ranks:
    queries = unit_rows(predicted)
    true_cosines = row_dots(queries, unit_rows(vectors[true_rows]))
    counts = np.zeros((2, len(queries)), dtype=np.intp)
    for chunk in row_chunks(len(vectors), 2 * max(len(queries), vectors.shape[1])):
        units = unit_rows(vectors[chunk])
        ranks = _by_single_precision(queries, units, true_cosines) if len(vectors) >= SCREENED_FROM else None
        ranks = ranks or count_rivals(queries @ units.T, true_cosines, np.ones(len(queries)))
        counts += ranks.above, ranks.tied
    return Ranks(counts[0], np.maximum(counts[1], 1))


def _by_single_precision(queries: Array, units: Array, true_cosines: Array) -> Ranks | None:
    """Rank by approximate cosines, and compute exactly only those near the true one. Return None if many are near."""
    rough = queries.astype(np.float32) @ units.astype(np.float32).T
    max_error = (units.shape[1] + 8) * SINGLE_ROUNDING
    is_above = rough > (true_cosines + max_error).astype(np.float32)[:, None]
    is_close = rough >= (true_cosines - max_error).astype(np.float32)[:, None]
    is_close ^= is_above
    close = np.flatnonzero(is_close)
    if len(close) > rough.size / 200:
        return None
    rows, rivals = np.unravel_index(close, rough.shape)
    gaps = row_dots(queries[rows], units[rivals]) - true_cosines[rows]
    above = _count(is_above) + np.bincount(rows[gaps > COSINE_ROUNDING], minlength=len(rough))
    return Ranks(above, np.bincount(rows[np.abs(gaps) <= COSINE_ROUNDING], minlength=len(rough)))


def cosines_to(vector: Array, vectors: Array) -> Array:
    query = unit_rows(vector)
    return np.concatenate([unit_rows(vectors[chunk]) @ query for chunk in row_chunks(*vectors.shape)])
