"""Whether the offsets d_i = b_i - a_i of some pairs of vectors are one direction.

A pair's agreement is the cosine of d_i with the sum of the other offsets, S - d_i, and consistency is the mean
agreement. Both follow from the products d_i . S and the lengths |d_i|, so flipping signs or dropping a pair is cheap.
"""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, distinct_rows, divide, row_chunks, row_dots, unit_rows
from composcope.analysis.interaction_test import TWO_SIDED_95
from composcope.analysis.shuffles import Stream, generator

FLIPS = 999
TIE = 1e-6  # cosines that are closer than this are of the same vector


@dataclass(frozen=True)
class Offsets:
    agreement: Array  # of each pair
    interval: tuple[float, float]  # of their mean, by the jackknife
    p_value: float
    similarity: float  # the mean cosine of a_i and b_i
    unrelated: float  # that of a_i and another pair's b
    hits: float
    hits_with_source: float


def measure_offsets(first: Array, second: Array, seed: int) -> Offsets:
    offsets, count = second - first, len(first)
    squares, total = row_dots(offsets, offsets), offsets.sum(axis=0)
    agreement = _agreement(offsets @ total, squares, total @ total)
    consistency, reach = float(agreement.mean()), TWO_SIDED_95 * _jackknife_error(offsets)
    # Pairs that repeat are not independent, so they are flipped together.
    units = distinct_rows(np.c_[np.minimum(first, second), np.maximum(first, second)])[1]
    signs = generator(seed, Stream.OFFSETS).choice([-1.0, 1.0], (FLIPS, units.max() + 1))[:, units]
    sums = signs @ offsets
    flipped = _agreement(signs * (sums @ offsets.T), squares, row_dots(sums, sums)[:, None]).mean(axis=1)
    a, b = unit_rows(first), unit_rows(second)
    similarity = row_dots(a, b)
    return Offsets(
        agreement,
        (max(consistency - reach, -1), min(consistency + reach, 1)),
        (1 + np.count_nonzero(flipped >= consistency - 1e-12)) / (FLIPS + 1),
        float(similarity.mean()),
        float((a.sum(axis=0) @ b.sum(axis=0) - similarity.sum()) / (count * (count - 1))),
        *_analogy_hits(first + (total - offsets) / (count - 1), a, b),
    )


def _agreement(products: Array, squares: Array, total_square: Array | float) -> Array:
    """Return cos(d_i, S - d_i) from d_i . S, |d_i|^2 and |S|^2."""
    others = np.maximum(total_square - 2 * products + squares, 0)
    return divide(products - squares, np.sqrt(squares * others))


def _jackknife_error(offsets: Array) -> float:
    count, squares, means = len(offsets), row_dots(offsets, offsets), []
    for chunk in row_chunks(count, 8 * count):
        sums = offsets.sum(axis=0) - offsets[chunk]
        agreement = _agreement(sums @ offsets.T, squares, row_dots(sums, sums)[:, None])
        means.append((agreement.sum(axis=1) - agreement[:, chunk].diagonal()) / (count - 1))
    return float(np.sqrt((count - 1) * np.var(np.concatenate(means))))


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
