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

from composcope.analysis.arrays import Array, divide, joint_codes, row_dots
from composcope.analysis.shuffles import ALPHA, Stream, generator, p_value

MAX_DRAWS, MIN_DRAWS, VALUES_DRAWN = 999, 199, 10_000_000
LEVELS = 1 << 16  # adjusted values are rounded to this many, so that rounding errors break no ties
VALUES_AT_ONCE = 1 << 16  # keeps a batch of draws in the processor's cache
MIN_GROUPS = 3
MIN_INFLATION = 1.1
ROUNDING = 1e-10

Statistic = Callable[[Array], Array]  # takes resamples x entities, each entity's weight, and gives a value for each


@dataclass(frozen=True)
class Estimate:
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def ranks(values: Array) -> Array:
    return _ranks(_codes(values), np.ones((1, len(values))))[0]


def associate(
    surprise: Array,
    values: Array,
    covariates: Array,
    groups: Array,
    copies: Array,
    seed: int,
    words: Sequence[Array] = (),
    tests: int = 1,
) -> Estimate:
    """Estimate the association of surprise with `values`, holding `covariates` fixed. There may be no covariates.

    The statistic is the AUROC if `values` are booleans, and otherwise Spearman's correlation. `words` has one array for
    each slot that cuts across the groups, which gives each entity's word in that slot. `tests` is the number of
    comparisons that p will be corrected for. Enough shuffles are drawn that it can still be significant.
    """
    groups, x, y, ones = _codes(groups), _codes(values), _codes(surprise), np.ones((1, len(values)))
    basis = _varying(covariates)
    residuals = _residual_ranks(x, y, basis, ones)[0]
    if residuals[0].var() < ROUNDING:
        return Estimate()
    statistic = _auroc(values, y, basis) if values.dtype == bool else _spearman(x, y, basis)
    if residuals[1].var() < ROUNDING or groups.max() + 1 < MIN_GROUPS:
        return Estimate(statistic(ones).item())
    draws = int(np.clip(VALUES_DRAWN // len(values), MIN_DRAWS, MAX_DRAWS))
    low, high = _interval(statistic, groups, np.bincount(groups, residuals[0] ** 2), draws, seed)
    shuffles = max(draws, round(tests / ALPHA))
    value, p = statistic(ones).item(), _permutation_p(residuals[0], residuals[1], groups, copies, shuffles, seed)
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


def _in_batches(draw: Callable[[int], Array], draws: int, entities: int) -> Array:
    step = max(1, VALUES_AT_ONCE // entities)
    return np.concatenate([draw(min(step, draws - start)) for start in range(0, draws, step)])


def _ranks(codes: Array, weights: Array) -> Array:
    """Return mid-ranks from -0.5 to 0.5 for each row of weights, as if each entity occurred that many times.

    `codes` are in the order of the values. They may differ from one row of weights to the next.
    """
    levels = codes.max() + 1
    places = codes + levels * np.arange(len(weights))[:, None]
    counts = np.bincount(places.ravel(), weights.ravel(), levels * len(weights)).reshape(-1, levels)
    below = np.cumsum(counts, axis=1)
    return ((below - counts / 2) / below[:, -1:] - 0.5).take(places)


def _codes_in_rows(values: Array) -> Array:
    """Return what `_codes` gives for each row, once its values are rounded."""
    spread = np.maximum(np.ptp(values, axis=1, keepdims=True), ROUNDING**0.5)
    levels = np.rint((values - values.min(axis=1, keepdims=True)) * ((LEVELS - 1) / spread)).astype(np.uint16)
    order = np.argsort(levels, axis=1, kind="stable") + values.shape[1] * np.arange(len(values))[:, None]
    in_order, codes = levels.take(order), np.zeros(values.size, dtype=np.intp)
    codes[order[:, 1:]] = np.cumsum(in_order[:, 1:] != in_order[:, :-1], axis=1)
    return codes.reshape(values.shape)


def _varying(covariates: Array) -> Array:
    """Drop the constant covariates, and return the rest with one row for each."""
    return np.ascontiguousarray(covariates[:, np.ptp(covariates, axis=0) > 0].T)


def _slopes(targets: Array, basis: Array, weights: Array) -> Array:
    """Fit weighted least squares with an intercept, for each row of weights and its own rows of `targets`."""
    weighted = (basis - (weights @ basis.T / weights.sum(axis=1, keepdims=True))[..., None]) * weights[:, None]
    return targets @ weighted.swapaxes(1, 2) @ np.linalg.pinv(weighted @ basis.T, ROUNDING, hermitian=True)


def _residual_ranks(x: Array, y: Array, basis: Array, weights: Array) -> Array:
    """Rank x and y, and regress the basis out of both. Return resamples x 2 x entities."""
    ranked = np.stack([_ranks(x, weights), _ranks(y, weights)], axis=1)
    if not len(basis):
        return ranked
    residuals = ranked - _slopes(ranked, basis, weights) @ basis
    return residuals - residuals @ weights[..., None] / weights.sum(axis=1)[:, None, None]


def _spearman(x: Array, y: Array, basis: Array) -> Statistic:
    def statistic(weights: Array) -> Array:
        residuals = _residual_ranks(x, y, basis, weights)
        products = (residuals * weights[:, None]) @ residuals.swapaxes(1, 2)
        (first, both), (_, second) = products.T / weights.sum(axis=1)
        return both / np.sqrt(np.where(np.minimum(first, second) > ROUNDING, first * second, np.nan))

    return statistic


def _auroc(is_high: Array, y: Array, basis: Array) -> Statistic:
    """Build the adjusted AUROC statistic.

    The group indicator is fitted together with the covariates, so that their slopes do not absorb the difference
    between the two groups.
    """
    with_values, highs = np.vstack([is_high, basis]), is_high.astype(float)

    def statistic(weights: Array) -> Array:
        count, total, ranked = weights @ highs, weights.sum(axis=1), _ranks(y, weights)
        if len(basis):
            ranked = _ranks(
                _codes_in_rows(ranked - _slopes(ranked[:, None], with_values, weights)[:, 0, 1:] @ basis), weights
            )
        pairs = count * (total - count)
        return 0.5 + row_dots(weights * highs, ranked) * total / np.where(pairs > 0, pairs, np.nan)

    return statistic


def _interval(statistic: Statistic, groups: Array, influence: Array, draws: int, seed: int) -> tuple[float, float]:
    """Return a percentile bootstrap interval, widened if few groups dominate (Hesterberg's expanded interval)."""
    rng, count = generator(seed, Stream.AGAINST), len(influence)

    def resample(size: int) -> Array:
        picks = rng.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        return statistic(np.bincount(picks.ravel(), minlength=picks.size).reshape(size, count).astype(float)[:, groups])

    resampled = _in_batches(resample, draws, len(groups))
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

    def studentised(means: Array, inside: Array) -> Array:
        means = means - (means @ sizes / len(x))[..., None]
        return abs(means @ y_sums + inside) / np.maximum(np.sqrt(means**2 @ y_squares + spread), ROUNDING)

    def shuffle(size: int) -> Array:
        flipped = 2 * (rng.integers(2, size=(size, len(terms)), dtype=np.int8) @ terms) - terms.sum()
        return studentised(rng.permuted(np.tile(x_means, (size, 1)), axis=1), flipped)

    observed = studentised(x_means[None], within[items_in_group > 1].sum()).item()
    return p_value(observed, _in_batches(shuffle, draws, len(x)), higher_is_better=True, tolerance=1e-9)
