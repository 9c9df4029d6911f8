"""A design and a model make a study, which keeps the design."""

import pandas as pd

from composcope.designs.grid import Grid
from composcope.designs.templates import TEXT
from composcope.encoders.studies import add_parts, encode_entities
from composcope.errors import format_names
from composcope.progress import Progress, silent
from composcope.study import Entities, Study
from composcope.study.attributes import indicators

DESIGN = "design"  # the topic of the provenance that holds it, as JSON


def encode_design(grid: Grid, model: str, progress: Progress = silent, *, cache: bool = True) -> Study:
    """The slots are its attributes and its parts."""
    reading = encode_entities(_entities(grid, grid.table()), model, progress, cache=cache)
    return add_parts(reading, list(grid.slots), model, progress, cache=cache).study


def design_of(study: Entities) -> Grid | None:
    return Grid.from_json(study.provenance[DESIGN]) if DESIGN in study.provenance else None


def _entities(grid: Grid, table: pd.DataFrame) -> Entities:
    """An empty option is the lack of an attribute."""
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
