"""Further embeddings of entities that are already known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.errors import InputError, name_some
from composcope.readers.columns.choices import Choices, Role
from composcope.readers.columns.join import join
from composcope.readers.columns.sides import Side, embedding_side
from composcope.readers.files.detect import open_contents
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table
from composcope.study import Entities


def layers_for(entities: Entities, source: Source) -> Iterator[tuple[str, Array]]:
    """Each layer of a file by name, with its rows in the study's order. Every entity must have a vector."""
    cells: dict[Role, Array] = {"id": entities.ids}
    if entities.texts is not None:
        cells["text"] = entities.texts
    known = Side(Table.of("the study", list(cells), [list(each) for each in cells.values()]), {r: r for r in cells})
    contents = open_contents(source)
    first = embedding_side(contents, Choices(), known)
    for layer in first.layers or (None,):
        side = first if layer == first.layer else embedding_side(contents, Choices(layer=layer), known)
        joined = join(side, known, Choices(by_position=not entities.has_ids and side.first("text") is None))
        rows = joined.attributes.table.row_numbers - 1
        if len(rows) < len(entities):
            missing = entities.ids[~pd.RangeIndex(len(entities)).isin(rows)]
            raise InputError(
                f"{source.name} has no vector for {name_some(missing)}. "
                "A comparison needs the same entities throughout: add them, or remove them from the study."
            )
        yield layer or "", joined.vectors.vectors()[np.argsort(rows)]
