"""Ridge on the attributes and on every product of two, with a free intercept and penalty 1, in its kernel form.

With M = (K + I)^-1 and P = M - M11'M / 1'M1, leaving out row i gives the residual (PU)_i / P_ii.
"""

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.factors import positive_inverse
from composcope.analysis.models.base import Predict, Predictions, Scope


def kernels(left: AttributeRows, right: AttributeRows) -> tuple[Array, Array]:
    """Inner products of the rows, and of their products of two different attributes."""
    linear = left.times(right.dense().T)
    squares = linear if left.is_binary else AttributeRows(left.values.power(2)).times(right.dense().T ** 2)
    return linear, (linear**2 - squares) / 2


class Pairwise:
    title, brief_title, is_sum, scope = "Ridge with interactions", "With pairs", False, Scope.FITTED_ON_SAMPLE

    def held_out(self, attributes: AttributeRows, vectors: Array) -> Predictions:
        inverse = positive_inverse(np.add(*kernels(attributes, attributes)) + np.eye(len(vectors)))
        sums = inverse.sum(axis=1)
        inverse -= np.outer(sums, sums / sums.sum())
        inverse /= -np.diag(inverse).copy()[:, None]
        np.fill_diagonal(inverse, 0)
        return Predictions(inverse @ vectors)

    def fit(self, attributes: AttributeRows, vectors: Array) -> Predict:
        system = np.add(*kernels(attributes, attributes)) + np.eye(len(vectors))
        solved = np.linalg.solve(system, np.column_stack([np.ones(len(vectors)), vectors]))
        intercept = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()
        duals = solved[:, 1:] - np.outer(solved[:, 0], intercept)
        return lambda unseen: intercept + np.add(*kernels(unseen, attributes)) @ duals
