"""Test whether attributes interact, and estimate what share of the variance between combinations that explains.

If pairs of attributes recur across combinations, each pair of columns is a variance component of the combinations'
means. If they do not, the combination itself is the component, estimated from its members. That is a lack-of-fit test.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.stats import f as fisher

from composcope.analysis.arrays import Array, divide, group_means, joint_codes, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linalg import ROUNDING, Regression, random_projection, residuals_without_lengths
from composcope.analysis.shuffles import Stream, generator, sample_rows
from composcope.analysis.variance_components import Components, Estimate, Terms, fit_components, matrix_rows

MAX_TERMS = 250_000  # summed over all rows; above this, the rows are sampled
MAX_COLUMNS, MAX_TEMPLATES, MAX_AXES = 8, 3, 8
OTHER_COLUMNS = "other columns"
ONE_SIDED_95, TWO_SIDED_95 = 1.645, 1.96
NEGLIGIBLE = 0.01  # of the variance
MIN_MEMBER_CAP = 10  # the cap on the members used from one combination is never lower than this
MAX_KNOTS, MAX_CURVES, ROWS_PER_KNOT = 8, 64, 25
STRICT = 0.001  # the significance level of follow-up checks, such as the one for hidden templates

Pair = tuple[str, str]  # a column of label sets is paired with itself


@dataclass(frozen=True)
class Share:
    value: float
    low: float
    high: float
    p_value: float = np.nan

    @classmethod
    def of(cls, value: float, deviation: float, p_value: float = np.nan) -> "Share":
        ends = np.clip(value + TWO_SIDED_95 * deviation * np.array([0, -1, 1]), 0, 1)
        return cls(float(ends[0]), float(ends[1]), float(ends[2]), p_value)


@dataclass(frozen=True)
class InteractionTest:
    """The test's result, with NaN if the design allows no test. Shares are of the variance between combinations."""

    p_value: float = np.nan
    share: float = np.nan
    share_high: float = np.nan  # its upper 95% bound
    method: Literal["pairs", "members"] | None = None
    pairs: dict[Pair, Share] = field(default_factory=dict)  # the pairs of columns whose interaction can be estimated
    untested: tuple[Pair, ...] = ()  # the pairs whose interaction cannot
    templates: tuple[str, ...] = ()  # the columns whose effects were regressed out of the members
    has_hidden_templates: bool = False  # the members differ in the same few ways in every combination
    sampled_rows: int | None = None
    lengths: float = 0.0  # the further share that differences in the vectors' lengths explain


@dataclass(frozen=True)
class Members:
    """The entities that were averaged to give the combinations' means. Each array has an entry for every entity."""

    embeddings: Array
    combination_of: Array  # -1 for an entity with no attribute
    units: Array  # entities that share a label are not independent
    templates: dict[str, Array]  # the codes of each column that could name a template


def measure_interactions(
    attributes: AttributeRows,
    means: Array,
    columns: Sequence[str],
    members: Members,
    *,
    origin: Array,
    seed: int,
    is_rescaled: bool = True,
    confounded: Collection[frozenset[str]] = (),
) -> InteractionTest:
    """Test for interactions among the combinations, which are the rows of `attributes` and `means`.

    Args:
        columns: the column that each attribute came from.
        origin: where the zero vector lies after preprocessing. Lengths are measured from it.
        is_rescaled: whether the encoder clearly normalises or averages. If not, differences in length may be true
            interactions, as with an intensifier, so the upper bound includes them.
        confounded: pairs of columns whose interaction is confounded with another effect.
    """
    names = _pool_columns(columns)
    test = _by_pairs(attributes, means, names, origin, seed, confounded)
    if test.method is None or test.untested:
        if (by_members := _by_members(attributes, names, members, origin, seed)) is not None:
            is_the_pair = len(test.untested) == 1 and not test.pairs
            pairs, untested = ({test.untested[0]: by_members[1]}, ()) if is_the_pair else (test.pairs, test.untested)
            test = replace(by_members[0], pairs=pairs, untested=untested)
    elif test.share < NEGLIGIBLE and not confounded:  # three attributes may interact where no two do
        by_members = _by_members(attributes, names, members, origin, seed)
        if by_members is not None and by_members[0].p_value <= STRICT and by_members[0].share >= NEGLIGIBLE:
            test = replace(by_members[0], pairs=test.pairs)
    return test if is_rescaled else replace(test, share_high=min(test.share_high + test.lengths, 1))


def _pool_columns(columns: Sequence[str]) -> Array:
    """Return each attribute's column name. If there are many columns, merge all but the widest few into one."""
    names, position, widths = np.unique(np.array(columns, dtype=object), return_inverse=True, return_counts=True)
    if len(names) > MAX_COLUMNS:
        names[widths <= np.sort(widths)[-MAX_COLUMNS + 2]] = OTHER_COLUMNS
    return names[position]


def _blocks(attributes: AttributeRows, names: Array) -> dict[str, sparse.csr_array]:
    return {name: attributes.values[:, names == name] for name in dict.fromkeys(names)}


def _pair_terms(attributes: AttributeRows, names: Array) -> dict[Pair, Terms]:
    blocks = _blocks(attributes, names)
    by_pair = {
        (a, b): Terms(blocks[a], None if a == b else blocks[b]) for a, b in combinations_with_replacement(blocks, 2)
    }
    return {pair: terms for pair, terms in by_pair.items() if terms.count}


def _with_splines(attributes: AttributeRows, *further: sparse.csr_array) -> AttributeRows:
    """Add a cubic spline of each continuous attribute, and any `further` blocks, to the attributes.

    The product of two correlated measurements resembles a curve in one of them. Without the splines, such a curve would
    be reported as an interaction.
    """
    values = attributes.values
    continuous = values[:, np.unique(values.indices[values.data != 1])]
    if not (count := continuous.shape[1]):
        return AttributeRows(sparse.hstack([values, *further], format="csr"))
    powers = [power for power in (2, 3) if values.shape[1] + (power - 1) * count <= len(attributes) / 2]
    curves = [continuous.power(power) for power in powers]
    if knots := min(MAX_KNOTS, MAX_CURVES // count, len(attributes) // (ROWS_PER_KNOT * count)):
        dense = continuous.toarray()
        places = np.quantile(dense, np.linspace(0, 1, knots + 2)[1:-1], axis=0)
        signs = np.where(np.arange(knots) < knots / 2, -1, 1)  # hinges that face outwards are less collinear
        curves += [
            sparse.csr_array(np.maximum(sign * (dense - at), 0) ** 3) for sign, at in zip(signs, places, strict=True)
        ]
    return AttributeRows(sparse.hstack([values, *curves, *further], format="csr"))


def _by_pairs(
    attributes: AttributeRows,
    means: Array,
    names: Array,
    origin: Array,
    seed: int,
    confounded: Collection[frozenset[str]],
) -> InteractionTest:
    pair_terms = _pair_terms(attributes, names)
    # With at most two attributes in a row, rows that shared a pair would be the same combination, so no pair recurs.
    if not pair_terms or (attributes.is_binary and attributes.counts.max() <= 2):
        return InteractionTest(untested=tuple(pair_terms))
    affordable = MAX_TERMS * len(attributes) // sum(terms.count for terms in pair_terms.values())
    rows = sample_rows(len(attributes), max(matrix_rows(len(pair_terms)), affordable), seed, Stream.BASELINES)
    if is_sample := len(rows) < len(attributes):
        attributes, means = attributes.take(rows), means[rows]
        pair_terms = _pair_terms(attributes, names)
    fit, vectors = Regression(_with_splines(attributes)), random_projection(means, origin)
    if not fit.freedom:
        return InteractionTest(untested=tuple(pair_terms))
    residuals, total = residuals_without_lengths(fit, vectors), len(vectors) * vectors.var(axis=0).sum()
    components = fit_components(fit, list(pair_terms.values()), residuals, seed)
    residual_squares = np.square(residuals).sum()

    estimates, untested = {}, []
    for a, pair in enumerate(pair_terms):
        estimate = components.estimate([a])
        # An estimate is uninformative if its interval would cover all of the residual variance.
        is_informative = estimate.null_deviation <= residual_squares / 2
        if components.is_estimable[a] and is_informative and frozenset(pair) not in confounded:
            estimates[pair] = estimate
        elif components.exists[a]:
            untested.append(pair)
    if not estimates:
        return InteractionTest(untested=tuple(untested))
    together = components.estimate([a for a, pair in enumerate(pair_terms) if pair in estimates])
    test = _outcome(together, total, residual_squares, is_bounded=not untested)
    pairs = {pair: _share(estimate, total, residual_squares) for pair, estimate in estimates.items()}
    sampled = len(rows) if is_sample else None
    lengths = _fraction(np.square(fit.residuals(vectors)).sum() - residual_squares, total)
    return replace(test, method="pairs", pairs=pairs, untested=tuple(untested), sampled_rows=sampled, lengths=lengths)


def _by_members(
    attributes: AttributeRows, names: Array, members: Members, origin: Array, seed: int
) -> tuple[InteractionTest, Share] | None:
    """Run the lack-of-fit test, or return None if no combination has several independent members.

    Members that belong to one unit are averaged first.
    """
    tested = np.flatnonzero(members.combination_of >= 0)
    cells = joint_codes(members.combination_of[tested], members.units[tested])
    if cells.max() + 1 == len(attributes):
        return None
    rows = _cap_members(members.combination_of[tested[np.unique(cells, return_index=True)[1]]], seed)
    if is_sample := len(rows) > MAX_TERMS:
        rows = rows[sample_rows(len(rows), MAX_TERMS, seed, Stream.BASELINES)]
    tested, cells = tested[np.isin(cells, rows)], np.searchsorted(rows, cells[np.isin(cells, rows)])
    first = tested[np.unique(cells, return_index=True)[1]]
    vectors = group_means(random_projection(members.embeddings, origin)[tested], cells, len(rows))
    present, kinds = np.unique(members.combination_of[first], return_inverse=True)
    some, means = attributes.take(present[kinds]), group_means(vectors, kinds, len(present))

    templates = _templates({name: codes[first] for name, codes in members.templates.items()}, vectors, means, kinds)
    terms = [Terms(_indicators(kinds), _indicators(0 * kinds))]
    terms += [Terms(each, block) for each in templates.values() for block in _blocks(some, names).values()]
    fit, of_means = Regression(_with_splines(some, *templates.values())), Regression(attributes.take(present))
    if not (fit.freedom and of_means.freedom):
        return None
    residuals = residuals_without_lengths(fit, vectors)
    components = fit_components(fit, terms, residuals, seed)
    if not components.is_estimable[0]:
        return None

    estimate, total = _between_means(components, of_means.freedom), len(means) * means.var(axis=0).sum()
    residual_squares = min(np.square(of_means.residuals(means)).sum(), np.square(residuals).sum())
    is_hidden = residual_squares > ROUNDING * total and (
        estimate.value < -3 * estimate.null_deviation
        or (not templates and _cancel_in_means(residuals, kinds, of_means))
    )
    misfit = _lack_of_fit(residuals, kinds, of_means)
    test = _outcome(estimate, total, residual_squares, is_bounded=not is_hidden)
    test = replace(
        test,
        share_high=max(test.share_high, _fraction(misfit - _noise_of_means(residuals, kinds, of_means), total)),
        method="members",
        templates=tuple(templates),
        has_hidden_templates=bool(is_hidden),
        sampled_rows=len(rows) if is_sample else None,
        lengths=_fraction(_lack_of_fit(fit.residuals(vectors), kinds, of_means) - misfit, total),
    )
    share = _share(estimate, total, residual_squares)
    return test, replace(share, high=max(share.high, test.share_high))


def _cap_members(kinds: Array, seed: int) -> Array:
    """Choose which members to use, with a cap for each combination so that a few large ones do not dominate."""
    sizes = np.bincount(kinds)
    cap = max(MIN_MEMBER_CAP, 2 * np.median(sizes[sizes > 1]))
    shuffled = generator(seed, Stream.BASELINES, 1).permutation(len(kinds))
    by_kind = shuffled[np.argsort(kinds[shuffled], kind="stable")]
    return np.sort(by_kind[np.arange(len(kinds)) - (np.cumsum(sizes) - sizes)[kinds[by_kind]] < cap])


def _lack_of_fit(residuals: Array, kinds: Array, of_means: Regression) -> float:
    """Return the additive model's residual sum of squares on the combinations' means, weighted equally."""
    return float(np.square(of_means.residuals(group_means(residuals, kinds, kinds.max() + 1))).sum())


def _noise_of_means(residuals: Array, kinds: Array, of_means: Regression) -> float:
    """Estimate how much of that lack of fit is sampling noise, from the pooled spread within combinations."""
    sizes = np.bincount(kinds)
    spread = np.square(residuals - group_means(residuals, kinds, len(sizes))[kinds]).sum()
    return float(spread / max(len(kinds) - len(sizes), 1) * (of_means.slack / sizes).sum())


def _fraction(squares: float, total: float) -> float:
    return float(np.clip(squares / total, 0, 1)) if total else 0.0


def _between_means(components: Components, freedom: int) -> Estimate:
    """Rescale the combination component to the residual sum of squares of the equally weighted means."""
    estimate, scale = components.estimate([0]), freedom / components.traces[0]
    return Estimate(
        scale * estimate.value, estimate.p_value, scale * estimate.deviation, scale * estimate.null_deviation
    )


def _indicators(codes: Array) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), np.unique(codes, return_inverse=True)[1])))


def _templates(candidates: dict[str, Array], vectors: Array, means: Array, kinds: Array) -> dict[str, sparse.csr_array]:
    """Find the template columns: those that vary within most combinations and clearly affect the members."""
    if not candidates:
        return {}
    deviations, sizes, ranked = vectors - means[kinds], np.bincount(kinds), []
    squares = row_dots(deviations, deviations)
    for name, codes in candidates.items():
        levels = _indicators(codes)
        values = np.bincount(kinds[np.unique(joint_codes(kinds, codes), return_index=True)[1]])
        if 2 * np.count_nonzero(values > 1) >= np.count_nonzero(sizes > 1) and 2 * levels.shape[1] <= len(codes):
            sums = levels.T @ deviations
            if (ratio := divide(row_dots(sums, sums).sum(), squares.sum())) > 2:  # about 1 on noise
                ranked.append((-ratio, name, levels))
    return {name: levels for _, name, levels in sorted(ranked, key=lambda each: each[:2])[:MAX_TEMPLATES]}


def _cancel_in_means(residuals: Array, kinds: Array, of_means: Regression) -> bool:
    """Detect hidden templates: directions in which the means vary far less than their members' spread implies.

    The directions are those in which members differ most. They are estimated on half of the combinations and tested on
    the other half, so that choosing them does not bias the test.
    """
    sizes = np.bincount(kinds)
    means = group_means(residuals, kinds, len(sizes))
    deviations, is_tested = residuals - means[kinds], np.arange(len(sizes)) % 2 == 1
    within, between = (sizes[is_tested] - 1).sum(), of_means.slack[is_tested].sum()
    if not (within and between):
        return False
    others = deviations[~is_tested[kinds]][:2000]
    axes = np.linalg.svd(others, full_matrices=False)[2][: min(MAX_AXES, sizes.max() - 1)].T
    spread = np.cumsum(np.square(deviations[is_tested[kinds]] @ axes).sum(axis=0)) / within
    misfit = np.cumsum(sizes[is_tested] @ np.square(means[is_tested] @ axes)) / between
    min_ratio = fisher.ppf(STRICT, between, within)
    return bool((misfit < min(min_ratio, 0.5) * spread).any())


def _share(estimate: Estimate, total: float, residual_squares: float) -> Share:
    if not total or residual_squares <= ROUNDING * total:
        return Share(0.0, 0.0, 0.0, 1.0)
    return Share.of(min(estimate.value, residual_squares) / total, estimate.deviation / total, estimate.p_value)


def _outcome(estimate: Estimate, total: float, residual_squares: float, *, is_bounded: bool) -> InteractionTest:
    """Turn an estimate into a test result.

    `residual_squares` is everything that the additive model leaves unexplained. It is the only upper bound if part of
    it could not be tested.
    """
    if not total or residual_squares <= ROUNDING * total:
        return InteractionTest(1.0, 0.0, 0.0)
    high = estimate.value + ONE_SIDED_95 * estimate.deviation if is_bounded else residual_squares
    share, high = np.clip([estimate.value, high], 0, residual_squares) / total
    return InteractionTest(estimate.p_value, float(share), float(high))
