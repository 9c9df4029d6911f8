"""Linear algebra and least squares for matrices with thousands of columns."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from composcope.analysis.arrays import Array, column_means, divide, row_chunks, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.shuffles import Stream, generator, sample_rows

PIVOT_TOLERANCE = 1e-9
MAX_VALUES, PROJECTED_DIMENSIONS = 2_000_000, 64
ROUNDING = 1e-12  # residuals below this fraction of the variance are float32 noise
LENGTH_SPREAD = 0.3  # the prior standard deviation of the logarithms of the lengths
ROUNDS, STEPS = 8, 12
SETTLED = 0.01  # stop once a round removes less than this fraction of the squared residuals


def inverse_root(gram: Array, rounding: float = 0) -> Array:
    """Return T, with as many columns as the rank, such that TT' is the pseudo-inverse and T' gram T the identity.

    Cholesky with pivoting takes a fifth of an eigendecomposition's time. Pivots below `rounding` count as 0.
    """
    tolerance = max(PIVOT_TOLERANCE * np.diag(gram).max(), rounding)
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=tolerance, lower=1)
    if not rank or np.diag(gram).max() <= tolerance:
        return np.zeros((len(gram), 0))
    independent, dependent = pivots[:rank] - 1, pivots[rank:] - 1
    root, null = np.zeros((len(gram), rank)), np.zeros((len(gram), len(dependent)))
    root[independent] = lapack.dtrtri(np.triu(factor[:rank, :rank].T).T, lower=1, overwrite_c=1)[0].T
    null[independent], null[dependent] = -root[independent] @ factor[rank:, :rank].T, np.eye(len(dependent))
    null = np.linalg.qr(null)[0]
    root -= null @ (null.T @ root)
    return root


def gram_root(vectors: Array) -> Array:
    """Return vectors with the same inner products as these, in no more dimensions than there are rows."""
    factor, pivots, rank, _ = lapack.dpstrf((vectors @ vectors.T).T, lower=1)
    return np.tril(factor)[np.argsort(pivots), : max(rank, 1)]


def positive_inverse(matrix: Array) -> Array:
    lower = lapack.dpotri(lapack.dpotrf(matrix, lower=1)[0], lower=1)[0]
    return lower + np.tril(lower, -1).T


def row_forms(left: sparse.csr_array, middle: Array, right: sparse.csr_array) -> Array:
    """Return the diagonal of `left @ middle @ right.T`, without forming the product."""
    chunks = row_chunks(left.shape[0], middle.shape[1])
    return np.concatenate([right[chunk].multiply(left[chunk] @ middle).sum(axis=1) for chunk in chunks])


def random_projection(vectors: Array, origin: Array | None = None) -> Array:
    """Subtract `origin`, or else the mean. Also project a large matrix to fewer dimensions, keeping sums of squares.

    A random projection would distort a few dominant directions, so the strongest directions are preserved exactly.
    """
    mean = column_means(vectors)
    origin = mean if origin is None else origin
    if vectors.size <= MAX_VALUES or len(mean) <= PROJECTED_DIMENSIONS:
        return vectors - origin
    rng, strongest = generator(0, Stream.NARROWING), PROJECTED_DIMENSIONS // 4
    sample = vectors[sample_rows(len(vectors), 2000, 0, Stream.NARROWING)] - mean
    axes = rng.standard_normal((len(mean), strongest))
    for _ in range(3):  # power iteration
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    projection = np.linalg.qr(np.hstack([axes, rng.standard_normal((len(mean), PROJECTED_DIMENSIONS - strongest))]))[0]
    projection[:, strongest:] *= np.sqrt((len(mean) - strongest) / (PROJECTED_DIMENSIONS - strongest))
    return np.concatenate([(vectors[chunk] - origin) @ projection for chunk in row_chunks(*vectors.shape)])


class Regression:
    """Least squares on the attributes. With X the attributes plus a column of ones, H = X (X'X)+ X' and R = I - H."""

    def __init__(self, attributes: AttributeRows) -> None:
        design = attributes.with_intercept()
        self.values, self.root = design.values, inverse_root(design.gram)
        self.inverse = self.root @ self.root.T
        self.freedom = len(design) - self.root.shape[1]
        slack = 1 - row_forms(self.values, self.inverse, self.values)
        self.slack = np.where(slack > 1e-6, slack, 0)  # the diagonal of R, which is 1 - leverage

    def residuals(self, vectors: Array) -> Array:
        return vectors - self.values @ (self.inverse @ (self.values.T @ vectors))


def residuals_without_lengths(fit: Regression, vectors: Array) -> Array:
    """Return the residuals of t_i u_i, where the factors t_i undo any rescaling of a sum, such as normalising.

    Each round regresses the residuals E on the fitted rows P, for the step d that minimises
    |R (E - dP)|^2 + sum_i penalty_i (d_i - log t_i)^2. Its normal matrix is R times PP', entry by entry, and is never
    formed. Free lengths also absorb one dimension of any true interaction, so they are used only if they remove
    clearly more than they would from noise.
    """
    rows, dimensions = vectors.shape
    plain = residuals = fit.residuals(vectors)
    before = after = float(np.square(plain).sum())
    floor = ROUNDING * rows * vectors.var(axis=0).sum()
    chance = rows / max(fit.freedom * dimensions, 1) * (1 + 2 * np.sqrt(2 / rows))
    if chance >= 1 or before <= floor:
        return plain
    scales = np.ones(rows)
    for _ in range(ROUNDS):
        trial = scales * np.clip(1 - _step(fit, scales[:, None] * vectors, residuals, scales), 0.3, 3)
        trial /= trial.mean()
        trial_residuals = fit.residuals(trial[:, None] * vectors)
        if (squares := float(row_dots(trial_residuals, trial_residuals) @ trial**-2)) >= after:
            break
        is_settled = squares > (1 - SETTLED) * after or squares <= floor
        scales, residuals, after = trial, trial_residuals, squares
        if is_settled or after > (1 - chance / 2) * before:
            break
    if after > (1 - chance) * before:
        return plain
    return residuals * np.sqrt(divide(np.asarray(after), np.square(residuals).sum()))  # in the vectors' own units


def _step(fit: Regression, scaled: Array, residuals: Array, scales: Array) -> Array:
    fitted, squares = scaled - residuals, row_dots(residuals, residuals)
    noise = np.maximum(divide(squares, fit.slack), squares.sum() / fit.freedom) / scaled.shape[1]
    penalty = noise / LENGTH_SPREAD**2
    diagonal = fit.slack * row_dots(fitted, fitted) + penalty

    def normal(step: Array) -> Array:
        return row_dots(fit.residuals(step[:, None] * fitted), fitted) + penalty * step

    system, preconditioner = (
        LinearOperator((len(scales),) * 2, f, dtype=float) for f in (normal, lambda x: x / diagonal)
    )
    return cg(
        system, row_dots(residuals, fitted) + penalty * np.log(scales), rtol=1e-4, maxiter=STEPS, M=preconditioner
    )[0]
