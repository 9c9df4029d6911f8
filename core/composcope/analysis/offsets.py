"""Test whether the offsets d_i = b_i - a_i of some pairs of vectors are one direction.

Two pairs are related if they share a vector or a group. A pair's agreement is the cosine of d_i with the sum of the
offsets of all the pairs that are not related to it, and consistency is the mean agreement.

The test and the interval need independent units: sets of pairs, such that no two sets have related pairs. With G_u the
sum of a unit's offsets and S that of all units, agreements follow from the products d_i . S, so flipping a unit's signs
or dropping a unit is cheap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import stdtrit

from composcope.analysis.arrays import (
    Array,
    distinct_rows,
    divide,
    group_means,
    row_chunks,
    row_cosines,
    row_dots,
    unit_rows,
)
from composcope.analysis.shuffles import Stream, generator

FLIPS = 999
TIE = 1e-6  # cosines that are closer than this are of the same vector


@dataclass(frozen=True)
class Offsets:
    agreement: Array  # of each pair
    units: int
    interval: tuple[float, float]  # of their mean, by the jackknife
    p_value: float
    similarity: float  # the mean cosine of a_i and b_i
    unrelated: float  # that of a_i and another pair's b
    hits: float
    hits_with_source: float


def measure_offsets(first: Array, second: Array, seed: int, *groupings: Array) -> Offsets:
    """Measure how consistent the offsets from `first` to `second` are. Each grouping has a code for each pair."""
    offsets, count = second - first, len(first)
    members = _memberships(first, second, groupings)
    others = _mean_of_unrelated(offsets, members)
    agreement = row_cosines(offsets, others)
    codes = independent_units(members)
    units, consistency = _Units(offsets[codes >= 0], codes[codes >= 0]), float(agreement.mean())
    reach = units.jackknife_reach()
    a, b = unit_rows(first), unit_rows(second)
    similarity = row_dots(a, b)
    return Offsets(
        agreement,
        len(units.sums),
        (float(np.maximum(consistency - reach, -1)), float(np.minimum(consistency + reach, 1))),
        units.p_value(seed),
        float(similarity.mean()),
        float((a.sum(axis=0) @ b.sum(axis=0) - similarity.sum()) / (count * (count - 1))),
        *_analogy_hits(first + others, a, b),
    )


def _memberships(first: Array, second: Array, groupings: Sequence[Array]) -> Array:
    """Return a row of labels for each pair: for its two vectors and its groups. Related pairs share a label."""
    labels = list(distinct_rows(np.vstack([first, second]))[1].reshape(2, -1))
    for codes in groupings:
        labels.append(codes + 1 + np.max(labels))
    return np.column_stack(labels)


def _mean_of_unrelated(offsets: Array, members: Array) -> Array:
    means = np.empty(offsets.shape)
    for chunk in row_chunks(len(offsets), len(offsets)):
        is_unrelated = np.ones((len(offsets[chunk]), len(offsets)), dtype=bool)
        for mine, theirs in [(0, 1), (1, 0), *((place, place) for place in range(members.shape[1]))]:
            is_unrelated &= members[chunk, mine, None] != members[:, theirs]
        means[chunk] = divide(is_unrelated @ offsets, is_unrelated.sum(axis=1, keepdims=True))
    return means


def independent_units(members: Array) -> Array:
    """Assign pairs to units that share no label. A pair that would link two units gets -1.

    With one grouping, the units are its groups. With two that are crossed, they are blocks on the grid's diagonal.
    """
    unit_of: dict[int, int] = {}
    codes, count = np.full(len(members), -1), 0
    # Start as many units as possible before any grows. Pairs with rare labels rule out the fewest others.
    order = np.argsort(np.bincount(members.ravel())[members].sum(axis=1), kind="stable")
    for may_join in (False, True):
        for pair in order[codes[order] < 0]:
            labels = members[pair].tolist()
            if len(touched := {unit_of[label] for label in labels if label in unit_of}) <= may_join:
                codes[pair], count = (touched.pop(), count) if touched else (count, count + 1)
                unit_of |= dict.fromkeys(labels, codes[pair])
    return codes


def share_between(offsets: Array, groups: Array) -> float:
    """Estimate the share of the offsets' variance that lies between groups (epsilon squared). Codes start from 0."""
    count, sizes, centred = len(offsets), np.bincount(groups), offsets - offsets.mean(axis=0)
    if not 1 < len(sizes) < count or not (total := np.square(centred).sum()):
        return 0.0
    within = np.square(centred - group_means(centred, groups, len(sizes))[groups]).sum()
    return float(1 - within / (count - len(sizes)) / (total / (count - 1)))


class _Units:
    def __init__(self, offsets: Array, codes: Array) -> None:
        self._offsets, self.codes, self.sizes = offsets, codes, np.bincount(codes)
        self.sums = group_means(offsets, codes, len(self.sizes)) * self.sizes[:, None]
        self._squares, self._with_own = row_dots(offsets, offsets), row_dots(offsets, self.sums[codes])

    def agreement(self, totals: Array, signs: Array | float = 1.0) -> Array:
        """Return cos(s_i d_i, S - s_i G_u) for each row S of `totals` and each pair i."""
        with_units = signs * (totals @ self.sums.T)[:, self.codes]
        others = row_dots(totals, totals)[:, None] - 2 * with_units + row_dots(self.sums, self.sums)[self.codes]
        products = signs * (totals @ self._offsets.T) - self._with_own
        return np.clip(divide(products, np.sqrt(self._squares * np.maximum(others, 0))), -1, 1)

    def p_value(self, seed: int) -> float:
        """Return the share of flips of the units' signs that are at least as consistent. Few units get every flip."""
        if len(self.sums) <= np.log2(FLIPS):
            signs = np.array(list(product([1.0, -1.0], repeat=len(self.sums))))
        else:
            signs = generator(seed, Stream.OFFSETS).choice([-1.0, 1.0], (FLIPS + 1, len(self.sums)))
            signs[0] = 1
        consistencies = self.agreement(signs @ self.sums, signs[:, self.codes]).mean(axis=1)
        return float(np.mean(consistencies >= consistencies[0] - 1e-12))

    def jackknife_reach(self) -> float:
        """Return half the width of the mean agreement's 95% interval, from dropping each unit in turn."""
        count, pairs, means = len(self.sums), len(self.codes), []
        if count < 3:
            return np.nan
        for chunk in row_chunks(count, 16 * pairs):
            is_kept = self.codes != np.arange(count)[chunk, None]
            means.append(self.agreement(self.sums.sum(axis=0) - self.sums[chunk]).mean(axis=1, where=is_kept))
        return float(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(np.concatenate(means))))


def _analogy_hits(guesses: Array, first: Array, second: Array) -> tuple[float, float]:
    """Return how often b_i is the nearest of all the pairs' vectors to its guess: without a_i, and with it."""
    candidates, guesses, hits = np.vstack([first, second]), unit_rows(guesses), []
    for chunk in row_chunks(len(guesses), 4 * len(candidates)):
        cosines, right = guesses[chunk] @ candidates.T, row_dots(guesses[chunk], second[chunk])
        is_nearer = cosines > right[:, None] + TIE
        is_source = first[chunk] @ candidates.T > 1 - TIE
        hits.append(np.c_[~(is_nearer & ~is_source).any(axis=1), ~is_nearer.any(axis=1)])
    without, with_source = np.concatenate(hits).mean(axis=0)
    return float(without), float(with_source)


def offset_arrows(offsets: Array, agreement: Array) -> Array:
    """Lay each offset in a plane at its true length, and at its true angle to the other offsets' mean."""
    along = unit_rows(offsets.mean(axis=0))
    rest = offsets - np.outer(offsets @ along, along)
    across = np.linalg.svd(rest[:: 1 + len(rest) // 500], full_matrices=False)[2][0]  # decides only up or down
    sines = np.sqrt(np.maximum(1 - agreement**2, 0)) * np.where(rest @ across < 0, -1, 1)
    return np.c_[agreement, sines] * np.sqrt(row_dots(offsets, offsets))[:, None]
