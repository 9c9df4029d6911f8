"""Functions that combine the parts' own vectors, with an intercept and a few fitted numbers.

The prediction is c + sum_k w_k f_k for some vectors f_k made from the parts. Leaving out row i takes q / (q - 1) times
its own centred products from the normal equations, so every row gets its own w without a refit. Leaving out
s twins (texts with the same words) takes their products, and 1 / (q - s) times the products of their sum.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array, column_means, group_blocks, row_chunks, row_dots
from composcope.analysis.models.base import Scope
from composcope.analysis.parts import Parts

Terms = Callable[[Parts, Parts], list[Array]]  # takes the parts to predict from, then those of the training rows


class MixtureFit:
    """A fitted mixture. The terms are made for a chunk of rows at a time, since they take the most memory."""

    def __init__(self, terms: Terms, parts: Parts, vectors: Array, twins: Array | None = None) -> None:
        self._terms, self._known, rows = terms, parts, len(vectors)
        chunks = list(row_chunks(rows, 8 * vectors.shape[1]))
        sums = sum(np.array([each.sum(axis=0) for each in self.terms_of(chunk)]) for chunk in chunks)
        self._means = np.vstack([sums / rows, column_means(vectors)])

        def centred(some: slice | Array) -> Array:
            own = vectors[some]
            block = np.stack(
                [*(each.reshape(own.shape) for each in self.terms_of(some)), own], axis=-2, dtype=np.float64
            )
            block -= self._means
            return block

        products = np.concatenate([block @ block.swapaxes(1, 2) for block in map(centred, chunks)])
        total = products.sum(axis=0)
        self.weights = _solve(total, total)
        self.held_out_weights = _solve(total - rows / (rows - 1) * products, total)
        self._predicted = np.empty(vectors.shape)
        for chunk, block in zip(chunks, map(centred, chunks), strict=True):
            miss = block[:, -1] - np.einsum("ik,ikm->im", self.held_out_weights[chunk], block[:, :-1])
            self._predicted[chunk] = vectors[chunk] - rows / (rows - 1) * miss
        for some in group_blocks(twins, self._means.size):
            block, others = centred(some), rows - some.shape[1]
            sums = block.sum(axis=1)
            weights = _solve(total - products[some].sum(axis=1) - sums @ sums.swapaxes(1, 2) / others, total)
            block += sums[:, None] / others  # centre on the mean of the other rows
            miss = block[:, :, -1] - np.einsum("gk,gikm->gim", weights, block[:, :, :-1])
            self.held_out_weights[some], self._predicted[some] = weights[:, None], vectors[some] - miss

    def terms_of(self, rows: slice | Array) -> list[Array]:
        return self._terms(self._known.take(np.arange(len(self._known))[rows].ravel()), self._known)

    def predict(self, rows: Array | slice) -> Array:
        return self._predicted[rows]

    def fitted(self, parts: Parts) -> Array:
        predicted = np.tile(self._means[-1] - self.weights @ self._means[:-1], (len(parts), 1))
        for chunk in row_chunks(len(parts), 8 * predicted.shape[1]):
            predicted[chunk] += np.tensordot(self.weights, self._terms(parts.take(chunk), self._known), axes=1)
        return predicted


def _solve(products: Array, total: Array) -> Array:
    """Solve least squares from inner products whose last row and column are the target's. A constant term gets 0."""
    scale = np.sqrt(np.where(np.diag(total)[:-1] > 0, np.diag(total)[:-1], np.inf))
    values, axes = np.linalg.eigh(products[..., :-1, :-1] / np.outer(scale, scale))
    along = np.einsum("...jk,...j->...k", axes, products[..., :-1, -1] / scale)
    return np.einsum("...jk,...k->...j", axes, along / np.where(values > 1e-10, values, np.inf)) / scale


def summed(parts: Parts, known: Parts) -> list[Array]:
    return [np.sum(parts.slot_vectors(), axis=0)]


def multiplied(parts: Parts, known: Parts) -> list[Array]:
    """Multiply the slots' vectors elementwise, skipping empty slots."""
    slots = zip(parts.slot_vectors(), parts.counts, strict=True)
    return [np.prod([np.where(counts.sum(axis=1)[:, None] > 0, each, 1) for each, counts in slots], axis=0)]


def by_slot(parts: Parts, known: Parts) -> list[Array]:
    return parts.band_vectors(known.frequency_bands) if parts.is_words else parts.slot_vectors()


def dilated(parts: Parts, known: Parts) -> list[Array]:
    """Return the two terms of the dilation model, which stretches the second part along the first."""
    first, second = parts.slot_vectors()
    return [row_dots(first, first)[:, None] * second, row_dots(first, second)[:, None] * first]


@dataclass
class Mixture:
    title: str
    brief_title: str
    terms: Terms
    suits: Callable[[Parts], bool] = lambda _: True
    is_fixed: bool = False  # true if the single term is itself the prediction, so its cosine needs no fit
    is_sum: bool = False
    scope: Scope = Scope.EVERY_ROW

    def held_out(self, parts: Parts, vectors: Array) -> MixtureFit:
        return MixtureFit(self.terms, parts, vectors, parts.twins)

    def fit(self, parts: Parts, vectors: Array) -> Callable[[Parts], Array]:
        return MixtureFit(self.terms, parts, vectors).fitted
