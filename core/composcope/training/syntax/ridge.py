"""Ridge regression whose penalty is chosen on the validation part."""

import numpy as np

from composcope.analysis.arrays import Array

PENALTIES = np.logspace(-4, 4, 33)  # times the mean variance along a direction, so the vectors' scale does not matter


def validated_ridge(x: Array, y: Array, x_validation: Array, y_validation: Array) -> tuple[Array, Array]:
    """The matrix and the intercept. One factorisation serves every penalty."""
    x, y = x.astype(float), y.astype(float)
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    x = x - x_mean
    values, directions = np.linalg.eigh(x.T @ x)
    moments, held_out = directions.T @ (x.T @ (y - y_mean)), (x_validation - x_mean) @ directions
    gains = 1 / (values.clip(0) + PENALTIES[:, None] * (values.mean() or 1))
    # |H diag(g) M - Y|² is quadratic in g, so no penalty needs its own prediction.
    square = (held_out.T @ held_out) * (moments @ moments.T)
    cross = ((held_out.T @ (y_validation - y_mean)) * moments).sum(axis=1)
    best = gains[np.argmin(((gains @ square) * gains).sum(axis=1) - 2 * gains @ cross)]
    matrix = (directions * best) @ moments
    return matrix, y_mean - x_mean @ matrix
