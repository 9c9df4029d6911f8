"""Whether surprise goes with another measure, among entities that are not independent.

Members of one combination share their miss, and so do entities that share a word. So the bootstrap resamples whole
groups, and the shuffles move whole groups' means. Their statistic is divided by its standard error, which keeps p close
to right when groups differ in size (DiCiccio and Romano 2017).

A measure can also follow several crossed words in part, as a phrase's mean word frequency does. No grouping covers
that, so the variance is multiplied by Moulton's (1986) factor.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from composcope.analysis.arrays import Array, divide, joint_codes
from composcope.analysis.shuffles import Stream, generator, p_value

MAX_DRAWS, MIN_DRAWS, VALUES_DRAWN = 999, 199, 10_000_000
LEVELS = 1 << 16  # adjusted values are ranked by counting, which is quicker than sorting
MIN_GROUPS = 3
LEAST_INFLATION = 1.1
ROUNDING = 1e-10

Statistic = Callable[[Array], float]  # of each entity's weight


@dataclass(frozen=True)
class Estimate:
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def ranks(values: Array) -> Array:
    return _ranks(_codes(values), np.ones(len(values)))


def associate(
    surprise: Array,
    values: Array,
    covariates: Array,
    groups: Array,
    copies: Array,
    seed: int,
    words: Sequence[Array] = (),
) -> Estimate:
    """AUROC if `values` are booleans, else Spearman's correlation, with `covariates` (there may be none) held fixed.

    `words` has each entity's word in each slot that cuts across the groups.
    """
    groups, x, y, ones = _codes(groups), _codes(values), _codes(surprise), np.ones(len(values))
    basis = _varying(covariates)
    left = _without(np.array([_ranks(x, ones), _ranks(y, ones)]), basis, ones)
    if left[0].var() < ROUNDING:
        return Estimate()
    statistic = _auroc(values, y, basis) if values.dtype == bool else _spearman(x, y, basis)
    if left[1].var() < ROUNDING or groups.max() + 1 < MIN_GROUPS:
        return Estimate(statistic(ones))
    draws = int(np.clip(VALUES_DRAWN // len(values), MIN_DRAWS, MAX_DRAWS))
    low, high = _interval(statistic, groups, np.bincount(groups, left[0] ** 2), draws, seed)
    value, p = statistic(ones), _shuffled(left[0], left[1], groups, copies, draws, seed)
    inflation, freedom = _inflation(left[0], left[1], words)
    if inflation < LEAST_INFLATION:
        return Estimate(value, low, high, p)
    deviations = abs(np.corrcoef(left)[0, 1]) * np.sqrt(len(values) / inflation)
    stretch = np.sqrt(inflation) * special.stdtrit(freedom, 0.975) / special.ndtri(0.975)
    low, high = np.clip(value + stretch * (np.array([low, high]) - value), 0 if values.dtype == bool else -1, 1)
    return Estimate(value, float(low), float(high), max(p, float(2 * special.stdtr(freedom, -deviations))))


def _inflation(x: Array, y: Array, words: Sequence[Array]) -> tuple[float, float]:
    """How many times the words multiply the variance of the sum of x y, and the degrees of freedom of that."""
    terms, freedoms = [], []
    for codes in map(_codes, words):
        sizes, rows = np.bincount(codes), len(codes)
        if 1 < (count := len(sizes)) < rows:
            between = np.square(np.bincount(codes, x)) @ (1 / sizes)
            within, usual_size = (x @ x - between) / (rows - count), (rows - sizes @ sizes / rows) / (count - 1)
            share = np.clip((between / (count - 1) - within) / usual_size / x.var(), 0, 1)
            terms.append(share * max(np.square(np.bincount(codes, y)).sum() / (y @ y) - 1, 0))
            freedoms.append(count - 1)
    inflation = 1 + float(np.sum(terms))
    return inflation, inflation**2 / max(float(np.sum(np.square(terms) / freedoms)), ROUNDING)


def _codes(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _ranks(codes: Array, weights: Array) -> Array:
    """Mid-ranks from -0.5 to 0.5, as if each entity occurred as often as its weight."""
    counts = np.bincount(codes, weights)
    return ((np.cumsum(counts) - counts / 2) / counts.sum() - 0.5)[codes]


def _varying(covariates: Array) -> Array:
    """A row for each covariate that is not constant."""
    return np.ascontiguousarray(covariates[:, np.ptp(covariates, axis=0) > 0].T)


def _slopes(targets: Array, basis: Array, weights: Array) -> Array:
    """Weighted least squares with an intercept. Each row of `targets` and of `basis` is a variable."""
    weighted = (basis - (basis @ weights / weights.sum())[:, None]) * weights
    return targets @ weighted.T @ np.linalg.pinv(weighted @ basis.T, ROUNDING, hermitian=True)


def _without(targets: Array, basis: Array, weights: Array) -> Array:
    """What the basis leaves of ranks."""
    if not len(basis):
        return targets
    left = targets - _slopes(targets, basis, weights) @ basis
    return left - (left @ weights / weights.sum())[:, None]


def _spearman(x: Array, y: Array, basis: Array) -> Statistic:
    def statistic(weights: Array) -> float:
        left = _without(np.array([_ranks(x, weights), _ranks(y, weights)]), basis, weights)
        (first, both), (_, second) = (left * weights) @ left.T / weights.sum()
        return float(both / np.sqrt(first * second)) if min(first, second) > ROUNDING else np.nan

    return statistic


def _auroc(is_high: Array, y: Array, basis: Array) -> Statistic:
    """The covariates' slopes are fitted beside the two values, so that they do not take up the values' difference."""
    with_values, highs = np.vstack([is_high, basis]), is_high.astype(float)

    def statistic(weights: Array) -> float:
        count, total = weights @ highs, weights.sum()
        if count in (0, total):
            return np.nan
        ranked = _ranks(y, weights)
        if len(basis):
            left = ranked - _slopes(ranked, with_values, weights)[1:] @ basis
            levels = (left - left.min()) * (LEVELS / max(np.ptp(left), ROUNDING**0.5))
            ranked = _ranks(np.rint(levels).astype(np.intp), weights)
        return float(0.5 + (weights * highs) @ ranked / count * total / (total - count))

    return statistic


def _interval(statistic: Statistic, groups: Array, influence: Array, draws: int, seed: int) -> tuple[float, float]:
    """Percentiles, moved outwards where few groups decide (Hesterberg's expanded interval)."""
    rng, count = generator(seed, Stream.AGAINST), len(influence)
    picks = (np.bincount(rng.integers(count, size=count), minlength=count).astype(float) for _ in range(draws))
    resampled = np.array([statistic(times[groups]) for times in picks])
    deciding = influence.sum() ** 2 / np.square(influence).sum()
    if deciding < 2 or np.isnan(resampled).mean() > 0.5:
        return np.nan, np.nan
    tail = special.ndtr(np.sqrt(deciding / (deciding - 1)) * special.stdtrit(deciding - 1, 0.025))
    low, high = np.nanquantile(resampled, [tail, 1 - tail])
    return float(low), float(high)


def _shuffled(x: Array, y: Array, groups: Array, copies: Array, draws: int, seed: int) -> float:
    """The sum of x y is a term for each group's means, which are shuffled, and one for each item within its group."""
    rng, sizes = generator(seed, Stream.AGAINST, 1), np.bincount(groups).astype(float)
    x_means, y_sums = np.bincount(groups, x) / sizes, np.bincount(groups, y)
    items = joint_codes(groups, copies)
    within = np.bincount(items, (x - x_means[groups]) * (y - (y_sums / sizes)[groups]))
    group_of = groups[np.unique(items, return_index=True)[1]]
    siblings = np.bincount(group_of)[group_of]
    # Taking away a group's mean uses up one of its items.
    terms = (within * np.sqrt(divide(siblings, siblings - 1)))[siblings > 1]
    spread, y_squares = terms @ terms, y_sums**2

    def studentised(means: Array, inside: float) -> float:
        means = means - means @ sizes / len(x)
        return abs(means @ y_sums + inside) / max(np.sqrt(means**2 @ y_squares + spread), ROUNDING)

    flipped = (2 * (terms @ rng.integers(2, size=len(terms), dtype=np.int8)) - terms.sum() for _ in range(draws))
    null = np.array([studentised(rng.permutation(x_means), inside) for inside in flipped])
    return p_value(studentised(x_means, within[siblings > 1].sum()), null, higher_is_better=True, tolerance=1e-9)
