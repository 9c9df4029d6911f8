"""Refit the sum of attributes without its outliers.

An outlier distorts the fitted attribute vectors, so that ordinary rows miss too. The repaired fit has an intercept and
any interactions that were found, and leaves the outliers out.
"""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, double, group_means, row_dots, squared_distances
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.failures.interactions import Interactions, Members, find_interactions, with_terms
from composcope.analysis.failures.residuals import (
    ROUNDING,
    Residuals,
    between_variance,
    outlier_threshold,
    within_variance,
)
from composcope.analysis.models.least_squares import held_out_weights

REPAIRS = 3
SETTLED = 0.01  # stop when less than this share of the rows change between outlier and ordinary
ENTITY_DEVIATIONS = 2.5
ROW_DEVIATIONS = 4.0
SCATTERED = 1.5  # times the usual variance within a row


@dataclass(frozen=True)
class RepairedFit:
    """The result of the refit. `scaled`, `errors` and `is_row_off` have an entry for each sampled entity."""

    interactions: Interactions
    coefficients: Array
    scaled: Array  # each entity's held-out residual, over the length that noise would give it
    errors: Array  # its squared length before scaling; infinite where this fit cannot predict
    is_row_off: Array
    limit: float  # a scaled residual with a larger squared length is an outlier
    between: float
    within: float

    def misses(self, residuals: Residuals, entities: Array) -> Array:
        """Return the residuals of entities that were not in the sample."""
        design = residuals.design
        terms = with_terms(design.attributes.take(design.row_of[entities]), self.interactions.found)
        return residuals.embeddings[entities] - terms.times(self.coefficients)


def repair(residuals: Residuals, sample: Array) -> RepairedFit:
    design = residuals.design
    rows, row_of, sizes = np.unique(design.row_of[sample], return_inverse=True, return_counts=True)
    vectors, expected = double(residuals.embeddings[sample]), residuals.expected
    floor = max(ROUNDING * float(row_dots(vectors, vectors).mean()), np.finfo(float).tiny)
    variances = expected.between + expected.within / sizes + floor
    spread = residuals.squared_spread[sample]
    is_stray = spread > max(2 * expected.within, outlier_threshold(spread, ROW_DEVIATIONS))
    means, kept, _ = _means_without(is_stray, vectors, row_of)
    # A row whose members disagree is weak evidence about a pair.
    scatter = np.bincount(row_of, kept * squared_distances(vectors, means[row_of]))
    excess = np.maximum(scatter / np.maximum(np.bincount(row_of, kept) - 1, 1) - SCATTERED * expected.within, 0)
    attributes = design.attributes.take(rows)
    interactions = find_interactions(attributes, means, variances + excess, Members(vectors, row_of, sizes), floor)
    return _refit(attributes, interactions, vectors, row_of, variances, floor)


def outlying_rows(ratios: Array, is_judged: Array, sizes: Array) -> Array:
    """Flag the rows of several members whose mean has a far larger error than expected."""
    return (ratios > max(3, outlier_threshold(ratios[is_judged], ROW_DEVIATIONS))) & (sizes > 1)


def _means_without(is_far: Array, vectors: Array, row_of: Array) -> tuple[Array, Array, Array]:
    """Average each row without its outliers, unless all its members are outliers.

    Returns the means, a mask of the entities that were used, and a mask of the rows that have only outliers.
    """
    is_emptied = np.bincount(row_of, ~is_far) == 0
    kept = ~is_far | is_emptied[row_of]
    return group_means(vectors, np.where(kept, row_of, -1), len(is_emptied)), kept, is_emptied


def _refit(
    attributes: AttributeRows, interactions: Interactions, vectors: Array, row_of: Array, variances: Array, floor: float
) -> RepairedFit:
    rows = len(attributes)
    is_far, is_row_off = np.zeros(len(vectors), dtype=bool), np.zeros(rows, dtype=bool)
    for _ in range(REPAIRS):
        means, kept, is_emptied = _means_without(is_far, vectors, row_of)
        sizes = np.bincount(row_of[kept])
        within = within_variance(squared_distances(vectors, means[row_of])[kept], sizes[row_of[kept]])

        # Outlying rows keep a little weight, so that their attributes stay determined.
        is_distrusted = is_emptied | is_row_off
        scale = np.where(is_distrusted, 0.03, 1) * np.sqrt(variances.min() / variances)
        weights = held_out_weights(with_terms(attributes, interactions.found, scale))
        coordinates = weights.coordinates(means * scale[:, None])
        predicted = weights.predict(coordinates, slice(None), means * scale[:, None]) / scale[:, None]
        testable = weights.leverage < 1 - 1e-6
        predicted[~testable] = means[~testable]
        errors = np.square(means - predicted).sum(axis=1)

        # With one entity in each row, only outlying rows have less weight, and those are truly noisier.
        per_between = weights.prediction_variance(scale**2 if within else np.ones(rows)) / scale**2 + 1
        from_others = floor + (within * weights.prediction_variance(scale**2 / sizes) / scale**2 if within else 0)
        from_within = from_others + within / sizes
        between = 0.0
        if testable.any():
            between = between_variance(errors[testable], per_between[testable], from_within[testable])
            row_ratios = errors / (between * per_between + from_within)
            is_row_off = outlying_rows(row_ratios, testable, sizes)
        entity_error = np.where(testable, between * per_between + from_others, floor) + within
        squares = squared_distances(vectors, predicted[row_of]) / entity_error[row_of]
        judged = squares[testable[row_of]] if testable.any() else squares
        limit = max(1.2, outlier_threshold(judged, ENTITY_DEVIATIONS))
        is_far = squares > limit
        variances = between + within / sizes + floor
        if not within and np.mean((np.bincount(row_of, is_far) > 0) != is_distrusted) < SETTLED:
            break
    coefficients = weights.attribute_vectors(coordinates)
    misses = vectors - predicted[row_of]
    errors = np.where(testable[row_of], row_dots(misses, misses), np.inf)
    scaled = misses / np.sqrt(entity_error)[row_of, None]
    return RepairedFit(interactions, coefficients, scaled, errors, is_row_off[row_of], limit, between + floor, within)
