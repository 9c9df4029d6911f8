"""Encode a design as a study, and recover the design from such a study."""

import pandas as pd

from composcope.designs.grid import Grid
from composcope.designs.templates import TEXT
from composcope.encoders.studies import add_parts, encode_entities
from composcope.errors import format_names
from composcope.progress import Progress, silent
from composcope.study import Entities, Study
from composcope.study.attributes import indicators

DESIGN = "design"  # the provenance key that stores the design, as JSON


def encode_design(grid: Grid, model: str, progress: Progress = silent, *, cache: bool = True) -> Study:
    """Encode the design's texts as a study. The words in the slots are both its attributes and its parts."""
    loaded = encode_entities(_entities(grid, grid.table()), model, progress, cache=cache)
    return add_parts(loaded, list(grid.slots), model, progress, cache=cache).study


def design_of(study: Entities) -> Grid | None:
    return Grid.from_json(study.provenance[DESIGN]) if DESIGN in study.provenance else None


def _entities(grid: Grid, table: pd.DataFrame) -> Entities:
    """Build the entities, with an attribute for each word in each slot. An empty option adds no attribute."""
    slots = list(grid.slots)
    attributes = [(slot, word) for slot in slots for word in sorted(set(table[slot]) - {""}, key=str.casefold)]
    position = {attribute: j for j, attribute in enumerate(attributes)}
    rows = (zip(slots, words, strict=True) for words in table[slots].to_numpy())
    return Entities(
        indicators([[position[each] for each in row if each in position] for row in rows], len(attributes)),
        texts=table[TEXT],
        attribute_names=[f"{slot}={word}" for slot, word in attributes],
        attribute_columns=[slot for slot, _ in attributes],
        columns={column: table[column] for column in table.columns.drop(TEXT)},
        name=" × ".join(slots),
        provenance={"attributes": f"the slots of {format_names(grid.sources, 3)}", DESIGN: grid.to_json()},
    )
