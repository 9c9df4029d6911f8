"""Arrays and DataFrames, read by the same rules as files."""

import os
from typing import Any

import numpy as np
import pandas as pd

from composcope.errors import InputError
from composcope.readers.assemble import assemble, read_paths, understand
from composcope.readers.columns.choices import Choices
from composcope.readers.files.arrays import Arrays, Stored, tensor_values
from composcope.readers.files.detect import Contents
from composcope.readers.files.structured import frame_table
from composcope.study import Study


def study_from_objects(embeddings: Any, attributes: Any, *, blocks: str | None) -> Study:
    choices = Choices(blocks=blocks)
    if isinstance(embeddings, str | os.PathLike) and isinstance(attributes, str | os.PathLike | None):
        return read_paths(embeddings, attributes, choices)
    embeddings, attributes = _plain(embeddings), _plain(attributes)
    if attributes is None and not isinstance(embeddings, pd.DataFrame):
        raise InputError("The attributes are missing. Pass them as the second argument, or pass a Study.")
    if not isinstance(embeddings, pd.DataFrame) and not isinstance(attributes, pd.DataFrame):
        return Study(embeddings, attributes)
    labels = None if attributes is None else _contents("the attribute table", attributes)
    study = assemble(*understand(_contents("the embedding table", embeddings), labels, choices), choices).study
    # Pairing by position is what a caller with an array expects.
    notes = [note for note in study.notes if not note.startswith("Paired by position")]
    return study.replace(name="Study", provenance={}, notes=notes)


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
        matrix = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        matrix = matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a matrix of numbers ({error}). Give rows of equal length.") from error
    return Arrays(name, {"": Stored.of(matrix)})
