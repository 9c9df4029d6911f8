"""From opened files to a Study, with an account of what was understood."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.readers.columns.attributes import build_attributes
from composcope.readers.columns.choices import Choices, Role
from composcope.readers.columns.join import Joined, join
from composcope.readers.columns.repeats import one_row_each
from composcope.readers.columns.sides import Side, attribute_side, embedding_side
from composcope.readers.files import limits
from composcope.readers.files.detect import Contents, open_contents
from composcope.readers.files.labels import merge_spellings
from composcope.readers.files.saved import is_saved, read_saved
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table
from composcope.study import Study

MOST_FILTER_VALUES = 200
MOST_FILTER_COLUMNS = 30

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Reading:
    study: Study
    joined: Joined


def read_study(
    embeddings: Location,
    attributes: Location | None = None,
    *,
    use: Sequence[str] | str | None = None,
    id: str | None = None,
    text: str | None = None,
    roles: Mapping[str, Role] | None = None,
    layer: str | int | None = None,
    sheet: str | None = None,
    bins: int = 4,
    by_position: bool = False,
    long_form: bool | None = None,
    header: bool | None = None,
) -> Study:
    """Read a study from one file that holds everything, or from two. docs/formats.md lists the formats.

    Args:
        use: the attribute columns. By default, every column that looks like one.
        id: the column of ids.
        text: the column of texts.
        roles: how to read particular columns, such as {"age": "bins"}.
        layer: which layer, array or sheet of the embeddings, by name or number. By default the last layer.
        sheet: which sheet or array of the attributes.
        bins: how many bins a column with the role "bins" gets.
        by_position: pair rows in order, even if both files have ids.
        long_form: whether the attributes have one row for each entity and label.
        header: whether the attributes' first row holds headings.
    """
    choices = Choices(
        use=[use] if isinstance(use, str) else use,
        id=id,
        text=text,
        roles=roles or {},
        layer=None if layer is None else str(layer),
        sheet=sheet,
        bins=bins,
        by_position=by_position,
        long_form=long_form,
        header=header,
    )
    return read_paths(embeddings, attributes, choices)


def read_paths(embeddings: Location, attributes: Location | None, choices: Choices) -> Study:
    first, second = Source.at(embeddings), None if attributes is None else Source.at(attributes)
    if second is None and is_saved(first):
        return read_saved(first)[0]
    return assemble(*understand(*open_files(first, second, choices), choices), choices).study


def open_files(embeddings: Source, attributes: Source | None, choices: Choices) -> tuple[Contents, Contents | None]:
    if attributes is None or (attributes == embeddings and choices.sheet == choices.layer):
        return open_contents(embeddings, sheet=choices.sheet or choices.layer, has_header=choices.header), None
    return open_contents(embeddings, sheet=choices.layer), open_attributes(attributes, choices)


def open_attributes(source: Source, choices: Choices) -> Contents:
    return open_contents(source, sheet=choices.sheet, has_header=choices.header, most_rows=limits.LONG_FORM_ROWS)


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
    layer = {"layer": vectors.layer} if len(vectors.layers) > 1 and vectors.layer else {}
    return Reading(_study(joined, choices, joined.vectors.vectors, files | layer), joined)


def assemble_texts(
    side: Side, choices: Choices, encode: Callable[[Sequence[str]], Array], **provenance: str
) -> Reading:
    """A study whose vectors are made from the table's texts."""
    side = one_row_each(side, long_form=choices.long_form)
    texts = side.values("text", "id")
    if texts is None:
        raise InputError(f"{side.table.name} has no column of texts. Add one called 'text', or name it (--text).")
    if (texts == "").any():
        raise InputError(
            f"{side.table.name}, {side.place(int(np.argmax(texts == '')))}, has no text. Fill it in, or remove the row."
        )
    joined = Joined(Side(Table(side.table.name, {}), {}), side, "Each row's text is encoded.")
    files = {"attributes": side.table.name} | provenance
    return Reading(_study(joined, choices, lambda: encode(list(texts)), files), joined)


def attributes_alone(side: Side, choices: Choices) -> Study:
    """Entities that await their embeddings. A zero stands in for each."""
    side = one_row_each(side, long_form=choices.long_form)
    joined = Joined(Side(Table(side.table.name, {}), {}), side, "")
    return _study(joined, choices, lambda: np.zeros(len(side.table)), {"attributes": side.table.name})


def _study(joined: Joined, choices: Choices, vectors: Callable[[], Array], provenance: dict[str, str]) -> Study:
    sides = [joined.attributes] if joined.attributes is joined.vectors else [joined.attributes, joined.vectors]
    name = joined.attributes.table.name
    limits.require_at_most(name, len(joined.attributes.table), limits.ENTITIES, "entities")
    built = build_attributes(joined.attributes, bins=choices.bins, holds_embeddings=len(sides) == 1)
    ids, texts = (
        next((values for side in sides if (values := side.values(role)) is not None), None) for role in ("id", "text")
    )
    columns, embeddings = _filter_columns(sides, choices), vectors()
    try:
        return Study(
            embeddings,
            built.matrix,
            ids=ids,
            texts=texts,
            attribute_names=built.names,
            columns=columns,
            name=name,
            provenance=provenance,
            notes=[*(note for side in sides[::-1] for note in side.table.notes), *joined.notes, *built.notes],
        )
    except InputError as error:
        raise InputError(f"{' with '.join(dict.fromkeys(side.table.name for side in sides[::-1]))}: {error}") from None


def _filter_columns(sides: list[Side], choices: Choices) -> dict[str, Any]:
    """Columns with few values, to filter or block by, spelled as their attributes are."""
    found: dict[str, Any] = {}
    for side in sides:
        blocks = side.table.find(choices.blocks) if choices.blocks else None
        usable = [heading for heading, role in side.roles.items() if role in ("category", "ignore", "flag", "number")]
        for heading in dict.fromkeys([*usable[:MOST_FILTER_COLUMNS], *filter(None, [blocks])]):
            column = side.table.columns[heading]
            if heading != blocks and (column.holds_number_lists or len(set(column.sample(1000))) > MOST_FILTER_VALUES):
                continue
            values, codes = column.distinct
            if heading == blocks or 1 < len(values) <= min(MOST_FILTER_VALUES, len(codes) // 2):
                spelling = merge_spellings(Counter(dict(zip(values, np.bincount(codes).tolist(), strict=True))))
                cells = np.array([spelling[value] for value in values], dtype=object)[codes]
                found.setdefault(str(choices.blocks) if heading == blocks else heading, cells)
    if choices.blocks and choices.blocks not in found:
        sides[0].table.require(choices.blocks)
    return found
