"""The permutation test of a CCA, without refitting.

Shuffling entities permutes the rows of Qa and leaves both bases orthonormal, so a shuffle needs only
M = Qa[shuffle]' Qu. The singular values of M give the shuffled band. P-values come from the stepwise test of
Winkler et al. (2020): for component k, drop the first k - 1 variates of both sides, which leaves the block
M_k = M[k:, k:], and take T_k = -sum log(1 - rho^2) = -log det(I - M_k M_k').
"""

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.linearity.bases import SparseCentred
from composcope.analysis.linearity.cca import Cca
from composcope.analysis.shuffles import p_value

# Added to 1 - rho^2, so that a perfect correlation has a finite statistic.
FLOOR = 1e-8
STORED_BASIS_VALUES = 1 << 24


class CcaShuffles:
    def __init__(self, cca: Cca, attributes: AttributeRows, components: int) -> None:
        self._components = components
        self._embeddings = cca.embeddings
        first, self._kinds = attributes.distinct()
        a = cca.attributes
        # A sparse A stands in for its basis until the end. Its mean drops out, since U is centred.
        is_sparse = isinstance(a.side, SparseCentred)
        self._to_basis = a.basis_weights if is_sparse else None
        self._kind_basis = a.side.matrix[first] if is_sparse else a.side.times(a.basis_weights, first)
        # Summing by kind is one sparse pass, which pays when there are far fewer kinds than entities.
        self._sum_by_kind = not is_sparse and 8 * len(first) <= len(attributes) and len(first) <= 4096
        u = cca.embeddings
        fits = len(attributes) * u.dimensions <= STORED_BASIS_VALUES
        self._basis = u.side.times(u.basis_weights) if fits else None
        self.observed = self.statistics(np.arange(len(attributes))[None])[1][0]

    @property
    def values_per_shuffle(self) -> int:
        rows = len(self._kind_basis) if self._sum_by_kind else self._kind_basis.shape[1]
        # Entities count for less: shuffles that share a pass over a large matrix save more than their orders cost.
        return max(len(self._kinds) // 8, rows * len(self._embeddings.side.mean))

    def statistics(self, orders: Array) -> tuple[Array, Array]:
        """Correlations and stepwise statistics, shuffles x components. Entity i takes attributes order[i]."""
        cross = self._cross_products(self._kinds[orders])
        if cross.shape[1] > cross.shape[2]:
            cross = cross.swapaxes(1, 2)
        head, tail = cross[:, :, : self._components], cross[:, :, self._components :]
        tail_gram = tail @ tail.swapaxes(1, 2)
        squares = np.linalg.eigvalsh(tail_gram + head @ head.swapaxes(1, 2))[:, ::-1][:, : self._components]
        return np.sqrt(np.clip(squares, 0, 1)), _stepwise_statistics(head, tail_gram)

    def p_values(self, null: Array) -> Array:
        """The running maximum makes a component no more significant than those before it."""
        each = [
            p_value(observed, column, higher_is_better=True, tolerance=1e-6 * abs(observed) + 1e-13)
            for observed, column in zip(self.observed, null.T, strict=True)
        ]
        return np.maximum.accumulate(each)

    def _cross_products(self, kinds: Array) -> Array:
        if self._basis is not None:
            return self._finish(self._accumulate(kinds, self._basis))
        side = self._embeddings.side
        # Short chunks stay in the cache, but each must still be far longer than the sums that it adds to.
        step = max(512, 8 * len(self._kind_basis)) if self._sum_by_kind else 4096
        step = min(step, max(256, STORED_BASIS_VALUES // 4 // len(side.mean)))
        chunks = (slice(start, start + step) for start in range(0, len(side.matrix), step))
        total = sum(self._accumulate(kinds[:, chunk], side.matrix[chunk] - side.mean) for chunk in chunks)
        return self._finish(np.asarray(total)) @ self._embeddings.basis_weights

    def _accumulate(self, kinds: Array, block: Array) -> Array:
        if not self._sum_by_kind:
            return np.stack([self._kind_basis[row].T @ block for row in kinds])
        # One sparse matrix for all the shuffles, so that each row of the block is read once.
        (shuffles, rows), count = kinds.shape, len(self._kind_basis)
        targets = (shuffles * kinds.T + np.arange(shuffles)).ravel()
        starts = shuffles * np.arange(rows + 1)
        summing = sparse.csc_array((np.ones(kinds.size), targets, starts), (count * shuffles, rows))
        return (summing @ block).reshape(count, shuffles, -1)

    def _finish(self, accumulated: Array) -> Array:
        if not self._sum_by_kind:
            return accumulated if self._to_basis is None else self._to_basis.T @ accumulated
        return np.tensordot(self._kind_basis, accumulated, axes=(0, 0)).swapaxes(0, 1)


def _stepwise_statistics(head: Array, tail_gram: Array) -> Array:
    """Every T_k from one Cholesky factor.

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
