"""Exact canonical correlation analysis.

With Qa and Qu orthonormal bases of the centred A and U, the canonical correlations are the singular values of
Qa'Qu, and its singular vectors turn both bases into canonical variates.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from composcope.analysis.arrays import Array, column_means, column_variances, divide, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linearity.bases import LARGE, Centred, dimension_cap, fold_whitening
from composcope.analysis.shuffles import Stream, generator
from composcope.analysis.threads import side_by_side
from composcope.errors import InputError

Reduction = Literal["pca", "random", "none"]
FOLDS = 5


@dataclass(frozen=True)
class CanonicalSide:
    side: Centred
    basis_weights: Array  # side.times(basis_weights) is the full orthonormal basis, in canonical order
    rank: int
    is_capped: bool  # whether fits on fewer rows must reduce it again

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
    """The first canonical variates of one side, each of unit variance."""

    weights: Array  # columns x components
    loadings: Array  # each column's correlation with each variate
    scores: Array  # entities x components


def fit_cca(attributes: AttributeRows, embeddings: Array, *, reduction: Reduction, seed: int) -> Cca:
    cap = None if reduction == "none" else dimension_cap(len(attributes))
    side_a, side_u = Centred.of_attributes(attributes), Centred.of(embeddings)
    if np.diag(side_u.scatter).max(initial=0) <= side_u.rounding**2:
        raise InputError(
            "The embeddings differ only by rounding error, so there is nothing to explain. "
            "Check the export, or turn off unit length if all vectors point the same way."
        )
    (white_a, rank_a), (white_u, rank_u) = side_a.whitening(cap), side_u.whitening(cap)
    if reduction == "random" and cap is not None and rank_u > cap:
        side_u = side_u.projected(cap, generator(seed, Stream.PROJECTION))
        white_u = side_u.whitening(None)[0]

    cross = side_a.against(side_u)
    left, correlations, right = np.linalg.svd(white_a.T @ (cross @ white_u))
    weights_a, weights_u = white_a @ left, white_u @ right.T

    # Signs are arbitrary: point each pair of variates toward the attribute that it follows most closely.
    pairs = len(correlations)
    covariances = side_a.in_original_columns(side_a.scatter @ weights_a[:, :pairs])
    strongest = np.abs(covariances).round(9).argmax(axis=0)
    signs = np.where(covariances[strongest, np.arange(pairs)] < 0, -1, 1)
    weights_a[:, :pairs] *= signs
    weights_u[:, :pairs] *= signs
    return Cca(
        CanonicalSide(side_a, weights_a, rank_a, is_capped=cap is not None),
        CanonicalSide(side_u, weights_u, rank_u, is_capped=reduction == "pca"),
        cross,
        np.minimum(correlations, 1),
    )


def bartlett_p(cca: Cca, rows: int) -> float:
    """For all correlations together, on independent normal rows."""
    a, u = cca.attributes.dimensions, cca.embeddings.dimensions
    statistic = -(rows - 1 - (a + u + 1) / 2) * np.log(np.maximum(1 - cca.correlations**2, 1e-12)).sum()
    return float(chdtrc(a * u, statistic))


def variates(canonical: CanonicalSide, original: Array | None, components: int) -> Variates:
    """`original` is needed only where the side was projected."""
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


def assign_folds(duplicates: Array, seed: int) -> Array:
    """Each entity's fold. Entities with the same `duplicates` label share one."""
    return generator(seed, Stream.FOLDS).permutation(duplicates.max() + 1)[duplicates] % FOLDS


@dataclass(frozen=True)
class HeldOutCca:
    correlations: Array
    deviations: float  # how far the first lies above 0, in standard errors that count each unit once


def held_out_correlations(cca: Cca, units: Array, seed: int, components: int) -> HeldOutCca:
    """Correlations of variates on rows that took no part in fitting them, pooled over the folds.

    Entities of one unit share a fold. Each fold's means, reduction and weights come from its own training rows.
    Pooling sums of products, not correlations, stays defined when a fold is tiny or lacks a rare attribute. NaN where
    no fold has the component.
    """
    folds, x_and_y = assign_folds(units, seed), np.zeros((2, len(units), components))
    tests = [folds == fold for fold in np.unique(folds)]
    found = side_by_side([partial(_fold_variates, cca, is_test, components) for is_test in tests])
    for is_test, each in zip(tests, found, strict=True):
        x_and_y[:, is_test, : each.shape[2]] = each
    x, y = x_and_y
    scale = np.sqrt(row_dots(x.T, x.T) * row_dots(y.T, y.T))
    by_unit = np.bincount(units, x[:, 0] * y[:, 0])
    return HeldOutCca(
        np.where(scale > 1e-12, np.clip(divide(row_dots(x.T, y.T), scale), -1, 1), np.nan),
        float(divide(by_unit.sum(), np.asarray(np.linalg.norm(by_unit)))),
    )


def _fold_variates(cca: Cca, is_test: Array, components: int) -> Array:
    """Both sides' variates of one fold's rows."""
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
    """How far the training mean is from the overall mean, and the training rows' whitening."""
    side = canonical.side
    shift = -side.total(test) / len(training)
    # The subtraction below leaves residue in proportion to the whole scatter, which must not pass for variance.
    rounding = max(side.rounding, 1e-6 * float(np.sqrt(np.diag(side.scatter).max())))
    cap = dimension_cap(len(training)) if canonical.is_capped else None
    if side.rotation is not None and cap is not None and 3 * LARGE <= len(training) < len(shift):
        # With more columns than rows, the rows' own products are the smaller matrix.
        centred = side.matrix[training] - shift
        axes = fold_whitening(centred @ centred.T, rounding, cap)
        return shift, centred.T @ (axes * np.linalg.norm(axes, axis=0))
    scatter = side.scatter - side.against(side, test) - len(training) * np.outer(shift, shift)
    return shift, fold_whitening(scatter, rounding, cap)
