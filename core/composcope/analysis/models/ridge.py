"""Ridge with a free intercept, solved in its kernel form.

With M = (K + penalty I)^-1 and P = M - M11'M / 1'M1, leaving out row i gives the residual (PU)_i / P_ii.
"""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, double
from composcope.analysis.models.base import Predict, Predictions


@dataclass
class Ridge:
    title: str
    brief_title: str
    is_sum: bool = True  # otherwise every product of two different attributes is a feature too
    penalty: float = 1.0

    def held_out(self, attributes: Array, vectors: Array) -> Predictions:
        inverse = np.linalg.inv(self._kernel(attributes, attributes) + self.penalty * np.eye(len(vectors)))
        sums = inverse.sum(axis=1)
        inverse -= np.outer(sums, sums / sums.sum())
        inverse /= -np.diag(inverse).copy()[:, None]
        np.fill_diagonal(inverse, 0)
        return Predictions(inverse @ vectors)

    def fit(self, attributes: Array, vectors: Array) -> Predict:
        system = self._kernel(attributes, attributes) + self.penalty * np.eye(len(vectors))
        solved = np.linalg.solve(system, np.column_stack([np.ones(len(vectors)), vectors]))
        intercept = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()
        duals = solved[:, 1:] - np.outer(solved[:, 0], intercept)
        return lambda unseen: intercept + self._kernel(unseen, attributes) @ duals

    def _kernel(self, left: Array, right: Array) -> Array:
        left, right = double(left), double(right)
        linear = left @ right.T
        return linear if self.is_sum else linear + (linear**2 - left**2 @ (right**2).T) / 2
