"""Entities with their attributes and embeddings: checked once, then frozen."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, row_chunks
from composcope.errors import InputError, counted, name_some

# Squares of squares of such values still fit a double, and the values themselves fit float32.
LARGEST_VALUE = 1e30


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Study:
    """One row for each entity.

    Args:
        embeddings: entities x dimensions.
        attributes: entities x attributes, 0/1 or continuous.
        ids: a unique name for each entity.
        texts: what each entity says, if anything.
        attribute_names: a unique name for each attribute.
        columns: further labels for each entity, by column name, to filter or block by.
        name: a title for the study.
        provenance: where the data came from, as text by topic.
        notes: what a reader of the results should know about the data. They become warnings.
    """

    embeddings: Array
    attributes: Array
    ids: Array
    texts: Array | None
    attribute_names: tuple[str, ...]
    columns: Mapping[str, Array]
    name: str
    provenance: Mapping[str, str]
    notes: tuple[str, ...]

    def __init__(
        self,
        embeddings: Any,
        attributes: Any,
        *,
        ids: Iterable[object] | None = None,
        texts: Iterable[object] | None = None,
        attribute_names: Iterable[object] | None = None,
        columns: Mapping[str, Iterable[object]] | None = None,
        name: str = "Study",
        provenance: Mapping[str, str] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        vectors, labels = _matrix(embeddings, "embeddings"), _matrix(attributes, "attributes")
        rows, width = labels.shape
        if len(vectors) != rows:
            raise InputError(
                f"There are {len(vectors):,} rows of embeddings and {rows:,} rows of attributes. "
                "Give one row of each for every entity, in the same order."
            )
        names = _strings((f"entity {i + 1}" for i in range(rows)) if ids is None else ids, rows, "ids")
        if attribute_names is None:
            attribute_names = (f"attribute {j + 1}" for j in range(width))
        headings = tuple(_strings(attribute_names, width, "attribute names"))
        _require_unique(names, "id")
        _require_unique(headings, "attribute name")
        _require_finite(vectors, names, "embedding", [f"dimension {j}" for j in range(vectors.shape[1])])
        _require_finite(labels, names, "attribute row", [f"column '{heading}'" for heading in headings])

        is_single = vectors.dtype.kind == "f" and vectors.dtype.itemsize <= 4
        is_binary = bool(((labels == 0) | (labels == 1)).all())
        fields = {
            "embeddings": _frozen(vectors, np.float32 if is_single else np.float64),
            "attributes": _frozen(labels, np.uint8 if is_binary else np.float64),
            "ids": names,
            "texts": None if texts is None else _strings(texts, rows, "texts"),
            "attribute_names": headings,
            "columns": MappingProxyType(
                {str(key): _strings(cells, rows, f"values of '{key}'") for key, cells in (columns or {}).items()}
            ),
            "name": name,
            "provenance": MappingProxyType(dict(provenance or {})),
            "notes": tuple(notes),
        }
        for key, value in fields.items():
            object.__setattr__(self, key, value)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return (
            f"<Study {self.name!r}: {counted(len(self), 'entity', 'entities')}, "
            f"{counted(self.embeddings.shape[1], 'dimension')}, {counted(len(self.attribute_names), 'attribute')}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._fields(),)

    @cached_property
    def digest(self) -> str:
        """A hash of the whole content, to key caches on."""
        words = [self.name, self.attribute_names, dict(self.provenance), self.notes, list(self.columns)]
        words += [self.embeddings.shape, str(self.embeddings.dtype), str(self.attributes.dtype)]
        words += [cells.tolist() for cells in (self.ids, self.labels, *self.columns.values())]
        digest = hashlib.sha256(json.dumps(words).encode())
        digest.update(self.embeddings.data)
        digest.update(self.attributes.data)
        return digest.hexdigest()

    @property
    def labels(self) -> Array:
        """What to call each entity: its text if there are texts, else its id."""
        return self.ids if self.texts is None else self.texts

    def describe_attributes(self, entity: int) -> str:
        row = self.attributes[entity]
        present = np.flatnonzero(row)
        names = self.attribute_names
        parts = [names[j] if row[j] == 1 else f"{names[j]} = {row[j]:.3g}" for j in present[:12]]
        return " + ".join(parts + ["…"] * (len(present) > 12)) or "no attribute"

    def replace(self, **changes: Any) -> "Study":
        """A new study with some of the constructor's arguments changed."""
        return _rebuild(self._fields() | changes)

    def select(self, *, rows: Any = None, attributes: Sequence[str] | None = None) -> "Study":
        """The study of some rows (a mask or positions) and some attributes (by name)."""
        changes: dict[str, Any] = {}
        if rows is not None:
            changes = {key: getattr(self, key)[rows] for key in ("embeddings", "attributes", "ids")}
            if not len(changes["ids"]):
                raise InputError("No entity is selected. Choose some rows, or loosen the filter.")
            changes["texts"] = None if self.texts is None else self.texts[rows]
            changes["columns"] = {key: cells[rows] for key, cells in self.columns.items()}
        if attributes is not None:
            position = {name: j for j, name in enumerate(self.attribute_names)}
            if unknown := [name for name in attributes if name not in position]:
                raise InputError(f"No attribute is called {name_some(unknown)}. Choose from {name_some(position, 20)}.")
            changes["attributes"] = changes.get("attributes", self.attributes)[:, [position[a] for a in attributes]]
            changes["attribute_names"] = attributes
        return self.replace(**changes) if changes else self

    def _fields(self) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in self.__dataclass_fields__}
        return fields | {"columns": dict(self.columns), "provenance": dict(self.provenance)}


def _rebuild(fields: dict[str, Any]) -> Study:
    return Study(**fields)


def _matrix(values: Any, what: str) -> Array:
    try:
        matrix = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if matrix.dtype.kind == "O":
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The {what} are not a matrix of numbers ({error}). Give rows of equal length.") from error
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"The {what} hold {matrix.dtype} values. Give real numbers, or a DataFrame of labels.")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(
            f"The {what} have shape {matrix.shape}. Give a matrix with one row for each entity and at least one column."
        )
    return matrix


def _frozen(values: Array, dtype: type) -> Array:
    """Read-only values that nobody else can write to. Another study's arrays are shared, not copied."""
    if values.flags.owndata and not values.flags.writeable and values.flags.c_contiguous and values.dtype == dtype:
        return values
    copy: Array = np.array(values, dtype=dtype, order="C")
    copy.flags.writeable = False
    return copy


def _strings(values: Iterable[object], expected: int, what: str) -> Array:
    if not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"The {what} are not a flat list. Give a list of {expected:,}.")
    cells = np.array([value if isinstance(value, str) else _text(value) for value in values], dtype=object)
    if len(cells) != expected:
        raise InputError(f"There are {len(cells):,} {what}, and {expected:,} are needed. Give one for each.")
    cells.flags.writeable = False
    return cells


def _text(value: object) -> str:
    return "" if pd.isna(value) is True else str(value)


def _require_unique(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The {what} {name_some(repeated)} occurs more than once. Make each {what} unique.")


def _require_finite(matrix: Array, ids: Array, what: str, places: Sequence[str]) -> None:
    if matrix.dtype.kind != "f":
        return
    limit = np.float64(LARGEST_VALUE)
    usable = np.concatenate([(np.abs(matrix[chunk]) < limit).all(axis=1) for chunk in row_chunks(*matrix.shape)])
    if usable.all():
        return
    bad = np.flatnonzero(~usable)
    column = int(np.argmin(np.abs(matrix[bad[0]]) < limit))
    value = matrix[bad[0], column]
    fault = "a missing value (NaN)" if np.isnan(value) else f"the value {value}, which is too large,"
    others = f" The same goes for {name_some(ids[bad[1:]], 3)}." if len(bad) > 1 else ""
    raise InputError(
        f"The {what} of '{ids[bad[0]]}' (row {bad[0] + 1:,}) has {fault} in {places[column]}.{others} "
        "Put in a finite number, or remove the entity."
    )
