"""Non-compositional baselines that an additive model has to beat: the mean, and the nearest neighbour."""

import numpy as np

from composcope.analysis.arrays import Array, column_means, divide, double, group_means, row_chunks
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models.base import Predict, Scope

PAIRS_AT_ONCE = 1 << 21


class MeanOfOthers:
    def __init__(self, vectors: Array, twins: Array | None = None) -> None:
        """Predict each row as the mean of the other rows or, given `twins`, of the rows outside its group."""
        self._vectors, self._total, self._twins = vectors, vectors.sum(axis=0, dtype=np.float64), twins
        if twins is not None:
            self._sizes = np.bincount(twins)
            self._means = group_means(vectors, twins, len(self._sizes))

    def predict(self, rows: Array) -> Array:
        if self._twins is None:
            return (self._total - self._vectors[rows]) / (len(self._vectors) - 1)
        sizes = self._sizes[self._twins[rows], None]
        return (self._total - sizes * self._means[self._twins[rows]]) / (len(self._vectors) - sizes)


class Mean:
    title, brief_title, is_sum, scope = "Guess the mean", "Mean", False, Scope.EVERY_ROW

    def held_out(self, attributes: AttributeRows, vectors: Array) -> MeanOfOthers:
        return MeanOfOthers(vectors)

    def fit(self, attributes: AttributeRows, vectors: Array) -> Predict:
        return lambda unseen: np.tile(column_means(vectors), (len(unseen), 1))


class Neighbours:
    """Predicts the mean of the nearest rows: by Jaccard overlap for 0/1 attributes, else by Euclidean distance."""

    def __init__(self, attributes: AttributeRows, vectors: Array) -> None:
        self._known, self._vectors, self._squares = attributes, vectors, attributes.values.power(2).sum(axis=1)

    def predict(self, rows: Array) -> Array:
        return self.of(self._known.take(rows), rows)

    def of(self, queries: AttributeRows, own_rows: Array | None = None) -> Array:
        pieces = np.array_split(np.arange(len(queries)), 1 + len(queries) * len(self._known) // PAIRS_AT_ONCE)
        return np.concatenate(
            [self._predict_chunk(queries.dense(piece), piece, own_rows) for piece in pieces if len(piece)]
        )

    def _predict_chunk(self, queries: Array, piece: Array, own_rows: Array | None) -> Array:
        known, weights = self._known, np.ascontiguousarray(queries.T)
        shared = np.concatenate([known.times(weights, chunk) for chunk in row_chunks(*known.shape)])
        sizes = self._squares[:, None] + np.square(queries).sum(axis=1)
        closeness = divide(shared, sizes - shared) if known.is_binary else 2 * shared - sizes
        if own_rows is not None:
            closeness[own_rows[piece], np.arange(len(piece))] = -np.inf
        is_best = closeness >= closeness.max(axis=0) - 1e-11
        used = np.flatnonzero(is_best.any(axis=1))
        chunks = (used[chunk] for chunk in row_chunks(len(used), self._vectors.shape[1]))
        return sum(double(is_best[rows].T) @ double(self._vectors[rows]) for rows in chunks) / is_best.sum(0)[:, None]


class Nearest:
    title, brief_title, is_sum, scope = "Copy the nearest combination", "Neighbour", False, Scope.SCORED_ON_SAMPLE

    def held_out(self, attributes: AttributeRows, vectors: Array) -> Neighbours:
        return Neighbours(attributes, vectors)

    def fit(self, attributes: AttributeRows, vectors: Array) -> Predict:
        return Neighbours(attributes, vectors).of
