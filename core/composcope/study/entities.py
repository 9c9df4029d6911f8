"""Entities with their attributes, before any vectors: checked once, then frozen."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError, name_some
from composcope.study.checks import as_matrix, as_strings, frozen, require_finite, require_unique


def stand_in_ids(count: int) -> list[str]:
    return [f"entity {i + 1}" for i in range(count)]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Entities:
    """A Study without its embeddings, and with the same arguments."""

    attributes: Array
    ids: Array
    has_ids: bool  # otherwise `ids` only count the rows
    texts: Array | None
    attribute_names: tuple[str, ...]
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
        columns: Mapping[str, Iterable[object]] | None = None,
        name: str = "Study",
        provenance: Mapping[str, str] | None = None,
        notes: Iterable[str] = (),
        has_ids: bool = True,
    ) -> None:
        labels = as_matrix(attributes, "attributes")
        rows, width = labels.shape
        names = as_strings(stand_in_ids(rows) if ids is None else ids, rows, "ids")
        if attribute_names is None:
            attribute_names = (f"attribute {j + 1}" for j in range(width))
        headings = tuple(as_strings(attribute_names, width, "attribute names"))
        require_unique(names, "id")
        require_unique(headings, "attribute name")
        require_finite(labels, names, "attribute row", [f"column '{heading}'" for heading in headings])
        cells = {str(key): as_strings(each, rows, f"values of '{key}'") for key, each in (columns or {}).items()}
        vars(self).update(
            attributes=frozen(labels, np.uint8 if ((labels == 0) | (labels == 1)).all() else np.float64),
            ids=names,
            has_ids=has_ids and ids is not None,
            texts=None if texts is None else as_strings(texts, rows, "texts"),
            attribute_names=headings,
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
    def digest(self) -> str:
        """A hash of the whole content, to key caches on."""
        matrices = [each for each in self.fields().values() if isinstance(each, np.ndarray) and each.ndim == 2]
        words = [self.name, self.attribute_names, dict(self.provenance), self.notes, list(self.columns)]
        words += [(each.shape, str(each.dtype)) for each in matrices]
        words += [cells.tolist() for cells in (self.ids, self.labels, *self.columns.values())]
        digest = hashlib.sha256(json.dumps(words).encode())
        for matrix in matrices:
            digest.update(matrix.data)
        return digest.hexdigest()

    @property
    def labels(self) -> Array:
        """What to call each entity: its text if there are texts, else its id."""
        return self.ids if self.texts is None else self.texts

    def describe_attributes(self, entity: int) -> str:
        row, names = self.attributes[entity], self.attribute_names
        present = np.flatnonzero(row)
        parts = [names[j] if row[j] == 1 else f"{names[j]} = {row[j]:.3g}" for j in present[:12]]
        return " + ".join(parts if len(present) <= 12 else [*parts, "…"]) or "no attribute"

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        fields = self.fields()
        fields["has_ids"] |= "ids" in changes
        return type(self)(**fields | changes)

    def select(self, *, rows: Any = None, attributes: Sequence[str] | None = None) -> Self:
        """Some rows (a mask or positions) and some attributes (by name)."""
        changes: dict[str, Any] = {}
        if rows is not None:
            changes = {key: each[rows] for key, each in self.fields().items() if isinstance(each, np.ndarray)}
            if not len(changes["ids"]):
                raise InputError("No entity is selected. Choose some rows, or loosen the filter.")
            changes |= {"columns": {key: cells[rows] for key, cells in self.columns.items()}, "has_ids": self.has_ids}
        if attributes is not None:
            position = {name: j for j, name in enumerate(self.attribute_names)}
            if unknown := [name for name in attributes if name not in position]:
                raise InputError(f"No attribute is called {name_some(unknown)}. Choose from {name_some(position, 20)}.")
            changes["attributes"] = changes.get("attributes", self.attributes)[:, [position[a] for a in attributes]]
            changes["attribute_names"] = attributes
        return self.replace(**changes) if changes else self

    def fields(self) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in self.__dataclass_fields__}
        return fields | {"columns": dict(self.columns), "provenance": dict(self.provenance)}
