"""Orthonormal bases of centred matrices: the rank cut and the reduction of wide ones."""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, column_means, double, row_chunks

# A direction this much weaker than the strongest is float32 rounding, not data.
RANK_TOLERANCE = 3e-6
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)


def dimension_cap(rows: int) -> int:
    return max(1, (rows - 1) // 4)


@dataclass(frozen=True)
class Centred:
    """One side of a CCA. `matrix - mean` is the centred original times `rotation`, if there is one."""

    matrix: Array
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
        return cls(rotated, np.zeros(len(variances)), rotated.T @ rotated, rounding, rotation)

    def times(self, weights: Array) -> Array:
        """The centred matrix times `weights`."""
        chunks = row_chunks(*self.matrix.shape)
        return np.concatenate([(self.matrix[chunk] - self.mean) @ weights for chunk in chunks])

    def in_original_columns(self, weights: Array) -> Array:
        return weights if self.rotation is None else self.rotation @ weights

    def projected(self, dimensions: int, rng: np.random.Generator) -> "Centred":
        projection = rng.standard_normal((len(self.mean), dimensions)) / np.sqrt(dimensions)
        matrix = self.times(projection)
        rotation = self.in_original_columns(projection)
        return Centred(matrix, np.zeros(dimensions), matrix.T @ matrix, self.rounding, rotation)

    def refined(self, whitening: Array) -> Array:
        """Make `self.times(whitening)` orthonormal to rounding.

        A scatter matrix squares the condition number, so the weakest directions come out slightly off. One
        Cholesky pass over the data mends them.
        """
        gram = np.zeros((whitening.shape[1],) * 2)
        for chunk in row_chunks(*self.matrix.shape):
            basis = (self.matrix[chunk] - self.mean) @ whitening
            gram += basis.T @ basis
        return np.linalg.solve(np.linalg.cholesky(gram), whitening.T).T


def scatter(left: Array, left_mean: Array, right: Array, right_mean: Array, rows: Array | None = None) -> Array:
    """(left - left_mean)' (right - right_mean), over `rows` or over all rows."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for chunk in row_chunks(len(left) if rows is None else len(rows), max(total.shape) // 4):
        picked = chunk if rows is None else rows[chunk]
        block = left[picked] - left_mean
        total += block.T @ (block if right is left else right[picked] - right_mean)
    return total


def principal_axes(scatter_matrix: Array, rounding: float) -> tuple[Array, Array]:
    """Eigenvalues above rounding level, largest first, and their eigenvectors."""
    values, vectors = np.linalg.eigh(scatter_matrix)
    keep = values > max(RANK_TOLERANCE**2 * values[-1], rounding**2)
    return values[keep][::-1], vectors[:, keep][:, ::-1]


def whitening(scatter_matrix: Array, rounding: float, cap: int | None) -> tuple[Array, int]:
    """Weights that turn centred rows into an orthonormal basis of at most `cap` columns, and the rank."""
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
