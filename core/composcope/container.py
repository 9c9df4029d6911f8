"""The container of stored work: a JSON header with a format version, and optionally arrays. Nothing is pickled.

A header is either a file of its own, a member of a zip archive, or the byte array `facts` of an .npz file.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from composcope.errors import InputError

HEADER_ARRAY = "facts"
CSR_ARRAYS = ("data", "indices", "indptr")

Arrays = dict[str, NDArray[Any]]


def encode_header(header: Any) -> bytes:
    """Encode a header as JSON. Any NumPy array or number in it is written as a list or a plain number."""
    return json.dumps(header, default=lambda values: values.tolist()).encode()


def decode_header(name: str, content: bytes, formats: Sequence[int] | None) -> Any:
    """Decode a header, and check that its version is one of `formats`. With None, it need not have a version."""
    header = json.loads(content)
    if formats is not None and header["format"] not in formats:
        raise InputError(
            f"{name} has format {header['format']!r:.20}, and this version reads {' or '.join(map(str, formats))}. "
            "Upgrade Composcope to open it."
        )
    return header


def damaged(name: str, fault: str | Exception) -> InputError:
    """Return the error for a damaged file. Only the start of a library's own message is quoted."""
    if isinstance(fault, Exception):
        fault = str(fault).strip().partition("\n")[0][:150] or type(fault).__name__
    return InputError(f"{name} is damaged or cut short: {fault}. Save or download it again.")


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # damaged bytes raise errors of many types
        raise damaged(str(path), error) from error


@contextmanager
def open_json(path: Path, formats: Sequence[int]) -> Iterator[Any]:
    """Yield the content of a JSON file. An error in the `with` block is reported as damage to the file."""
    with _reporting_damage(path):
        yield decode_header(str(path), path.read_bytes(), formats)


@contextmanager
def open_npz(path: Path, formats: Sequence[int] | None) -> Iterator[tuple[Any, Arrays]]:
    """Yield the header and arrays of an .npz file. An error in the `with` block is reported as damage to the file."""
    with _reporting_damage(path):
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            arrays = dict(archive)
        yield decode_header(str(path), arrays.pop(HEADER_ARRAY).tobytes(), formats), arrays


def write_npz(
    stream: IO[bytes], header: Any, arrays: Mapping[str, Any], *, compress: bool = False, header_first: bool = False
) -> None:
    encoded = {HEADER_ARRAY: np.frombuffer(encode_header(header), np.uint8)}
    members: dict[str, Any] = {**encoded, **arrays} if header_first else {**arrays, **encoded}
    (np.savez_compressed if compress else np.savez)(stream, **members)


def csr_arrays(matrix: sparse.csr_array, prefix: str = "") -> Arrays:
    """Split a sparse matrix into the three arrays that store it."""
    return {prefix + name: getattr(matrix, name) for name in CSR_ARRAYS}


def read_csr(read: Callable[[str], NDArray[Any]], shape: tuple[int, int], prefix: str = "") -> sparse.csr_array:
    """Rebuild a sparse matrix from the arrays of `csr_arrays`, which `read` returns by name.

    The indices are checked here, because SciPy's compiled code trusts them and its own check lets some faults through.
    """
    data, indices, indptr = (read(prefix + name) for name in CSR_ARRAYS)
    if not (
        data.dtype.kind in "uf"
        and indices.dtype.kind == indptr.dtype.kind == "i"
        and indptr.shape == (shape[0] + 1,)
        and data.shape == indices.shape == (indptr[-1],)
        and indptr[0] == 0
        and (indptr[:-1] <= indptr[1:]).all()
        and ((indices >= 0) & (indices < shape[1])).all()
        and (matrix := sparse.csr_array((data, indices, indptr), shape=shape)).has_canonical_format
    ):
        raise ValueError(f"the indices of its {prefix.partition('.')[0] or 'attributes'} do not fit together")
    return matrix
