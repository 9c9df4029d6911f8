"""Entities and their attributes, without vectors. They are validated once, and are then immutable."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_decimal, format_names, within_memory
from composcope.study.attributes import as_sparse, infer_columns, require_finite_attributes, stand_in_names
from composcope.study.checks import as_strings, require_unique
from composcope.study.images import Image

MAX_DESCRIBED = 12
MAX_LABELS = 200


def are_labels(values: int, rows: int) -> bool:
    """Return whether a column with this many distinct values is suitable for filtering or blocking."""
    return 1 < values <= min(MAX_LABELS, rows // 2)


def stand_in_ids(count: int) -> list[str]:
    return [f"entity {i + 1}" for i in range(count)]


def _as_images(images: Iterable[Image], rows: int) -> Array:
    held = np.fromiter(images, dtype=object)
    if len(held) != rows or not all(isinstance(image, Image) for image in held):
        raise InputError(f"The images are not one for each of the {rows:,} entities. Read them with read_study.")
    held.flags.writeable = False
    return held


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Entities:
    """A Study without its embeddings, and with the same arguments."""

    matrix: sparse.csr_array  # the attributes, as returned by `as_sparse`
    ids: Array
    has_ids: bool  # false if `ids` were generated from the row numbers
    texts: Array | None
    images: Array | None  # of `Image`
    attribute_names: tuple[str, ...]
    attribute_columns: tuple[str, ...]  # the column that each attribute came from
    columns: Mapping[str, Array]
    name: str
    provenance: Mapping[str, str]
    notes: tuple[str, ...]

    def __init__(
        self,
        attributes: Any,
        *,
        ids: Iterable[object] | None = None,
        texts: Iterable[object] | None = None,
        attribute_names: Iterable[object] | None = None,
        attribute_columns: Iterable[object] | None = None,
        columns: Mapping[str, Iterable[object]] | None = None,
        name: str = "Study",
        provenance: Mapping[str, str] | None = None,
        notes: Iterable[str] = (),
        has_ids: bool = True,
        images: Iterable[Image] | None = None,
    ) -> None:
        matrix = as_sparse(attributes)
        rows, width = matrix.shape
        names = as_strings(stand_in_ids(rows) if ids is None else ids, rows, "ids")
        if attribute_names is None:
            attribute_names = stand_in_names(width)
        headings = tuple(as_strings(attribute_names, width, "attribute names"))
        require_unique(names, "id")
        require_unique(headings, "attribute name")
        require_finite_attributes(matrix, names, headings)
        if attribute_columns is None:
            attribute_columns = infer_columns(matrix, headings)
        cells = {str(key): as_strings(each, rows, f"values of '{key}'") for key, each in (columns or {}).items()}
        vars(self).update(
            matrix=matrix,
            ids=names,
            has_ids=has_ids and ids is not None,
            texts=None if texts is None else as_strings(texts, rows, "texts"),
            images=None if images is None else _as_images(images, rows),
            attribute_names=headings,
            attribute_columns=tuple(as_strings(attribute_columns, width, "attribute columns")),
            columns=MappingProxyType(cells),
            name=name,
            provenance=MappingProxyType(dict(provenance or {})),
            notes=tuple(notes),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.fields()), ()

    @cached_property
    @within_memory()
    def attributes(self) -> Array:
        """Return the attributes as a dense array. It may be huge, so the analysis uses `matrix` instead."""
        values = self.matrix.toarray()
        values.flags.writeable = False
        return values

    @cached_property
    def digest(self) -> str:
        """Hash the whole content, for use as a cache key."""
        metadata, arrays = self._content()
        digest = hashlib.sha256(json.dumps([metadata, [(each.shape, str(each.dtype)) for each in arrays]]).encode())
        for each in arrays:
            digest.update(each.data)
        return digest.hexdigest()

    @cached_property
    def label_columns(self) -> list[str]:
        """List the columns that have few distinct values."""
        return [name for name, cells in self.columns.items() if are_labels(len(set(cells)), len(cells))]

    @property
    def labels(self) -> Array:
        """Return each entity's display name: its text if there are texts, else its id."""
        return self.ids if self.texts is None else self.texts

    @property
    def is_of_images(self) -> bool:
        """Return whether the entities are images. If they have texts too, their images only illustrate those."""
        return self.images is not None and self.texts is None

    def thumbnails(self, ids: Iterable[str]) -> list[str | None]:
        """Return the thumbnail of each of these entities as a data URI, or None where there is none."""
        return [image.data_uri if (image := self._image_by_id.get(each)) else None for each in ids]

    @cached_property
    def _image_by_id(self) -> dict[str, Image]:
        return {} if self.images is None else dict(zip(self.ids, self.images, strict=True))

    def describe_attributes(self, entity: int) -> str:
        matrix, names, row = self.matrix, self.attribute_names, range(len(self))[entity]
        start, stop = matrix.indptr[row : row + 2].tolist()
        shown = slice(start, min(stop, start + MAX_DESCRIBED))
        present = zip(matrix.indices[shown].tolist(), matrix.data[shown].tolist(), strict=True)
        parts = [names[j] if value == 1 else f"{names[j]} = {format_decimal(value, 3)}" for j, value in present]
        return " + ".join(parts if shown.stop == stop else [*parts, "…"]) or "no attribute"

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some of the constructor's arguments changed."""
        fields = self.fields()
        fields["has_ids"] |= "ids" in changes
        if {"attributes", "attribute_names"} <= changes.keys():  # the old columns do not describe new attributes
            fields["attribute_columns"] = None
        return type(self)(**fields | changes)

    def select(self, *, rows: Any = None, attributes: Sequence[str] | None = None) -> Self:
        """Return a copy with only some rows (a mask or indices) and some attributes (by name)."""
        changes: dict[str, Any] = {}
        if rows is not None:
            changes = self._of_rows(rows)
            if not len(changes["ids"]):
                raise InputError("No entity is selected. Choose some rows, or loosen the filter.")
        if attributes is not None:
            position = {name: j for j, name in enumerate(self.attribute_names)}
            if unknown := [name for name in attributes if name not in position]:
                raise InputError(
                    f"No attribute is called {format_names(unknown)}. Choose from {format_names(position, 20)}."
                )
            chosen = [position[name] for name in attributes]
            changes["attributes"] = changes.get("attributes", self.matrix)[:, chosen]
            changes["attribute_columns"] = [self.attribute_columns[j] for j in chosen]
            changes["attribute_names"] = attributes
        return self.replace(**changes) if changes else self

    def fields(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        fields = {key: getattr(self, key) for key in self.__dataclass_fields__}
        fields["attributes"] = fields.pop("matrix")
        return fields | {"columns": dict(self.columns), "provenance": dict(self.provenance)}

    def _of_rows(self, rows: Any) -> dict[str, Any]:
        changes = {key: each[rows] for key, each in self.fields().items() if isinstance(each, np.ndarray)}
        columns = {key: cells[rows] for key, cells in self.columns.items()}
        return changes | {
            "attributes": self.matrix[np.arange(len(self))[rows]],
            "columns": columns,
            "has_ids": self.has_ids,
        }

    def _content(self) -> tuple[list[Any], list[Array]]:
        """Return everything that the digest covers: the JSON-serialisable values, and the numeric arrays."""
        metadata = [self.name, self.attribute_names, self.attribute_columns, dict(self.provenance), self.notes]
        metadata += [list(self.columns), *(cells.tolist() for cells in (self.ids, self.labels, *self.columns.values()))]
        metadata += [] if self.images is None else [[image.digest for image in self.images]]
        return metadata, [self.matrix.data, self.matrix.indices, self.matrix.indptr]
