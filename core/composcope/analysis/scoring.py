"""Score a model row by row, and bootstrap intervals for its scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from composcope.analysis.arrays import Array, divide, double, row_chunks, row_cosines, row_dots, squared_distances
from composcope.analysis.retrieval import Ranks, rank_predictions
from composcope.analysis.shuffles import Stream, generator

RESAMPLES = 2000
MAX_ROWS, BUNDLES = 3000, 500

Guess = Callable[[Array], Array]  # from row numbers to their predicted vectors


@dataclass(frozen=True)
class PairedDifference:
    """One score minus another on the same rows, with its paired 95% interval."""

    value: float
    low: float
    high: float

    @property
    def outcome(self) -> str:
        """Say whether the first score is better, worse or undecided, for an error where lower is better."""
        return "better" if self.high < 0 else "worse" if self.low > 0 else "undecided"


@dataclass(frozen=True)
class RowMetrics:
    """One model's scores on each row of a design. Rows that were not scored, or not ranked, have NaN."""

    cosine: Array
    error: Array
    mean_error: Array  # the error of predicting the training mean, which is the denominator of R2
    ranks: Ranks
    k: int = 1

    @classmethod
    def score(cls, guess: Guess, mean: Guess, vectors: Array, rows: Array, queries: Array) -> "RowMetrics":
        """Score `guess` on `rows`. `queries` is the subset of `rows` that is also ranked against every vector."""
        cosine, error, mean_error, above, tied = np.full((5, len(vectors)), np.nan)
        energy, ranked = 0.0, [np.empty((0, vectors.shape[1]))]
        for some in (rows[chunk] for chunk in row_chunks(len(rows), 4 * vectors.shape[1])):
            predicted, real = guess(some), double(vectors[some])
            cosine[some], error[some] = row_cosines(predicted, real), squared_distances(predicted, real)
            mean_error[some] = squared_distances(mean(some), real)
            energy += row_dots(real, real).sum()
            ranked.append(predicted[np.isin(some, queries)])
        if mean_error[rows].sum() <= 1e-14 * energy:
            mean_error[:] = np.nan
        if len(queries):
            ranks = rank_predictions(np.concatenate(ranked), queries, vectors)
            above[queries], tied[queries] = ranks.above, ranks.tied
        return cls(cosine, error, mean_error, Ranks(above, tied))

    @property
    def is_scored(self) -> Array:
        return ~np.isnan(self.error)

    def on(self, mask: Array) -> "RowMetrics":
        return replace(self, error=np.where(mask, self.error, np.nan))

    def scores(self) -> dict[str, float]:
        return {key: float(value) for key, value in self._aggregate(lambda values: values.sum(axis=0)).items()}

    def resampled(self, seed: int) -> dict[str, Array]:
        """Bootstrap the scores. All models of one design get the same resamples, so their intervals are paired."""
        return self._aggregate(lambda values: resampled_sums(values, seed))

    def gap(self, other: "RowMetrics", seed: int, key: str = "r2") -> PairedDifference:
        """Return this model's score minus the other's, on the rows where both were scored."""
        mine, theirs = self.on(other.is_scored), other.on(self.is_scored)
        resampled = mine.resampled(seed)[key] - theirs.resampled(seed)[key]
        return PairedDifference(mine.scores()[key] - theirs.scores()[key], *interval(resampled))

    def _aggregate(self, total: Callable[[Array], Array]) -> dict[str, Array]:
        hit, ones = self.ranks.hits(self.k), np.ones(len(self.error))
        values = np.column_stack([ones, self.cosine, self.error, self.mean_error, ~np.isnan(hit), np.nan_to_num(hit)])
        rows, cosine, error, floor, ranked, hits = total(np.where(self.is_scored[:, None], values, 0)).T
        return {
            "cosine": divide(cosine, rows),
            "hits": np.where(ranked > 0, divide(hits, ranked), np.nan),
            "l2": divide(error, rows),
            "r2": np.where(np.isnan(floor), np.nan, divide(floor - error, floor)),
        }


def resampled_sums(values: Array, seed: int) -> Array:
    """Sum each column in each bootstrap resample. Very many rows are first pooled at random into bundles."""
    if len(values) > MAX_ROWS:
        bundles = generator(seed, Stream.BOOTSTRAP, 1).permutation(len(values)) % BUNDLES
        values = np.column_stack([np.bincount(bundles, column, BUNDLES) for column in values.T])
    return _resample_counts(len(values), seed) @ values


@lru_cache(maxsize=2)  # every model of a result uses the same resamples
def _resample_counts(rows: int, seed: int) -> Array:
    picks = generator(seed, Stream.BOOTSTRAP).integers(rows, size=(RESAMPLES, rows), dtype=np.int32)
    return np.array([np.bincount(resample, minlength=rows) for resample in picks], dtype=np.float64)


def interval(resampled: Array) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)
