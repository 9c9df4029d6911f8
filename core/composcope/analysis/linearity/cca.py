"""Exact canonical correlation analysis.

With Qa and Qu orthonormal bases of the centred A and U, the canonical correlations are the singular values of
Qa'Qu, and its singular vectors turn both bases into canonical variates.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from composcope.analysis.arrays import Array, column_means, divide, row_chunks
from composcope.analysis.linearity.bases import Centred, dimension_cap, scatter, whitening
from composcope.analysis.shuffles import Stream, generator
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


def fit_cca(attributes: Array, embeddings: Array, *, reduction: Reduction, seed: int) -> Cca:
    cap = None if reduction == "none" else dimension_cap(len(attributes))
    side_a, side_u = Centred.of(attributes), Centred.of(embeddings)
    if np.diag(side_u.scatter).max(initial=0) <= side_u.rounding**2:
        raise InputError(
            "The embeddings differ only by rounding error, so there is nothing to explain. "
            "Check the export, or turn off unit length if all vectors point the same way."
        )
    white_a, rank_a = whitening(side_a.scatter, side_a.rounding, cap)
    white_u, rank_u = whitening(side_u.scatter, side_u.rounding, cap)
    if reduction == "random" and cap is not None and rank_u > cap:
        side_u = side_u.projected(cap, generator(seed, Stream.PROJECTION))
        white_u = whitening(side_u.scatter, side_u.rounding, None)[0]
    white_a, white_u = side_a.refined(white_a), side_u.refined(white_u)

    cross = scatter(side_a.matrix, side_a.mean, side_u.matrix, side_u.mean)
    left, correlations, right = np.linalg.svd(white_a.T @ cross @ white_u)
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


def variates(canonical: CanonicalSide, original: Array, components: int) -> Variates:
    weights = canonical.basis_weights[:, :components] * np.sqrt(len(original) - 1)
    scores = canonical.side.times(weights)
    mean = column_means(original)
    squares = sum(np.square(original[chunk] - mean).sum(axis=0) for chunk in row_chunks(*original.shape))
    lengths = np.sqrt(np.asarray(squares) * (len(original) - 1))
    loadings = divide(scatter(original, mean, scores, np.zeros(components)), lengths[:, None])
    return Variates(canonical.side.in_original_columns(weights), loadings, scores)


def assign_folds(duplicates: Array, seed: int) -> Array:
    """Each entity's fold. Entities with the same `duplicates` label share one."""
    return generator(seed, Stream.FOLDS).permutation(duplicates.max() + 1)[duplicates] % FOLDS


def held_out_correlations(cca: Cca, folds: Array, components: int) -> Array:
    """Correlations of variates on rows that took no part in fitting them, pooled over the folds.

    Each fold's means, reduction and weights come from its own training rows. Pooling sums of products, not
    correlations, stays defined when a fold is tiny or lacks a rare attribute. NaN where no fold has the
    component.
    """
    a, u = cca.attributes.side, cca.embeddings.side
    sums = np.zeros((3, components))
    for fold in np.unique(folds):
        test = np.flatnonzero(folds == fold)
        training_rows = len(folds) - len(test)
        if training_rows < 3:
            continue
        shift_a, white_a = _training_basis(cca.attributes, test, training_rows)
        shift_u, white_u = _training_basis(cca.embeddings, test, training_rows)
        cross = cca.cross_scatter - scatter(a.matrix, a.mean, u.matrix, u.mean, test)
        cross -= training_rows * np.outer(shift_a, shift_u)
        left, _, right = np.linalg.svd(white_a.T @ cross @ white_u, full_matrices=False)
        weights_a, weights_u = white_a @ left[:, :components], white_u @ right[:components].T
        for chunk in row_chunks(len(test), len(u.mean)):
            x = (a.matrix[test[chunk]] - (a.mean + shift_a)) @ weights_a
            y = (u.matrix[test[chunk]] - (u.mean + shift_u)) @ weights_u
            sums[:, : x.shape[1]] += [(x * y).sum(axis=0), (x * x).sum(axis=0), (y * y).sum(axis=0)]
    scale = np.sqrt(sums[1] * sums[2])
    return np.where(scale > 1e-12, np.clip(divide(sums[0], scale), -1, 1), np.nan)


def _training_basis(canonical: CanonicalSide, test: Array, training_rows: int) -> tuple[Array, Array]:
    """How far the training mean is from the overall mean, and the training rows' whitening."""
    side = canonical.side
    test_sum = sum((side.matrix[test[c]] - side.mean).sum(axis=0) for c in row_chunks(len(test), len(side.mean)))
    shift = -np.asarray(test_sum) / training_rows
    training = side.scatter - scatter(side.matrix, side.mean, side.matrix, side.mean, test)
    training -= training_rows * np.outer(shift, shift)
    # The subtraction leaves residue in proportion to the whole scatter, which must not pass for variance.
    rounding = max(side.rounding, 1e-6 * float(np.sqrt(np.diag(side.scatter).max())))
    cap = dimension_cap(training_rows) if canonical.is_capped else None
    return shift, whitening(training, rounding, cap)[0]
