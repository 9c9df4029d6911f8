"""Exact canonical correlation analysis.

With Qa and Qu orthonormal bases of the centred A and U, the canonical correlations are the singular values of
Qa'Qu, and its singular vectors turn both bases into canonical variates.

Shuffling entities permutes the rows of Qa and leaves both bases orthonormal, so a shuffle needs only
M = Qa[shuffle]' Qu. The singular values of M give the shuffled band. P-values come from the stepwise test of
Winkler et al. (2020): for component k, drop the first k - 1 variates of both sides, which leaves the block
M_k = M[k:, k:], and take T_k = -sum log(1 - rho^2) = -log det(I - M_k M_k').
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from composcope.analysis.arrays import Array, column_means, column_variances, divide, double, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linearity.bases import (
    LARGE,
    Centred,
    SparseCentred,
    attribute_cap,
    dimension_cap,
    fold_whitening,
)
from composcope.analysis.parallel import run_parallel
from composcope.analysis.shuffles import Stream, generator, p_value
from composcope.errors import InputError

Reduction = Literal["pca", "random", "none"]
FOLDS = 5
# Added to 1 - rho^2, so that a perfect correlation has a finite statistic.
FLOOR = 1e-8
STORED_BASIS_VALUES = 1 << 24
SINGLE_FROM = 1000  # from this many entities, shuffles use float32, and near ties are redone in float64
HIGH_SQUARE, CLOSE_CALL = 0.98, 2e-5


@dataclass(frozen=True)
class CanonicalSide:
    side: Centred
    basis_weights: Array  # side.times(basis_weights) is the full orthonormal basis, in canonical order
    rank: int
    cap: Callable[[int], int] | None  # the most dimensions for a fit on this many of the rows

    @property
    def dimensions(self) -> int:
        return int(self.basis_weights.shape[1])


@dataclass(frozen=True)
class Cca:
    attributes: CanonicalSide
    embeddings: CanonicalSide
    cross_scatter: Array
    correlations: Array


@dataclass(frozen=True)
class Variates:
    """The first canonical variates of the attributes or of the embeddings, each with unit variance."""

    weights: Array  # columns x components
    loadings: Array  # each column's correlation with each variate
    scores: Array  # entities x components


def fit_cca(attributes: AttributeRows, embeddings: Array, *, reduction: Reduction, seed: int) -> Cca:
    cap = None if reduction == "none" else dimension_cap(len(attributes))
    centred_a, centred_u = Centred.of_attributes(attributes), Centred.of(embeddings)
    if np.diag(centred_u.scatter).max(initial=0) <= centred_u.rounding**2:
        raise InputError(
            "The embeddings differ only by rounding error, so there is nothing to explain. "
            "Check the export, or turn off unit length if all vectors point the same way."
        )
    (white_a, rank_a), (white_u, rank_u) = (
        centred_a.whitening(cap and attribute_cap(len(attributes))),
        centred_u.whitening(cap),
    )
    if reduction == "random" and cap is not None and rank_u > cap:
        centred_u = centred_u.projected(cap, generator(seed, Stream.PROJECTION))
        white_u = centred_u.whitening(None)[0]

    cross = centred_a.against(centred_u)
    left, correlations, right = np.linalg.svd(white_a.T @ (cross @ white_u))
    weights_a, weights_u = white_a @ left, white_u @ right.T

    # Signs are arbitrary: point each pair of variates toward the attribute that it follows most closely.
    pairs = len(correlations)
    covariances = centred_a.in_original_columns(centred_a.scatter @ weights_a[:, :pairs])
    strongest = np.abs(covariances).round(9).argmax(axis=0)
    signs = np.where(covariances[strongest, np.arange(pairs)] < 0, -1, 1)
    weights_a[:, :pairs] *= signs
    weights_u[:, :pairs] *= signs
    return Cca(
        CanonicalSide(centred_a, weights_a, rank_a, None if cap is None else attribute_cap),
        CanonicalSide(centred_u, weights_u, rank_u, dimension_cap if reduction == "pca" else None),
        cross,
        np.minimum(correlations, 1),
    )


def bartlett_p(cca: Cca, rows: int) -> float:
    """Return the p-value of Bartlett's test of all the correlations, which assumes independent normal rows."""
    a, u = cca.attributes.dimensions, cca.embeddings.dimensions
    statistic = -(rows - 1 - (a + u + 1) / 2) * np.log(np.maximum(1 - cca.correlations**2, 1e-12)).sum()
    return float(chdtrc(a * u, statistic))


def variates(canonical: CanonicalSide, original: Array | None, components: int) -> Variates:
    """Compute the first canonical variates. `original` is needed only if the matrix was randomly projected."""
    side = canonical.side if original is None else Centred(original, column_means(original), np.empty(0), 0)
    weights = canonical.basis_weights[:, :components] * np.sqrt(side.matrix.shape[0] - 1)
    scores = canonical.side.times(weights)
    covariances = side.in_original_columns(side.against(Centred(scores, np.zeros(components), np.empty(0), 0)))
    if original is not None:
        squares = len(original) * column_variances(original)
    else:
        squares = np.diag(side.scatter) if side.rotation is None else np.square(side.rotation) @ np.diag(side.scatter)
    loadings = divide(covariances, np.sqrt(np.maximum(squares, 0) * (len(scores) - 1))[:, None])
    return Variates(canonical.side.in_original_columns(weights), loadings, scores)


def assign_folds(duplicates: Array) -> Array:
    """Assign each entity to a fold. Entities with the same label in `duplicates` go to the same fold.

    The folds are the same for every seed, so that runs with different seeds can share their fits.
    """
    return generator(0, Stream.FOLDS).permutation(duplicates.max() + 1)[duplicates] % FOLDS


@dataclass(frozen=True)
class HeldOutCca:
    correlations: Array
    deviations: float  # the first correlation's z-score, with standard errors clustered by unit


def held_out_correlations(cca: Cca, units: Array, components: int) -> HeldOutCca:
    """Cross-validate the canonical correlations, pooling over the folds.

    The entities of one unit share a fold. Each fold's means, reduction and weights come from its own training rows.
    Sums of products are pooled, instead of correlations, so the result is defined even if a fold is tiny or lacks a
    rare attribute. A component that no fold has is NaN.
    """
    folds, x_and_y = assign_folds(units), np.zeros((2, len(units), components))
    tests = [folds == fold for fold in np.unique(folds)]
    by_fold = run_parallel([partial(_fold_variates, cca, is_test, components) for is_test in tests])
    for is_test, each in zip(tests, by_fold, strict=True):
        x_and_y[:, is_test, : each.shape[2]] = each
    x, y = x_and_y
    scale = np.sqrt(row_dots(x.T, x.T) * row_dots(y.T, y.T))
    by_unit = np.bincount(units, x[:, 0] * y[:, 0])
    return HeldOutCca(
        np.where(scale > 1e-12, np.clip(divide(row_dots(x.T, y.T), scale), -1, 1), np.nan),
        float(divide(by_unit.sum(), np.asarray(np.linalg.norm(by_unit)))),
    )


def _fold_variates(cca: Cca, is_test: Array, components: int) -> Array:
    """Fit the CCA without one fold, and return that fold's attribute variates and embedding variates."""
    a, u = cca.attributes.side, cca.embeddings.side
    test, training = np.flatnonzero(is_test), np.flatnonzero(~is_test)
    if len(training) < 3:
        return np.empty((2, len(test), 0))
    shift_a, white_a = _training_basis(cca.attributes, test, training)
    shift_u, white_u = _training_basis(cca.embeddings, test, training)
    cross = cca.cross_scatter - a.against(u, test) - len(training) * np.outer(shift_a, shift_u)
    left, _, right = np.linalg.svd(white_a.T @ (cross @ white_u), full_matrices=False)
    weights_a, weights_u = white_a @ left[:, :components], white_u @ right[:components].T
    return np.array([a.times(weights_a, test) - shift_a @ weights_a, u.times(weights_u, test) - shift_u @ weights_u])


def _training_basis(canonical: CanonicalSide, test: Array, training: Array) -> tuple[Array, Array]:
    """Return the training mean's offset from the overall mean, and the whitening of the training rows."""
    side = canonical.side
    shift = -side.total(test) / len(training)
    # The subtraction below leaves rounding error in proportion to the whole scatter. It must not count as variance.
    rounding = max(side.rounding, 1e-6 * float(np.sqrt(np.diag(side.scatter).max())))
    cap = None if canonical.cap is None else canonical.cap(len(training))
    if side.rotation is not None and cap is not None and 3 * LARGE <= len(training) < len(shift):
        # With more columns than rows, the rows' own products are the smaller matrix.
        centred = side.matrix[training] - shift
        axes = fold_whitening(centred @ centred.T, rounding, cap)
        return shift, centred.T @ (axes * np.linalg.norm(axes, axis=0))
    scatter = side.scatter - side.against(side, test) - len(training) * np.outer(shift, shift)
    return shift, fold_whitening(scatter, rounding, cap)


class CcaShuffles:
    def __init__(self, cca: Cca, attributes: AttributeRows, components: int) -> None:
        self._components = components
        self._embeddings = cca.embeddings
        first, self._kinds = attributes.distinct()
        a = cca.attributes
        # A sparse A is used as it is, and changed to its basis at the end. Its mean drops out, since U is centred.
        is_sparse = isinstance(a.side, SparseCentred)
        self._to_basis = a.basis_weights if is_sparse else None
        self._kind_basis = a.side.matrix[first] if is_sparse else a.side.times(a.basis_weights, first)
        # Entities of one kind have the same attributes. Summing them first is faster if there are few kinds.
        self._sum_by_kind = not is_sparse and 8 * len(first) <= len(attributes) and len(first) <= 4096
        u = cca.embeddings
        fits = len(attributes) * u.dimensions <= STORED_BASIS_VALUES
        precision = np.float32 if len(attributes) >= SINGLE_FROM else np.float64
        self._basis = u.side.times(u.basis_weights, dtype=precision) if fits else None
        self.observed = self._exactly(self._kinds[None])[1][0]

    @property
    def values_per_shuffle(self) -> int:
        rows = len(self._kind_basis) if self._sum_by_kind else self._kind_basis.shape[1]
        # Entities count an eighth, since a larger batch of shuffles needs fewer passes over the embeddings.
        return max(len(self._kinds) // 8, rows * len(self._embeddings.side.mean))

    def statistics(self, orders: Array) -> tuple[Array, Array]:
        """Return correlations and stepwise statistics, as shuffles x components.

        Entity i gets attribute row order[i].
        """
        kinds = self._kinds[orders]
        if self._basis is None or self._basis.dtype == np.float64:
            return self._exactly(kinds)
        correlations, stepwise = self._from_cross(self._finish(self._accumulate(kinds, self._basis)), HIGH_SQUARE)
        is_clear = (np.abs(stepwise - self.observed) > CLOSE_CALL * (1 + self.observed)).all(axis=1)
        if not is_clear.all():
            correlations[~is_clear], stepwise[~is_clear] = self._exactly(kinds[~is_clear])
        return correlations, stepwise

    def _exactly(self, kinds: Array) -> tuple[Array, Array]:
        return self._from_cross(self._cross_products(kinds), np.inf)

    def _from_cross(self, cross: Array, highest: float) -> tuple[Array, Array]:
        """Give NaN for the stepwise statistics where a squared correlation exceeds `highest`."""
        cross = double(cross.swapaxes(1, 2) if cross.shape[1] > cross.shape[2] else cross)
        head, tail = cross[:, :, : self._components], cross[:, :, self._components :]
        tail_gram = tail @ tail.swapaxes(1, 2)
        squares = np.linalg.eigvalsh(tail_gram + head @ head.swapaxes(1, 2))[:, ::-1][:, : self._components]
        stepwise, is_safe = np.full(squares.shape, np.nan), squares[:, 0] <= highest
        stepwise[is_safe] = _stepwise_statistics(head[is_safe], tail_gram[is_safe])
        return np.sqrt(np.clip(squares, 0, 1)), stepwise

    def p_values(self, null: Array) -> Array:
        """Return a p-value for each component. A running maximum keeps each at least as large as those before it."""
        each = [
            p_value(observed, column, higher_is_better=True, tolerance=1e-6 * abs(observed) + 1e-13)
            for observed, column in zip(self.observed, null.T, strict=True)
        ]
        return np.maximum.accumulate(each)

    def _cross_products(self, kinds: Array) -> Array:
        if self._basis is not None and self._basis.dtype == np.float64:
            return self._finish(self._accumulate(kinds, self._basis))
        side = self._embeddings.side
        # Short chunks fit in the CPU cache, but a chunk must have far more rows than the sums that it is added to.
        step = max(512, 8 * len(self._kind_basis)) if self._sum_by_kind else 4096
        step = min(step, max(256, STORED_BASIS_VALUES // 4 // len(side.mean)))
        chunks = (slice(start, start + step) for start in range(0, len(side.matrix), step))
        total = sum(self._accumulate(kinds[:, chunk], side.matrix[chunk] - side.mean) for chunk in chunks)
        return self._finish(np.asarray(total)) @ self._embeddings.basis_weights

    def _accumulate(self, kinds: Array, block: Array) -> Array:
        if not self._sum_by_kind:
            kind_basis = self._kind_basis.astype(block.dtype, copy=False)
            return np.stack([kind_basis[row].T @ block for row in kinds])
        # One sparse matrix for all the shuffles, so that each row of the block is read once.
        (shuffles, rows), count = kinds.shape, len(self._kind_basis)
        targets = (shuffles * kinds.T + np.arange(shuffles)).ravel()
        starts = shuffles * np.arange(rows + 1)
        summing = sparse.csc_array((np.ones(kinds.size, block.dtype), targets, starts), (count * shuffles, rows))
        return (summing @ block).reshape(count, shuffles, -1)

    def _finish(self, accumulated: Array) -> Array:
        if not self._sum_by_kind:
            return accumulated if self._to_basis is None else self._to_basis.T @ accumulated
        return np.tensordot(self._kind_basis.astype(accumulated.dtype), accumulated, axes=(0, 0)).swapaxes(0, 1)


def _stepwise_statistics(head: Array, tail_gram: Array) -> Array:
    """Compute every T_k from one Cholesky factorisation.

    det(I - M_k M_k') is the determinant of [[I, M_k], [M_k', I]]. Eliminating the untested columns of M leaves
    [[I - tail tail', head], [head', I]]. Ordered as the untested rows, then the tested pairs from last to
    first, each T_k is a leading minor, and so a partial product of the Cholesky diagonal.
    """
    shuffles, rows, tested = head.shape
    joint = np.tile((1 + FLOOR) * np.eye(rows + tested), (shuffles, 1, 1))
    joint[:, :rows, :rows] -= tail_gram
    joint[:, :rows, rows:] = head
    joint[:, rows:, :rows] = head.swapaxes(1, 2)
    backwards = np.arange(tested)[::-1]
    order = np.concatenate([np.arange(tested, rows), np.column_stack([backwards, rows + backwards]).ravel()])
    diagonal = np.linalg.cholesky(joint[:, order[:, None], order]).diagonal(axis1=1, axis2=2)
    minors = np.cumsum(2 * np.log(diagonal) - np.log1p(FLOOR), axis=1)
    return -minors[:, ::-2][:, :tested]
