"""Convert attributes to a sparse matrix, and infer which column each one came from."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array, row_chunks
from composcope.study.checks import LARGEST_VALUE, as_matrix, require_finite
from composcope.study.limits import Limits, require_at_most

OTHERS = "attributes"


def stand_in_names(count: int) -> list[str]:
    return [f"attribute {j + 1}" for j in range(count)]


def as_sparse(values: Any, limits: Limits | None = None, name: str = "The matrix of attributes") -> sparse.csr_array:
    """Return a read-only CSR copy, with sorted indices and no duplicates or stored zeros.

    It is uint8 if all values are 0 or 1, and otherwise float64.
    """
    limits = limits or Limits()
    values = as_matrix(values, "attributes", lambda *shape: limits.require_attributes_fit(name, *shape))
    stored = values.nnz if sparse.issparse(values) else int(np.count_nonzero(values))
    require_at_most(name, stored, limits.values, "attribute values other than 0")
    if sparse.issparse(values):
        matrix = sparse.csr_array(values, copy=True)
    else:  # convert in chunks, because SciPy builds a temporary row and column index for every value
        pieces = [sparse.csr_array(_narrowest(values[chunk])) for chunk in row_chunks(*values.shape)]
        matrix = sparse.vstack(pieces, format="csr")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data = _narrowest(matrix.data)
    matrix.indices, matrix.indptr = (each.astype(np.int32, copy=False) for each in (matrix.indices, matrix.indptr))
    for part in (matrix.data, matrix.indices, matrix.indptr):
        part.flags.writeable = False
    return matrix


def _narrowest(values: Array) -> Array:
    return values.astype(np.uint8 if ((values == 0) | (values == 1)).all() else np.float64, copy=False)


def require_finite_attributes(matrix: sparse.csr_array, ids: Array, names: Sequence[str]) -> None:
    if matrix.dtype == np.uint8 or (np.abs(matrix.data) < LARGEST_VALUE).all():
        return
    require_finite(matrix, ids, "attribute row", [f"column '{name}'" for name in names])


def indicators(positions: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    """Build a 0/1 matrix from a list, for each row, of the attributes that it has."""
    rows = [sorted(set(row)) for row in positions]
    indices = np.fromiter(chain.from_iterable(rows), np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(indices), np.uint8), indices, starts), shape=(len(rows), width))


def column_in(name: str) -> str | None:
    """Return the column of an attribute name such as 'colour=red', or None if it names none."""
    column, is_split, _ = name.partition("=")
    return column.strip() if is_split and column.strip() else None


def infer_columns(matrix: sparse.csr_array, names: Sequence[str]) -> list[str]:
    columns = [column_in(name) for name in names]
    for start, stop in one_hot_runs(matrix, [column is None for column in columns]):
        columns[start:stop] = [f"attributes {start + 1} to {stop}"] * (stop - start)
    return [column or OTHERS for column in columns]


def one_hot_runs(matrix: sparse.sparray, is_free: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each run of one-hot attributes, among those that `is_free` flags."""
    if not any(is_free):
        return
    by_column, (rows, width), start = sparse.csc_array(matrix), matrix.shape, 0
    offsets = by_column.indptr.astype(np.int64)
    while start < width:
        # A one-hot run has exactly one value for each entity, which fixes where it must stop.
        stop = int(np.searchsorted(offsets, offsets[start] + rows))
        held = slice(offsets[start], offsets[start] + rows)
        if (
            start + 1 < stop <= width
            and offsets[stop] == held.stop
            and all(is_free[start:stop])
            and (by_column.data[held] == 1).all()
            and np.bincount(by_column.indices[held]).max() == 1
        ):
            yield start, stop
            start = stop
        else:
            start += 1
