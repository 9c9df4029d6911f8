"""Read files of named arrays: .npy, .npz, safetensors, PyTorch and MATLAB. No code in a file is ever run."""

import json
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names, import_extra
from composcope.readers.files.source import Source
from composcope.readers.files.table import tensor_values
from composcope.study.limits import LINE_BYTES, Limits, require_at_most

SAFETENSORS_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "BOOL": "?"} | {
    f"{sign.upper()}{8 * size}": f"<{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)
}


@dataclass(frozen=True)
class LazyArray:
    """An array whose shape is known, and whose values are read when they are needed."""

    shape: tuple[int, ...]
    kind: str  # as NumPy's dtype.kind
    load: Callable[[], Array]

    @classmethod
    def of(cls, values: Array) -> "LazyArray":
        return cls(values.shape, values.dtype.kind, lambda: values)

    @classmethod
    def of_sparse(cls, matrix: Any) -> "LazyArray":
        def load() -> Any:
            return sparse.csr_array(matrix)

        if hasattr(matrix, "check_format"):  # SciPy trusts a file's indices unless it is asked
            matrix.check_format(full_check=True)
        return cls(matrix.shape, matrix.dtype.kind, load)


@dataclass(frozen=True)
class Arrays:
    name: str
    arrays: dict[str, LazyArray]
    limits: Limits = field(default_factory=Limits)
    notes: tuple[str, ...] = ()


def read_npy(source: Source) -> Arrays:
    def load() -> Array:
        with source.open() as stream:
            return npy_values(source, stream)

    with source.open() as stream:
        shape, _, dtype = _npy_header(source, stream, "the array")
    return Arrays(source.name, {"": LazyArray(shape, dtype.kind, load)})


def read_npz(source: Source) -> Arrays:
    def load(member: str) -> Array:
        with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
            return npy_values(source, archive.open(member))

    arrays = {}
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        for member in (member for member in archive.namelist() if member.endswith(".npy")):
            name = member.removesuffix(".npy")
            shape, _, dtype = _npy_header(source, archive.open(member), f"the array '{name}'")
            arrays[name] = LazyArray(shape, dtype.kind, partial(load, member))
    if {"format", "shape", "data"} <= arrays.keys():
        largest = max(math.prod(stored.shape) for stored in arrays.values())
        require_at_most(source.name, largest, source.limits.values, "values")
        with source.open(seekable=True) as stream:
            return Arrays(source.name, {"": LazyArray.of_sparse(sparse.load_npz(stream))})
    if len(arrays) > 100:  # one vector for each name: opening the archive once for each would be slow
        with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
            flat = [name for name, stored in arrays.items() if len(stored.shape) == 1]
            require_at_most(source.name, sum(arrays[name].shape[0] for name in flat), source.limits.values, "values")
            arrays |= {name: LazyArray.of(npy_values(source, archive.open(f"{name}.npy"))) for name in flat}
    return Arrays(source.name, arrays)


def _npy_header(source: Source, stream: IO[bytes], what: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_old = np.lib.format.read_magic(stream) == (1, 0)
    shape, is_fortran, dtype = (np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(
            f"{source.name}: {what} holds Python objects, and loading those would unpickle them, which can run "
            "code. Where it was made, save vectors with numpy.save(path, numpy.stack(vectors).astype('float32')) "
            "and ids with numpy.array(ids, dtype=str)."
        )
    return shape, is_fortran, dtype


def npy_values(source: Source, stream: IO[bytes]) -> Array:
    shape, is_fortran, dtype = _npy_header(source, stream, "the array")
    values = _raw_values(source, stream, shape[::-1] if is_fortran else shape, dtype)
    stream.read(1)  # reaching the end makes gzip and zip verify their checksums
    return values.T if is_fortran else values


def _raw_values(source: Source, stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Read straight into an array that a Study can keep without a copy."""
    require_at_most(source.name, math.prod(shape), source.limits.values, "values")
    require_at_most(source.name, math.prod(shape) * dtype.itemsize, source.limits.unpacked_bytes, "bytes")
    values = np.empty(shape, dtype)
    raw = values.reshape(-1).view(np.uint8)
    for start in range(0, len(raw), LINE_BYTES):
        piece = raw[start : start + LINE_BYTES]
        piece[:] = np.frombuffer(source.read_exactly(stream, len(piece)), np.uint8)
    values.flags.writeable = False
    return values


def read_safetensors(source: Source) -> Arrays:
    def load(name: str) -> Array:
        entry = header[name]
        if entry["dtype"] not in SAFETENSORS_TYPES:
            raise InputError(f"{source.name}: '{name}' has type {entry['dtype']}. Save it as float32.")
        with source.open() as stream:
            dtype, (start, stop) = np.dtype(SAFETENSORS_TYPES[entry["dtype"]]), entry["data_offsets"]
            if start < 0 or stop - start != math.prod(entry["shape"]) * dtype.itemsize:
                raise source.damaged(f"the size of '{name}' does not fit its shape")
            stream.seek(8 + size + start)
            values = _raw_values(source, stream, tuple(entry["shape"]), dtype)
        # bfloat16 is the upper half of a float32.
        return (values.astype(np.uint32) << 16).view(np.float32) if entry["dtype"] == "BF16" else values

    with source.open() as stream:
        size = int.from_bytes(stream.read(8), "little")
        header = json.loads(source.read_exactly(stream, size))
        header.pop("__metadata__", None)
        arrays = {
            name: LazyArray(tuple(map(int, entry["shape"])), "f" if "F" in entry["dtype"] else "i", partial(load, name))
            for name, entry in header.items()
        }
    return Arrays(source.name, arrays)


def read_torch(source: Source) -> Arrays:
    torch = import_extra("torch", "models")
    with source.open(seekable=True) as stream:
        try:
            content = torch.load(stream, map_location="cpu", weights_only=True)
        except Exception as error:
            if "weights_only" not in str(error):
                raise
            raise InputError(
                f"{source.name} holds more than tensors, or is damaged. Loading the rest would unpickle it, which "
                "can run code. Save the vectors alone: torch.save(torch.as_tensor(vectors), path)."
            ) from error
        return Arrays(source.name, dict(_tensors(torch, source, content, "")))


def _tensors(torch: Any, source: Source, content: Any, name: str) -> Iterator[tuple[str, LazyArray]]:
    if isinstance(content, torch.Tensor):
        require_at_most(source.name, content.numel(), source.limits.values, "values")
        yield name, LazyArray.of(tensor_values(content))
    elif isinstance(content, Mapping):
        for key, value in content.items():
            yield from _tensors(torch, source, value, f"{name}.{key}" if name else str(key))
    elif isinstance(content, list | tuple) and content:
        if all(isinstance(item, str | int) for item in content):
            yield name, LazyArray.of(np.array(content))
        elif all(isinstance(item, torch.Tensor) and item.squeeze().ndim == 1 for item in content):
            require_at_most(source.name, sum(item.numel() for item in content), source.limits.values, "values")
            yield name, LazyArray.of(np.stack([tensor_values(item.squeeze()) for item in content]))
        else:
            yield from _tensors(torch, source, dict(enumerate(content)), name)


def read_matlab(source: Source) -> Arrays:
    from scipy.io import loadmat, whosmat

    with source.open(seekable=True) as stream:
        sizes = [math.prod(shape) for _, shape, kind in whosmat(stream) if kind != "sparse"]
        require_at_most(source.name, sum(sizes), source.limits.values, "values")
        stream.seek(0)
        content = loadmat(stream, simplify_cells=True)
        variables = {name: _matlab_array(value) for name, value in _variables(content, "")}
    unread = [name for name, stored in variables.items() if stored is None]
    note = (
        f"{source.name}: only matrices and cell arrays of text are read, and not {format_names(unread)}. "
        "Convert strings with cellstr, and save tables with writetable."
    )
    arrays = {name: stored for name, stored in variables.items() if stored is not None}
    return Arrays(source.name, arrays, notes=(note,) if unread else ())


def _variables(content: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in content.items():
        if isinstance(value, dict):
            yield from _variables(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _matlab_array(value: Any) -> LazyArray | None:
    if sparse.issparse(value):
        return LazyArray.of_sparse(value)
    array = np.asarray(value, dtype=None if isinstance(value, np.ndarray) else object)
    if array.dtype.kind == "O" and all(isinstance(item, str) for item in array.flat):
        return LazyArray.of(array.astype(str))
    return LazyArray.of(array) if array.dtype.kind in "biufcU" or not array.shape else None
