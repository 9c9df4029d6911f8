"""Whether the offsets d_i = b_i - a_i of some pairs of vectors are one direction.

Pairs that are not independent form a unit u, whose offsets sum to G_u. Most units are one pair. A pair's agreement is
the cosine of d_i with the sum of the other units' offsets, S - G_u, and consistency is the mean agreement. It follows
from the products d_i . S, so flipping a unit's signs or dropping a unit is cheap.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from composcope.analysis.arrays import Array, distinct_rows, divide, group_means, row_chunks, row_dots, unit_rows
from composcope.analysis.design import linked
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


def measure_offsets(first: Array, second: Array, seed: int, groups: Array | None = None) -> Offsets:
    """Measure how consistent the offsets from `first` to `second` are.

    Pairs that repeat, or that have the same code in `groups`, are held out together and have their signs flipped
    together.
    """
    offsets, count = second - first, len(first)
    repeats = distinct_rows(np.c_[np.minimum(first, second), np.maximum(first, second)])[1]
    units = _Units(offsets, repeats if groups is None else linked(repeats, groups))
    total = offsets.sum(axis=0)
    agreement = units.agreement(total[None])[0]
    consistency, reach = float(agreement.mean()), units.jackknife_reach()
    signs = generator(seed, Stream.OFFSETS).choice([-1.0, 1.0], (FLIPS, len(units.sums)))
    flipped = units.agreement(signs @ units.sums, signs[:, units.codes]).mean(axis=1)
    a, b = unit_rows(first), unit_rows(second)
    similarity = row_dots(a, b)
    others = (total - units.sums) / np.maximum(count - units.sizes, 1)[:, None]
    return Offsets(
        agreement,
        len(units.sums),
        (max(consistency - reach, -1), min(consistency + reach, 1)),
        (1 + np.count_nonzero(flipped >= consistency - 1e-12)) / (FLIPS + 1),
        float(similarity.mean()),
        float((a.sum(axis=0) @ b.sum(axis=0) - similarity.sum()) / (count * (count - 1))),
        *_analogy_hits(first + others[units.codes], a, b),
    )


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
