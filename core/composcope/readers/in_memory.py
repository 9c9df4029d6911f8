"""Arrays and DataFrames, read by the same rules as files."""

import os
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from composcope.errors import InputError
from composcope.readers.assemble import assemble, open_attributes, understand
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.join import PositionNote
from composcope.readers.columns.sides import Side, attribute_side
from composcope.readers.files.arrays import Arrays, Stored, tensor_values
from composcope.readers.files.detect import Contents
from composcope.readers.files.source import Source
from composcope.readers.files.structured import frame_table
from composcope.study import Study
from composcope.study.checks import dense
from composcope.study.limits import Limits

EMBEDDINGS, ATTRIBUTES = "the embedding table", "the attribute table"


def study_from_objects(embeddings: Any, attributes: Any, choices: Choices) -> Study:
    _require_fits(embeddings, as_attributes=False)
    _require_fits(attributes, as_attributes=True)
    embeddings, attributes = _plain(embeddings), _plain(attributes)
    if attributes is None and not isinstance(embeddings, pd.DataFrame):
        raise InputError("The attributes are missing. Pass them as the second argument, or pass a Study.")
    if not isinstance(embeddings, pd.DataFrame) and not isinstance(attributes, pd.DataFrame):
        return Study(embeddings, attributes)
    labels = None if attributes is None else _contents(ATTRIBUTES, attributes)
    study = assemble(*understand(_contents(EMBEDDINGS, dense(embeddings)), labels, choices), choices).study
    # Pairing by position is what a caller with an array expects.
    notes = [note for note in study.notes if not isinstance(note, PositionNote)]
    return study.replace(name="Study", provenance={}, notes=notes)


def side_of(attributes: Any, choices: Choices) -> Side:
    return attribute_side(contents_of(attributes, choices), choices)


def contents_of(attributes: Any, choices: Choices) -> Contents:
    """Attributes from a path, a Source or a DataFrame."""
    if isinstance(attributes, str | os.PathLike):
        attributes = Source.at(attributes)
    if isinstance(attributes, Source):
        return open_attributes(attributes, choices)
    _require_fits(attributes, as_attributes=True)
    return _contents(ATTRIBUTES, _plain(attributes))


def _require_fits(values: Any, *, as_attributes: bool) -> None:
    """From the shape alone, before anything is copied."""
    limits = Limits()
    shape: tuple[int, ...] = getattr(values, "shape", ())
    name = (ATTRIBUTES if as_attributes else EMBEDDINGS).capitalize()
    if len(shape) != 2:
        return
    if isinstance(values, pd.DataFrame):
        rows, width = shape
        limits.require_table_fits(name, rows, width, limits.long_form_rows if as_attributes else limits.entities)
    elif as_attributes:
        limits.require_attributes_fit(name, *shape)
    else:
        limits.require_matrix_fits(name, *shape)


def _plain(values: Any) -> Any:
    if isinstance(values, pd.Series):
        return values.to_frame(values.name or "values")
    if isinstance(values, dict):
        return pd.DataFrame(values)
    return tensor_values(values) if hasattr(values, "detach") else values


def _contents(name: str, values: Any) -> Contents:
    if isinstance(values, pd.DataFrame):
        return frame_table(name, values)
    try:
        matrix = sparse.csr_array(values) if sparse.issparse(values) and values.ndim == 2 else np.asarray(dense(values))
        matrix = matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a matrix of numbers ({error}). Give rows of equal length.") from error
    return Arrays(name, {"": Stored.of(matrix)})
