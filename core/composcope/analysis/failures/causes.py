"""Assign a cause to each entity's miss.

A sum of attributes is judged by the robust refit of `repair.py`, and any other model by its own residuals. The causes
agree with the ranking: every entity that stands out gets one, and none that fits better than expected does.

A cluster grows from a few similar residuals. Each round takes their mean, and adds every residual with a large
projection on it. A member is compared with the mean of the other members, since it would always agree with itself.
"""

import math
from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, divide, group_means, row_chunks, row_dots, unit_rows
from composcope.analysis.design import DesignMatrix
from composcope.analysis.failures.interactions import Interactions, products_of
from composcope.analysis.failures.repair import ENTITY_DEVIATIONS, RepairedFit, outlying_rows, repair
from composcope.analysis.failures.residuals import (
    MAD_TO_DEVIATION,
    WORST_SHARE,
    Residuals,
    effective_dimensions,
    failure_threshold,
    outlier_threshold,
)
from composcope.analysis.shuffles import Stream, sample_rows

CANDIDATES = 500
SEEDS = 32
ROUNDS = 6
MAX_CLUSTERS = 12
MIN_MEMBERS = 4
MEMBER_DEVIATIONS = 3.0
CLUSTER_DEVIATIONS = 4.2  # the far tail of a normal distribution averages about 3.3
LEAST_COSINE = 0.35
CAUSES = (
    "unseen-attribute",
    "interaction",
    "shared-residual",
    "few-examples",
    "whole-combination",
    "idiosyncratic",
    "dragged",
    "fine",
    "untested",
)
MAX_ENTITIES, ENTITIES_FOR_AN_ATTRIBUTE = 5000, 10
SMALL_GROUP = 3
STRONG_GAIN = 15  # above this gain, all of a pair's entities keep it as their cause
NOTABLE = 1.5  # a small group gets a cause if its error is this many times a typical row's
MENDED = 2 / 3  # an entity is "dragged" if the repaired fit leaves less than this share of its error
AGREEMENT = 0.5  # a combination misses as a whole if its members have this share of their error in common


@dataclass(frozen=True)
class Cluster:
    members: Array
    direction: Array  # of unit length
    least_projection: float
    least_cosine: float

    def contains(self, residuals: Array) -> Array:
        """Test whether residuals that were not used to find the cluster belong to it."""
        along = residuals @ self.direction
        return (along > self.least_projection) & (along > self.least_cosine * np.sqrt(row_dots(residuals, residuals)))


def find_clusters(residuals: Array, combinations: Array) -> list[Cluster]:
    """Find disjoint clusters, the strongest first. Scale `residuals` so that an ordinary one has length about 1."""
    if len(residuals) < 3 * MIN_MEMBERS:
        return []
    vectors = residuals.astype(np.float32)
    squares = row_dots(vectors, vectors)
    lengths = np.sqrt(squares)
    typical = max(float(np.median(lengths)), 0.5)
    members = _seeds(vectors, lengths)
    for _ in range(ROUNDS):
        members = members[members.sum(axis=1) > 1]
        sums = members.astype(np.float32) @ vectors
        products, total = sums @ vectors.T, row_dots(sums, sums)[:, None]
        without_own = np.sqrt(np.maximum(total + members * (squares - 2 * products), 0))
        along = divide(products - members * squares, without_own)
        centre = np.median(along, axis=1, keepdims=True)
        deviation = MAD_TO_DEVIATION * np.median(np.abs(along - centre), axis=1, keepdims=True)
        deviation = np.maximum(deviation, 0.5 / np.sqrt(vectors.shape[1]))
        height = (along * members).sum(axis=1, keepdims=True) / members.sum(axis=1, keepdims=True) - centre
        least = centre + np.maximum(MEMBER_DEVIATIONS * deviation, height / 2)
        least_cosine = np.clip(2.5 * deviation / typical, LEAST_COSINE, 0.8)
        members = (along > least) & (along > least_cosine * lengths)

    # Some of the many small groups agree by chance, so a small cluster needs stronger evidence.
    needed = CLUSTER_DEVIATIONS + 3 / np.maximum(members.sum(axis=1), 1)
    is_apart = height[:, 0] > needed * deviation[:, 0]
    taken = np.zeros(len(vectors), dtype=bool)
    sizes = np.bincount(combinations)
    found: list[Cluster] = []
    for c in np.argsort(-members.sum(axis=1) * height[:, 0] ** 2, kind="stable"):
        fresh = np.flatnonzero(members[c] & ~taken)
        if not is_apart[c] or len(fresh) < max(MIN_MEMBERS, members[c].sum() / 2):
            continue
        # A cluster that is mostly one combination is reported as that combination's miss instead.
        counts = np.bincount(combinations[fresh])
        if counts.max() > 0.75 * len(fresh) and counts.max() > sizes[counts.argmax()] / 2:
            continue
        taken[fresh] = True
        found.append(Cluster(fresh, unit_rows(sums[c]), float(least[c, 0]), float(least_cosine[c, 0])))
    return found[:MAX_CLUSTERS]


def _seeds(vectors: Array, lengths: Array) -> Array:
    """Choose dissimilar starting clusters, each a large residual and its neighbours. Return a mask for each."""
    large = np.argsort(-lengths, kind="stable")[:CANDIDATES]
    units = vectors * divide(np.ones(()), lengths).astype(np.float32)[:, None]
    cosines = units[large] @ units.T
    among_large, rows = cosines[:, large], np.arange(len(large))
    closest = np.empty((len(large), MIN_MEMBERS), dtype=np.intp)
    for place in range(MIN_MEMBERS):  # for so few neighbours, this is faster than np.argpartition
        closest[:, place] = cosines.argmax(axis=1)
        tightness = cosines[rows, closest[:, place]]
        cosines[rows, closest[:, place]] = -np.inf
    seeds: list[int] = []
    is_open = np.ones(len(large), dtype=bool)
    for i in np.argsort(-tightness * np.sqrt(lengths[large]), kind="stable"):
        if is_open[i] and len(seeds) < SEEDS:
            seeds.append(i)
            is_open &= among_large[i] < 0.75 * tightness[i]
    members = np.zeros((len(seeds), len(vectors)), dtype=bool)
    np.put_along_axis(members, closest[seeds], True, axis=1)
    return members


@dataclass(frozen=True)
class Causes:
    """The cause of each miss. Each array has an entry for every entity."""

    cause: Array  # positions in CAUSES
    interaction_of: Array  # a position in interactions.found, or -1
    cluster_of: Array  # the cluster's number, from the largest, or -1
    interactions: Interactions


def diagnose(residuals: Residuals, seed: int, *, is_sum: bool) -> Causes:
    """Assign a cause to every entity. `is_sum` says whether the model adds up a vector for each attribute."""
    design, sample = residuals.design, _sample(residuals, seed)
    fit = repair(residuals, sample) if is_sum else None
    interactions = fit.interactions if fit else Interactions([], np.empty((0, 2), dtype=int), np.empty(0))
    scaled = fit.scaled if fit else _own_scaled(residuals, sample)
    interaction_of = _interaction_of(design, interactions)
    is_unseen = residuals.per_entity(residuals.leverage) == 1
    is_ranked = (design.row_of >= 0) & ~is_unseen
    is_open = is_ranked & (interaction_of < 0)

    cluster_of, searched = np.full(len(is_open), -1), sample[is_open[sample]]
    clusters = find_clusters(scaled[is_open[sample]], design.combination_of[searched])
    for position, cluster in enumerate(clusters):
        cluster_of[searched[cluster.members]] = position
    squares, errors = np.zeros((2, len(is_open)))
    squares[sample], errors[sample] = row_dots(scaled, scaled), fit.errors if fit else 0
    rest = np.setdiff1d(np.flatnonzero(is_open), sample)
    for chunk in row_chunks(len(rest), 4 * scaled.shape[1]):
        entities = rest[chunk]
        if fit:
            others = fit.misses(residuals, entities) / np.sqrt(fit.between + fit.within)
            squares[entities] = row_dots(others, others)
            errors[entities] = squares[entities] * (fit.between + fit.within)
        else:
            others = _own_scaled(residuals, entities)
        cluster_of[entities] = _first_containing(clusters, others)

    stands_out, is_off, is_row_off, is_few = np.zeros((4, len(is_open)), dtype=bool)
    if (judged := is_ranked[sample]).any():
        dimensions = effective_dimensions(scaled[judged])
        is_off = stands_out = residuals.surprise > failure_threshold(
            residuals.surprise[is_ranked], ENTITY_DEVIATIONS, dimensions
        )
        if fit:
            ordinary = max(1.2, failure_threshold(squares[sample[judged]], ENTITY_DEVIATIONS - 1, dimensions))
            is_off = stands_out & ((squares > ordinary) | (errors > MENDED * residuals.squared_error))
            is_off[sample] |= squares[sample] > fit.limit
            is_row_off = np.isin(design.row_of, design.row_of[sample[fit.is_row_off]])
            is_few = (residuals.per_entity(_small_groups(residuals, fit)) == 1) & ~(is_off | is_row_off)
        else:
            ratios = residuals.row_error / residuals.expected.row_error
            is_row_off = residuals.per_entity(outlying_rows(ratios, residuals.leverage != 1, design.sizes)) == 1
    together = _missing_together(design.combination_of[sample], scaled, is_off[sample])

    misses = residuals.surprise >= 1
    conditions = {
        "untested": design.row_of < 0,
        "unseen-attribute": is_unseen,
        "interaction": misses & (interaction_of >= 0),
        "shared-residual": misses & (cluster_of >= 0),
        "few-examples": is_few,
        "whole-combination": misses & (is_row_off | np.isin(design.combination_of, together)),
        "idiosyncratic": misses & is_off,
        "dragged": stands_out,
    }
    cause = np.select(list(conditions.values()), [CAUSES.index(name) for name in conditions], CAUSES.index("fine"))
    gains = np.array([*(each.gain for each in interactions.found), 0])[interaction_of]
    cause[_merely_uneven(residuals.surprise, cause, is_ranked, is_exempt=is_few | (gains >= STRONG_GAIN))] = (
        CAUSES.index("fine")
    )
    by_size = np.argsort(-np.bincount(cluster_of + 1, minlength=len(clusters) + 1)[1:], kind="stable")
    return Causes(cause, interaction_of, np.append(np.argsort(by_size), -1)[cluster_of], interactions)


def _merely_uneven(surprise: Array, cause: Array, is_ranked: Array, is_exempt: Array) -> Array:
    """Return the entities whose cause should be dropped, as they are neither outliers nor in the worst tenth.

    Words with similar meanings have similar residuals, so on real vectors most misses belong to some cluster.
    """
    blamed = np.flatnonzero(is_ranked & (surprise >= 1) & (cause != CAUSES.index("fine")))
    beyond = blamed[np.argsort(-surprise[blamed], kind="stable")][math.ceil(WORST_SHARE * is_ranked.sum()) :]
    beyond = beyond[~is_exempt[beyond]]
    return (
        beyond[surprise[beyond] <= outlier_threshold(surprise[is_ranked], ENTITY_DEVIATIONS)] if len(beyond) else beyond
    )


def _own_scaled(residuals: Residuals, entities: Array) -> Array:
    expected = residuals.expected.entity_error[residuals.design.row_of[entities]]
    return residuals.vectors(entities) / np.sqrt(expected)[:, None]


def _interaction_of(design: DesignMatrix, interactions: Interactions) -> Array:
    """Return the index of each entity's interaction, or -1. Pairs that give the same fit count as one."""
    by_row = np.full(design.rows, -1)
    for position, each in reversed(list(enumerate(interactions.found))):
        by_row[products_of(design.attributes.values, np.array([each.pair, *each.alike])).nonzero()[0]] = position
    return np.where(design.row_of >= 0, by_row[design.row_of], -1)


def _missing_together(combinations: Array, scaled: Array, is_off: Array) -> Array:
    """Find the combinations in which most members are outliers, in much the same direction."""
    off, members = np.bincount(combinations, is_off), np.bincount(combinations)
    chosen = np.flatnonzero((off > 1) & (2 * off > members))
    if not len(chosen):
        return chosen
    is_inside = np.isin(combinations, chosen)
    vectors, group, sizes = scaled[is_inside], np.searchsorted(chosen, combinations[is_inside]), members[chosen]
    means, squares = group_means(vectors, group, len(chosen)), np.bincount(group, row_dots(vectors, vectors)) / sizes
    return chosen[(sizes * row_dots(means, means) - squares) / (sizes - 1) > AGREEMENT * squares]


def sample_size(design: DesignMatrix) -> int:
    """Return the number of entities to sample, which must be enough to refit every attribute."""
    return max(MAX_ENTITIES, ENTITIES_FOR_AN_ATTRIBUTE * design.attributes.shape[1])


def _sample(residuals: Residuals, seed: int) -> Array:
    """Return all the entities or, in a large study, a seeded sample that includes the most surprising."""
    tested, most = residuals.tested, sample_size(residuals.design)
    if len(tested) <= most:
        return tested
    worst = tested[np.argsort(-residuals.surprise[tested], kind="stable")[: most // 20]]
    return np.union1d(worst, tested[sample_rows(len(tested), most - len(worst), seed, Stream.CAUSES)])


def _first_containing(clusters: list[Cluster], scaled: Array) -> Array:
    admitted = np.array([np.zeros(len(scaled), dtype=bool), *(cluster.contains(scaled) for cluster in clusters)])
    return admitted.argmax(axis=0) - 1


def _small_groups(residuals: Residuals, fit: RepairedFit) -> Array:
    """Flag the rows that have few members, and whose large error is what so few members would give."""
    sizes = residuals.design.sizes
    usual_size = np.median(np.repeat(sizes, sizes))
    notable = NOTABLE * (fit.between + fit.within / usual_size)
    is_small = (sizes <= SMALL_GROUP) & (2 * sizes <= usual_size)
    return is_small & (fit.between + fit.within / sizes > notable) & (residuals.row_error > notable)
