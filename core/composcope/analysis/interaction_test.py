"""Whether attributes interact, and what share of the variance that explains.

Let E = RU be the residuals of least squares with an intercept, and K = PP' count the terms that two rows share: pairs
of attributes, or where no pair recurs, the combination that two members belong to. Take M = R (K - diag(v)) R, with v
chosen so that M has a zero diagonal. Then T = sum_ij M_ij (e_i . e_j) has mean 0 when nothing interacts, whatever each
row's variance. Its null comes from flipping the signs of the rows of E, each divided by sqrt(R_ii). If every term adds
a vector of variance t2, T has mean t2 tr(MK), and the terms leave t2 tr(RK) in the residuals: hence their share.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import stdtr

from composcope.analysis.arrays import Array, divide, group_means, joint_codes, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import Design
from composcope.analysis.factors import inverse_root, narrowed, row_forms
from composcope.analysis.models.pairwise import kernels
from composcope.analysis.shuffles import Stream, generator, p_value, sample_rows

MATRIX_ROWS = 1200  # up to here M is formed
MOST_TERMS = 250_000  # over all rows; past it, the rows are a sample
FLIPS, REFITTED_FLIPS, PROBES = 999, 19, 32
ONE_SIDED_95 = 1.645
ROUNDING = 1e-12


@dataclass(frozen=True)
class InteractionTest:
    """NaN where the design cannot answer. The share is of the variance between combinations."""

    p_value: float = np.nan
    share: float = np.nan
    share_high: float = np.nan  # its upper 95% bound
    method: Literal["pairs", "members"] | None = None
    sampled_rows: int | None = None


@dataclass(frozen=True)
class _Statistic:
    value: float  # T
    deviation: float  # of its null
    p_value: float
    to_squares: float  # tr(RK) / tr(MK)
    residual_squares: float


def measure_interactions(design: Design, embeddings: Array, copies: Array, seed: int) -> InteractionTest:
    tested = np.flatnonzero(design.row_of >= 0)
    _, first, combination_of = np.unique(design.combination_of[tested], return_index=True, return_inverse=True)
    rows = slice(None) if design.is_grouped else design.row_of[tested[first]]
    attributes = design.attributes.take(rows)
    means = design.vectors if design.is_grouped else group_means(embeddings, design.combination_of, len(first))
    if (found := _by_pairs(attributes, means, seed)) is not None:
        return found
    # A copy says nothing about how members differ.
    members = np.unique(joint_codes(combination_of, copies[tested]), return_index=True)[1]
    if len(members) == len(first):
        return InteractionTest()
    return _by_members(attributes, embeddings, tested[members], combination_of[members], seed)


def _by_pairs(attributes: AttributeRows, means: Array, seed: int) -> InteractionTest | None:
    counts = attributes.counts
    if attributes.is_binary and counts.max() <= 2:  # two combinations that shared a pair would be one
        return None
    most = max(MATRIX_ROWS, int(MOST_TERMS / max((counts * (counts - 1) / 2).mean(), 1)))
    rows = sample_rows(len(attributes), most, seed, Stream.BASELINES)
    some, vectors = attributes.take(rows), narrowed(means if len(rows) == len(means) else means[rows])
    if len(rows) <= MATRIX_ROWS:
        statistic = _with_matrices(*kernels(some, some), vectors, seed)
    else:
        statistic = _with_sums(some, _pair_terms(some), vectors, seed)
    if statistic is None:
        return None
    found = _outcome(statistic, np.square(vectors).sum(), "pairs")
    return found if len(rows) == len(attributes) else replace(found, sampled_rows=len(rows))


def _by_members(
    attributes: AttributeRows, embeddings: Array, members: Array, combination_of: Array, seed: int
) -> InteractionTest:
    rows = sample_rows(len(members), MOST_TERMS, seed, Stream.BASELINES)
    some, vectors, kinds = (
        attributes.take(combination_of[rows]),
        narrowed(embeddings[members[rows]]),
        combination_of[rows],
    )
    terms = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), kinds)))
    if len(rows) <= MATRIX_ROWS:
        statistic = _with_matrices(some.times(some.dense().T), 1.0 * (kinds[:, None] == kinds), vectors, seed)
    else:
        statistic = _with_sums(some, terms, vectors, seed)
    if statistic is None:
        return InteractionTest()
    # Means far steadier than their members allow: shared templates cancel in them, and could hide an interaction.
    if statistic.value < -3 * statistic.deviation and statistic.residual_squares > ROUNDING * np.square(vectors).sum():
        return InteractionTest(method="members")
    sums = terms.T @ vectors
    found = _outcome(statistic, divide(row_dots(sums, sums), terms.sum(axis=0)).sum(), "members")
    return found if len(rows) == len(members) else replace(found, sampled_rows=len(rows))


def _outcome(statistic: _Statistic, total_squares: float, method: Literal["pairs", "members"]) -> InteractionTest:
    if statistic.residual_squares <= ROUNDING * total_squares:
        return InteractionTest(1.0, 0.0, 0.0, method)
    ends = np.array([statistic.value, statistic.value + ONE_SIDED_95 * statistic.deviation])
    share, high = np.clip(divide(ends * statistic.to_squares, np.asarray(total_squares)), 0, 1)
    return InteractionTest(statistic.p_value, float(share), float(high), method)


def _with_matrices(linear: Array, shared: Array, vectors: Array, seed: int) -> _Statistic | None:
    """None if the terms that rows share say nothing that their attributes do not."""
    root = inverse_root(linear + 1)
    annihilator = np.eye(len(vectors)) - (linear + 1) @ root @ root.T
    slack = np.where(np.diag(annihilator) > 1e-6, np.diag(annihilator), 0)
    between = annihilator @ shared @ annihilator
    diagonal = np.linalg.solve(annihilator**2 + 1e-10 * np.eye(len(vectors)), np.diag(between))
    form = between - (annihilator * diagonal) @ annihilator
    np.fill_diagonal(form, 0)
    if (information := np.square(form).sum()) <= 1e-9 * np.square(shared).max():
        return None
    residuals = annihilator @ vectors
    products = form * (residuals @ residuals.T)
    signs = generator(seed, Stream.SIGNS).choice([-1.0, 1.0], (FLIPS, len(vectors))) * divide(np.ones(()), slack**0.5)
    value, null = products.sum(), row_dots(signs @ products, signs)
    p = p_value(value, null, higher_is_better=True, tolerance=1e-9 * abs(value))
    return _Statistic(value, null.std(), p, np.trace(between) / information, np.square(residuals).sum())


def _with_sums(attributes: AttributeRows, terms: sparse.csr_array, vectors: Array, seed: int) -> _Statistic | None:
    """The same without any rows x rows matrix: T = |P'E|^2 - sum_i v_i |e_i|^2.

    A flip needs a refit here, so a few give the null's deviation, and Student's t gives p.
    """
    recurs = np.bincount(terms.indices, minlength=terms.shape[1]) > 1
    if not recurs.any():
        return None
    lone_squares, terms = terms[:, ~recurs].power(2).sum(axis=1), terms[:, recurs]
    design = attributes.with_intercept()
    values, root = design.values, inverse_root(design.gram)
    inverse = root @ root.T
    slack = 1 - row_forms(values, inverse, values)
    slack[slack < 1e-6] = 0

    def through_hat(middle: sparse.csr_array) -> Array:
        return row_forms(values, inverse @ (middle @ inverse), values)

    def residuals_of(columns: Array) -> Array:
        return columns - values @ (inverse @ (values.T @ columns))

    def squared_annihilator(v: Array) -> Array:
        return (2 * slack - 1) * v + through_hat(values.T @ sparse.diags_array(v) @ values)

    sums = terms.T @ values
    between = terms.power(2).sum(axis=1) - 2 * row_forms(values, inverse, terms @ sums) + through_hat(sums.T @ sums)
    system, steadying = LinearOperator((len(slack),) * 2, squared_annihilator, dtype=float), divide(np.ones(()), slack)
    diagonal = cg(system, between, between * steadying, rtol=1e-4, maxiter=10, M=sparse.diags_array(steadying**2))[0]

    def statistic(residuals: Array) -> float:
        return float(np.square(terms.T @ residuals).sum() - diagonal @ row_dots(residuals, residuals))

    rng = generator(seed, Stream.SIGNS)
    information = statistic(residuals_of(terms @ rng.choice([-1.0, 1.0], (terms.shape[1], PROBES)))) / PROBES
    if information <= max(1e-3 * between.sum(), 1e-6):
        return None
    residuals = residuals_of(vectors)
    flips = rng.choice([-1.0, 1.0], (REFITTED_FLIPS, len(slack))) * np.sqrt(steadying)
    value, null = statistic(residuals), [statistic(residuals_of(signs[:, None] * residuals)) for signs in flips]
    deviation = np.sqrt(np.square(null).mean())
    p = max(float(stdtr(REFITTED_FLIPS, -divide(np.asarray(value), deviation))), 1 / (FLIPS + 1))
    to_squares = (between.sum() + lone_squares @ slack) / information
    return _Statistic(value, deviation, p, to_squares, np.square(residuals).sum())


def _pair_terms(attributes: AttributeRows) -> sparse.csr_array:
    """Rows x pairs: the product of every two attributes that some row has."""
    matrix, counts, found = attributes.values, attributes.counts, []
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)
        first, second = (matrix.indptr[rows, None] + places for places in np.triu_indices(count, 1))
        found.append([np.repeat(rows, first.shape[1]), first.ravel(), second.ravel()])
    rows, first, second = np.hstack(found)
    pairs = joint_codes(matrix.indices[first], matrix.indices[second])
    shape = len(attributes), pairs.max(initial=0) + 1
    return sparse.csr_array((matrix.data[first] * matrix.data[second], (rows, pairs)), shape)
