"""Simple predictors that the additive fit has to beat, each scored on rows that it never saw.

Ridge has a free intercept and is solved in its kernel form. With M = (K + penalty I)^-1 and
P = M - M11'M / 1'M1, leaving out row i gives the residual (PU)_i / P_ii.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from composcope.analysis.arrays import Array, divide, double, row_cosines, row_dots
from composcope.analysis.retrieval import rank_predictions
from composcope.analysis.shuffles import Stream, generator

PENALTY = 1.0
RESAMPLES = 2000


@dataclass(frozen=True)
class Predictor:
    """How one predictor did on each row."""

    cosine: Array
    hit: Array
    error: Array
    mean_error: Array  # of the mean of the training rows, which R2 compares with

    @classmethod
    def score(cls, predicted: Array, vectors: Array, rows: Array, mean: Array, k: int) -> "Predictor":
        real = vectors[rows]
        hit = rank_predictions(predicted, rows, vectors).hits(k)
        mean_error = np.square(real - mean).sum(axis=1)
        if mean_error.sum() <= 1e-14 * row_dots(real, real).sum():
            mean_error = np.full(len(rows), np.nan)
        return cls(row_cosines(predicted, real), hit, np.square(real - predicted).sum(axis=1), mean_error)

    def under(self, weights: Array) -> dict[str, Array]:
        """The scores when rows count with these weights, which sum to 1 along their last axis."""
        l2, floor = weights @ self.error, weights @ self.mean_error
        r2 = np.where(np.isnan(floor), np.nan, divide(floor - l2, floor))
        return {"cosine": weights @ self.cosine, "hits": weights @ self.hit, "l2": l2, "r2": r2}

    def scores(self) -> dict[str, float]:
        even = np.full(len(self.error), 1 / len(self.error))
        return {key: float(value) for key, value in self.under(even).items()}


def bootstrap_weights(rows: int, seed: int) -> Array:
    """Resamples x rows. Scoring every predictor under the same weights pairs the intervals."""
    picks = generator(seed, Stream.BOOTSTRAP).integers(rows, size=(RESAMPLES, rows), dtype=np.int32)
    picks += rows * np.arange(RESAMPLES, dtype=np.int32)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape) / rows


def interval(resampled: Array) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def kernel(attributes: Array, *, with_pairs: bool) -> Array:
    """Inner products of the attribute rows, and optionally of all products of two different attributes."""
    values = double(attributes)
    linear = values @ values.T
    return linear + (linear**2 - values**2 @ (values**2).T) / 2 if with_pairs else linear


def ridge_weights(gram: Array, penalty: float = PENALTY) -> Array:
    """W with a zero diagonal, such that WU holds the leave-one-out predictions."""
    inverse = np.linalg.inv(gram + penalty * np.eye(len(gram)))
    sums = inverse.sum(axis=1)
    inverse -= np.outer(sums, sums / sums.sum())
    inverse /= -np.diag(inverse).copy()[:, None]
    np.fill_diagonal(inverse, 0)
    return inverse


def mean_of_others(vectors: Array) -> Array:
    return (vectors.sum(axis=0) - vectors) / (len(vectors) - 1)


def nearest_weights(queries: Array, known: Array, *, skip_own: bool = False) -> Array:
    """Equal weights on the known rows with the highest Jaccard overlap, or the least Euclidean distance."""
    if known.dtype == np.uint8:
        shared = double(queries) @ double(known).T
        closeness = divide(shared, double(queries).sum(axis=1)[:, None] + double(known).sum(axis=1) - shared)
    else:
        closeness = -cdist(queries, known)
    if skip_own:
        np.fill_diagonal(closeness, -np.inf)
    is_best = closeness >= closeness.max(axis=1, keepdims=True) - 1e-12
    return is_best / is_best.sum(axis=1, keepdims=True)


def split_predictions(attributes: Array, vectors: Array, is_test: Array) -> dict[str, Array]:
    """Every predictor's guesses for the test rows, fitted on the other rows."""
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    known = vectors[train]
    found = {
        "mean": np.tile(known.mean(axis=0), (len(test), 1)),
        "nearest": nearest_weights(attributes[test], attributes[train]) @ known,
        "additive": attributes[test] @ (np.linalg.pinv(double(attributes[train]), rtol=1e-10) @ known),
    }
    for name, with_pairs in (("ridge", False), ("pairwise", True)):
        gram = kernel(attributes, with_pairs=with_pairs)
        system = gram[np.ix_(train, train)] + PENALTY * np.eye(len(train))
        solved = np.linalg.solve(system, np.column_stack([np.ones(len(train)), known]))
        intercept = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()
        found[name] = intercept + gram[np.ix_(test, train)] @ (solved[:, 1:] - np.outer(solved[:, 0], intercept))
    return found
