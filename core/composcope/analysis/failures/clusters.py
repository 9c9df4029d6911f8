"""Entities that miss in the same direction, as they would if they shared an attribute that nobody listed.

A cluster grows from a seed: take the mean residual of its members, and admit whatever lies far along it. A
member is always judged against the mean of the others, because in many dimensions any vector lies far along itself.
"""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, divide, row_dots, unit_rows
from composcope.analysis.failures.surprise import MAD_TO_DEVIATION

CANDIDATES = 500
SEEDS = 32
ROUNDS = 6
MOST_CLUSTERS = 12
FEWEST_MEMBERS = 4
MEMBER_DEVIATIONS = 3.0
CLUSTER_DEVIATIONS = 4.2  # the far tail of a normal distribution averages about 3.3
LEAST_COSINE = 0.35


@dataclass(frozen=True)
class Cluster:
    members: Array
    direction: Array  # of unit length
    least_projection: float
    least_cosine: float

    def admits(self, residuals: Array) -> Array:
        """For residuals that took no part in finding the cluster."""
        along = residuals @ self.direction
        return (along > self.least_projection) & (along > self.least_cosine * np.sqrt(row_dots(residuals, residuals)))


def find_clusters(residuals: Array, combinations: Array) -> list[Cluster]:
    """Disjoint clusters, strongest first. `residuals` are scaled so that an ordinary one has length about 1."""
    if len(residuals) < 3 * FEWEST_MEMBERS:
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

    # Among so many small groups, some agree by chance, so the smaller a cluster the clearer it must be.
    needed = CLUSTER_DEVIATIONS + 3 / np.maximum(members.sum(axis=1), 1)
    is_apart = height[:, 0] > needed * deviation[:, 0]
    taken = np.zeros(len(vectors), dtype=bool)
    sizes = np.bincount(combinations)
    found: list[Cluster] = []
    for c in np.argsort(-members.sum(axis=1) * height[:, 0] ** 2, kind="stable"):
        fresh = np.flatnonzero(members[c] & ~taken)
        if not is_apart[c] or len(fresh) < max(FEWEST_MEMBERS, members[c].sum() / 2):
            continue
        # Most of one combination, with little else, is that combination's own miss.
        counts = np.bincount(combinations[fresh])
        if counts.max() > 0.75 * len(fresh) and counts.max() > sizes[counts.argmax()] / 2:
            continue
        taken[fresh] = True
        found.append(Cluster(fresh, unit_rows(sums[c]), float(least[c, 0]), float(least_cosine[c, 0])))
    return found[:MOST_CLUSTERS]


def _seeds(vectors: Array, lengths: Array) -> Array:
    """Seeds x entities: large residuals with their closest neighbours, no two seeds alike."""
    large = np.argsort(-lengths, kind="stable")[:CANDIDATES]
    units = vectors * divide(np.ones(()), lengths).astype(np.float32)[:, None]
    cosines = units[large] @ units.T
    among_large, rows = cosines[:, large], np.arange(len(large))
    closest = np.empty((len(large), FEWEST_MEMBERS), dtype=np.intp)
    for place in range(FEWEST_MEMBERS):  # for so few, quicker than a partition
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
