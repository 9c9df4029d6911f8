"""A study as a user has narrowed it, with any attributes found in its data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from composcope.errors import InputError, name_some
from composcope.study import Study

FOUND_MARK = "found: "


@dataclass(frozen=True)
class Found:
    """An attribute made from entities that were picked out after looking at the residuals."""

    name: str
    ids: tuple[str, ...]


def with_found(study: Study, found: tuple[Found, ...]) -> Study:
    columns = {FOUND_MARK + each.name: pd.Index(study.ids).isin(each.ids) for each in found}
    columns = {name: has for name, has in columns.items() if has.any()}
    if not columns:
        return study
    note = (
        f"Found in the data: {name_some(columns)}. Such attributes were chosen by looking at these residuals, "
        "so scores and p-values that use them are optimistic. Confirm them on new data."
    )
    return study.replace(
        attributes=np.column_stack([study.attributes, *columns.values()]),
        attribute_names=[*study.attribute_names, *columns],
        notes=[*study.notes, note],
    )


@dataclass(frozen=True)
class Filter:
    attributes: tuple[str, ...] = ()
    keep_attributes: bool = False  # whether `attributes` are the only ones kept, or the ones left out
    column: str | None = None
    values: tuple[str, ...] = ()
    containing: str = ""
    found: tuple[Found, ...] = ()

    def apply(self, study: Study) -> Study:
        return with_found(self._narrow(study), self.found)

    def _narrow(self, study: Study) -> Study:
        rows = np.ones(len(study), dtype=bool)
        if self.column is not None and self.values:
            rows &= pd.Series(study.columns[self.column]).isin(self.values).to_numpy()
        if self.containing:
            rows &= pd.Series(study.labels).str.contains(self.containing, case=False, regex=False).to_numpy()
        if not rows.any():
            raise InputError("No entity passes the row filter. Loosen it in the sidebar.")
        if rows.all() and not self.attributes:
            return study
        # An attribute that none of the remaining rows has would only add a warning.
        occurs = np.count_nonzero(study.attributes[rows], axis=0)
        names = [
            name
            for name, is_there in zip(study.attribute_names, occurs, strict=True)
            if is_there and (not self.attributes or (name in self.attributes) == self.keep_attributes)
        ]
        if not names:
            raise InputError("No attribute is left. Put some back in the sidebar.")
        return study.select(rows=None if rows.all() else rows, attributes=names)
