"""A model's scores row by row, and their bootstrap intervals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from composcope.analysis.arrays import Array, divide, row_cosines, row_dots
from composcope.analysis.retrieval import rank_predictions
from composcope.analysis.shuffles import Stream, generator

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


@dataclass(frozen=True)
class Gap:
    """One score minus another on the same rows, with its paired 95% interval."""

    value: float
    low: float
    high: float

    @property
    def outcome(self) -> str:
        """For errors, where lower is better."""
        return "better" if self.high < 0 else "worse" if self.low > 0 else "undecided"


@lru_cache(maxsize=1)  # every model of a result asks for the same
def bootstrap_weights(rows: int, seed: int) -> Array:
    """Resamples x rows. Scoring every predictor under the same weights pairs the intervals."""
    picks = generator(seed, Stream.BOOTSTRAP).integers(rows, size=(RESAMPLES, rows), dtype=np.int32)
    return np.array([np.bincount(resample, minlength=rows) for resample in picks]) / rows


def interval(resampled: Array) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)
