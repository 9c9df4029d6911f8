"""Part of a study: some of its attributes, and some of its rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from composcope.errors import InputError
from composcope.study import Study


@dataclass(frozen=True)
class Filter:
    attributes: tuple[str, ...] = ()
    keep_attributes: bool = False  # whether `attributes` are the only ones kept, or the ones left out
    column: str | None = None
    values: tuple[str, ...] = ()
    containing: str = ""

    def apply(self, study: Study) -> Study:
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
