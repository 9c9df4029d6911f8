"""Compute each entity's residual, and how surprising its size is.

An entity's residual is its embedding minus its row's held-out prediction. It is the sum of the row's own miss
and of the entity's distance from the row's mean.

With variance s2 within combinations and t2 between them, row j's vector has variance v_j = t2 + s2 / n_j, and
the prediction sum_j w_ij u_j has variance sum_j w_ij^2 v_j. The expected squared error is that plus v_i for the
row, and that plus t2 + s2 for one of its entities. Failures must not inflate s2 and t2, so medians estimate both.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.stats import chi2

from composcope.analysis.arrays import (
    Array,
    column_means,
    double,
    row_chunks,
    row_cosines,
    squared_distances,
    sum_of_squares,
    unit_rows,
)
from composcope.analysis.design import DesignMatrix
from composcope.analysis.models.base import HeldOut, WithLeverage
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.retrieval import cosines_to, rank_predictions

MAD_TO_DEVIATION = 1.4826
MIN_OF_A_LENGTH = 40
WORST_SHARE = 0.1  # at most this share of the entities stand out without being outliers
NOISE_TAIL = 0.01
LEAST_OF_THE_WORST, NEVER_ORDINARY = 1.25, 3.0  # times the expected error
ROUNDING = 1e-12  # of the vectors' squared length: smaller errors are float32 noise
NEGLIGIBLE = 1e-5  # of the variance: on an exact sum, the least penalty leaves smaller errors, and they are no failures


@dataclass(frozen=True)
class Expected:
    within: float  # s2
    between: float  # t2
    row_error: Array
    entity_error: Array  # of an entity in each row


def cube_root_scale(squares: Array) -> tuple[float, float]:
    """Return a robust centre and deviation of the cube roots, which are nearly normal for sums of squares."""
    roots = np.cbrt(squares)
    centre = float(np.median(roots))
    return centre, MAD_TO_DEVIATION * float(np.median(np.abs(roots - centre)))


def robust_mean(squares: Array) -> float:
    centre, deviation = cube_root_scale(squares)
    return centre**3 + 3 * centre * min(deviation, 0.6 * centre) ** 2


def outlier_threshold(squares: Array, deviations: float) -> float:
    """Return the value above which a squared error is an outlier.

    It uses logarithms, since noise that is stronger in some directions has a longer tail than cube roots allow for.
    """
    logs = np.log(np.maximum(squares, 1e-300))
    centre = np.median(logs)
    return float(np.exp(min(centre + deviations * MAD_TO_DEVIATION * np.median(np.abs(logs - centre)), 700)))


def effective_dimensions(residuals: Array) -> float:
    """Estimate how many dimensions isotropic noise would need to give cosines as small as these residuals have."""
    units = unit_rows(residuals[:: 1 + len(residuals) // 400])
    squares = np.square(units @ units.T)[np.triu_indices(len(units), 1)]
    typical = float(np.median(squares)) / chi2.median(1) if len(squares) else 1.0
    return float(np.clip(1 / max(typical, 1e-9), 1, residuals.shape[1]))


def failure_threshold(ratios: Array, deviations: float, dimensions: float) -> float:
    """Return the ratio to the expected error above which an entity stands out.

    It stands out if it is an outlier, or if it is in the worst tenth and its error is more than noise would give.
    """
    by_noise = np.clip(chi2.isf(NOISE_TAIL, dimensions) / dimensions, LEAST_OF_THE_WORST, NEVER_ORDINARY)
    by_rank = np.quantile(ratios, 1 - WORST_SHARE)
    return float(max(1, min(outlier_threshold(ratios, deviations), max(by_noise, by_rank))))


def within_variance(squared_spread: Array, sizes: Array) -> float:
    """Estimate s2 from each entity's squared distance to its row's mean, and the size of that row."""
    shared = sizes > 1
    return robust_mean(squared_spread[shared] * sizes[shared] / (sizes[shared] - 1)) if shared.any() else 0.0


def between_variance(errors: Array, per_between: Array, from_within: Array) -> float:
    """Estimate t2, such that the errors are typically t2 * per_between + from_within. `from_within` must be > 0."""

    def excess(between: float) -> float:
        return robust_mean(errors / (between * per_between + from_within)) - 1

    highest = 4 * float((errors / per_between).max())
    return (
        float(brentq(excess, 0, highest, xtol=1e-9 * from_within.min(), rtol=1e-8, maxiter=500))
        if excess(0) > 0
        else 0.0
    )


def expected_errors(
    held_out: HeldOut, sizes: Array, leverage: Array, row_errors: Array, within: float, energy: float
) -> Expected:
    """Compute the squared error that noise alone would give each row, and each entity in it.

    `energy` is the mean squared length of a vector. If the model's weights are unknown, only a row's size is used.
    """
    per_between, from_others = np.ones(len(sizes)), np.full(len(sizes), max(ROUNDING * energy, np.finfo(float).tiny))
    if isinstance(held_out, WithLeverage):
        per_between += held_out.prediction_variance(np.ones(len(sizes)))
        from_others += within * held_out.prediction_variance(1 / sizes) if within else 0
    # A row of leverage 1 misses by a whole attribute, which says nothing about noise.
    usable = leverage < 1 if np.count_nonzero(leverage < 1) >= 3 else np.ones(len(sizes), dtype=bool)
    from_within = from_others + within / sizes
    between = between_variance(row_errors[usable], per_between[usable], from_within[usable])
    return Expected(within, between, between * per_between + from_within, between * per_between + from_others + within)


def expected_by_length(squared_error: Array, row_of: Array, lengths: Array, within: float, energy: float) -> Expected:
    """Take each row's expected error from the median error at its length. Rare lengths are pooled with the next."""
    values, counts = np.unique(lengths[row_of], return_counts=True)
    pools, pool, size = np.zeros(len(values), dtype=int), 0, 0
    for position, (count, left) in enumerate(zip(counts, np.cumsum(counts[::-1])[::-1], strict=True)):
        if min(size, left) >= MIN_OF_A_LENGTH:
            pool, size = pool + 1, 0
        pools[position], size = pool, size + count
    pool_of = pools[np.searchsorted(values, lengths)]
    medians = np.array([np.median(squared_error[pool_of[row_of] == each]) for each in range(pool + 1)])
    expected = medians[pool_of] + max(ROUNDING * energy, np.finfo(float).tiny)
    row_error = np.maximum(expected - within, expected / 10) + within / np.bincount(row_of)
    return Expected(within, max(float(np.median(expected)) - within, 0), row_error, expected)


class Residuals:
    """One model's errors. Each array by entity is NaN for an entity with no attribute."""

    def __init__(
        self, design: DesignMatrix, held_out: HeldOut, embeddings: Array, queries: Array, lengths: Array | None = None
    ) -> None:
        """Score every row, and rank those in `queries`. For a function of the parts, `lengths` counts the parts."""
        self.design, self.held_out, self.embeddings, self.predictions = design, held_out, embeddings, held_out.predict
        self.tested = np.flatnonzero(design.row_of >= 0)
        self.row_ranks, self.row_cosine, self.row_error, no_leverage = np.full((4, design.rows), np.nan)
        self.leverage = held_out_weights(design.attributes).leverage if lengths is None else no_leverage
        self.row_ranks[queries] = rank_predictions(held_out.predict(queries), queries, design.vectors).expected

        self.cosine, self.squared_error, self.squared_spread = np.full((3, len(embeddings)), np.nan)
        for chunk in row_chunks(len(self.tested), 4 * embeddings.shape[1]):
            entities = self.tested[chunk]
            rows, position = np.unique(design.row_of[entities], return_inverse=True)
            predicted, means, real = held_out.predict(rows), double(design.vectors[rows]), double(embeddings[entities])
            self.row_cosine[rows] = row_cosines(predicted, means)
            self.row_error[rows] = squared_distances(predicted, means)
            self.cosine[entities] = row_cosines(predicted[position], real)
            self.squared_error[entities] = squared_distances(predicted[position], real)
            self.squared_spread[entities] = squared_distances(means[position], real)

        within = within_variance(self.squared_spread[self.tested], design.sizes[design.row_of[self.tested]])
        energy = sum_of_squares(design.vectors, np.zeros(embeddings.shape[1])) / design.rows
        if lengths is None:
            self.expected = expected_errors(held_out, design.sizes, self.leverage, self.row_error, within, energy)
        else:
            errors, rows = self.squared_error[self.tested], design.row_of[self.tested]
            self.expected = expected_by_length(errors, rows, lengths, within, energy)
        least = NEGLIGIBLE * sum_of_squares(design.vectors, column_means(design.vectors)) / design.rows
        floors = {name: np.maximum(getattr(self.expected, name), least) for name in ("row_error", "entity_error")}
        self.expected = Expected(self.expected.within, self.expected.between, **floors)
        self.surprise = self.squared_error / self.per_entity(self.expected.entity_error)

    def vectors(self, entities: Array) -> Array:
        return self.embeddings[entities] - self.predictions(self.design.row_of[entities])

    def per_entity(self, by_row: Array) -> Array:
        return np.where(self.design.row_of >= 0, by_row[self.design.row_of], np.nan)

    def rank_of(self, row: int) -> float:
        """Rank one row now, since a large study ranks only a sample of its rows in advance."""
        rows = np.array([row])
        return float(rank_predictions(self.predictions(rows), rows, self.design.vectors).expected[0])

    def retrieved(self, row: int, count: int) -> tuple[Array, Array]:
        """Return the rows nearest to this row's prediction, and their cosines with it."""
        cosines = cosines_to(self.predictions(np.array([row]))[0], self.design.vectors)
        nearest = np.argsort(-cosines, kind="stable")[:count]
        return nearest, cosines[nearest]
