"""Row-wise arithmetic in double precision, done in chunks so that a large matrix is never copied whole."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]

CHUNK_VALUES = 1 << 20


def row_chunks(rows: int, width: int) -> Iterator[slice]:
    step = max(256, CHUNK_VALUES // max(width, 1))
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def double(values: Array) -> Array:
    return np.asarray(values, dtype=np.float64)


def row_dots(left: Array, right: Array) -> Array:
    return np.einsum("...j,...j->...", left, right)


def squared_distances(left: Array, right: Array) -> Array:
    differences = left - right
    return row_dots(differences, differences)


def divide(numerator: Array, denominator: Array) -> Array:
    """Divide elementwise, giving 0 where the denominator is 0."""
    out = np.zeros(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)))
    return np.divide(numerator, denominator, out=out, where=denominator != 0)


def unit_rows(values: Array) -> Array:
    values = double(values)
    return values * divide(np.ones(()), np.sqrt(row_dots(values, values)))[..., None]


def row_cosines(left: Array, right: Array) -> Array:
    """Return the cosine of each pair of rows, or 0 where either is a zero vector."""
    lengths = np.sqrt(row_dots(left, left)) * np.sqrt(row_dots(right, right))
    return np.clip(divide(row_dots(left, right), lengths), -1, 1)


def column_means(values: Array) -> Array:
    return values.mean(axis=0, dtype=np.float64)


def column_variances(values: Array) -> Array:
    mean = column_means(values)
    return np.sum([np.square(values[chunk] - mean).sum(axis=0) for chunk in row_chunks(*values.shape)], 0) / len(values)


def sum_of_squares(values: Array, about: Array) -> float:
    return float(sum(np.square(values[chunk] - about).sum() for chunk in row_chunks(*values.shape)))


def group_means(values: Array, groups: Array, count: int) -> Array:
    """Return the mean row of each group. Rows in group -1 are ignored."""
    members = np.flatnonzero(groups >= 0)
    sizes = np.bincount(groups[members], minlength=count)
    averaging = sparse.csr_array((1 / sizes[groups[members]], (groups[members], members)), shape=(count, len(values)))
    # To save memory, a large result has the input's precision instead of float64.
    is_large = count * values.shape[1] > 8 * CHUNK_VALUES
    means = np.empty((count, values.shape[1]), dtype=values.dtype if is_large else np.float64)
    step = max(8, 4 * CHUNK_VALUES // len(values))
    for start in range(0, values.shape[1], step):
        means[:, start : start + step] = averaging @ double(values[:, start : start + step])
    return means


def joint_codes(*codes: Array) -> Array:
    """Combine several arrays of codes into one, numbering the distinct tuples in ascending order."""
    order = np.lexsort(codes[::-1])
    is_new = np.any([each[order][1:] != each[order][:-1] for each in codes], axis=0)
    joint = np.zeros(len(order), dtype=np.intp)
    joint[order[1:]] = np.cumsum(is_new)
    return joint


def distinct_rows(values: Array) -> tuple[Array, Array]:
    """Return the first index of each distinct row, and a code for every row. Codes follow the rows' byte order."""
    keys = np.ascontiguousarray(values)
    as_bytes = keys.view(np.dtype((np.void, keys.shape[1] * keys.itemsize))).ravel()
    _, first, codes = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, codes


def group_blocks(groups: Array | None, width: int, min_size: int = 2) -> Iterator[Array]:
    """Yield the row indices of equally sized groups in batches, each an array of groups x rows.

    Groups with fewer than `min_size` rows are skipped. `width` is the number of values that the caller needs for each
    row, which limits the size of a batch.
    """
    if groups is None:
        return
    sizes, rows = np.bincount(groups), np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes >= min_size]):
        block, step = rows[starts[sizes == size, None] + np.arange(size)], max(1, CHUNK_VALUES // (size * width))
        yield from (block[at : at + step] for at in range(0, len(block), step))
