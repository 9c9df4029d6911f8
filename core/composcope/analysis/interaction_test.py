"""Whether attributes interact, and what share of the variance between combinations that explains.

Where pairs of attributes recur, each pair of columns is a variance component of the combinations' means. Where they do
not, the component is the combination itself, among its members: a test of lack of fit.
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

MAX_TERMS = 250_000  # over all rows; past it, the rows are a sample
MAX_COLUMNS, MAX_TEMPLATES, MAX_AXES = 8, 3, 8
OTHER_COLUMNS = "other columns"
ONE_SIDED_95, TWO_SIDED_95 = 1.645, 1.96
NEGLIGIBLE = 0.01  # of the variance
LEAST_CAP = 10  # on the members that one combination may give to the test
MAX_KNOTS, MAX_CURVES, ROWS_FOR_A_KNOT = 8, 64, 25
STRICT = 0.001  # the level at which members are found to follow templates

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
    """NaN where the design cannot answer. Shares are of the variance between combinations."""

    p_value: float = np.nan
    share: float = np.nan
    share_high: float = np.nan  # its upper 95% bound
    method: Literal["pairs", "members"] | None = None
    pairs: dict[Pair, Share] = field(default_factory=dict)  # those that can be estimated
    untested: tuple[Pair, ...] = ()  # those that cannot
    templates: tuple[str, ...] = ()  # the columns whose effects were taken out of the members
    has_hidden_templates: bool = False  # the members differ in the same few ways in every combination
    sampled_rows: int | None = None
    lengths: float = 0.0  # the further share that went when each row's length was taken out


@dataclass(frozen=True)
class Members:
    """The entities that the combinations' means are of. Each array runs over all entities."""

    embeddings: Array
    combination_of: Array  # -1 for an entity with no attribute
    units: Array  # entities with one label are not independent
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
    """Test the combinations, which are the rows of `attributes` and `means`.

    Args:
        columns: the column that each attribute came from.
        origin: where the zero vector lies after preprocessing. Lengths are measured from it.
        is_rescaled: whether the encoder plainly normalises or averages. If not, differences in length may be true
            interactions, as with an intensifier, so the upper bound includes them.
        confounded: pairs of columns whose interaction cannot be told from something else.
    """
    names = _pooled(columns)
    test = _by_pairs(attributes, means, names, origin, seed, confounded)
    if test.method is None or test.untested:
        if (found := _by_members(attributes, names, members, origin, seed)) is not None:
            is_the_pair = len(test.untested) == 1 and not test.pairs
            pairs, untested = ({test.untested[0]: found[1]}, ()) if is_the_pair else (test.pairs, test.untested)
            test = replace(found[0], pairs=pairs, untested=untested)
    elif test.share < NEGLIGIBLE and not confounded:  # three attributes may interact where no two do
        found = _by_members(attributes, names, members, origin, seed)
        if found is not None and found[0].p_value <= STRICT and found[0].share >= NEGLIGIBLE:
            test = replace(found[0], pairs=test.pairs)
    return test if is_rescaled else replace(test, share_high=min(test.share_high + test.lengths, 1))


def _pooled(columns: Sequence[str]) -> Array:
    """Among many columns, all but the widest few count as one."""
    names, position, widths = np.unique(np.array(columns, dtype=object), return_inverse=True, return_counts=True)
    if len(names) > MAX_COLUMNS:
        names[widths <= np.sort(widths)[-MAX_COLUMNS + 2]] = OTHER_COLUMNS
    return names[position]


def _blocks(attributes: AttributeRows, names: Array) -> dict[str, sparse.csr_array]:
    return {name: attributes.values[:, names == name] for name in dict.fromkeys(names)}


def _pair_terms(attributes: AttributeRows, names: Array) -> dict[Pair, Terms]:
    blocks = _blocks(attributes, names)
    found = {
        (a, b): Terms(blocks[a], None if a == b else blocks[b]) for a, b in combinations_with_replacement(blocks, 2)
    }
    return {pair: terms for pair, terms in found.items() if terms.count}


def _with_curves(attributes: AttributeRows, *further: sparse.csr_array) -> AttributeRows:
    """The product of two correlated measurements is much like a curve in one, so a cubic spline of each comes first."""
    values = attributes.values
    continuous = values[:, np.unique(values.indices[values.data != 1])]
    if not (count := continuous.shape[1]):
        return AttributeRows(sparse.hstack([values, *further], format="csr"))
    powers = [power for power in (2, 3) if values.shape[1] + (power - 1) * count <= len(attributes) / 2]
    curves = [continuous.power(power) for power in powers]
    if knots := min(MAX_KNOTS, MAX_CURVES // count, len(attributes) // (ROWS_FOR_A_KNOT * count)):
        dense = continuous.toarray()
        places = np.quantile(dense, np.linspace(0, 1, knots + 2)[1:-1], axis=0)
        sides = np.where(np.arange(knots) < knots / 2, -1, 1)  # each piece points outwards, which keeps them unlike
        curves += [
            sparse.csr_array(np.maximum(side * (dense - at), 0) ** 3) for side, at in zip(sides, places, strict=True)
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
    kinds = _pair_terms(attributes, names)
    if not kinds or (attributes.is_binary and attributes.counts.max() <= 2):  # two rows that shared a pair would be one
        return InteractionTest(untested=tuple(kinds))
    affordable = MAX_TERMS * len(attributes) // sum(terms.count for terms in kinds.values())
    rows = sample_rows(len(attributes), max(matrix_rows(len(kinds)), affordable), seed, Stream.BASELINES)
    if is_sample := len(rows) < len(attributes):
        attributes, means = attributes.take(rows), means[rows]
        kinds = _pair_terms(attributes, names)
    fit, vectors = Regression(_with_curves(attributes)), random_projection(means, origin)
    if not fit.freedom:
        return InteractionTest(untested=tuple(kinds))
    residuals, total = residuals_without_lengths(fit, vectors), len(vectors) * vectors.var(axis=0).sum()
    components, left = fit_components(fit, list(kinds.values()), residuals, seed), np.square(residuals).sum()

    estimates, untested = {}, []
    for a, pair in enumerate(kinds):
        estimate = components.estimate([a])
        # An estimate whose interval would span all of the residuals says nothing.
        if components.is_estimable[a] and estimate.null_deviation <= left / 2 and frozenset(pair) not in confounded:
            estimates[pair] = estimate
        elif components.exists[a]:
            untested.append(pair)
    if not estimates:
        return InteractionTest(untested=tuple(untested))
    together = components.estimate([a for a, pair in enumerate(kinds) if pair in estimates])
    test = _outcome(together, total, left, is_bounded=not untested)
    pairs = {pair: _share(estimate, total, left) for pair, estimate in estimates.items()}
    sampled = len(rows) if is_sample else None
    lengths = _part(np.square(fit.residuals(vectors)).sum() - left, total)
    return replace(test, method="pairs", pairs=pairs, untested=tuple(untested), sampled_rows=sampled, lengths=lengths)


def _by_members(
    attributes: AttributeRows, names: Array, members: Members, origin: Array, seed: int
) -> tuple[InteractionTest, Share] | None:
    """None unless some combination has several independent members. Those of one unit count as their mean."""
    tested = np.flatnonzero(members.combination_of >= 0)
    cells = joint_codes(members.combination_of[tested], members.units[tested])
    if cells.max() + 1 == len(attributes):
        return None
    rows = _evened(members.combination_of[tested[np.unique(cells, return_index=True)[1]]], seed)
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
    fit, of_means = Regression(_with_curves(some, *templates.values())), Regression(attributes.take(present))
    if not (fit.freedom and of_means.freedom):
        return None
    residuals = residuals_without_lengths(fit, vectors)
    components = fit_components(fit, terms, residuals, seed)
    if not components.is_estimable[0]:
        return None

    estimate, total = _between_means(components, of_means.freedom), len(means) * means.var(axis=0).sum()
    left = min(np.square(of_means.residuals(means)).sum(), np.square(residuals).sum())
    is_hidden = left > ROUNDING * total and (
        estimate.value < -3 * estimate.null_deviation
        or (not templates and _cancel_in_means(residuals, kinds, of_means))
    )
    misfit, test = _of_means(residuals, kinds, of_means), _outcome(estimate, total, left, is_bounded=not is_hidden)
    test = replace(
        test,
        share_high=max(test.share_high, _part(misfit - _noise_of_means(residuals, kinds, of_means), total)),
        method="members",
        templates=tuple(templates),
        has_hidden_templates=bool(is_hidden),
        sampled_rows=len(rows) if is_sample else None,
        lengths=_part(_of_means(fit.residuals(vectors), kinds, of_means) - misfit, total),
    )
    share = _share(estimate, total, left)
    return test, replace(share, high=max(share.high, test.share_high))


def _evened(kinds: Array, seed: int) -> Array:
    """Positions of the members to use. A few large combinations would otherwise speak for all."""
    sizes = np.bincount(kinds)
    cap = max(LEAST_CAP, 2 * np.median(sizes[sizes > 1]))
    shuffled = generator(seed, Stream.BASELINES, 1).permutation(len(kinds))
    by_kind = shuffled[np.argsort(kinds[shuffled], kind="stable")]
    return np.sort(by_kind[np.arange(len(kinds)) - (np.cumsum(sizes) - sizes)[kinds[by_kind]] < cap])


def _of_means(residuals: Array, kinds: Array, of_means: Regression) -> float:
    """What no sum explains of the combinations' means, where each counts once."""
    return float(np.square(of_means.residuals(group_means(residuals, kinds, kinds.max() + 1))).sum())


def _noise_of_means(residuals: Array, kinds: Array, of_means: Regression) -> float:
    """How much of that the members' spread would give. A combination of one member shows no spread of its own."""
    sizes = np.bincount(kinds)
    spread = np.square(residuals - group_means(residuals, kinds, len(sizes))[kinds]).sum()
    return float(spread / max(len(kinds) - len(sizes), 1) * (of_means.slack / sizes).sum())


def _part(squares: float, total: float) -> float:
    return float(np.clip(squares / total, 0, 1)) if total else 0.0


def _between_means(components: Components, freedom: int) -> Estimate:
    """What the combinations' own vectors leave in the residuals of their means, where each counts once."""
    found, scale = components.estimate([0]), freedom / components.traces[0]
    return Estimate(scale * found.value, found.p_value, scale * found.deviation, scale * found.null_deviation)


def _indicators(codes: Array) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), np.unique(codes, return_inverse=True)[1])))


def _templates(candidates: dict[str, Array], vectors: Array, means: Array, kinds: Array) -> dict[str, sparse.csr_array]:
    """The columns that vary within most combinations, and by which the members clearly differ."""
    if not candidates:
        return {}
    deviations, sizes, found = vectors - means[kinds], np.bincount(kinds), []
    squares = row_dots(deviations, deviations)
    for name, codes in candidates.items():
        levels = _indicators(codes)
        values = np.bincount(kinds[np.unique(joint_codes(kinds, codes), return_index=True)[1]])
        if 2 * np.count_nonzero(values > 1) >= np.count_nonzero(sizes > 1) and 2 * levels.shape[1] <= len(codes):
            sums = levels.T @ deviations
            if (ratio := divide(row_dots(sums, sums).sum(), squares.sum())) > 2:  # about 1 on noise
                found.append((-ratio, name, levels))
    return {name: levels for _, name, levels in sorted(found, key=lambda each: each[:2])[:MAX_TEMPLATES]}


def _cancel_in_means(residuals: Array, kinds: Array, of_means: Regression) -> bool:
    """Whether the means are far steadier than their members allow, along the ways in which the members differ most.

    Half of the combinations give those axes, and the other half are tested, so that chance does not pick them.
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
    least = fisher.ppf(STRICT, between, within)
    return bool((misfit < min(least, 0.5) * spread).any())


def _share(estimate: Estimate, total: float, left: float) -> Share:
    if not total or left <= ROUNDING * total:
        return Share(0.0, 0.0, 0.0, 1.0)
    return Share.of(min(estimate.value, left) / total, estimate.deviation / total, estimate.p_value)


def _outcome(estimate: Estimate, total: float, left: float, *, is_bounded: bool) -> InteractionTest:
    """`left` is all that the sum leaves. It is the only bound where part of that could not be tested."""
    if not total or left <= ROUNDING * total:
        return InteractionTest(1.0, 0.0, 0.0)
    high = estimate.value + ONE_SIDED_95 * estimate.deviation if is_bounded else left
    share, high = np.clip([estimate.value, high], 0, left) / total
    return InteractionTest(estimate.p_value, float(share), float(high))
