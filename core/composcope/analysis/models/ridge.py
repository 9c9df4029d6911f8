"""Ridge regression with a free intercept. One eigendecomposition gives exact leave-one-out results at every penalty.

Let the centred A have the scatter V diag(d) V', and B = AV. At penalty p the attribute vectors are
V diag(1 / (d + p)) B'U, the leverage is h_i = 1/q + sum_k B_ik^2 / (d_k + p), and the held-out residual is the fitted
one over 1 - h_i. A set T of twins (texts with the same words) is left out together, and has the residuals
(I - H_TT)^-1 r_T.

The pairwise model is kernel ridge. With M = (K + I)^-1 and P = M - M11'M / 1'M1, leaving out row i gives the residual
(PU)_i / P_ii.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import (
    Array,
    column_means,
    double,
    group_blocks,
    row_chunks,
    row_dots,
    squared_distances,
)
from composcope.analysis.attributes import AttributeRows, Rows
from composcope.analysis.linalg import positive_inverse, random_projection
from composcope.analysis.models.base import Predict, Predictions, Scope

STEPS = 2  # penalties for each power of ten
PENALTIES = 10 ** (np.arange(-3 * STEPS, 4 * STEPS + 1) / STEPS)


class Spectrum:
    def __init__(self, attributes: AttributeRows) -> None:
        self.mean, (rows, width) = attributes.mean, attributes.shape
        if width <= rows:
            variances, axes = np.linalg.eigh(attributes.gram - rows * np.outer(self.mean, self.mean))
        else:
            centred = attributes.dense() - self.mean
            variances, axes = np.linalg.eigh(centred @ centred.T)
        is_real = variances > 1e-12 * max(variances.max(initial=0), 1)
        self.variances, axes = variances[is_real], np.ascontiguousarray(axes[:, is_real])
        self.axes = axes if width <= rows else centred.T @ (axes / np.sqrt(self.variances))
        gains, offset = 1 / (self.variances[:, None] + PENALTIES), self.mean @ self.axes
        chunks = row_chunks(rows, 8 * width)
        leverages = [np.square(attributes.times(self.axes, chunk) - offset) @ gains for chunk in chunks]
        self.slack = 1 - 1 / rows - np.concatenate(leverages)  # 1 - leverage, as rows x penalties


class RidgeFit:
    def __init__(self, attributes: AttributeRows, vectors: Array, step: int, coordinates: Array | None = None) -> None:
        """Fit with the penalty PENALTIES[step]. Pass B'U as `coordinates` if it is already computed."""
        spectrum, self.penalty = spectrum_of(attributes), float(PENALTIES[step])
        self._attributes, self._vectors, self._slack = attributes, vectors, spectrum.slack[:, step]
        mean = column_means(vectors)
        self.coordinates = spectrum.axes.T @ attributes.sums(vectors, mean) if coordinates is None else coordinates
        self.attribute_vectors = spectrum.axes @ (self.coordinates / (spectrum.variances + self.penalty)[:, None])
        self.intercept = mean - spectrum.mean @ self.attribute_vectors

    @property
    def mean_leverage(self) -> float:
        return float(1 - self._slack.mean())

    def fitted(self, attributes: AttributeRows, rows: Rows = slice(None)) -> Array:
        return attributes.times(self.attribute_vectors, rows) + self.intercept

    def predict(self, rows: Array) -> Array:
        real = double(self._vectors[rows])
        return real + (self.fitted(self._attributes, rows) - real) / self._slack[rows, None]

    def prediction_variance(self, variances: Array) -> Array:
        """Return sum_j w_ij^2 v_j for every row i, where w_ij = H_ij / (1 - h_i) and H = ZZ'."""
        chunks = list(row_chunks(len(variances), 8 * self._attributes.shape[1]))
        if np.ptp(variances):
            middle = sum((each := self._factor(chunk)).T @ (variances[chunk, None] * each) for chunk in chunks)
            spread = [row_dots((each := self._factor(chunk)) @ middle, each) for chunk in chunks]
        else:  # Z'Z is diagonal
            scatter = spectrum_of(self._attributes).variances
            middle = variances[0] * np.r_[scatter / (scatter + self.penalty), 1]
            spread = [np.square(self._factor(chunk)) @ middle for chunk in chunks]
        return np.maximum(np.concatenate(spread) - (1 - self._slack) ** 2 * variances, 0) / self._slack**2

    def without_twins(self, twins: Array | None) -> Predictions:
        """Predict each row from a fit that excludes both the row and its twins."""
        predicted, every = np.empty(self._vectors.shape), np.arange(len(self._vectors))
        for chunk in row_chunks(len(every), self._attributes.shape[1] + self._vectors.shape[1]):
            predicted[chunk] = self.predict(every[chunk])
        for rows, residuals in self._twin_residuals(twins):
            predicted[rows] = self._vectors[rows] - residuals
        return Predictions(predicted)

    def held_out_error(self, twins: Array | None = None) -> float:
        chunks = row_chunks(len(self._vectors), self._attributes.shape[1] + self._vectors.shape[1])
        fitted = [squared_distances(self.fitted(self._attributes, chunk), self._vectors[chunk]) for chunk in chunks]
        errors = np.concatenate(fitted) / self._slack**2
        for rows, residuals in self._twin_residuals(twins):
            errors[rows] = np.square(residuals).sum(axis=-1)
        return float(errors.sum())

    def _twin_residuals(self, twins: Array | None) -> Iterator[tuple[Array, Array]]:
        for rows in group_blocks(twins, self._attributes.shape[1] + self._vectors.shape[1]):
            residuals = self._vectors[rows] - self.fitted(self._attributes, rows.ravel()).reshape(*rows.shape, -1)
            own = self._factor(rows.ravel()).reshape(*rows.shape, -1)
            transposed, (size, width) = own.swapaxes(1, 2), own.shape[1:]  # H_TT is own @ transposed
            if size <= width:
                yield rows, np.linalg.inv(np.eye(size) - own @ transposed) @ residuals
            else:
                yield rows, residuals + own @ np.linalg.solve(np.eye(width) - transposed @ own, transposed @ residuals)

    def _factor(self, rows: Rows) -> Array:
        """Return these rows of Z, where the hat matrix H is ZZ'."""
        spectrum = spectrum_of(self._attributes)
        centred = self._attributes.times(spectrum.axes, rows) - spectrum.mean @ spectrum.axes
        intercept = np.full(len(centred), len(self._attributes) ** -0.5)
        return np.c_[centred / np.sqrt(spectrum.variances + self.penalty), intercept]


def spectrum_of(attributes: AttributeRows) -> Spectrum:
    return attributes.memo.get("spectrum", lambda: Spectrum(attributes))


def best_step(attributes: AttributeRows, vectors: Array, twins: Array | None = None) -> int:
    """Return the index of the penalty with the lowest leave-one-out error. Search powers of ten, then refine."""
    vectors = random_projection(vectors)
    coordinates = spectrum_of(attributes).axes.T @ attributes.sums(vectors)

    def errors(steps: range) -> dict[int, float]:
        usable = (step for step in steps if 0 <= step < len(PENALTIES))
        return {step: RidgeFit(attributes, vectors, step, coordinates).held_out_error(twins) for step in usable}

    error_at = errors(range(0, len(PENALTIES), STEPS))
    decade = min(error_at, key=error_at.__getitem__)
    error_at |= errors(range(decade - STEPS + 1, decade)) | errors(range(decade + 1, decade + STEPS))
    return min(error_at, key=error_at.__getitem__)


@dataclass
class Ridge:
    title: str
    brief_title: str
    is_tuned: bool  # otherwise the penalty is 1
    is_sum: bool = True
    scope: Scope = Scope.EVERY_ROW

    def held_out(self, attributes: AttributeRows, vectors: Array) -> RidgeFit:
        step = best_step(attributes, vectors) if self.is_tuned else int(np.searchsorted(PENALTIES, 1))
        return RidgeFit(attributes, vectors, step)

    def fit(self, attributes: AttributeRows, vectors: Array) -> Predict:
        return self.held_out(attributes, vectors).fitted


def kernels(left: AttributeRows, right: AttributeRows) -> tuple[Array, Array]:
    """Return two kernels: inner products of the rows, and of the rows' products of two different attributes."""
    linear = left.times(right.dense().T)
    squares = linear if left.is_binary else AttributeRows(left.values.power(2)).times(right.dense().T ** 2)
    return linear, (linear**2 - squares) / 2


class Pairwise:
    title, brief_title, is_sum, scope = "Sum with pairs", "Sum with pairs", False, Scope.FITTED_ON_SAMPLE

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
