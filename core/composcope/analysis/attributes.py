"""The attribute matrix. It is stored sparse, since lexical designs have thousands of attributes and few in a row."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage

from composcope.analysis.arrays import Array, distinct_rows, double, row_chunks, unit_rows
from composcope.cache import Cache

SPARSE_BELOW = 0.04  # below this density, sparse products are faster than dense ones
SMALL = 200_000  # cells

Rows = Array | slice


class AttributeRows:
    def __init__(self, matrix: sparse.csr_array) -> None:
        """`matrix` is uint8 exactly when every attribute is 0 or 1."""
        self.matrix, self.shape = matrix, matrix.shape
        self.values = matrix.astype(np.float64, copy=False)
        self.is_binary = bool(matrix.dtype == np.uint8)
        rows, width = matrix.shape
        self.is_sparse = rows * width > max(SMALL, matrix.nnz / SPARSE_BELOW) and width <= 1.5 * rows
        self.memo = Cache()  # for factorisations, which several models share

    @classmethod
    def of(cls, values: Array) -> "AttributeRows":
        return cls(sparse.csr_array(values))

    @classmethod
    def standardised(cls, matrix: sparse.csr_array) -> "AttributeRows":
        """Scale continuous columns to mean 0 and variance 1, or to 0 if constant. 0/1 columns are unchanged."""
        continuous = np.unique(matrix.indices[matrix.data != 1])
        if not len(continuous):
            return cls(matrix.astype(np.uint8, copy=False))
        columns = matrix[:, continuous].toarray()
        varies = np.ptp(columns, axis=0) > 0
        columns = np.where(varies, columns - columns.mean(axis=0), 0) / np.where(varies, columns.std(axis=0), 1)
        flags = np.setdiff1d(np.arange(matrix.shape[1]), continuous)
        joined = sparse.hstack([matrix[:, flags], sparse.csr_array(columns)], format="csr")
        joined = joined[:, np.argsort(np.concatenate([flags, continuous]))].sorted_indices()
        return cls(joined if varies.any() else joined.astype(np.uint8))

    def __len__(self) -> int:
        return int(self.shape[0])

    def take(self, rows: Rows) -> "AttributeRows":
        return AttributeRows(self.matrix[rows])

    def dense(self, rows: Rows = slice(None)) -> Array:
        if len(self) * self.shape[1] <= SMALL:
            return self.memo.get("dense", self.values.toarray)[rows]
        return self.values[rows].toarray()

    def times(self, weights: Array, rows: Rows = slice(None)) -> Array:
        return self.values[rows] @ weights if self.is_sparse else self.dense(rows) @ weights

    def sums(self, vectors: Array, about: Array | float = 0.0) -> Array:
        """Return A'(U - about), where A is this matrix and U is `vectors`."""
        total = np.zeros((self.shape[1], vectors.shape[1]))
        for chunk in row_chunks(len(self), vectors.shape[1] if self.is_sparse else sum(total.shape)):
            total += (self.values[chunk] if self.is_sparse else self.dense(chunk)).T @ (double(vectors[chunk]) - about)
        return total

    @property
    def gram(self) -> Array:
        if self.is_sparse:
            return (self.values.T @ self.values).toarray()
        return np.asarray(sum(block.T @ block for block in map(self.dense, row_chunks(*self.shape))))

    @property
    def mean(self) -> Array:
        return self.values.sum(axis=0) / len(self)

    @property
    def counts(self) -> Array:
        """Count the attributes that each row has."""
        return np.diff(self.matrix.indptr)

    def with_intercept(self, *further: sparse.csr_array) -> "AttributeRows":
        ones = sparse.csr_array(np.ones((len(self), 1)))
        return AttributeRows(sparse.hstack([ones, self.values, *further], format="csr"))

    def distinct(self) -> tuple[Array, Array]:
        """Return the first index of each distinct row, and a code for every row.

        For 0/1 rows, the codes follow the sorted order of the rows.
        """
        return self.memo.get("distinct", self._distinct)

    def _distinct(self) -> tuple[Array, Array]:
        is_filled = np.arange(max(1, self.counts.max(initial=0))) < self.counts[:, None]
        # Column indices that are counted from the right and stored big-endian sort in the order of the 0/1 rows.
        places = np.zeros(is_filled.shape, ">u2" if self.shape[1] < 1 << 16 else ">u4")
        places[is_filled] = self.shape[1] - self.matrix.indices
        if self.is_binary:
            return distinct_rows(places)
        values = np.zeros(is_filled.shape)
        values[is_filled] = self.matrix.data
        return distinct_rows(np.hstack([places, values]))


def occurrences(attributes: sparse.csr_array) -> Array:
    """Count the entities that have each attribute."""
    return (attributes != 0).sum(axis=0)


def commonest(attributes: sparse.csr_array, limit: int) -> Array:
    """Return the indices of the `limit` most common attributes, starting with the most common."""
    return np.argsort(-occurrences(attributes), kind="stable")[:limit]


def exclusive_groups(attributes: sparse.csr_array, columns: Sequence[str]) -> Array:
    """Give each attribute a code. They share one if they are of a column in which no entity has two values."""
    codes = np.unique(columns, return_inverse=True)[1]
    by_column = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    most = ((attributes != 0) @ by_column).max(axis=0).toarray().ravel()
    return np.where(most[codes] > 1, len(most) + np.arange(len(codes)), codes)


def co_occurrence(attributes: sparse.csr_array) -> Array:
    """Count the entities that have each pair of 0/1 attributes, or return correlations if any is continuous.

    The result is dense, so pass only a few columns.
    """
    matrix = sparse.csr_array(attributes, dtype=np.float64)
    if attributes.dtype == np.uint8:
        return (matrix.T @ matrix).toarray()
    values = matrix.toarray()
    centred = unit_rows((values - values.mean(axis=0)).T)
    return centred @ centred.T


def similarity_in_order(vectors: Array) -> tuple[Array, Array]:
    """Order the vectors so that similar ones are adjacent. Return that order, and the cosines in that order."""
    units = unit_rows(vectors)
    order = leaves_list(linkage(units, "average")) if len(units) > 2 else np.arange(len(units))
    return order, units[order] @ units[order].T
