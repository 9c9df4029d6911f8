"""Read Python objects: arrays, tensors, lists, dicts, word vectors and the data frames of any library."""

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import narwhals
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from composcope.errors import InputError
from composcope.readers.assemble import LoadResult, assemble, infer_column_roles, open_attributes, open_files
from composcope.readers.columns.annotated import AnnotatedTable, attribute_table, possible_ids
from composcope.readers.columns.join import PositionNote
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.arrays import Arrays, LazyArray
from composcope.readers.files.detect import Contents, with_cells_read
from composcope.readers.files.images import DiskFolder
from composcope.readers.files.records import is_by_column
from composcope.readers.files.source import Source
from composcope.readers.files.structured import arrow_table, frame_table
from composcope.readers.files.table import cell_text, is_tensor, tensor_values
from composcope.readers.files.word_vectors import Entries, Wanted, WordVectors, is_wanted
from composcope.study import Study
from composcope.study.checks import dense
from composcope.study.limits import Limits

EMBEDDINGS, ATTRIBUTES = "the embedding table", "the attribute table"
LABEL = "label"
File = str | os.PathLike | Source
Frame = pd.DataFrame | pa.Table


def as_source(file: File) -> Source:
    return file if isinstance(file, Source) else Source.at(file)


def as_embeddings(values: Any) -> Any:
    """Convert embeddings to a DataFrame, an Arrow table or a matrix."""
    if _is_flat(values) and len(values) and (is_tensor(values[0]) or _holds_objects(values)):
        return _stacked(values)
    return _as_table_or_matrix(values, EMBEDDINGS)


def as_attributes(values: Any, entities: int | None = None) -> Any:
    """Convert attributes to a DataFrame, an Arrow table or a matrix. `entities` is the number of vectors, if known."""
    if isinstance(values, Mapping):
        return _labels_by_id(values) if _is_by_id(values, entities) else _as_table_or_matrix(values, ATTRIBUTES)
    if isinstance(values, np.ndarray) and values.ndim == 2 and any(isinstance(each, str) for each in values[:1].flat):
        return pd.DataFrame(values, columns=[f"{LABEL} {j + 1}" for j in range(values.shape[1])])
    if _is_flat(values) and len(values) and not _are_numbers(values):
        return _labels_frame(list(values), None)
    if _is_flat(values) and len(values) and (is_tensor(values[0]) or _holds_objects(values)):
        return _stacked(values)
    return _as_table_or_matrix(values, ATTRIBUTES)


def vectors_by_word(values: Any) -> WordVectors | None:
    """Wrap gensim's vectors or model, or a mapping from words to vectors. Returns None for anything else."""
    keyed = values if isinstance(values, pd.DataFrame | pd.Series) else getattr(values, "wv", values)
    if hasattr(type(keyed), "get_vector"):
        words = keyed.index_to_key
    elif isinstance(keyed, Mapping) and keyed and not _is_from_chroma(keyed) and _is_vector(next(iter(keyed.values()))):
        words = keyed
    else:
        return None

    def entries(wanted: Wanted) -> Entries:
        yield from _checked((cell_text(word), keyed[word]) for word in words if is_wanted(cell_text(word), wanted))

    return WordVectors(EMBEDDINGS, entries, size=len(words))


def _as_table_or_matrix(values: Any, name: str) -> Any:
    if isinstance(values, pd.DataFrame) or sparse.issparse(values):
        return values
    if isinstance(values, pd.Series):
        return values.to_frame(values.name or "values")
    if is_tensor(values):
        return tensor_values(values)
    if isinstance(values, Mapping):
        if _is_from_chroma(values):
            values = {key: each for key, each in values.items() if each is not None and key != "included"}
        columns = {key: tensor_values(each) if is_tensor(each) else each for key, each in values.items()}
        return pd.DataFrame(
            {key: list(each) if getattr(each, "ndim", 0) > 1 else each for key, each in columns.items()}
        )
    if isinstance(values, list | tuple) and values and isinstance(values[0], Mapping):
        return pd.DataFrame(values)
    if isinstance(values, np.ndarray) and values.dtype.names:
        return pd.DataFrame(values)
    frame = narwhals.from_native(values, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, narwhals.Series):
        return frame.rename(frame.name or "values").to_frame().to_arrow()
    if isinstance(frame, narwhals.DataFrame):
        return frame.to_arrow()
    if isinstance(values, list | tuple | range) or hasattr(values, "__array__") or isinstance(values, memoryview):
        return values
    kind = type(values).__name__
    raise InputError(f"{name.capitalize()} is of the type {kind}. Give an array, a DataFrame, a list or a dict.")


def _is_from_chroma(values: Mapping[Any, Any]) -> bool:
    """Recognise the result of Chroma's `get()`: parallel lists, with None for each field that was not asked for."""
    return "ids" in values and "embeddings" in values


def _is_flat(values: Any) -> bool:
    is_array = isinstance(values, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray) and values.ndim == 1
    return is_array or isinstance(values, list | tuple)


def _holds_objects(values: Any) -> bool:
    return not isinstance(values, list | tuple) and np.ndim(values[0]) > 0


def _numbers(value: Any) -> Any:
    return tensor_values(value) if is_tensor(value) else np.asarray(value)


def _is_vector(value: Any) -> bool:
    return _is_sequence(value) and _numbers(value).dtype.kind in "biuf"


def _is_sequence(value: Any) -> bool:
    return not isinstance(value, str | bytes) and (isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0)


def _are_numbers(rows: Any) -> bool:
    """Check that each row is a number or a row of numbers. Integer lists of uneven length are class labels."""
    if any(isinstance(row, str | Set | Mapping) for row in rows):
        return False
    if not _is_sequence(rows[0]):
        return not any(map(_is_sequence, rows))
    kinds = {_numbers(row).dtype.kind for row in rows if _is_sequence(row) and len(row)}
    is_even = len({len(row) if _is_sequence(row) else -1 for row in rows}) == 1
    is_multi_hot = all(_is_sequence(row) and np.isin(_numbers(row), (0, 1)).all() for row in rows)
    return kinds <= set("biuf") and (is_even or is_multi_hot or "f" in kinds)


def _stacked(rows: Any) -> Any:
    return np.stack([vector for _, vector in _checked((f"row {i + 1}", row) for i, row in enumerate(rows))])


def _checked(entries: Iterator[tuple[str, Any]]) -> Entries:
    width = None
    for name, value in entries:
        vector = np.atleast_1d(_numbers(value).squeeze())  # a model returns a batch of one
        width = width or vector.shape[-1]
        if vector.shape != (width,) or vector.dtype.kind not in "biuf":
            raise InputError(
                f"The vector of '{name[:60]}' has shape {vector.shape} and type {vector.dtype}, where {width:,} real "
                "numbers are expected. Give one vector for each entity, pooled over any tokens."
            )
        yield name, vector


def _is_by_id(values: Mapping[Any, Any], entities: int | None) -> bool:
    """Check whether a mapping goes from ids to labels, as opposed to from headings to columns."""
    cells = list(values.values())
    if _is_from_chroma(values):
        return False
    if cells and all(isinstance(each, Mapping) for each in cells):
        return not is_by_column(values)
    lengths = [len(each) for each in cells if _is_sequence(each)]
    if "id" in values and len(set(lengths)) == 1 and len(lengths) == len(cells):
        return False
    return entities not in lengths and max(lengths, default=0) < len(cells)


def _labels_by_id(values: Mapping[Any, Any]) -> pd.DataFrame:
    return _labels_frame(list(values.values()), pd.Index([cell_text(key) for key in values], name="id"))


def _labels_frame(cells: list[Any], index: pd.Index | None) -> pd.DataFrame:
    if any(isinstance(each, Mapping) for each in cells):
        return pd.DataFrame([{} if each is None else dict(each) for each in cells], index)
    if index is not None and all(map(_is_sequence, cells)) and _are_numbers(cells) and _are_features(cells):
        return pd.DataFrame({LABEL: list(_stacked(cells))}, index)
    listed = [sorted(map(cell_text, each)) if isinstance(each, Set) or _is_sequence(each) else each for each in cells]
    return pd.DataFrame({LABEL: [cell_text(each) for each in listed]}, index)


def _are_features(rows: list[Any]) -> bool:
    return all(_numbers(row).dtype.kind == "f" or np.isin(_numbers(row), (0, 1)).all() for row in rows)


def read_objects(embeddings: Any, attributes: Any, options: ReadOptions) -> tuple[LoadResult, WordVectors | None]:
    """Read a study from objects, either of which may be a path. Also returns the word vectors, if they were given."""
    _require_fits(embeddings, are_attributes=False)
    _require_fits(attributes, are_attributes=True)
    with _converting(EMBEDDINGS):
        words = None if attributes is None else vectors_by_word(embeddings)
        vectors = embeddings if words or isinstance(embeddings, File) else as_embeddings(embeddings)
        entities = None if words or isinstance(vectors, File) else _rows(vectors)
    if attributes is None and not isinstance(vectors, Frame):
        raise InputError("The attributes are missing. Pass them as the second argument, or pass a Study.")
    with _converting(ATTRIBUTES):
        labels = attributes if isinstance(attributes, File | None) else as_attributes(attributes, entities)
    if not words and not any(isinstance(each, Frame | File) for each in (vectors, labels)):
        return LoadResult(Study(vectors, labels)), None
    second = None if labels is None else _contents(ATTRIBUTES, labels, options)
    if words and second is not None and _holds_columns(embeddings, attribute_table(second, options)):
        with _converting(EMBEDDINGS):
            words, vectors = None, as_embeddings(embeddings)
    first = words or _contents(EMBEDDINGS, dense(vectors), options)
    loaded = assemble(*infer_column_roles(first, second, options), options)
    # Pairing by position is what a caller with an array expects.
    notes = [note for note in loaded.study.notes if not isinstance(note, PositionNote)]
    study = loaded.study.replace(name="Study", provenance={}, notes=notes)
    return replace(loaded, study=study), first if isinstance(first, WordVectors) else None


def annotated_table_of(attributes: Any, options: ReadOptions) -> AnnotatedTable:
    """Read attributes from a path, a Source or an object, and give each column its role."""
    return attribute_table(contents_of(attributes, options), options)


def contents_of(attributes: Any, options: ReadOptions) -> Contents:
    """Parse attributes from a path, a Source or an object."""
    _require_fits(attributes, are_attributes=True)
    with _converting(ATTRIBUTES):
        labels = attributes if isinstance(attributes, File) else as_attributes(attributes)
    return _contents(ATTRIBUTES, labels, options)


def _rows(vectors: Any) -> int | None:
    return len(vectors) if isinstance(vectors, list | tuple) else next(iter(getattr(vectors, "shape", ())), None)


def _holds_columns(embeddings: Any, labels: AnnotatedTable) -> bool:
    """Check whether a dict of lists of numbers has one key for each dimension, as opposed to one for each word."""
    if not isinstance(embeddings, Mapping):
        return False
    rows, matches = len(labels.table), len(possible_ids(labels) & set(map(cell_text, embeddings)))
    has_rows = "id" in embeddings or len(next(iter(embeddings.values()))) == rows
    return has_rows and (2 * matches <= min(rows, len(embeddings)) or labels.first("id", "text") is None)


@contextmanager
def _converting(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for what it cannot convert
        fault = str(error).strip().partition("\n")[0][:150]
        raise InputError(f"{name.capitalize()} cannot be read ({fault}). Give one row for each entity.") from error


def _require_fits(values: Any, *, are_attributes: bool) -> None:
    """Check the size limits from the shape alone, before anything is copied."""
    limits, shape = Limits(), getattr(values, "shape", ())
    name = (ATTRIBUTES if are_attributes else EMBEDDINGS).capitalize()
    if not isinstance(shape, tuple) or len(shape) != 2:
        return
    rows, width = shape
    if hasattr(values, "columns"):
        limits.require_table_fits(name, rows, width, limits.long_form_rows if are_attributes else limits.entities)
    elif are_attributes:
        limits.require_attributes_fit(name, rows, width)
    else:
        limits.require_matrix_fits(name, rows, width)


def _contents(name: str, values: Any, options: ReadOptions) -> Contents:
    if isinstance(values, File):
        source = as_source(values)
        return open_attributes(source, options) if name == ATTRIBUTES else open_files(source, None, options)[0]
    if isinstance(values, Frame):
        with _converting(name):
            table = frame_table(name, values) if isinstance(values, pd.DataFrame) else arrow_table(name, values)
        return replace(with_cells_read(table), folder=DiskFolder(Path.cwd()))
    try:
        matrix = sparse.csr_array(values) if sparse.issparse(values) and values.ndim == 2 else np.asarray(dense(values))
        matrix = matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} is not a matrix of numbers ({error}). Give rows of equal length.") from error
    return Arrays(name, {"": LazyArray.of(matrix)})
