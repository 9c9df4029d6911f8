"""Open files, give their columns roles, and assemble the result into a Study, with notes on how it was read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names
from composcope.readers.columns.annotated import AnnotatedTable, attribute_table, embedding_table, wanted_rows
from composcope.readers.columns.attributes import build_attributes
from composcope.readers.columns.extra_columns import left_out_notes, text_columns
from composcope.readers.columns.images import with_images, with_numbered_repeats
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
from composcope.study.workspace import Workspace

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class LoadResult:
    study: Study
    method: str = ""  # a sentence on how the vectors were made, or paired with the attributes
    left_out: dict[str, list[str]] = field(default_factory=dict)  # the ids that were left out, for each reason
    workspace: Workspace | None = None  # a saved or built-in study, with its filter and settings


def read_paths(embeddings: Location, attributes: Location | None, options: ReadOptions) -> Study:
    """Read a study from files that hold their own vectors. No model is run."""
    first, second = Source.at(embeddings), None if attributes is None else Source.at(attributes)
    if second is None and is_saved(first):
        return read_workspace(first).study
    return assemble(*infer_column_roles(*open_files(first, second, options), options), options).study


def open_files(embeddings: Source, attributes: Source | None, options: ReadOptions) -> tuple[Contents, Contents | None]:
    """Parse both files. The second result is None if one file holds the vectors and the attributes."""
    first = replace(embeddings, encoding=options.encoding)
    if attributes is None or (attributes == embeddings and options.sheet == options.layer):
        return open_contents(first, sheet=options.sheet or options.layer, has_header=options.header), None
    return open_contents(first, sheet=options.layer), open_attributes(attributes, options)


def open_attributes(source: Source, options: ReadOptions, *, is_filtered_later: bool = False) -> Contents:
    """Parse a file of attributes or texts.

    A treebank with too many rows is refused before it is parsed, unless the user has yet to choose a row filter.
    """
    if options.header is None and not is_filtered_later:
        require_treebank_fits(source, source.limits.entities, conditions(options.where))
    return open_contents(
        replace(source, encoding=options.encoding),
        sheet=options.sheet,
        has_header=options.header,
        max_rows=source.limits.long_form_rows,
        may_be_lines=options.may_be_lines,
    )


def infer_column_roles(
    embeddings: Contents, attributes: Contents | None, options: ReadOptions
) -> tuple[AnnotatedTable, AnnotatedTable | None]:
    """Give each column its role. Returns the table of vectors and, if there is one, the table of attributes."""
    labels = None if attributes is None else attribute_table(attributes, options)
    if labels is not None and isinstance(embeddings, WordVectors):
        labels = with_wholes(labels, options)
    if labels is not None and options.images is not None:
        labels = with_numbered_repeats(labels, options.images)
    vectors = embedding_table(embeddings, options, labels)
    if labels is not None:
        for name in (options.id, options.text, *options.roles):
            if name is not None and vectors.table.find(name) is None:
                labels.table.require(name)
    return vectors, labels


def assemble(vectors: AnnotatedTable, attributes: AnnotatedTable | None, options: ReadOptions) -> LoadResult:
    """Pair each vector with its attributes and build the Study. With no `attributes`, `vectors` holds both."""
    if options.target is not None:
        raise InputError("A target word is encoded inside its text, so give one table and a model (--encoder).")
    if options.captions is not None:
        raise InputError(
            "Captions (--captions) need the model that encodes the images, so give a table without vectors."
        )
    if not vectors.has_vectors:
        raise vectors.no_vectors_error()
    if attributes is None:
        both = one_row_each(vectors, long_form=options.long_form, is_id_guessed=has_guessed_id(vectors, options))
        joined = Joined(both, both, "One table holds the vectors and the attributes.")
    else:
        joined = join(vectors, attributes, options)
    if joined.attributes.table.corpus:
        rows, notes = wanted_rows(joined.attributes.table, options)
        joined = replace(
            joined, vectors=joined.vectors.take(rows), attributes=joined.attributes.take(rows).noting(*notes)
        )
    files = {"embeddings": vectors.table.name, "attributes": joined.attributes.table.name}
    files |= _model_provenance(vectors)
    tables = [joined.attributes] if attributes is None else [joined.attributes, joined.vectors]
    entities, embeddings = _entities(tables, options, joined.notes), joined.vectors.vectors()
    with _naming_files_in_errors(tables):
        try:
            study = Study.of(entities, embeddings, provenance=files)
        except InputError:  # if a value is not finite, report it with the row number that the file has
            places = [f"dimension {j}" for j in range(embeddings.shape[1])]
            require_finite(embeddings, entities.ids, "embedding", places, joined.vectors.table.row_numbers)
            raise
    if options.images is not None:
        study = with_images(
            study, next(each.table for each in tables if each.table.find(options.images)), options.images
        )
    return LoadResult(study, joined.method, joined.left_out)


def _model_provenance(vectors: AnnotatedTable) -> dict[str, str]:
    """Say which encoder and layer made the vectors, as far as the file records them.

    With an encoder, the layer is given by number, and the last layer is not given. Otherwise it is given by name.
    """
    if vectors.encoder is None:
        return {"layer": vectors.layer} if len(vectors.layers) > 1 and vectors.layer else {}
    lower = vectors.layers[:-1]
    return {"encoder": vectors.encoder} | ({"layer": str(lower.index(vectors.layer))} if vectors.layer in lower else {})


def read_entities(annotated: AnnotatedTable, options: ReadOptions) -> Entities:
    """Read the ids, texts and attributes of a table whose vectors are yet to be made."""
    rows, notes = wanted_rows(annotated.table, options)
    annotated = annotated.take(rows).noting(*notes)
    annotated = one_row_each(annotated, long_form=options.long_form, is_id_guessed=has_guessed_id(annotated, options))
    return _entities([annotated], options, [], is_alone=True)


def _entities(
    tables: list[AnnotatedTable], options: ReadOptions, join_notes: list[str], *, is_alone: bool = False
) -> Entities:
    """Build the entities from tables whose rows are aligned. The first table holds the attributes."""
    table = tables[0].table
    require_at_most(table.name, len(table), table.limits.entities, "entities")
    ids, texts = (
        next((values for annotated in tables if (values := annotated.values(role)) is not None), None)
        for role in ("id", "text")
    )
    columns = text_columns(tables, options)
    built = build_attributes(
        tables[0], options, ids if texts is None else texts, holds_embeddings=len(tables) == 1 and not is_alone
    )
    matrix, unused = built.matrix(), left_out_notes(tables, options)
    with _naming_files_in_errors(tables):
        return Entities(
            matrix,
            ids=ids,
            texts=texts,
            attribute_names=built.names,
            attribute_columns=built.columns(matrix),
            columns=columns,
            name=table.name,
            provenance={"attributes": table.name},
            notes=[
                *(note for annotated in tables[::-1] for note in annotated.table.notes),
                *join_notes,
                *unused,
                *built.notes,
            ],
        )


@contextmanager
def _naming_files_in_errors(tables: list[AnnotatedTable]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{' with '.join(dict.fromkeys(annotated.table.name for annotated in tables[::-1]))}: {error}"
        ) from None


def align_embeddings(entities: Entities, source: Source) -> Iterator[tuple[str, Array]]:
    """Yield the name and matrix of each layer of a file, in the entities' order. Every entity must have a vector."""
    cells: dict[Role, Array] = {"id": entities.ids}
    if entities.texts is not None:
        cells["text"] = entities.texts
    known = AnnotatedTable(
        Table.of("the study", list(cells), [list(each) for each in cells.values()]), {r: r for r in cells}
    )
    contents = open_contents(source)
    first = embedding_table(contents, ReadOptions(), known)
    for layer in first.layers or (None,):
        annotated = first if layer == first.layer else embedding_table(contents, ReadOptions(layer=layer), known)
        joined = join(
            annotated, known, ReadOptions(by_position=not entities.has_ids and annotated.first("text") is None)
        )
        rows = joined.attributes.table.row_numbers - 1
        if len(rows) < len(entities):
            missing = entities.ids[~pd.RangeIndex(len(entities)).isin(rows)]
            raise InputError(
                f"{source.name} has no vector for {format_names(missing)}. "
                "A comparison needs the same entities throughout: add them, or remove them from the study."
            )
        yield layer or "", joined.vectors.vectors()[np.argsort(rows)]
