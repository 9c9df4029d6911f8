"""MATLAB's .mat files, up to version 7."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from composcope.errors import name_some
from composcope.readers.files.arrays import Arrays, Stored
from composcope.readers.files.source import Source
from composcope.study.limits import require_at_most


def read_matlab(source: Source) -> Arrays:
    from scipy.io import loadmat, whosmat

    with source.open(seekable=True) as stream:
        sizes = [math.prod(shape) for _, shape, kind in whosmat(stream) if kind != "sparse"]
        require_at_most(source.name, sum(sizes), source.limits.values, "values")
        stream.seek(0)
        content = loadmat(stream, simplify_cells=True)
        found = {name: _stored(value) for name, value in _variables(content, "")}
    unread = [name for name, stored in found.items() if stored is None]
    note = (
        f"{source.name}: only matrices and cell arrays of text are read, and not {name_some(unread)}. "
        "Convert strings with cellstr, and save tables with writetable."
    )
    arrays = {name: stored for name, stored in found.items() if stored is not None}
    return Arrays(source.name, arrays, notes=(note,) if unread else ())


def _variables(content: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in content.items():
        if isinstance(value, dict):
            yield from _variables(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _stored(value: Any) -> Stored | None:
    if sparse.issparse(value):
        return Stored.of_sparse(value)
    array = np.asarray(value, dtype=None if isinstance(value, np.ndarray) else object)
    if array.dtype.kind == "O" and all(isinstance(item, str) for item in array.flat):
        return Stored.of(array.astype(str))
    return Stored.of(array) if array.dtype.kind in "biufcU" or not array.shape else None
