"""Exact leave-one-out least squares, without refitting.

The held-out prediction of row i is a_i (A_-i)+ U_-i. Let A = Q S V' be the thin SVD, H = QQ', and h_i = H_ii
the leverage. The held-out residual is

    (U - HU)_i / (1 - h_i)            where h_i < 1,
    (GU)_i / G_ii, G = Q S^-2 Q'      where h_i = 1, since removing the row then lowers the rank.

Either way the prediction is c_i (Q'U) + d_i u_i for a short vector c_i and a number d_i. The q x q matrix of
weights W = CQ' + diag(d), whose diagonal is 0, is never formed.
"""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, double, row_chunks, row_dots
from composcope.analysis.linearity.bases import RANK_TOLERANCE
from composcope.analysis.models.base import Predict

LEVERAGE_ROUNDING = 1e-9


@dataclass(frozen=True)
class HeldOutWeights:
    basis: Array  # Q
    coefficients: Array  # C
    own: Array  # d
    leverage: Array
    to_attributes: Array  # V S^-1, which turns Q'U into the attribute vectors A+ U

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    @property
    def can_compose(self) -> Array:
        """Rows that share something with another row. The prediction for any other is the zero vector."""
        return np.asarray(self.coefficients.any(axis=1))

    def coordinates(self, vectors: Array, places: Array | None = None) -> Array:
        """Q'U, with vector j standing in row places[j]."""
        total = np.zeros((self.rank, vectors.shape[1]))
        for chunk in row_chunks(*vectors.shape):
            total += self.basis[chunk if places is None else places[chunk]].T @ double(vectors[chunk])
        return total

    def predict(self, coordinates: Array, rows: Array | slice, own_vectors: Array) -> Array:
        own_part = self.own[rows, None] * own_vectors
        predicted = self.coefficients[rows] @ coordinates + own_part
        # What is left when the two terms cancel is rounding, and has no direction.
        predicted[row_dots(predicted, predicted) <= 1e-22 * row_dots(own_part, own_part)] = 0
        return predicted

    def prediction_variance(self, variances: Array) -> Array:
        """sum_j w_ij^2 v_j for every row, with W kept in its factors."""
        chunks = list(row_chunks(*self.basis.shape))
        middle = sum((self.basis[chunk].T * variances[chunk]) @ self.basis[chunk] for chunk in chunks)
        full = np.concatenate([row_dots(self.coefficients[c] @ middle, self.coefficients[c]) for c in chunks])
        return np.maximum(full - self.own**2 * variances, 0)


class LeastSquaresHeldOut:
    def __init__(self, weights: HeldOutWeights, vectors: Array) -> None:
        self.weights, self._vectors, self._coordinates = weights, vectors, weights.coordinates(vectors)
        self.leverage, self.prediction_variance = weights.leverage, weights.prediction_variance

    def predict(self, rows: Array) -> Array:
        return self.weights.predict(self._coordinates, rows, double(self._vectors[rows]))

    @property
    def attribute_vectors(self) -> Array:
        """A+ U: the least-squares vector of each attribute, fitted on all rows."""
        return self.weights.to_attributes @ self._coordinates

    def attribute_vectors_without(self, row: int) -> Array:
        """Leaving a row out is the same as replacing its vector by its held-out prediction."""
        miss = self._vectors[row] - self.predict(np.array([row]))[0]
        return self.attribute_vectors - np.outer(self.weights.to_attributes @ self.weights.basis[row], miss)


class LeastSquares:
    title, brief_title, is_sum = "Additive, as in the paper", "Paper's sum", True

    def held_out(self, attributes: Array, vectors: Array) -> LeastSquaresHeldOut:
        return LeastSquaresHeldOut(held_out_weights(attributes), vectors)

    def fit(self, attributes: Array, vectors: Array) -> Predict:
        attribute_vectors = np.linalg.pinv(double(attributes), rtol=1e-10) @ vectors
        return lambda unseen: unseen @ attribute_vectors


def held_out_weights(attributes: Array) -> HeldOutWeights:
    basis, singular, right = np.linalg.svd(double(attributes), full_matrices=False)
    rank = np.count_nonzero(singular > singular[0] * (1e-10 if attributes.dtype == np.uint8 else RANK_TOLERANCE))
    basis, singular, right = np.ascontiguousarray(basis[:, :rank]), singular[:rank], right[:rank]

    leverage = row_dots(basis, basis)
    alone = leverage > 1 - LEVERAGE_ROUNDING
    leverage[alone] = 1
    slack = np.where(alone, 1, 1 - leverage)
    coefficients, own = basis / slack[:, None], -leverage / slack
    inverse = basis[alone] / singular**2
    coefficients[alone] = -inverse / row_dots(inverse, basis[alone])[:, None]
    own[alone] = 1

    # At leverage 1 the weights are W_i = e_i + c_i Q', of squared length |c_i|^2 - 1.
    isolated = alone & (row_dots(coefficients, coefficients) - 1 < 1e-12)
    coefficients[isolated], own[isolated] = 0, 0
    return HeldOutWeights(basis, coefficients, own, leverage, right.T / singular)
