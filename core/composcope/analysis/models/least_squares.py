"""Exact leave-one-out least squares, without refitting.

The held-out prediction of row i is a_i (A_-i)+ U_-i. Let H = AA+, and h_i = H_ii the leverage. The held-out residual is

    (U - HU)_i / (1 - h_i)            where h_i < 1,
    (GU)_i / G_ii, G = (AA')+         where h_i = 1, since removing the row then lowers the rank.

Either way the prediction is c_i F B'U + d_i u_i for a short or sparse vector c_i and a number d_i. From the thin SVD
A = Q S V', B is Q and F the identity. For a sparse design B is A itself, and F comes from (A'A)+. The q x q matrix of
weights W = CFB' + diag(d), whose diagonal is 0, is never formed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, double, row_chunks, row_dots
from composcope.analysis.attributes import AttributeRows, Rows
from composcope.analysis.linalg import inverse_root, row_forms
from composcope.analysis.linearity.bases import RANK_TOLERANCE
from composcope.analysis.models.base import Predict, Scope

LEVERAGE_ROUNDING = 1e-9
WORST_CONDITION = 1e7  # of A'A, which squares that of A


@dataclass(frozen=True)
class HeldOutWeights:
    basis: Any  # B
    coefficients: Any  # C
    own: Array  # d
    leverage: Array
    rank: int
    to_attributes: Array  # V S^-1, which turns Q'U into the attribute vectors A+ U

    @property
    def can_compose(self) -> Array:
        """Flag the rows that share an attribute with another row. Any other row is predicted as the zero vector."""
        return abs(self.coefficients).sum(axis=1) > 0

    def coordinates(self, vectors: Array, places: Array | None = None) -> Array:
        """Return F B'U, with vector j placed in row places[j]."""
        total = np.zeros((self.basis.shape[1], vectors.shape[1]))
        for chunk in row_chunks(*vectors.shape):
            total += self.basis[chunk if places is None else places[chunk]].T @ double(vectors[chunk])
        return total

    def predict(self, coordinates: Array, rows: Rows, own_vectors: Array) -> Array:
        own_part = self.own[rows, None] * own_vectors
        predicted = self.coefficients[rows] @ coordinates + own_part
        # If the two terms cancel, the remainder is rounding error and its direction is meaningless.
        predicted[row_dots(predicted, predicted) <= 1e-22 * row_dots(own_part, own_part)] = 0
        return predicted

    def fitted(self, vectors: Array) -> Array:
        """Return the in-sample fit HU."""
        return self.basis @ self.coordinates(vectors)[: self.basis.shape[1]]

    def explained(self, terms: sparse.csr_array) -> Array:
        """Return t H t' for each row t of `terms`."""
        return np.square(terms @ self.basis).sum(axis=1)

    def attribute_vectors(self, coordinates: Array) -> Array:
        return self.to_attributes @ coordinates

    def influence(self, row: int) -> Array:
        """Return the column of A+ through which this row's vector enters the attribute vectors."""
        return self.to_attributes @ self.basis[row]

    def prediction_variance(self, variances: Array) -> Array:
        """Return sum_j w_ij^2 v_j for every row i, without forming W."""
        return np.maximum(self._spread(variances) - self.own**2 * variances, 0)

    def _spread(self, variances: Array) -> Array:
        chunks = list(row_chunks(*self.basis.shape))
        middle = sum((self.basis[chunk].T * variances[chunk]) @ self.basis[chunk] for chunk in chunks)
        return np.concatenate([row_dots(self.coefficients[c] @ middle, self.coefficients[c]) for c in chunks])


class SparseWeights(HeldOutWeights):
    """The weights of a sparse design. `to_attributes` holds F: (A'A)+, then one row for each row of leverage 1."""

    def coordinates(self, vectors: Array, places: Array | None = None) -> Array:
        return self.to_attributes @ super().coordinates(vectors, places)

    def explained(self, terms: sparse.csr_array) -> Array:
        sums = terms @ self.basis
        return row_forms(sums, self.to_attributes[: self.basis.shape[1]], sums)

    def attribute_vectors(self, coordinates: Array) -> Array:
        return coordinates[: self.basis.shape[1]]

    def influence(self, row: int) -> Array:
        return (self.basis[[row]] @ self.to_attributes[: self.basis.shape[1]])[0]

    def _spread(self, variances: Array) -> Array:
        if not np.ptp(variances):  # then only the rows of leverage 1 need a product
            further, width = self.to_attributes[self.basis.shape[1] :], self.basis.shape[1]
            alone = self.coefficients[:, width:] @ row_dots(further @ (self.basis.T @ self.basis), further)
            return variances * np.where(self.leverage < 1, self.own * (self.own - 1), alone)
        weighted = self.basis.T @ sparse.diags_array(variances) @ self.basis
        middle = self.to_attributes @ (weighted @ self.to_attributes.T)
        return row_forms(self.coefficients, middle, self.coefficients)


def held_out_weights(attributes: AttributeRows) -> HeldOutWeights:
    def make() -> HeldOutWeights:
        return (_by_gram(attributes) if attributes.is_sparse else None) or _by_svd(attributes)

    return attributes.memo.get("least squares", make)


def _by_svd(attributes: AttributeRows) -> HeldOutWeights:
    basis, singular, right = np.linalg.svd(attributes.dense(), full_matrices=False)
    rank = np.count_nonzero(singular > singular.max(initial=0) * (1e-10 if attributes.is_binary else RANK_TOLERANCE))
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
    return HeldOutWeights(basis, coefficients, own, leverage, int(rank), right.T / singular)


def _by_gram(attributes: AttributeRows) -> SparseWeights | None:
    """Compute the weights from A'A. Return None if it is so ill-conditioned that the SVD is needed."""
    values, gram = attributes.values, attributes.gram
    root = inverse_root(gram)
    inverse = root @ root.T
    condition = np.diag(gram).max() * np.diag(inverse).max()
    if condition > WORST_CONDITION:
        return None
    leverage = row_forms(values, inverse, values)
    alone = leverage > 1 - max(LEVERAGE_ROUNDING, 1e-13 * condition)
    leverage[alone] = 1
    slack = np.where(alone, np.inf, 1 - leverage)

    rows_with = np.bincount(values.indices, minlength=len(gram))
    shares = alone & (abs(values) @ (rows_with > 1) > 0)
    once = values[shares] @ inverse
    further = -(once @ inverse) / row_dots(once, once)[:, None]
    picks = sparse.eye_array(len(alone), format="csc")[:, shares]
    coefficients = sparse.hstack([sparse.diags_array(1 / slack) @ values, picks], format="csr")
    own = np.where(shares, 1, -leverage / slack)
    return SparseWeights(values, coefficients, own, leverage, root.shape[1], np.vstack([inverse, further]))


class LeastSquaresHeldOut:
    def __init__(self, weights: HeldOutWeights, vectors: Array) -> None:
        self.weights, self._vectors, self._coordinates = weights, vectors, weights.coordinates(vectors)
        self.leverage, self.prediction_variance = weights.leverage, weights.prediction_variance

    def predict(self, rows: Array) -> Array:
        return self.weights.predict(self._coordinates, rows, double(self._vectors[rows]))

    @property
    def attribute_vectors(self) -> Array:
        """Return A+ U, the least-squares vector of each attribute, fitted on all rows."""
        return self.weights.attribute_vectors(self._coordinates)

    def attribute_vectors_without(self, row: int) -> Array:
        """Return the attribute vectors fitted without one row.

        Leaving a row out is the same as replacing its vector by its held-out prediction.
        """
        miss = self._vectors[row] - self.predict(np.array([row]))[0]
        return self.attribute_vectors - np.outer(self.weights.influence(row), miss)


class LeastSquares:
    title, brief_title, is_sum, scope = "Plain sum (Guo et al.)", "Plain sum", True, Scope.EVERY_ROW

    def held_out(self, attributes: AttributeRows, vectors: Array) -> LeastSquaresHeldOut:
        return LeastSquaresHeldOut(held_out_weights(attributes), vectors)

    def fit(self, attributes: AttributeRows, vectors: Array) -> Predict:
        attribute_vectors = self.held_out(attributes, vectors).attribute_vectors
        return lambda unseen: unseen.times(attribute_vectors)
