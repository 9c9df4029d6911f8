"""Turn any source into a study: files, uploads, Python objects, or a saved or built-in study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from composcope.datasets.built_in import built_in
from composcope.datasets.titles import TITLES
from composcope.encoders.devices import running_on
from composcope.encoders.studies import Check, add_parts, encode_study, encode_table, recorded_model
from composcope.errors import InputError, within_memory
from composcope.progress import Progress, silent
from composcope.readers.assemble import LoadResult, Location, assemble, infer_column_roles, open_files, read_paths
from composcope.readers.columns.annotated import AnnotatedTable, attribute_table, holds_vectors
from composcope.readers.columns.options import PartNames, ReadOptions, Role
from composcope.readers.files.detect import Contents
from composcope.readers.files.saved import is_saved, read_workspace
from composcope.readers.files.word_vectors import WordVectors
from composcope.readers.objects import File, as_source, contents_of, read_objects
from composcope.study import Study
from composcope.study.filters import Filter, Where, conditions
from composcope.study.workspace import Workspace


@dataclass(frozen=True)
class ParsedFiles:
    """Files that are parsed already. A form passes these, so that changing an option does not read them again."""

    embeddings: Contents
    attributes: Contents | None = None
    tables: tuple[AnnotatedTable, AnnotatedTable | None] | None = None  # if the roles are inferred already too


def load_study(
    source: Any, attributes: Any, options: ReadOptions, progress: Progress = silent, check: Check | None = None
) -> LoadResult:
    """Make a study from any source. This alone decides whether to read vectors, encode texts or add parts.

    Args:
        source: the embeddings, or one table with everything, as a path, an upload, a Python object or `ParsedFiles`.
            Or a Study, a saved study or a built-in study's name. Or an `AnnotatedTable` of texts, which is encoded
            even if it also holds vectors.
        attributes: a path, an upload or a Python object, or None if `source` holds the attributes.
        options: how to read them. With `encoder` alone, the texts of the one table are encoded. With `parts`, that
            happens only if there are no vectors to read; otherwise `encoder` encodes just the parts. `images` are
            encoded if there are no vectors to read, and otherwise only shown.
        progress: called with the task, the steps done and the steps in all.
        check: called with the entities of a table before its texts are encoded.
    """
    if options.pairs is not None and not isinstance(source, AnnotatedTable):
        if attributes is not None or isinstance(source, Study) or is_named(source, TITLES):
            raise InputError("Pairs (--pairs) are two columns of texts in one table. Give that table alone.")
        source = attribute_table(contents_of(source, options), replace(options, use=None))
    if isinstance(source, Study):
        if attributes is not None or options.use is not None or options.images is not None:
            raise InputError("A Study already holds its attributes. Leave out the second argument, use and images.")
        return LoadResult(encode_study(source, options, progress))
    if isinstance(source, AnnotatedTable):
        return encode_table(source, options, progress, check)

    are_files = isinstance(source, File) and isinstance(attributes, File | None)
    if options.encoder is not None and options.parts is None and attributes is not None:
        remedy = f". Leave out {source}, or the encoder" if are_files else " with the texts and the attributes"
        raise InputError(f"An encoder makes the vectors, so give one table{remedy}.")
    if are_files:
        name, source = source, source if is_named(source, TITLES) else as_source(source)  # a pipe opens only once
        if (workspace := whole_study(source)) is not None:
            if attributes is not None or _has_file_options(options):
                raise InputError(f"{name} is a whole study already. Leave out the attributes and the reading options.")
            study = encode_study(workspace.study, options, progress)
            return LoadResult(study, workspace=replace(workspace, study=study))

    if options.may_need_a_model and not isinstance(source, ParsedFiles):
        source, attributes = _texts_as_table(source), _texts_as_table(attributes)
        if attributes is None:
            # With parts or images, the file may hold the vectors, and `layer` may then name their sheet.
            must_encode = options.encoder is not None and options.parts is None
            sheet = options.sheet if must_encode else options.sheet or options.layer
            contents = contents_of(source, replace(options, sheet=sheet))
            if must_encode or not holds_vectors(contents, options):
                return encode_table(attribute_table(contents, options), options, progress, check)
            source = ParsedFiles(contents) if are_files else source

    loaded, word_vectors = _read_vectors(source, attributes, options)
    if options.parts is None:
        return loaded
    return add_parts(loaded, options.parts, options.encoder or word_vectors or recorded_model(loaded.study), progress)


def _read_vectors(source: Any, attributes: Any, options: ReadOptions) -> tuple[LoadResult, WordVectors | None]:
    """Read a study whose vectors exist already. Also returns the word vectors, if that is what they are."""
    if isinstance(source, File) and isinstance(attributes, File | None):
        source = ParsedFiles(
            *open_files(as_source(source), None if attributes is None else as_source(attributes), options)
        )
    if not isinstance(source, ParsedFiles):
        return read_objects(source, attributes, options)
    tables = source.tables or infer_column_roles(source.embeddings, source.attributes, options)
    return assemble(*tables, options), source.embeddings if isinstance(source.embeddings, WordVectors) else None


def _has_file_options(options: ReadOptions) -> bool:
    """Check whether any option is set that applies only to files of data, and not to a finished study."""
    return replace(options, keep=(), where=None, encoder=None, parts=None, against=None) != ReadOptions()


def _texts_as_table(values: Any) -> Any:
    are_texts = isinstance(values, list | tuple) and all(isinstance(each, str) for each in values)
    return pd.DataFrame({"text": values}) if are_texts else values


def whole_study(file: File) -> Workspace | None:
    """Open a built-in study by its name, or a saved study. Returns None for any other file."""
    if is_named(file, TITLES):
        return Workspace(built_in(str(file)))
    return read_workspace(source) if is_saved(source := as_source(file)) else None


def is_named(location: object, names: Mapping[str, str]) -> bool:
    """Check whether this is one of the built-in names. A file with the same name takes precedence."""
    return isinstance(location, str | Path) and str(location) in names and not Path(location).is_file()


def open_workspace(
    first: File,
    attributes: File | None = None,
    options: ReadOptions | None = None,
    progress: Progress = silent,
    check: Check | None = None,
) -> Workspace:
    """Load a study together with its filter and settings, which are the defaults unless it was saved with others."""
    loaded = load_study(first, attributes, options or ReadOptions(), progress, check)
    return loaded.workspace or Workspace(loaded.study)


@within_memory()
def read_study(
    embeddings: Location,
    attributes: Location | None = None,
    *,
    use: Sequence[str] | str | None = None,
    id: str | None = None,
    text: str | None = None,
    target: str | None = None,
    where: Where = None,
    roles: Mapping[str, Role] | None = None,
    layer: str | int | None = None,
    sheet: str | None = None,
    bins: int = 4,
    by_position: bool = False,
    long_form: bool | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    encoder: str | None = None,
    parts: PartNames | None = None,
    pairs: Sequence[str] | str | None = None,
    images: str | None = None,
    captions: Sequence[str] | str | None = None,
    against: Sequence[str] | str | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> Study:
    """Read a study from one file that holds everything, or from two. docs/formats.md lists the formats.

    Args:
        embeddings: The path of the vectors, of one table with the vectors and the attributes, or of a saved study.
            With `encoder`, the path of a table of texts and attributes.
        attributes: The path of the attributes, if they are in a file of their own.
        use: The attribute columns, as a list or with commas. By default, every column that looks like one.
        id: The column of ids. By default it is guessed.
        text: The column of texts. By default it is guessed.
        target: The column of words, each of which is encoded inside its text.
        where: Keep the rows with these values in one column: {"upos": ["VERB", "AUX"]} or "upos=VERB,AUX".
        roles: How to read particular columns, such as {"age": "bins"}.
        layer: Which layer, array or sheet of the embeddings, or which layer of the encoder, by name or number.
            By default the last layer.
        sheet: Which sheet or array of the attributes.
        bins: How many bins a column with the role "bins" is cut into.
        by_position: Pair the rows in order, even if both files have ids.
        long_form: Whether the attributes have one row for each entity and label. By default it is guessed.
        header: Whether the attributes' first row holds headings. By default it is guessed.
        encoding: The encoding of any text file that is not UTF-8, such as "shift_jis".
        encoder: A model that makes the vectors from the texts of the one table given.
        parts: The columns that hold each entity's parts, or "words" for the words of its text. The parts' vectors
            come from `encoder`, from the file of word vectors, or from the default model.
        pairs: Two columns of texts, by heading or number. Each row then gives two entities.
        images: The column of image files, named from the table's folder. They are encoded unless there are vectors.
        captions: The columns of each image's right and wrong caption, for `Result.match`.
        against: Columns to test the residuals against later. They are not attributes unless `use` names them.
        device: Where models run, such as "cpu". By default a GPU, if there is one.
        progress: A function that is called with the task's name, the steps done and the steps in all.

    Returns:
        A `Study`, for `analyze` or `sweep`. Its `notes` say what was guessed or left out.

    Raises:
        InputError: A file or an option cannot be used. The message says where, and what to do.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> import composcope
        >>> np.save("vectors.npy", np.random.default_rng(0).normal(size=(4, 16)))
        >>> table = pd.DataFrame({"colour": ["red", "red", "blue", "blue"], "thing": ["cup", "hat", "cup", "hat"]})
        >>> table.to_csv("attributes.csv", index=False)
        >>> study = composcope.read_study("vectors.npy", "attributes.csv")
        >>> study.embeddings.shape
        (4, 16)
        >>> study.attribute_names
        ('colour=blue', 'colour=red', 'thing=cup', 'thing=hat')
    """
    options = ReadOptions(
        use=use,
        id=id,
        text=text,
        target=target,
        where=where,
        keep=tuple(conditions(where)),
        roles=roles or {},
        layer=None if layer is None else str(layer),
        sheet=sheet,
        bins=bins,
        by_position=by_position,
        long_form=long_form,
        header=header,
        encoding=encoding,
        encoder=encoder,
        parts=parts,
        pairs=pairs,
        images=images,
        captions=captions,
        against=against,
    )
    with running_on(device):
        if not options.may_need_a_model and pairs is None:
            study = read_paths(embeddings, attributes, options)
        else:
            study = load_study(embeddings, attributes, options, progress).study
    return Filter().changed(study, where).apply(study)
