"""Standardise, centre or normalise the embeddings before they are tested."""

from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, column_means, column_variances, divide, double, row_chunks, unit_rows

DOMINANT = 10  # times the median dimension's variance


@dataclass(frozen=True)
class Preprocessing:
    """Standardise or centre, then scale to unit length. Zero vectors stay zero."""

    mean: Array | None
    scale: Array | None
    unit_length: bool

    @classmethod
    def of(cls, embeddings: Array, *, standardise: bool, centre: bool, unit_length: bool) -> "Preprocessing":
        mean = column_means(embeddings) if centre or standardise else None
        return cls(mean, standard_scale(embeddings) if standardise else None, unit_length)

    def origin(self, dimensions: int) -> Array:
        """Return the origin that lengths were last scaled from: zero after unit length, else the encoder's own zero."""
        return np.zeros(dimensions) if self.unit_length else self.apply(np.zeros((1, dimensions)))[0]

    def apply(self, vectors: Array) -> Array:
        if self.mean is None and not self.unit_length:
            return vectors
        out = np.empty_like(vectors)
        for chunk in row_chunks(*vectors.shape):
            block = double(vectors[chunk]) if self.mean is None else vectors[chunk] - self.mean
            block = block if self.scale is None else block * self.scale
            out[chunk] = unit_rows(block) if self.unit_length else block
        return out


def standard_scale(embeddings: Array) -> Array:
    """Return 1 over each dimension's standard deviation, or 0 for a dimension that varies only by rounding."""
    deviations = np.sqrt(column_variances(embeddings))
    rounding = 4 * np.finfo(embeddings.dtype).eps * np.abs(column_means(embeddings))
    return divide(np.ones(()), np.where(deviations > rounding, deviations, 0))


def dominant_dimensions(embeddings: Array) -> tuple[Array, float]:
    """Return the few dimensions that hold most of the variance, if there are any, and their share of it."""
    variances = column_variances(embeddings)
    large = np.flatnonzero(variances > DOMINANT * np.median(variances))
    share = float(divide(variances[large].sum(), variances.sum()))
    if share <= 0.5 or len(large) > len(variances) / 8:
        return large[:0], 0
    return large[np.argsort(-variances[large], kind="stable")], share
