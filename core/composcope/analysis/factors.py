"""Linear algebra for matrices with thousands of columns."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from composcope.analysis.arrays import Array, column_means, row_chunks
from composcope.analysis.shuffles import Stream, generator, sample_rows

PIVOT_TOLERANCE = 1e-9
MOST_VALUES, NARROW = 2_000_000, 64


def inverse_root(gram: Array, rounding: float = 0) -> Array:
    """T with as many columns as the rank, such that TT' is the pseudo-inverse and T' gram T the identity.

    Cholesky with pivoting takes a fifth of an eigendecomposition's time. Pivots below `rounding` count as 0.
    """
    tolerance = max(PIVOT_TOLERANCE * np.diag(gram).max(), rounding)
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=tolerance, lower=1)
    if not rank or np.diag(gram).max() <= tolerance:
        return np.zeros((len(gram), 0))
    kept, rest = pivots[:rank] - 1, pivots[rank:] - 1
    root, null = np.zeros((len(gram), rank)), np.zeros((len(gram), len(rest)))
    root[kept] = lapack.dtrtri(np.triu(factor[:rank, :rank].T).T, lower=1, overwrite_c=1)[0].T
    null[kept], null[rest] = -root[kept] @ factor[rank:, :rank].T, np.eye(len(rest))
    null = np.linalg.qr(null)[0]
    root -= null @ (null.T @ root)
    return root


def gram_root(vectors: Array) -> Array:
    """Rows with the same inner products as these, in no more dimensions than there are rows."""
    factor, pivots, rank, _ = lapack.dpstrf((vectors @ vectors.T).T, lower=1)
    return np.tril(factor)[np.argsort(pivots), : max(rank, 1)]


def positive_inverse(matrix: Array) -> Array:
    lower = lapack.dpotri(lapack.dpotrf(matrix, lower=1)[0], lower=1)[0]
    return lower + np.tril(lower, -1).T


def row_forms(left: sparse.csr_array, middle: Array, right: sparse.csr_array) -> Array:
    """The diagonal of left middle right'."""
    chunks = row_chunks(left.shape[0], middle.shape[1])
    return np.concatenate([right[chunk].multiply(left[chunk] @ middle).sum(axis=1) for chunk in chunks])


def narrowed(vectors: Array, origin: Array | None = None) -> Array:
    """The vectors less their mean, or less `origin`. Very many are also projected, keeping sums of squares.

    A few strong directions would come through a random projection unevenly, so the strongest are kept as they are.
    """
    mean = column_means(vectors)
    origin = mean if origin is None else origin
    if vectors.size <= MOST_VALUES or len(mean) <= NARROW:
        return vectors - origin
    rng, strongest = generator(0, Stream.NARROWING), NARROW // 4
    sample = vectors[sample_rows(len(vectors), 2000, 0, Stream.NARROWING)] - mean
    axes = rng.standard_normal((len(mean), strongest))
    for _ in range(3):  # power iteration
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    projection = np.linalg.qr(np.hstack([axes, rng.standard_normal((len(mean), NARROW - strongest))]))[0]
    projection[:, strongest:] *= np.sqrt((len(mean) - strongest) / (NARROW - strongest))
    return np.concatenate([(vectors[chunk] - origin) @ projection for chunk in row_chunks(*vectors.shape)])
