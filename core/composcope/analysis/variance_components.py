"""Estimate variance components of the residuals. Each term adds a random vector, with one variance for each kind.

Let E = RU be the residuals, K_a = P_a P_a' count the terms of kind a that two rows share, and B_a = R K_a R. Take
M_a = B_a - R diag(v_a) R, with v_a chosen so that M_a has a zero diagonal. Then T_a = sum_ij M_a,ij (e_i . e_j) has the
mean sum_b t_b tr(M_a M_b), whatever each row's own variance. Solving gives the variances t_b, and kind b leaves
t_b tr(B_b) in the squared residuals. On a complete grid that is the analysis of variance, less the noise.

The null comes from flipping the signs of the rows of E, each divided by sqrt(R_ii).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import stdtr

from composcope.analysis.arrays import Array, divide, joint_codes, row_chunks, row_dots
from composcope.analysis.linalg import Regression, row_forms
from composcope.analysis.shuffles import Stream, generator, p_value

FLIPS, REFITTED_FLIPS = 999, 19
MATRIX_ROWS, MATRIX_KINDS = 1200, 6


@dataclass(frozen=True)
class Terms:
    """Products of two attributes: one from `left` and one from `right`, or two from `left` if `right` is None."""

    left: sparse.csr_array
    right: sparse.csr_array | None = None

    @property
    def count(self) -> int:
        """Count the terms, summed over all rows."""
        counts = np.diff(self.left.indptr).astype(np.int64)
        return int(counts @ (counts - 1) // 2 if self.right is None else counts @ np.diff(self.right.indptr))

    def kernel(self) -> Array:
        """Return K = PP'."""
        if self.right is None:
            return (_inner(self.left) ** 2 - _inner(self.left.power(2))) / 2
        return _inner(self.left) * _inner(self.right)

    def matrix(self) -> sparse.csr_array:
        """Return P, which has a column for each product that occurs in some row."""
        left, right = self.left, self.left if self.right is None else self.right
        widths = np.diff(right.indptr)
        counts = np.diff(left.indptr) * widths
        rows = np.repeat(np.arange(len(counts)), counts)
        first, second = np.divmod(np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows], widths[rows])
        first, second = first + left.indptr[rows], second + right.indptr[rows]
        if self.right is None:
            rows, first, second = (each[first < second] for each in (rows, first, second))
        codes = joint_codes(left.indices[first], right.indices[second])
        shape = len(counts), codes.max(initial=0) + 1
        return sparse.csr_array((left.data[first] * right.data[second], (rows, codes)), shape)


def _inner(block: sparse.csr_array) -> Array:
    return block @ block.T.toarray() if block.nnz < 20 * block.shape[0] else block.toarray() @ block.T.toarray()


@dataclass(frozen=True)
class Estimate:
    """An estimated sum of squares, with its p-value and standard deviations."""

    value: float
    p_value: float
    deviation: float  # of the estimate
    null_deviation: float


@dataclass(frozen=True)
class Components:
    """The fitted variance components. The last axis of each array indexes the kinds of term."""

    exists: Array  # whether the kind's terms reach outside the span of the attributes
    is_estimable: Array  # whether its terms recur, so that it can be separated from noise
    traces: Array  # tr(B)
    squares: Array
    null: Array  # flips x kinds
    by_row: Array  # rows x kinds; the columns sum to `squares`

    def estimate(self, kinds: Sequence[int]) -> Estimate:
        """Estimate the combined sum of squares of these kinds."""
        value, null, by_row = (each[..., list(kinds)].sum(axis=-1) for each in (self.squares, self.null, self.by_row))
        null_variance = float(np.square(null).mean())
        if len(null) == FLIPS:
            p = p_value(value, null, higher_is_better=True, tolerance=1e-9 * abs(value))
        else:
            p = max(float(stdtr(len(null), -divide(value, np.sqrt(null_variance)))), 1 / (FLIPS + 1))
        # The jackknife of a sum over pairs of rows counts the null's variance twice.
        variance = max(null_variance, 4 * len(by_row) * by_row.var() - null_variance)
        return Estimate(float(value), p, float(np.sqrt(variance)), float(np.sqrt(null_variance)))


def matrix_rows(kinds: int) -> int:
    """Return the largest number of rows for which each matrix M is formed explicitly."""
    return int(MATRIX_ROWS * min(1, MATRIX_KINDS / kinds) ** 0.5)


def fit_components(fit: Regression, kinds: Sequence[Terms], residuals: Array, seed: int) -> Components:
    forms = (_Matrices if len(residuals) <= matrix_rows(len(kinds)) else _Sums)(fit, kinds)
    exists = forms.traces > 1e-6 * forms.sizes
    is_estimable = exists & (np.diag(forms.information) > 1e-5 * forms.squared_norms)
    scale = divide(1.0 * is_estimable, np.sqrt(np.abs(np.diag(forms.information))))
    inverse = np.linalg.pinv(forms.information * np.outer(scale, scale), 1e-6, hermitian=True)
    to_squares = inverse * np.outer(scale, scale) * forms.traces
    signs = generator(seed, Stream.SIGNS).choice([-1.0, 1.0], (forms.flips, len(residuals)))
    by_row, null = (each @ to_squares for each in forms.statistics(residuals, divide(signs, np.sqrt(fit.slack))))
    return Components(exists, is_estimable, forms.traces, by_row.sum(axis=0), null, by_row)


class _Matrices:
    flips = FLIPS

    def __init__(self, fit: Regression, kinds: Sequence[Terms]) -> None:
        basis = fit.values @ fit.root
        annihilator = np.eye(len(basis)) - basis @ basis.T
        factor = cho_factor(annihilator**2 + 1e-10 * np.eye(len(basis)), check_finite=False)
        self._forms = np.empty((len(kinds), *annihilator.shape))
        self.sizes, self.traces, self.squared_norms = np.empty((3, len(kinds)))
        for a, kind in enumerate(kinds):
            kernel = kind.kernel()
            between = fit.residuals(fit.residuals(kernel).T)
            self.sizes[a], self.traces[a] = np.trace(kernel), np.trace(between)
            self.squared_norms[a] = np.square(between).sum()
            diagonal = cho_solve(factor, np.diag(between), check_finite=False)
            self._forms[a] = between - fit.residuals(diagonal[:, None] * annihilator)
            np.fill_diagonal(self._forms[a], 0)
        flat = self._forms.reshape(len(kinds), -1)
        self.information = flat @ flat.T

    def statistics(self, residuals: Array, signs: Array) -> tuple[Array, Array]:
        """Return each row's contribution to every T, and every T under each sign flip."""
        gram, by_row, null = residuals @ residuals.T, [], []
        for form in self._forms:
            products = form * gram
            by_row.append(products.sum(axis=1))
            null.append(row_dots(signs @ products, signs))
        return np.column_stack(by_row), np.column_stack(null)


class _Sums:
    """Computes the same statistics as `_Matrices` without a rows x rows matrix: T = |P'E|^2 - sum_i v_i |e_i|^2.

    Each sign flip needs a refit here, so only a few are drawn. They give the null's standard deviation, and the p-value
    comes from Student's t.
    """

    flips = REFITTED_FLIPS

    def __init__(self, fit: Regression, kinds: Sequence[Terms]) -> None:
        self._fit, self._terms, lone = fit, [], []
        for terms in map(Terms.matrix, kinds):
            recurs = np.bincount(terms.indices, minlength=terms.shape[1]) > 1
            self._terms.append(terms[:, recurs])
            lone.append(terms[:, ~recurs].power(2).sum(axis=1))
        own = np.array([terms.power(2).sum(axis=1) for terms in self._terms])
        between, products = self._between(own)
        self._diagonals = np.array([self._solve(each) for each in between])
        crossed = self._diagonals @ between.T
        self.sizes, self.traces = (own + lone).sum(axis=1), between.sum(axis=1) + np.array(lone) @ fit.slack
        self.squared_norms = np.diag(products)
        # In this form, an error in the diagonals enters only as its square.
        through = np.array([self._squared_annihilator(each) for each in self._diagonals])
        self.information = products - crossed - crossed.T + self._diagonals @ through.T

    def statistics(self, residuals: Array, signs: Array) -> tuple[Array, Array]:
        def totals(flipped: Array) -> Array:
            shared = [np.square(terms.T @ flipped).sum() for terms in self._terms]
            return shared - self._diagonals @ row_dots(flipped, flipped)

        by_row = [
            row_dots(self._fit.residuals(terms @ (terms.T @ residuals) - diagonal[:, None] * residuals), residuals)
            for terms, diagonal in zip(self._terms, self._diagonals, strict=True)
        ]
        flips = signs if self.squared_norms.any() else signs[:1]  # with no term that recurs, every T is 0
        return np.column_stack(by_row), np.array([totals(self._fit.residuals(s[:, None] * residuals)) for s in flips])

    def _between(self, own: Array) -> tuple[Array, Array]:
        """Return the diagonal of each B, and tr(B_a B_b), which is the squared norm of P_a'P_b - P_a'H P_b."""
        values, inverse = self._fit.values, self._fit.inverse
        sums = [(terms.T @ values).tocsr() for terms in self._terms]
        grams, products = [each.T @ each for each in sums], np.zeros((len(sums), len(sums)))
        between = np.zeros_like(own)
        for a in np.flatnonzero(own.any(axis=1)):
            terms, middle = self._terms[a], inverse @ (grams[a] @ inverse)
            crossed = [row_forms(values[c], inverse, terms[c] @ sums[a]) for c in row_chunks(*values.shape)]
            between[a] = own[a] - 2 * np.concatenate(crossed) + row_forms(values, middle, values)
            by_term = terms.T.tocsr()
            for b in range(a + 1):
                total = grams[b].multiply(middle).sum()
                for chunk in row_chunks(terms.shape[1], values.shape[1]):  # these products can be nearly dense
                    shared = by_term[chunk] @ self._terms[b]
                    total += shared.power(2).sum() - 2 * (sums[a][chunk].T @ (shared @ sums[b])).multiply(inverse).sum()
                products[a, b] = products[b, a] = total
        return between, products

    def _squared_annihilator(self, v: Array) -> Array:
        """Return the diagonal of R diag(v) R."""
        values, inverse = self._fit.values, self._fit.inverse
        if not v.any():
            return v
        middle = inverse @ (values.T @ sparse.diags_array(v) @ values @ inverse)
        return (2 * self._fit.slack - 1) * v + row_forms(values, middle, values)

    def _solve(self, between: Array) -> Array:
        inverse_slack = divide(np.ones(()), self._fit.slack)
        system = LinearOperator((len(between),) * 2, self._squared_annihilator, dtype=float)
        return cg(
            system, between, between * inverse_slack, rtol=1e-4, maxiter=10, M=sparse.diags_array(inverse_slack**2)
        )[0]
