"""The rows of a corpus that are wanted. They are chosen before encoding, and before the limits are checked."""

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.errors import counted
from composcope.readers.columns.choices import Choices
from composcope.readers.corpora.paradigms import UNIMORPH
from composcope.readers.files.table import Table
from composcope.study.filters import conditions, values_among


def wanted_rows(table: Table, choices: Choices) -> tuple[Array, list[str]]:
    """Their positions, and notes on the others. Any other table is kept whole, so that its filter can be changed."""
    is_wanted, notes = np.ones(len(table), dtype=bool), []
    for name, values in conditions(choices.where if table.corpus else None).items():
        column = table.columns[table.require(name)]
        kept = values_among(values, name, column.distinct[0])
        is_wanted = pd.Index(column.texts, dtype=object).isin(kept)
        notes.append(
            f"{table.name}: kept the {is_wanted.sum():,} of {len(table):,} rows with {name} {', '.join(kept)}."
        )
    if table.corpus == UNIMORPH:
        is_repeat = pd.DataFrame({key: each.distinct[1] for key, each in table.columns.items()}).duplicated().to_numpy()
        if repeats := int((is_repeat & is_wanted).sum()):
            notes.append(f"{table.name}: left out {counted(repeats, 'exact repeat')} of an earlier row.")
        is_wanted = is_wanted & ~is_repeat
    return np.flatnonzero(is_wanted), notes
