"""Why each entity is missed.

A failure drags the fitted attribute vectors with it, so innocent rows miss too. Causes are therefore judged on a
repaired fit, which has an intercept and the interactions found, and leaves out the entities that are far off.
"""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, double, group_means, row_chunks, row_dots, squared_distances
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import Design
from composcope.analysis.failures import surprise
from composcope.analysis.failures.clusters import Cluster, find_clusters
from composcope.analysis.failures.interactions import (
    Interaction,
    Interactions,
    Members,
    find_interactions,
    products_of,
    with_terms,
)
from composcope.analysis.failures.residuals import Residuals
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.shuffles import Stream, sample_rows

CAUSES = ("unseen-attribute", "interaction", "shared-residual", "few-examples", "idiosyncratic", "fine", "untested")
MOST_ENTITIES, ENTITIES_FOR_AN_ATTRIBUTE = 5000, 10
REPAIRS = 3
SETTLED = 0.01  # the share of rows that may still change sides when the repairs end
ENTITY_DEVIATIONS = 2.5
ROW_DEVIATIONS = 4.0
SCATTERED = 1.5  # times the usual variance within a row
SMALL_GROUP = 3
NOTABLE = 1.5  # a small group's miss is worth a name from this many times the typical row's


@dataclass(frozen=True)
class Causes:
    """Arrays run over all entities."""

    cause: Array  # positions in CAUSES
    interaction_of: Array  # a position in interactions.found, or -1
    cluster_of: Array  # likewise, numbered from the largest
    is_row_off: Array  # its whole combination is off on its own
    is_dragged: Array  # its error is unusual, but not on the repaired fit
    interactions: Interactions
    sampled: int  # how many entities the patterns were sought in


@dataclass(frozen=True)
class RepairedFit:
    coefficients: Array
    scaled: Array  # each entity's held-out residual, over the length that noise would give it
    is_far: Array
    is_row_off: Array
    limit: float  # the squared length of a scaled residual from which it is far
    between: float
    within: float


def diagnose(residuals: Residuals, seed: int) -> Causes:
    design, count = residuals.design, len(residuals.embeddings)
    sample = _sample(residuals, seed)
    rows, row_of, sizes = np.unique(design.row_of[sample], return_inverse=True, return_counts=True)
    vectors, expected = double(residuals.embeddings[sample]), residuals.expected
    floor = max(surprise.ROUNDING * float(row_dots(vectors, vectors).mean()), np.finfo(float).tiny)
    variances = expected.between + expected.within / sizes + floor
    spread = residuals.squared_spread[sample]
    is_stray = spread > max(2 * expected.within, surprise.unusual_above(spread, ROW_DEVIATIONS))
    means, kept, _ = _means_without(is_stray, vectors, row_of)
    # A row whose members disagree is weak evidence about a pair.
    scatter = np.bincount(row_of, kept * squared_distances(vectors, means[row_of]))
    excess = np.maximum(scatter / np.maximum(np.bincount(row_of, kept) - 1, 1) - SCATTERED * expected.within, 0)
    attributes = design.attributes.take(rows)
    interactions = find_interactions(attributes, means, variances + excess, Members(vectors, row_of, sizes), floor)
    fit = _repair(attributes, interactions.found, vectors, row_of, variances, floor)

    interaction_of = np.full(design.rows, -1)
    for position, each in reversed(list(enumerate(interactions.found))):
        interaction_of[products_of(design.attributes.values, np.array([each.pair])).nonzero()[0]] = position
    interaction_of = np.where(design.row_of >= 0, interaction_of[design.row_of], -1)
    is_unseen = residuals.per_entity(residuals.leverage) == 1

    cluster_of, is_far, is_row_off = np.full(count, -1), np.zeros(count, dtype=bool), np.zeros(count, dtype=bool)
    is_open = ~is_unseen & (interaction_of < 0)
    searched = sample[is_open[sample]]
    clusters = find_clusters(fit.scaled[is_open[sample]], design.combination_of[searched])
    for position, cluster in enumerate(clusters):
        cluster_of[searched[cluster.members]] = position
    is_far[sample] = fit.is_far
    is_row_off[np.isin(design.row_of, rows[fit.is_row_off])] = True

    is_unusual = residuals.surprise > surprise.unusual_above(residuals.surprise[residuals.tested], ENTITY_DEVIATIONS)
    is_unusual &= residuals.surprise > 1
    # What stands out on the paper's fit needs less to stay far on the repaired one.
    squares = row_dots(fit.scaled, fit.scaled)
    is_far[sample] |= is_unusual[sample] & (squares > max(1.2, surprise.unusual_above(squares, ENTITY_DEVIATIONS - 1)))
    rest = np.setdiff1d(np.flatnonzero(is_open & (design.row_of >= 0)), sample)
    for chunk in row_chunks(len(rest), 4 * vectors.shape[1]):
        entities = rest[chunk]
        terms = with_terms(design.attributes.take(design.row_of[entities]), interactions.found)
        scaled = (residuals.embeddings[entities] - terms.times(fit.coefficients)) / np.sqrt(fit.between + fit.within)
        is_far[entities] = (row_dots(scaled, scaled) > fit.limit) & is_unusual[entities]
        cluster_of[entities] = _first_admitting(clusters, scaled)

    is_off = is_far | is_row_off
    is_few = (residuals.per_entity(_small_groups(residuals, fit)) == 1) & ~is_off
    conditions = [design.row_of < 0, is_unseen, interaction_of >= 0, cluster_of >= 0, is_few, is_off]
    cause = np.select(conditions, [CAUSES.index("untested"), 0, 1, 2, 3, 4], CAUSES.index("fine"))
    by_size = np.argsort(-np.bincount(cluster_of + 1, minlength=len(clusters) + 1)[1:], kind="stable")
    cluster_of = np.append(np.argsort(by_size), -1)[cluster_of]
    return Causes(cause, interaction_of, cluster_of, is_row_off, is_unusual & ~is_off, interactions, len(sample))


def sample_size(design: Design) -> int:
    """Enough entities to fit every attribute again."""
    return max(MOST_ENTITIES, ENTITIES_FOR_AN_ATTRIBUTE * design.attributes.shape[1])


def _sample(residuals: Residuals, seed: int) -> Array:
    """All entities, or a fixed sample with the most surprising among them."""
    tested, most = residuals.tested, sample_size(residuals.design)
    if len(tested) <= most:
        return tested
    worst = tested[np.argsort(-residuals.surprise[tested], kind="stable")[: most // 20]]
    return np.union1d(worst, tested[sample_rows(len(tested), most - len(worst), seed, Stream.CAUSES)])


def _first_admitting(clusters: list[Cluster], scaled: Array) -> Array:
    admitted = np.array([np.zeros(len(scaled), dtype=bool), *(cluster.admits(scaled) for cluster in clusters)])
    return admitted.argmax(axis=0) - 1


def _small_groups(residuals: Residuals, fit: RepairedFit) -> Array:
    """Rows that are notably noisier than a row of the usual size, and that miss accordingly."""
    sizes = residuals.design.sizes
    usual_size = np.median(np.repeat(sizes, sizes))
    notable = NOTABLE * (fit.between + fit.within / usual_size)
    is_small = (sizes <= SMALL_GROUP) & (2 * sizes <= usual_size)
    return is_small & (fit.between + fit.within / sizes > notable) & (residuals.row_error > notable)


def _means_without(is_far: Array, vectors: Array, row_of: Array) -> tuple[Array, Array, Array]:
    """Row means without the far entities, the entities kept, and the rows that kept all because all are far."""
    is_emptied = np.bincount(row_of, ~is_far) == 0
    kept = ~is_far | is_emptied[row_of]
    return group_means(vectors, np.where(kept, row_of, -1), len(is_emptied)), kept, is_emptied


def _repair(
    attributes: AttributeRows, found: list[Interaction], vectors: Array, row_of: Array, variances: Array, floor: float
) -> RepairedFit:
    rows = len(attributes)
    is_far, is_row_off = np.zeros(len(vectors), dtype=bool), np.zeros(rows, dtype=bool)
    for _ in range(REPAIRS):
        means, kept, is_emptied = _means_without(is_far, vectors, row_of)
        sizes = np.bincount(row_of[kept])
        within = surprise.within_variance(squared_distances(vectors, means[row_of])[kept], sizes[row_of[kept]])

        # Rows that are off keep a little weight, so that their attributes stay determined.
        is_distrusted = is_emptied | is_row_off
        scale = np.where(is_distrusted, 0.03, 1) * np.sqrt(variances.min() / variances)
        weights = held_out_weights(with_terms(attributes, found, scale))
        coordinates = weights.coordinates(means * scale[:, None])
        predicted = weights.predict(coordinates, slice(None), means * scale[:, None]) / scale[:, None]
        testable = weights.leverage < 1 - 1e-6
        predicted[~testable] = means[~testable]
        errors = np.square(means - predicted).sum(axis=1)

        # Without members, weights differ only for rows that are off, and those do vary more.
        per_between = weights.prediction_variance(scale**2 if within else np.ones(rows)) / scale**2 + 1
        from_others = floor + (within * weights.prediction_variance(scale**2 / sizes) / scale**2 if within else 0)
        from_within = from_others + within / sizes
        between = 0.0
        if testable.any():
            between = surprise.between_variance(errors[testable], per_between[testable], from_within[testable])
            row_ratios = errors / (between * per_between + from_within)
            is_row_off = (row_ratios > max(3, surprise.unusual_above(row_ratios[testable], ROW_DEVIATIONS))) & (
                sizes > 1
            )
        entity_error = np.where(testable, between * per_between + from_others, floor) + within
        squares = squared_distances(vectors, predicted[row_of]) / entity_error[row_of]
        judged = squares[testable[row_of]] if testable.any() else squares
        limit = max(1.2, surprise.unusual_above(judged, ENTITY_DEVIATIONS))
        is_far = squares > limit
        variances = between + within / sizes + floor
        if not within and np.mean((np.bincount(row_of, is_far) > 0) != is_distrusted) < SETTLED:
            break
    coefficients = weights.attribute_vectors(coordinates)
    scaled = (vectors - predicted[row_of]) / np.sqrt(entity_error)[row_of, None]
    return RepairedFit(coefficients, scaled, is_far, is_row_off, limit, between + floor, within)
