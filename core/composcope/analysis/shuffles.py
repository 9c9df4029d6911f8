"""Seeded permutations, and permutation p-values."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from composcope.analysis.arrays import Array, divide, joint_codes

ALPHA = 0.05
MAX_CACHED_ROWS = 2048


class Stream(IntEnum):
    """Independent random streams derived from one seed. Published results depend on these numbers: never reuse one."""

    ENTITIES = 1
    COMBINATIONS = 2
    MATCHED = 3
    FOLDS = 4
    PROJECTION = 5
    QUERIES = 6
    BOOTSTRAP = 7
    BASELINES = 8
    WORDS = 9
    CAUSES = 10
    GRAPH_SPLIT = 11
    GRAPH_EPOCH = 12
    NARROWING = 13
    SIGNS = 14
    COPIES = 15
    AGAINST = 17
    ORDER = 18
    SYNTAX_SPLIT = 20
    SYNTAX_WRONG = 21
    SYNTAX_START = 22
    SYNTAX_EPOCH = 23
    SYNTAX_PROBE = 24
    SYNTAX_GRAMMAR = 25
    UNITS = 26
    OFFSETS = 27


def generator(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, int(stream), index])


def sample_rows(rows: int, limit: int, seed: int, stream: Stream) -> Array:
    """Return all row indices if there are at most `limit`, else a seeded, sorted sample of that many."""
    if rows <= limit:
        return np.arange(rows)
    return np.sort(generator(seed, stream).choice(rows, limit, replace=False))


def _permutation(seed: int, stream: Stream, index: int, rows: int) -> Array:
    return generator(seed, stream, index).permutation(rows)


@lru_cache(maxsize=4096)
def _cached_permutation(seed: int, stream: Stream, index: int, rows: int) -> Array:
    """Cache small permutations: seeding takes a quarter of a shuffle's time, and most settings keep the seed."""
    return _permutation(seed, stream, index, rows).astype(np.uint16)


@dataclass(frozen=True)
class Shuffler:
    """Draws permutations that move rows only within their stratum.

    Each shuffle has its own generator, so shuffle 57 is the same in a run of 99 or of 9,999, however they are batched.
    """

    strata: Array
    seed: int
    stream: Stream
    kinds: Array | None = None  # rows of one kind have the same attributes, so swapping them changes nothing

    def draw(self, start: int, stop: int) -> Array:
        rows = len(self.strata)
        orders = np.empty((stop - start, rows), dtype=np.intp)
        permutation = _cached_permutation if rows <= MAX_CACHED_ROWS else _permutation
        for order, index in zip(orders, range(start, stop), strict=True):
            order[:] = permutation(self.seed, self.stream, index, rows)
        if self.strata.min() < self.strata.max():
            places = np.argsort(self.strata, kind="stable")
            for order in orders:
                order[places] = order[np.argsort(self.strata[order], kind="stable")]
        return orders

    @property
    def can_reach_alpha(self) -> bool:
        """Return whether there are enough distinct permutations for any result to be significant."""
        distinct = _log_rearrangements(self.strata)
        if self.kinds is not None:
            distinct -= _log_rearrangements(joint_codes(self.strata, self.kinds))
        return bool(distinct >= np.log(1 / ALPHA) - 1e-6)


class UnitShuffler:
    """Shuffles whole units among those of the same size and block, and also the entities within each unit."""

    def __init__(self, units: Array, blocks: Array, seed: int, kinds: Array) -> None:
        self._units = units = joint_codes(units, blocks)
        first, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
        self._starts, self._places = np.cumsum(sizes) - sizes, np.empty(len(units), dtype=np.intp)
        self._places[np.argsort(units, kind="stable")] = np.arange(len(units)) - np.repeat(self._starts, sizes)
        self._among = Shuffler(joint_codes(sizes, blocks[first]), seed, Stream.UNITS, kinds[first])
        self._within = Shuffler(units, seed, Stream.ENTITIES, kinds)

    def draw(self, start: int, stop: int) -> Array:
        members = np.argsort(self._units, kind="stable")
        moved = members[self._starts[self._among.draw(start, stop)[:, self._units]] + self._places]
        return np.take_along_axis(self._within.draw(start, stop), moved, axis=1)

    @property
    def can_reach_alpha(self) -> bool:
        return self._among.can_reach_alpha or self._within.can_reach_alpha


def _log_rearrangements(strata: Array) -> float:
    return float(gammaln(np.unique(strata, return_counts=True)[1] + 1).sum())


def p_value(observed: float, null: Array, *, higher_is_better: bool, tolerance: float) -> float:
    """Return (b + 1) / (B + 1), where b of the B shuffles score at least as well. Undefined input gives NaN."""
    if not len(null) or not np.isfinite(observed) or not np.isfinite(null).all():
        return float("nan")
    advantage = null - observed if higher_is_better else observed - null
    return float((np.count_nonzero(advantage >= -tolerance) + 1) / (len(null) + 1))


def step_down(values: Array, p_values: Array) -> Array:
    """Correct p-values by Westfall and Young's max-T. Each row of `values` is a test's statistic, then its shuffles.

    Higher is better. Each test is compared with the best of itself and all weaker tests under the same shuffle, so
    near-identical tests, such as neighbouring layers, cost little. Holm's method would need more shuffles than tests.
    """
    corrected = np.full(len(values), np.nan)
    usable = np.flatnonzero(np.isfinite(values).all(axis=1) & np.isfinite(p_values))
    values = values[usable]
    scores = divide(values - values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True))
    order = np.argsort(scores[:, 0], kind="stable")
    best = np.maximum.accumulate(scores[order], axis=0)
    each = np.maximum((best >= scores[order, :1] - 1e-9).mean(axis=1), p_values[usable][order])
    corrected[usable[order]] = np.maximum.accumulate(each[::-1])[::-1]
    return corrected
