"""Errors in proportion to what leverage and group size alone would give.

With variance s2 within combinations and t2 between them, row j's vector has variance v_j = t2 + s2 / n_j, and
the prediction sum_j w_ij u_j has variance sum_j w_ij^2 v_j. The expected squared error is that plus v_i for the
row, and that plus t2 + s2 for one of its entities. Failures must not inflate s2 and t2, so medians estimate both.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.stats import chi2

from composcope.analysis.arrays import Array, unit_rows
from composcope.analysis.models.base import HeldOut, WithLeverage

MAD_TO_DEVIATION = 1.4826
FEWEST_OF_A_LENGTH = 40
WORST_SHARE = 0.1  # of the entities: no more stand out merely because errors spread widely
NOISE_TAIL = 0.01
LEAST_OF_THE_WORST, NEVER_ORDINARY = 1.25, 3.0  # times the expected error
ROUNDING = 1e-12  # of the vectors' squared length: smaller errors are float32 noise


@dataclass(frozen=True)
class Expected:
    within: float  # s2
    between: float  # t2
    row_error: Array
    entity_error: Array  # of an entity in each row


def cube_root_scale(squares: Array) -> tuple[float, float]:
    """Robust centre and deviation of cube roots, which are near normal for sums of squares."""
    roots = np.cbrt(squares)
    centre = float(np.median(roots))
    return centre, MAD_TO_DEVIATION * float(np.median(np.abs(roots - centre)))


def robust_mean(squares: Array) -> float:
    centre, deviation = cube_root_scale(squares)
    return centre**3 + 3 * centre * min(deviation, 0.6 * centre) ** 2


def unusual_above(squares: Array, deviations: float) -> float:
    """In logarithms, since noise that is stronger in some directions has a longer tail than cube roots allow for."""
    logs = np.log(np.maximum(squares, 1e-300))
    centre = np.median(logs)
    return float(np.exp(min(centre + deviations * MAD_TO_DEVIATION * np.median(np.abs(logs - centre)), 700)))


def effective_dimensions(residuals: Array) -> float:
    """The dimensions of an even noise whose vectors would be as nearly orthogonal as these."""
    units = unit_rows(residuals[:: 1 + len(residuals) // 400])
    squares = np.square(units @ units.T)[np.triu_indices(len(units), 1)]
    typical = float(np.median(squares)) / chi2.median(1) if len(squares) else 1.0
    return float(np.clip(1 / max(typical, 1e-9), 1, residuals.shape[1]))


def standing_out_above(ratios: Array, deviations: float, dimensions: float) -> float:
    """Unusual among these ratios to the expected error, or among the worst and more than noise would give."""
    by_noise = np.clip(chi2.isf(NOISE_TAIL, dimensions) / dimensions, LEAST_OF_THE_WORST, NEVER_ORDINARY)
    by_rank = np.quantile(ratios, 1 - WORST_SHARE)
    return float(max(1, min(unusual_above(ratios, deviations), max(by_noise, by_rank))))


def within_variance(squared_spread: Array, sizes: Array) -> float:
    """From each entity's squared distance to its row's mean, and the size of that row."""
    shared = sizes > 1
    return robust_mean(squared_spread[shared] * sizes[shared] / (sizes[shared] - 1)) if shared.any() else 0.0


def between_variance(errors: Array, per_between: Array, from_within: Array) -> float:
    """The t2 at which errors are typically what t2 * per_between + from_within expects. `from_within` is > 0."""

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
    """`energy` is the mean squared length of a vector. Without known weights, only group size counts."""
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
    """The median error of the entities of about each row's length. Lengths are pooled until they have enough."""
    values, counts = np.unique(lengths[row_of], return_counts=True)
    pools, pool, size = np.zeros(len(values), dtype=int), 0, 0
    for position, (count, left) in enumerate(zip(counts, np.cumsum(counts[::-1])[::-1], strict=True)):
        if min(size, left) >= FEWEST_OF_A_LENGTH:
            pool, size = pool + 1, 0
        pools[position], size = pool, size + count
    pool_of = pools[np.searchsorted(values, lengths)]
    medians = np.array([np.median(squared_error[pool_of[row_of] == each]) for each in range(pool + 1)])
    expected = medians[pool_of] + max(ROUNDING * energy, np.finfo(float).tiny)
    row_error = np.maximum(expected - within, expected / 10) + within / np.bincount(row_of)
    return Expected(within, max(float(np.median(expected)) - within, 0), row_error, expected)
