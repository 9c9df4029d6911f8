"""From opened files to a Study, with an account of what was understood."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names
from composcope.readers.columns.annotated import AnnotatedTable, attribute_table, embedding_table, wanted_rows
from composcope.readers.columns.attributes import build_attributes
from composcope.readers.columns.extra_columns import left_out_notes, text_columns
from composcope.readers.columns.join import Joined, join
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.columns.repeats import has_guessed_id, one_row_each
from composcope.readers.columns.texts import with_wholes
from composcope.readers.corpora.treebanks import require_treebank_fits
from composcope.readers.files.detect import Contents, open_contents
from composcope.readers.files.saved import is_saved, read_workspace
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table
from composcope.readers.files.word_vectors import WordVectors
from composcope.study import Entities, Study
from composcope.study.checks import require_finite
from composcope.study.filters import conditions
from composcope.study.limits import require_at_most

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class LoadResult:
    study: Study
    method: str  # how vectors and attributes were paired
    left_out: dict[str, list[str]]  # ids, by the reason


def read_paths(embeddings: Location, attributes: Location | None, choices: ReadOptions) -> Study:
    first, second = Source.at(embeddings), None if attributes is None else Source.at(attributes)
    if second is None and is_saved(first):
        return read_workspace(first).study
    return assemble(*infer_column_roles(*open_files(first, second, choices), choices), choices).study


def open_files(embeddings: Source, attributes: Source | None, choices: ReadOptions) -> tuple[Contents, Contents | None]:
    first = replace(embeddings, encoding=choices.encoding)
    if attributes is None or (attributes == embeddings and choices.sheet == choices.layer):
        return open_contents(first, sheet=choices.sheet or choices.layer, has_header=choices.header), None
    return open_contents(first, sheet=choices.layer), open_attributes(attributes, choices)


def open_attributes(source: Source, choices: ReadOptions, *, is_narrowed_later: bool = False) -> Contents:
    """A treebank is refused at once if its wanted rows pass the limit, unless they are yet to be chosen."""
    if choices.header is None and not is_narrowed_later:
        require_treebank_fits(source, source.limits.entities, conditions(choices.where))
    return open_contents(
        replace(source, encoding=choices.encoding),
        sheet=choices.sheet,
        has_header=choices.header,
        max_rows=source.limits.long_form_rows,
        may_be_lines=choices.may_be_lines,
    )


def infer_column_roles(
    embeddings: Contents, attributes: Contents | None, choices: ReadOptions
) -> tuple[AnnotatedTable, AnnotatedTable | None]:
    """Give each column its role."""
    labels = None if attributes is None else attribute_table(attributes, choices)
    if labels is not None and isinstance(embeddings, WordVectors):
        labels = with_wholes(labels, choices)
    vectors = embedding_table(embeddings, choices, labels)
    if labels is not None:
        for name in (choices.id, choices.text, *choices.roles):
            if name is not None and vectors.table.find(name) is None:
                labels.table.require(name)
    return vectors, labels


def assemble(vectors: AnnotatedTable, attributes: AnnotatedTable | None, choices: ReadOptions) -> LoadResult:
    if choices.target is not None:
        raise InputError("A target word is encoded inside its text, so give one table and a model (--encoder).")
    if not vectors.has_vectors:
        raise vectors.lacking_vectors()
    if attributes is None:
        both = one_row_each(vectors, long_form=choices.long_form, is_id_guessed=has_guessed_id(vectors, choices))
        joined = Joined(both, both, "One table holds the vectors and the attributes.")
    else:
        joined = join(vectors, attributes, choices)
    if joined.attributes.table.corpus:
        rows, notes = wanted_rows(joined.attributes.table, choices)
        joined = replace(
            joined, vectors=joined.vectors.take(rows), attributes=joined.attributes.take(rows).noting(*notes)
        )
    files = {"embeddings": vectors.table.name, "attributes": joined.attributes.table.name}
    files |= _made_by(vectors)
    sides = [joined.attributes] if attributes is None else [joined.attributes, joined.vectors]
    entities, embeddings = _entities(sides, choices, joined.notes), joined.vectors.vectors()
    with _blaming(sides):
        try:
            study = Study.of(entities, embeddings, provenance=files)
        except InputError:  # if it is about a row, say it again with the file's own number
            places = [f"dimension {j}" for j in range(embeddings.shape[1])]
            require_finite(embeddings, entities.ids, "embedding", places, joined.vectors.table.row_numbers)
            raise
    return LoadResult(study, joined.method, joined.left_out)


def _made_by(vectors: AnnotatedTable) -> dict[str, str]:
    """The layer by its name; or, where the file records its encoder, that and the number of any layer but the last."""
    if vectors.encoder is None:
        return {"layer": vectors.layer} if len(vectors.layers) > 1 and vectors.layer else {}
    lower = vectors.layers[:-1]
    return {"encoder": vectors.encoder} | ({"layer": str(lower.index(vectors.layer))} if vectors.layer in lower else {})


def read_entities(side: AnnotatedTable, choices: ReadOptions) -> Entities:
    """A table of attributes whose vectors are yet to be made."""
    rows, notes = wanted_rows(side.table, choices)
    side = side.take(rows).noting(*notes)
    side = one_row_each(side, long_form=choices.long_form, is_id_guessed=has_guessed_id(side, choices))
    return _entities([side], choices, [], is_alone=True)


def _entities(
    sides: list[AnnotatedTable], choices: ReadOptions, join_notes: list[str], *, is_alone: bool = False
) -> Entities:
    """The first side holds the attributes."""
    table = sides[0].table
    require_at_most(table.name, len(table), table.limits.entities, "entities")
    ids, texts = (
        next((values for side in sides if (values := side.values(role)) is not None), None) for role in ("id", "text")
    )
    columns = text_columns(sides, choices)
    built = build_attributes(
        sides[0], choices, ids if texts is None else texts, holds_embeddings=len(sides) == 1 and not is_alone
    )
    matrix, unused = built.matrix(), left_out_notes(sides, choices)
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
            notes=[*(note for side in sides[::-1] for note in side.table.notes), *join_notes, *unused, *built.notes],
        )


@contextmanager
def _blaming(sides: list[AnnotatedTable]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{' with '.join(dict.fromkeys(side.table.name for side in sides[::-1]))}: {error}") from None


def align_embeddings(entities: Entities, source: Source) -> Iterator[tuple[str, Array]]:
    """Each layer of a file by name, with its rows in the study's order. Every entity must have a vector."""
    cells: dict[Role, Array] = {"id": entities.ids}
    if entities.texts is not None:
        cells["text"] = entities.texts
    known = AnnotatedTable(
        Table.of("the study", list(cells), [list(each) for each in cells.values()]), {r: r for r in cells}
    )
    contents = open_contents(source)
    first = embedding_table(contents, ReadOptions(), known)
    for layer in first.layers or (None,):
        side = first if layer == first.layer else embedding_table(contents, ReadOptions(layer=layer), known)
        joined = join(side, known, ReadOptions(by_position=not entities.has_ids and side.first("text") is None))
        rows = joined.attributes.table.row_numbers - 1
        if len(rows) < len(entities):
            missing = entities.ids[~pd.RangeIndex(len(entities)).isin(rows)]
            raise InputError(
                f"{source.name} has no vector for {format_names(missing)}. "
                "A comparison needs the same entities throughout: add them, or remove them from the study."
            )
        yield layer or "", joined.vectors.vectors()[np.argsort(rows)]
