"""Compute orthonormal bases of centred matrices, cut to their numerical rank and reduced if they are too wide."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh

from composcope.analysis.arrays import Array, column_means, double, row_chunks
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linalg import inverse_root

# A direction this much weaker than the strongest is float32 rounding, not data.
RANK_TOLERANCE = 3e-6
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
LARGE = 200  # columns
SMALL_RANK = 30


def dimension_cap(rows: int) -> int:
    return max(1, (rows - 1) // 4)


def attribute_cap(rows: int) -> int:
    """Return the most dimensions of the attributes that the CCA keeps.

    A small study keeps more than a quarter. Otherwise a 4 x 4 grid could keep only its colours on one side, and only
    its shapes on the other.
    """
    return max(dimension_cap(rows), min(rows // 2, SMALL_RANK))


@dataclass(frozen=True)
class Centred:
    """One of the two matrices of a CCA. `matrix - mean` is the centred original, times `rotation` if there is one."""

    matrix: Any
    mean: Array
    scatter: Array
    rounding: float  # the singular value that rounding the original to float32 could explain
    rotation: Array | None = None

    @classmethod
    def of(cls, values: Array) -> "Centred":
        rows, width = values.shape
        mean = column_means(values)
        rounding = FLOAT32_EPSILON * float(np.abs(mean).max()) * np.sqrt(rows)
        if width <= rows:
            return cls(values, mean, scatter(values, mean, values, mean), rounding)
        # The rows span at most q dimensions, and rotating into them keeps every inner product.
        centred = double(values) - mean
        variances, vectors = principal_axes(centred @ centred.T, rounding)
        rotation = centred.T @ (vectors / np.sqrt(variances))
        rotated = centred @ rotation
        return cls(rotated, np.zeros(len(variances)), np.diag(variances), rounding, rotation)

    @classmethod
    def of_attributes(cls, attributes: AttributeRows) -> "Centred":
        if not attributes.is_sparse or attributes.shape[1] > len(attributes):
            return cls.of(attributes.matrix.toarray())
        mean = attributes.mean
        return SparseCentred(attributes.values, mean, attributes.gram - len(attributes) * np.outer(mean, mean), 0)

    def times(self, weights: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        """Multiply the centred matrix, or some of its rows, by `weights`."""
        products = ((self.matrix[some] - self.mean) @ weights for some in self._chunks(rows))
        return np.concatenate([each.astype(dtype, copy=False) for each in products])

    def total(self, rows: Array) -> Array:
        return np.sum([(self.matrix[some] - self.mean).sum(axis=0) for some in self._chunks(rows)], axis=0)

    def against(self, other: "Centred", rows: Array | None = None) -> Array:
        return scatter(self.matrix, self.mean, other.matrix, other.mean, rows)

    def whitening(self, cap: int | None) -> tuple[Array, int]:
        weights, rank = whitening(self.scatter, self.rounding, cap)
        return self.refined(weights), rank

    def _chunks(self, rows: Array | None) -> list[Array | slice]:
        chunks = row_chunks(self.matrix.shape[0] if rows is None else len(rows), len(self.mean))
        return [chunk if rows is None else rows[chunk] for chunk in chunks]

    def in_original_columns(self, weights: Array) -> Array:
        return weights if self.rotation is None else self.rotation @ weights

    def projected(self, dimensions: int, rng: np.random.Generator) -> "Centred":
        projection = rng.standard_normal((len(self.mean), dimensions)) / np.sqrt(dimensions)
        matrix = self.times(projection)
        rotation = self.in_original_columns(projection)
        return Centred(matrix, np.zeros(dimensions), matrix.T @ matrix, self.rounding, rotation)

    def refined(self, whitening: Array) -> Array:
        """Adjust `whitening` so that `self.times(whitening)` is orthonormal up to rounding error.

        A scatter matrix squares the condition number, so the weakest directions come out slightly off. One
        Cholesky pass over the data corrects them.
        """
        gram = np.zeros((whitening.shape[1],) * 2)
        for chunk in row_chunks(*self.matrix.shape):
            basis = (self.matrix[chunk] - self.mean) @ whitening
            gram += basis.T @ basis
        return np.linalg.solve(np.linalg.cholesky(gram), whitening.T).T


class SparseCentred(Centred):
    """A sparse matrix that is centred implicitly: the mean is subtracted from each product, to keep the zeros."""

    def times(self, weights: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        return np.asarray((self.matrix if rows is None else self.matrix[rows]) @ weights - self.mean @ weights, dtype)

    def total(self, rows: Array) -> Array:
        return self.matrix[rows].sum(axis=0) - len(rows) * self.mean

    def against(self, other: Centred, rows: Array | None = None) -> Array:
        rows = np.arange(self.matrix.shape[0]) if rows is None else rows
        if other is self:
            products = (self.matrix[rows].T @ self.matrix[rows]).toarray()
            products -= np.outer(self.matrix[rows].sum(axis=0), self.mean)
        else:
            products = sum(self.matrix[some].T @ (other.matrix[some] - other.mean) for some in other._chunks(rows))
        return products - np.outer(self.mean, other.total(rows))

    def whitening(self, cap: int | None) -> tuple[Array, int]:
        root = inverse_root(self.scatter)
        if cap is None or root.shape[1] <= cap:
            return root, root.shape[1]
        return whitening(self.scatter, self.rounding, cap)


def scatter(left: Array, left_mean: Array, right: Array, right_mean: Array, rows: Array | None = None) -> Array:
    """Return (left - left_mean)' (right - right_mean), over `rows` or over all rows."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for chunk in row_chunks(len(left) if rows is None else len(rows), max(total.shape) // 4):
        picked = chunk if rows is None else rows[chunk]
        block = left[picked] - left_mean
        total += block.T @ (block if right is left else right[picked] - right_mean)
    return total


def principal_axes(scatter_matrix: Array, rounding: float) -> tuple[Array, Array]:
    """Return the eigenvalues that exceed rounding error, largest first, and their eigenvectors."""
    if np.count_nonzero(scatter_matrix) == np.count_nonzero(values := np.diag(scatter_matrix)):  # rotated already
        values, vectors = np.sort(values), np.eye(len(values))[:, np.argsort(values, kind="stable")]
    else:
        values, vectors = np.linalg.eigh(scatter_matrix)
    keep = values > max(RANK_TOLERANCE**2 * values[-1], rounding**2)
    return values[keep][::-1], vectors[:, keep][:, ::-1]


def whitening(scatter_matrix: Array, rounding: float, cap: int | None) -> tuple[Array, int]:
    """Return the weights that turn centred rows into an orthonormal basis of at most `cap` columns, and the rank."""
    values, vectors = principal_axes(scatter_matrix, rounding)
    rank = len(values)
    if cap is None or rank <= cap:
        return vectors / np.sqrt(values), rank
    if values[cap - 1] - values[cap] < 1e-9 * values[cap]:
        # Balanced designs have tied variances. A fixed nudge chooses among them, so that rounding does not.
        nudge = 1e-6 * values[cap] * np.sqrt(np.linspace(1, 0, len(scatter_matrix)))
        mixing = np.linalg.eigh(np.diag(values) + (vectors.T * nudge) @ vectors)[1][:, ::-1][:, :cap]
        return vectors @ mixing / np.sqrt(values @ mixing**2), rank
    return vectors[:, :cap] / np.sqrt(values[:cap]), rank


def fold_whitening(scatter_matrix: Array, rounding: float, cap: int | None) -> Array:
    """Return the weights of `whitening` but not the rank, which saves a full eigendecomposition of a large matrix."""
    size = len(scatter_matrix)
    if size >= LARGE and (cap is None or size <= cap):
        return inverse_root(scatter_matrix, rounding**2)
    if size >= 3 * LARGE and cap is not None and size >= 3 * cap:
        values, vectors = eigh(scatter_matrix, subset_by_index=[size - cap - 1, size - 1], check_finite=False)
        is_tied = values[1] - values[0] < 1e-9 * values[0]
        if not is_tied and values[0] > max(RANK_TOLERANCE**2 * values[-1], rounding**2):
            return vectors[:, 1:] / np.sqrt(values[1:])
    return whitening(scatter_matrix, rounding, cap)[0]
