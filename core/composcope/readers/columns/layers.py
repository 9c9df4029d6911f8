"""Choose the matrix among a file's arrays and layers, and find the ids and labels that go with it."""

import math
import re
from dataclasses import dataclass

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names
from composcope.readers.columns.roles import BOOKKEEPING_NAME, VECTOR_NAME
from composcope.readers.files.arrays import Arrays, LazyArray
from composcope.readers.files.numbers import POOLING
from composcope.readers.files.table import Column, Table
from composcope.study.checks import dense
from composcope.study.limits import require_at_most

TOKENS_NAME = re.compile(r".*(last_hidden_state|token_?(embedding|state|vector)s?|sequence_output)")
ATTRIBUTES_NAME = re.compile(r"attributes?|attrs?|labels?|concepts?")


@dataclass(frozen=True)
class SplitArrays:
    table: Table
    matrix: Array | None
    layers: tuple[str, ...] = ()
    layer: str | None = None


def choose_layer(file: str, layers: list[str], asked: str | None) -> tuple[str, list[str]]:
    """Return the layer that was asked for by name or position. By default, return the last and a note saying so."""
    if asked is None:
        named = [layer for layer in layers if VECTOR_NAME.fullmatch(layer.lower())]
        layer = (named or layers)[-1]
        others = [other for other in layers if other != layer]
        note = (
            f"{file} holds {len(layers)} layers or arrays. This is '{layer}'. To read another, choose it as the "
            f"layer (--layer): {format_names(others)}."
        )
        return layer, [note] if others else []
    numbered = [layer for layer in layers if re.fullmatch(rf"\D*0*{re.escape(asked)}\D*", layer)]
    if asked in layers or len(numbered) == 1:
        return asked if asked in layers else numbered[0], []
    if re.fullmatch(r"-?\d+", asked) and -len(layers) <= int(asked) < len(layers):
        return layers[int(asked)], []
    raise InputError(f"{file} has no layer '{asked}'. Choose from {format_names(layers, 30)}.")


def split_arrays(contents: Arrays, asked: str | None, rows: int | None, *, as_attributes: bool = False) -> SplitArrays:
    """Split a file's arrays into one matrix and a table. `rows` is the number of entities, if the other file says."""
    name, arrays = contents.name, contents.arrays
    matrices = {
        key: stored
        for key, stored in sorted(arrays.items(), key=lambda item: _natural(item[0]))
        if len(stored.shape) in (2, 3) and stored.kind in "biuf" and not BOOKKEEPING_NAME.fullmatch(key)
    }
    is_by_id = len(matrices) > 1 and not as_attributes and all(stored.shape[:-1] == (1,) for stored in arrays.values())
    if not matrices or is_by_id:
        return _without_matrix(contents, as_attributes)
    labelling = {key: stored for key, stored in matrices.items() if ATTRIBUTES_NAME.fullmatch(key.lower())}
    others = {key: stored for key, stored in matrices.items() if key not in labelling}
    matrices = (labelling or others) if as_attributes else (others or labelling)
    if rows is None:
        rows = next((stored.shape[0] for stored in arrays.values() if stored.kind in "US" and stored.shape), None)
    matrices = {key: stored for key, stored in matrices.items() if rows in stored.shape[:-1]} or matrices

    masks = {stored.shape for key, stored in arrays.items() if BOOKKEEPING_NAME.fullmatch(key)}
    by_token = [
        key
        for key, stored in matrices.items()
        if len(stored.shape) > 2
        and stored.shape[-2] > 1
        and (stored.shape[-3:-1] in masks or TOKENS_NAME.fullmatch(key))
    ]
    if by_token and (len(by_token) == len(matrices) or any(key in (asked or "") for key in by_token)):
        raise _unpooled(name, by_token[0], arrays[by_token[0]].shape)

    candidates: dict[str, tuple[LazyArray, int, int]] = {}
    for key, stored in matrices.items():
        if key in by_token:
            continue
        if len(stored.shape) == 2:
            candidates[key or "0"] = stored, -1, 0
            continue
        first, second, _ = stored.shape
        axis = 0 if second == rows else 1 if first == rows else int(second < first)
        require_at_most(name, stored.shape[axis], 10_000, "layers")
        candidates |= {f"{key}[{i}]" if key else str(i): (stored, axis, i) for i in range(stored.shape[axis])}
    if not candidates:
        raise InputError(f"{name} is an empty array. Give one row for each entity.")
    layer, notes = choose_layer(name, list(candidates), asked)
    stored, axis, position = candidates[layer]
    shape = [size for i, size in enumerate(stored.shape) if i != axis]
    (contents.limits.require_attributes_fit if as_attributes else contents.limits.require_matrix_fits)(name, *shape)
    if min(shape) < 1:
        raise InputError(f"{name} has shape {stored.shape}. Give one row for each entity.")
    matrix = stored.load()
    if axis >= 0:
        if not as_attributes and _is_padded(np.moveaxis(matrix, axis, 0)):
            raise _unpooled(name, layer.rpartition("[")[0], stored.shape)
        matrix = matrix.take(position, axis)
    matrix = matrix if as_attributes else dense(matrix)

    columns = {
        key: Column.of(stored.load().tolist())
        for key, stored in arrays.items()
        if stored.shape == (shape[0],) and stored.kind in "biufUS"
    }
    for key, stored in labelling.items():
        if key not in matrices and stored.shape[:-1] == (shape[0],):
            require_at_most(name, stored.shape[1], contents.limits.attributes, "attribute columns")
            columns |= {f"attribute {j + 1}": Column.of(values) for j, values in enumerate(stored.load().T)}
    notes += contents.notes
    table = Table(name, columns, tuple(notes), row_numbers=np.arange(1, shape[0] + 1), limits=contents.limits)
    return SplitArrays(table, matrix, tuple(candidates), layer)


def _is_padded(slices: Array) -> bool:
    """Detect padded tokens: some entities are all zero at one end of the first axis but not at the other."""
    return bool((slices[0].any(axis=1) != slices[-1].any(axis=1)).any() and slices[[0, -1]].any(axis=(1, 2)).all())


def _unpooled(name: str, key: str, shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"{name} holds a vector for each token{f' in {format_names([key])}' if key else ''}, of shape {shape}. Tokens "
        f"are not layers. {POOLING}"
    )


def _without_matrix(contents: Arrays, as_attributes: bool) -> SplitArrays:
    """Read arrays of which none is a matrix: one column of attributes each, or one vector under each id."""
    name, arrays = contents.name, contents.arrays
    if any(stored.kind == "c" for stored in arrays.values()):
        raise InputError(
            f"{name} holds complex numbers. Put the real and imaginary parts side by side: "
            "numpy.hstack([vectors.real, vectors.imag])."
        )
    shapes = {stored.shape for stored in arrays.values()}
    if len(shapes) == 1 and len(shape := next(iter(shapes))) in (1, 2):
        if as_attributes:
            contents.limits.require_matrix_fits(name, shape[0], len(arrays) * math.prod(shape[1:]))
            cells = {key or "attribute": stored.load() for key, stored in arrays.items()}
            columns = {
                f"{key} {j + 1}" if values.ndim == 2 else key: column.tolist()
                for key, values in cells.items()
                for j, column in enumerate(values.reshape(len(values), -1).T)
            }
            return SplitArrays(Table.of(name, list(columns), columns.values(), limits=contents.limits), None)
        if len(arrays) > 1 and shape[:-1] in ((), (1,)) and all(stored.kind == "f" for stored in arrays.values()):
            contents.limits.require_matrix_fits(name, len(arrays), shape[-1])  # one vector under each id
            matrix = np.vstack([stored.load() for stored in arrays.values()])
            return SplitArrays(Table.of(name, ["id"], [list(arrays)], limits=contents.limits), matrix)
    held = format_names(f"{key} {stored.shape}".strip() for key, stored in arrays.items()) or "no array"
    raise InputError(
        f"{name} holds {held}, and no matrix of real numbers. "
        "Give entities x dimensions, or layers x entities x dimensions, with any tokens pooled."
    )


def _natural(name: str) -> list[tuple[int, str]]:
    """Make a sort key that puts layer 2 before layer 10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d{1,18})", name)]
