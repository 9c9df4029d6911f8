"""Filter a study's rows and attributes, and add attributes that were derived from its residuals."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from composcope.errors import InputError, format_names
from composcope.study import Study
from composcope.study.entities import Entities

FOUND_COLUMN = "found"
FOUND_MARK = "found: "

EntitiesT = TypeVar("EntitiesT", bound=Entities)
Names = str | Iterable[object] | None
Where = str | Sequence[str] | Mapping[str, Names] | None


def as_list(names: Names, is_known: Callable[[str], object] = lambda _: False) -> list[str]:
    """Split a list or a comma-separated string into names. A known name that contains commas is not split."""
    items = map(str, names if isinstance(names, Iterable) and not isinstance(names, str) else [names])
    pieces = ([item] if is_known(item) else filter(None, map(str.strip, item.split(","))) for item in items)
    return [] if names is None else [name for each in pieces for name in each]


def conditions(where: Where) -> dict[str, Any]:
    """Parse a row filter, given as a mapping or as text such as "upos=VERB,AUX", into values by column."""
    by_column: dict[str, Any] = dict(where) if isinstance(where, Mapping) else {}
    for text in [where] if isinstance(where, str) else () if by_column else where or ():
        column, is_split, values = text.partition("=")
        if not is_split:
            raise InputError(f"where is '{text}', which names no values. Write COLUMN=VALUE,VALUE.")
        by_column.setdefault(column.strip(), []).append(values)
    if len(by_column) > 1:
        raise InputError(f"where names the columns {format_names(by_column)}, and rows are kept by one. Choose one.")
    return by_column


def _require_known(names: Names, known: Collection[str], fault: str) -> tuple[str, ...]:
    chosen = as_list(names, known.__contains__)
    if unknown := [name for name in chosen if name not in known]:
        raise InputError(f"{fault} {format_names(unknown)}. Choose from {format_names(known, 20) or 'none'}.")
    return tuple(dict.fromkeys(chosen))


def values_among(values: Names, column: str, cells: Iterable[str]) -> tuple[str, ...]:
    return _require_known(values, dict.fromkeys(cells), f"The column '{column}' has no value")


def require_columns(study: Entities, names: Names, *, or_attributes: bool = False) -> tuple[str, ...]:
    known = [*study.columns, *(study.attribute_columns if or_attributes else ())]
    return _require_known(names, dict.fromkeys(known), "There is no column")


@dataclass(frozen=True)
class DerivedAttribute:
    """An attribute made from entities that were picked out after looking at the residuals."""

    name: str
    ids: tuple[str, ...]


def with_derived(study: Study, derived: tuple[DerivedAttribute, ...]) -> Study:
    columns = {FOUND_MARK + each.name: pd.Index(study.ids).isin(each.ids) for each in derived}
    columns = {name: has for name, has in columns.items() if has.any()}
    if not columns:
        return study
    note = (
        f"Found in the data: {format_names(columns)}. Such attributes were chosen by looking at these residuals, "
        "so scores and p-values that use them are optimistic. Confirm them on new data."
    )
    return study.replace(
        attributes=sparse.hstack([study.matrix, sparse.csr_array(np.column_stack(list(columns.values())))]),
        attribute_names=[*study.attribute_names, *columns],
        attribute_columns=[*study.attribute_columns, *[FOUND_COLUMN] * len(columns)],
        notes=[*study.notes, note],
    )


@dataclass(frozen=True)
class Filter:
    attributes: tuple[str, ...] = ()
    keep_attributes: bool = False  # whether `attributes` are the only ones kept, or the ones left out
    column: str | None = None
    values: tuple[str, ...] = ()
    containing: str = ""
    found: tuple[DerivedAttribute, ...] = ()

    def apply(self, study: Study) -> Study:
        return with_derived(self.narrow(study), self.found)

    def in_name(self, narrowed: EntitiesT) -> EntitiesT:
        """Add this filter to a study's name, for results that are stored without it, as a sweep is."""
        rules = [f"{self.column} {format_names(self.values, 3)}"] if self.values else []
        rules += [f"containing {format_names([self.containing])}"] if self.containing else []
        if self.attributes:
            rules.append(f"{'only' if self.keep_attributes else 'without'} {format_names(self.attributes, 3)}")
        return narrowed.replace(name=f"{narrowed.name} [{'; '.join(rules)}]") if rules else narrowed

    def keywords(self) -> dict[str, Any]:
        """Return the filter as keyword arguments for `analyze`."""
        names = list(self.attributes) or None
        return {
            "where": {self.column: list(self.values)} if self.values else None,
            "contains": self.containing or None,
            "only": names if self.keep_attributes else None,
            "without": None if self.keep_attributes else names,
        }

    def changed(
        self,
        study: Entities,
        where: Where = None,
        contains: str | None = None,
        only: Names = None,
        without: Names = None,
    ) -> "Filter":
        """Return a copy of the filter in which each keyword that is given replaces the current value."""
        changes: dict[str, Any] = {} if contains is None else {"containing": contains}
        if only is not None and without is not None:
            raise InputError("Both only and without are given. Name the attributes to keep, or those to leave out.")
        if (names := without if only is None else only) is not None:
            chosen = _require_known(names, study.attribute_names, "No attribute is called")
            changes |= {"attributes": chosen, "keep_attributes": only is not None}
        for column, values in conditions(where).items():
            require_columns(study, [column])
            selected = values_among(values, column, study.columns[column])
            changes |= {"column": column, "values": selected}
        return replace(self, **changes)

    def narrow(self, study: EntitiesT) -> EntitiesT:
        rows = np.ones(len(study), dtype=bool)
        if self.column is not None and self.values:
            rows &= pd.Series(study.columns[self.column]).isin(self.values).to_numpy()
        if self.containing:
            rows &= pd.Series(study.labels).str.contains(self.containing, case=False, regex=False).to_numpy()
        if not rows.any():
            raise InputError("No entity passes the row filter. Loosen it.")
        if rows.all() and not self.attributes:
            return study
        # An attribute that none of the remaining rows has would only add a warning.
        occurs = np.bincount(study.matrix[rows].indices, minlength=len(study.attribute_names))
        names = [
            name
            for name, is_present in zip(study.attribute_names, occurs, strict=True)
            if is_present and (not self.attributes or (name in self.attributes) == self.keep_attributes)
        ]
        if not names:
            raise InputError("No attribute is left. Leave out fewer.")
        return study.select(rows=None if rows.all() else rows, attributes=names)
