"""Validate users' values, and convert them to read-only arrays."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from composcope.analysis.arrays import Array, row_chunks
from composcope.errors import InputError, format_names

# Squares of squares of such values still fit a double, and the values themselves fit float32.
LARGEST_VALUE = 1e30


def as_matrix(values: Any, what: str, require_fits: Callable[[int, int], None]) -> Any:
    """Convert to a 2-D array, leaving a sparse input sparse. The size is checked before any copy is made."""
    if len(shape := getattr(values, "shape", ())) == 2:
        require_fits(*shape)
    try:
        matrix: Any = values if sparse.issparse(values) else np.asarray(values)
        if matrix.dtype.kind == "O":
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The {what} are not a matrix of numbers ({error}). Give rows of equal length.") from error
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"The {what} hold {matrix.dtype} values. Give real numbers, or a DataFrame of labels.")
    if matrix.ndim == 1:
        matrix = matrix.reshape((matrix.shape[0], 1))
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"The {what} have shape {matrix.shape}. Give a matrix with one row for each entity and at least one column."
        )
    require_fits(*matrix.shape)
    return matrix


def dense(values: Any) -> Array:
    return values.toarray() if sparse.issparse(values) else values


def frozen(values: Array, dtype: type) -> Array:
    """Return a read-only array that no caller can modify. One that is already frozen is shared instead of copied."""
    if values.flags.owndata and not values.flags.writeable and values.flags.c_contiguous and values.dtype == dtype:
        return values
    copy: Array = np.array(values, dtype=dtype, order="C")
    copy.flags.writeable = False
    return copy


def as_strings(values: Iterable[object], expected: int, what: str) -> Array:
    if not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"The {what} are not a flat list. Give a list of {expected:,}.")
    cells = np.array([value if isinstance(value, str) else _text(value) for value in values], dtype=object)
    if len(cells) != expected:
        raise InputError(f"There are {len(cells):,} {what}, and {expected:,} are needed. Give one for each.")
    cells.flags.writeable = False
    return cells


def _text(value: object) -> str:
    return "" if pd.isna(value) is True else str(value)


def require_unique(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The {what} {format_names(repeated)} occurs more than once. Make each {what} unique.")


def require_finite(
    matrix: Array | sparse.csr_array, ids: Array, what: str, places: Sequence[str], row_numbers: Array | None = None
) -> None:
    if matrix.dtype.kind != "f":
        return
    limit = np.float64(LARGEST_VALUE)
    pieces = (dense(matrix[chunk]) for chunk in row_chunks(*matrix.shape))
    usable = np.concatenate([(np.abs(piece) < limit).all(axis=1) for piece in pieces])
    if usable.all():
        return
    bad = np.flatnonzero(~usable)
    row = dense(matrix[bad[:1]])[0]
    column = int(np.argmin(np.abs(row) < limit))
    value = row[column]
    fault = "a missing value (NaN)" if np.isnan(value) else f"the value {value}, which is too large,"
    others = f" The same goes for {format_names(ids[bad[1:]], 3)}." if len(bad) > 1 else ""
    number = bad[0] + 1 if row_numbers is None else row_numbers[bad[0]]
    raise InputError(
        f"The {what} of '{ids[bad[0]]}' (row {number:,}) has {fault} in {places[column]}.{others} "
        "Put in a finite number, or remove the entity."
    )
