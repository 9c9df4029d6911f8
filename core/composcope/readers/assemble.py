"""From opened files to a Study, with an account of what was understood."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.readers.columns.attributes import build_attributes
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.join import Joined, join
from composcope.readers.columns.repeats import one_row_each
from composcope.readers.columns.sides import Side, attribute_side, embedding_side
from composcope.readers.files.detect import Contents, open_contents
from composcope.readers.files.labels import merge_spellings
from composcope.readers.files.saved import is_saved, read_workspace
from composcope.readers.files.source import Source
from composcope.study import Entities, Study
from composcope.study.limits import require_at_most

MOST_FILTER_VALUES = 200
MOST_FILTER_COLUMNS = 30

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Reading:
    study: Study
    method: str  # how vectors and attributes were paired
    left_out: dict[str, list[str]]  # ids, by the reason


def read_paths(embeddings: Location, attributes: Location | None, choices: Choices) -> Study:
    first, second = Source.at(embeddings), None if attributes is None else Source.at(attributes)
    if second is None and is_saved(first):
        return read_workspace(first).study
    return assemble(*understand(*open_files(first, second, choices), choices), choices).study


def open_files(embeddings: Source, attributes: Source | None, choices: Choices) -> tuple[Contents, Contents | None]:
    if attributes is None or (attributes == embeddings and choices.sheet == choices.layer):
        return open_contents(embeddings, sheet=choices.sheet or choices.layer, has_header=choices.header), None
    return open_contents(embeddings, sheet=choices.layer), open_attributes(attributes, choices)


def open_attributes(source: Source, choices: Choices) -> Contents:
    return open_contents(source, sheet=choices.sheet, has_header=choices.header, most_rows=source.limits.long_form_rows)


def understand(embeddings: Contents, attributes: Contents | None, choices: Choices) -> tuple[Side, Side | None]:
    """Give each column its role."""
    labels = None if attributes is None else attribute_side(attributes, choices)
    vectors = embedding_side(embeddings, choices, labels)
    if labels is not None:
        for name in (choices.id, choices.text, *choices.roles):
            if name is not None and vectors.table.find(name) is None:
                labels.table.require(name)
    return vectors, labels


def assemble(vectors: Side, attributes: Side | None, choices: Choices) -> Reading:
    if attributes is None:
        both = one_row_each(vectors, long_form=choices.long_form)
        joined = Joined(both, both, "One table holds the vectors and the attributes.")
    else:
        joined = join(vectors, attributes, choices)
    files = {"embeddings": vectors.table.name, "attributes": joined.attributes.table.name}
    files |= {"layer": vectors.layer} if len(vectors.layers) > 1 and vectors.layer else {}
    sides = [joined.attributes] if attributes is None else [joined.attributes, joined.vectors]
    entities, embeddings = _entities(sides, choices, joined.notes), joined.vectors.vectors()
    with _blaming(sides):
        return Reading(Study.of(entities, embeddings, provenance=files), joined.method, joined.left_out)


def read_entities(side: Side, choices: Choices) -> Entities:
    """A table of attributes whose vectors are yet to be made."""
    return _entities([one_row_each(side, long_form=choices.long_form)], choices, [], is_alone=True)


def texts_of(side: Side) -> Array:
    texts = side.values("text", "id")
    if texts is None:
        raise InputError(f"{side.table.name} has no column of texts. Add one called 'text', or name it (--text).")
    if (texts == "").any():
        place = side.place(int(np.argmax(texts == "")))
        raise InputError(f"{side.table.name}, {place}, has no text. Fill it in, or remove the row.")
    return texts


def _entities(sides: list[Side], choices: Choices, join_notes: list[str], *, is_alone: bool = False) -> Entities:
    """The first side holds the attributes."""
    table = sides[0].table
    require_at_most(table.name, len(table), table.limits.entities, "entities")
    built = build_attributes(sides[0], bins=choices.bins, holds_embeddings=len(sides) == 1 and not is_alone)
    ids, texts = (
        next((values for side in sides if (values := side.values(role)) is not None), None) for role in ("id", "text")
    )
    columns = _filter_columns(sides, choices)
    matrix = built.matrix()
    with _blaming(sides):
        return Entities(
            matrix,
            ids=ids,
            texts=texts,
            attribute_names=built.names,
            attribute_columns=built.columns(matrix),
            columns=columns,
            name=table.name,
            provenance={"attributes": table.name},
            notes=[*(note for side in sides[::-1] for note in side.table.notes), *join_notes, *built.notes],
        )


@contextmanager
def _blaming(sides: list[Side]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{' with '.join(dict.fromkeys(side.table.name for side in sides[::-1]))}: {error}") from None


def _filter_columns(sides: list[Side], choices: Choices) -> dict[str, Any]:
    """Columns with few values, to filter or block by, spelled as their attributes are."""
    found: dict[str, Any] = {}
    for side in sides:
        asked = {heading: name for name in choices.keep if (heading := side.table.find(name))}
        usable = [heading for heading, role in side.roles.items() if role in ("category", "ignore", "flag", "number")]
        for heading in dict.fromkeys([*usable[:MOST_FILTER_COLUMNS], *asked]):
            column = side.table.columns[heading]
            if heading not in asked and (
                column.holds_number_lists or len(set(column.sample(1000))) > MOST_FILTER_VALUES
            ):
                continue
            values, codes = column.distinct
            if heading in asked or 1 < len(values) <= min(MOST_FILTER_VALUES, len(codes) // 2):
                spelling = merge_spellings(Counter(dict(zip(values, np.bincount(codes).tolist(), strict=True))))
                cells = np.array([spelling[value] for value in values], dtype=object)[codes]
                found.setdefault(asked.get(heading, heading), cells)
    for name in choices.keep:
        if name not in found:
            sides[0].table.require(name)
    return found
