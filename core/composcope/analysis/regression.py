"""Least squares with an intercept, and the removal of each row's length before its residuals are tested."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from composcope.analysis.arrays import Array, divide, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.factors import inverse_root, row_forms

ROUNDING = 1e-12  # of the variance: smaller residuals are float32 noise
LENGTH_SPREAD = 0.3  # how much lengths are expected to differ, before the data are seen
ROUNDS, STEPS = 8, 12
SETTLED = 0.01  # of the squared residuals


class Regression:
    """With X the attributes beside a column of ones, H = X (X'X)+ X' and R = I - H."""

    def __init__(self, attributes: AttributeRows) -> None:
        design = attributes.with_intercept()
        self.values, self.root = design.values, inverse_root(design.gram)
        self.inverse = self.root @ self.root.T
        self.freedom = len(design) - self.root.shape[1]
        slack = 1 - row_forms(self.values, self.inverse, self.values)
        self.slack = np.where(slack > 1e-6, slack, 0)  # the diagonal of R

    def residuals(self, vectors: Array) -> Array:
        return vectors - self.values @ (self.inverse @ (self.values.T @ vectors))


def residuals_without_lengths(fit: Regression, vectors: Array) -> Array:
    """The residuals of t_i u_i, where the t_i undo a scaling of each sum, as by normalising or averaging.

    Each round regresses the residuals E on the fitted rows P, for the step d that minimises
    |R (E - dP)|^2 + sum_i penalty_i (d_i - log t_i)^2. Its normal matrix is R times PP', entry by entry, and is never
    formed. Free lengths also absorb one dimension of any true interaction, so they are kept only if they remove
    clearly more than they would from noise.
    """
    rows, dimensions = vectors.shape
    plain = residuals = fit.residuals(vectors)
    before = after = float(np.square(plain).sum())
    floor = ROUNDING * rows * vectors.var(axis=0).sum()
    chance = rows / max(fit.freedom * dimensions, 1) * (1 + 2 * np.sqrt(2 / rows))
    if chance >= 1 or before <= floor:
        return plain
    scales = np.ones(rows)
    for _ in range(ROUNDS):
        trial = scales * np.clip(1 - _step(fit, scales[:, None] * vectors, residuals, scales), 0.3, 3)
        trial /= trial.mean()
        left = fit.residuals(trial[:, None] * vectors)
        if (squares := float(row_dots(left, left) @ trial**-2)) >= after:
            break
        is_settled = squares > (1 - SETTLED) * after or squares <= floor
        scales, residuals, after = trial, left, squares
        if is_settled or after > (1 - chance / 2) * before:
            break
    if after > (1 - chance) * before:
        return plain
    return residuals * np.sqrt(divide(np.asarray(after), np.square(residuals).sum()))  # in the vectors' own units


def _step(fit: Regression, scaled: Array, residuals: Array, scales: Array) -> Array:
    fitted, squares = scaled - residuals, row_dots(residuals, residuals)
    noise = np.maximum(divide(squares, fit.slack), squares.sum() / fit.freedom) / scaled.shape[1]
    penalty = noise / LENGTH_SPREAD**2
    diagonal = fit.slack * row_dots(fitted, fitted) + penalty

    def normal(step: Array) -> Array:
        return row_dots(fit.residuals(step[:, None] * fitted), fitted) + penalty * step

    system, steadying = (LinearOperator((len(scales),) * 2, f, dtype=float) for f in (normal, lambda x: x / diagonal))
    return cg(system, row_dots(residuals, fitted) + penalty * np.log(scales), rtol=1e-4, maxiter=STEPS, M=steadying)[0]
