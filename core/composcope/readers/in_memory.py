"""Python's objects, read by the same rules as files."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from composcope.errors import InputError
from composcope.readers.assemble import Reading, assemble, open_attributes, open_files, understand
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.join import PositionNote
from composcope.readers.columns.sides import Side, attribute_side, possible_ids
from composcope.readers.files.arrays import Arrays, Stored
from composcope.readers.files.detect import Contents, with_cells_read
from composcope.readers.files.source import Source
from composcope.readers.files.structured import arrow_table, frame_table
from composcope.readers.files.table import cell_text
from composcope.readers.files.word_vectors import WordVectors
from composcope.readers.objects import ATTRIBUTES, EMBEDDINGS, as_attributes, as_embeddings, vectors_by_word
from composcope.study import Study
from composcope.study.checks import dense
from composcope.study.limits import Limits

File = str | os.PathLike | Source
Frame = pd.DataFrame | pa.Table


def read_objects(embeddings: Any, attributes: Any, choices: Choices) -> tuple[Reading, WordVectors | None]:
    """The study, and the word vectors that it was drawn from, if it was."""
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
        return Reading(Study(vectors, labels), "", {}), None
    second = None if labels is None else _contents(ATTRIBUTES, labels, choices)
    if words and second is not None and _holds_columns(embeddings, attribute_side(second, choices)):
        with _converting(EMBEDDINGS):
            words, vectors = None, as_embeddings(embeddings)
    first = words or _contents(EMBEDDINGS, dense(vectors), choices)
    reading = assemble(*understand(first, second, choices), choices)
    # Pairing by position is what a caller with an array expects.
    notes = [note for note in reading.study.notes if not isinstance(note, PositionNote)]
    study = reading.study.replace(name="Study", provenance={}, notes=notes)
    return replace(reading, study=study), first if isinstance(first, WordVectors) else None


def side_of(attributes: Any, choices: Choices) -> Side:
    return attribute_side(contents_of(attributes, choices), choices)


def contents_of(attributes: Any, choices: Choices) -> Contents:
    """Attributes from a path, a Source or an object."""
    _require_fits(attributes, are_attributes=True)
    with _converting(ATTRIBUTES):
        labels = attributes if isinstance(attributes, File) else as_attributes(attributes)
    return _contents(ATTRIBUTES, labels, choices)


def _rows(vectors: Any) -> int | None:
    return len(vectors) if isinstance(vectors, list | tuple) else next(iter(getattr(vectors, "shape", ())), None)


def _holds_columns(embeddings: Any, labels: Side) -> bool:
    """Whether a dict of lists of numbers has a dimension under each key, and not a word's vector."""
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
    """From the shape alone, before anything is copied."""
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


def _contents(name: str, values: Any, choices: Choices) -> Contents:
    if isinstance(values, File):
        source = values if isinstance(values, Source) else Source.at(values)
        return open_attributes(source, choices) if name == ATTRIBUTES else open_files(source, None, choices)[0]
    if isinstance(values, Frame):
        with _converting(name):
            table = frame_table(name, values) if isinstance(values, pd.DataFrame) else arrow_table(name, values)
        return with_cells_read(table)
    try:
        matrix = sparse.csr_array(values) if sparse.issparse(values) and values.ndim == 2 else np.asarray(dense(values))
        matrix = matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} is not a matrix of numbers ({error}). Give rows of equal length.") from error
    return Arrays(name, {"": Stored.of(matrix)})
