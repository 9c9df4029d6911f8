"""Test whether surprise is associated with another measure, when the entities are not independent.

Entities in one combination have correlated residuals, and so do entities that share a word. The bootstrap therefore
resamples whole groups, and the permutation test shuffles the groups' means. The permutation statistic is divided by its
standard error, which keeps the p-value close to correct when groups differ in size (DiCiccio and Romano 2017).

A measure can also depend partly on several crossed words, as a phrase's mean word frequency does. No single grouping
accounts for that, so the variance is multiplied by Moulton's (1986) factor.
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
MIN_INFLATION = 1.1
ROUNDING = 1e-10

Statistic = Callable[[Array], float]  # takes each entity's weight in a resample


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
    """Estimate the association of surprise with `values`, holding `covariates` fixed. There may be no covariates.

    The statistic is the AUROC if `values` are booleans, and otherwise Spearman's correlation. `words` has one array for
    each slot that cuts across the groups, which gives each entity's word in that slot.
    """
    groups, x, y, ones = _codes(groups), _codes(values), _codes(surprise), np.ones(len(values))
    basis = _varying(covariates)
    residuals = _residualise(np.array([_ranks(x, ones), _ranks(y, ones)]), basis, ones)
    if residuals[0].var() < ROUNDING:
        return Estimate()
    statistic = _auroc(values, y, basis) if values.dtype == bool else _spearman(x, y, basis)
    if residuals[1].var() < ROUNDING or groups.max() + 1 < MIN_GROUPS:
        return Estimate(statistic(ones))
    draws = int(np.clip(VALUES_DRAWN // len(values), MIN_DRAWS, MAX_DRAWS))
    low, high = _interval(statistic, groups, np.bincount(groups, residuals[0] ** 2), draws, seed)
    value, p = statistic(ones), _permutation_p(residuals[0], residuals[1], groups, copies, draws, seed)
    inflation, freedom = _inflation(residuals[0], residuals[1], words)
    if inflation < MIN_INFLATION:
        return Estimate(value, low, high, p)
    deviations = abs(np.corrcoef(residuals)[0, 1]) * np.sqrt(len(values) / inflation)
    stretch = np.sqrt(inflation) * special.stdtrit(freedom, 0.975) / special.ndtri(0.975)
    low, high = np.clip(value + stretch * (np.array([low, high]) - value), 0 if values.dtype == bool else -1, 1)
    return Estimate(value, float(low), float(high), max(p, float(2 * special.stdtr(freedom, -deviations))))


def _inflation(x: Array, y: Array, words: Sequence[Array]) -> tuple[float, float]:
    """Return the factor by which shared words inflate the variance of the sum of x y, and its degrees of freedom."""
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
    """Return mid-ranks from -0.5 to 0.5, as if each entity occurred as many times as its weight."""
    counts = np.bincount(codes, weights)
    return ((np.cumsum(counts) - counts / 2) / counts.sum() - 0.5)[codes]


def _varying(covariates: Array) -> Array:
    """Drop the constant covariates, and return the rest with one row for each."""
    return np.ascontiguousarray(covariates[:, np.ptp(covariates, axis=0) > 0].T)


def _slopes(targets: Array, basis: Array, weights: Array) -> Array:
    """Fit weighted least squares with an intercept. Each row of `targets` and of `basis` is a variable."""
    weighted = (basis - (basis @ weights / weights.sum())[:, None]) * weights
    return targets @ weighted.T @ np.linalg.pinv(weighted @ basis.T, ROUNDING, hermitian=True)


def _residualise(targets: Array, basis: Array, weights: Array) -> Array:
    """Regress the basis out of the ranks in `targets`, and return the residuals."""
    if not len(basis):
        return targets
    residuals = targets - _slopes(targets, basis, weights) @ basis
    return residuals - (residuals @ weights / weights.sum())[:, None]


def _spearman(x: Array, y: Array, basis: Array) -> Statistic:
    def statistic(weights: Array) -> float:
        residuals = _residualise(np.array([_ranks(x, weights), _ranks(y, weights)]), basis, weights)
        (first, both), (_, second) = (residuals * weights) @ residuals.T / weights.sum()
        return float(both / np.sqrt(first * second)) if min(first, second) > ROUNDING else np.nan

    return statistic


def _auroc(is_high: Array, y: Array, basis: Array) -> Statistic:
    """Build the adjusted AUROC statistic.

    The group indicator is fitted together with the covariates, so that their slopes do not absorb the difference
    between the two groups.
    """
    with_values, highs = np.vstack([is_high, basis]), is_high.astype(float)

    def statistic(weights: Array) -> float:
        count, total = weights @ highs, weights.sum()
        if count in (0, total):
            return np.nan
        ranked = _ranks(y, weights)
        if len(basis):
            residuals = ranked - _slopes(ranked, with_values, weights)[1:] @ basis
            levels = (residuals - residuals.min()) * (LEVELS / max(np.ptp(residuals), ROUNDING**0.5))
            ranked = _ranks(np.rint(levels).astype(np.intp), weights)
        return float(0.5 + (weights * highs) @ ranked / count * total / (total - count))

    return statistic


def _interval(statistic: Statistic, groups: Array, influence: Array, draws: int, seed: int) -> tuple[float, float]:
    """Return a percentile bootstrap interval, widened if few groups dominate (Hesterberg's expanded interval)."""
    rng, count = generator(seed, Stream.AGAINST), len(influence)
    picks = (np.bincount(rng.integers(count, size=count), minlength=count).astype(float) for _ in range(draws))
    resampled = np.array([statistic(times[groups]) for times in picks])
    effective_groups = influence.sum() ** 2 / np.square(influence).sum()
    if effective_groups < 2 or np.isnan(resampled).mean() > 0.5:
        return np.nan, np.nan
    tail = special.ndtr(
        np.sqrt(effective_groups / (effective_groups - 1)) * special.stdtrit(effective_groups - 1, 0.025)
    )
    low, high = np.nanquantile(resampled, [tail, 1 - tail])
    return float(low), float(high)


def _permutation_p(x: Array, y: Array, groups: Array, copies: Array, draws: int, seed: int) -> float:
    """Return the permutation p-value for the sum of x y.

    The sum has a term for each group's means, which are shuffled, and a term for each item within its group, whose sign
    is flipped at random.
    """
    rng, sizes = generator(seed, Stream.AGAINST, 1), np.bincount(groups).astype(float)
    x_means, y_sums = np.bincount(groups, x) / sizes, np.bincount(groups, y)
    items = joint_codes(groups, copies)
    within = np.bincount(items, (x - x_means[groups]) * (y - (y_sums / sizes)[groups]))
    group_of = groups[np.unique(items, return_index=True)[1]]
    items_in_group = np.bincount(group_of)[group_of]
    # Subtracting a group's mean costs one degree of freedom.
    terms = (within * np.sqrt(divide(items_in_group, items_in_group - 1)))[items_in_group > 1]
    spread, y_squares = terms @ terms, y_sums**2

    def studentised(means: Array, inside: float) -> float:
        means = means - means @ sizes / len(x)
        return abs(means @ y_sums + inside) / max(np.sqrt(means**2 @ y_squares + spread), ROUNDING)

    flipped = (2 * (terms @ rng.integers(2, size=len(terms), dtype=np.int8)) - terms.sum() for _ in range(draws))
    null = np.array([studentised(rng.permutation(x_means), inside) for inside in flipped])
    return p_value(studentised(x_means, within[items_in_group > 1].sum()), null, higher_is_better=True, tolerance=1e-9)
