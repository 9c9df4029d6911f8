"""Studies from files, names and texts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from composcope.datasets.built_in import built_in
from composcope.datasets.titles import TITLES
from composcope.encoders.devices import running_on
from composcope.encoders.studies import add_parts, encode_study, encode_table, recorded_model
from composcope.errors import InputError, within_memory
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location, assemble, infer_column_roles, open_attributes, open_files, read_paths
from composcope.readers.columns.annotated import attribute_table, holds_vectors
from composcope.readers.columns.options import PartNames, ReadOptions, Role
from composcope.readers.files.detect import Contents
from composcope.readers.files.saved import is_saved, read_workspace
from composcope.readers.files.source import Source
from composcope.readers.files.word_vectors import WordVectors
from composcope.readers.objects import annotated_table_of
from composcope.study import Study
from composcope.study.filters import Filter, Where, conditions
from composcope.study.workspace import Workspace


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
    against: Sequence[str] | str | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> Study:
    """Read a study from one file that holds everything, or from two. docs/formats.md lists the formats.

    Args:
        use: the attribute columns, as a list or with commas. By default, every column that looks like one.
        id: the column of ids.
        text: the column of texts.
        target: the column of words to encode inside those texts.
        where: keep the rows with these values in one column, as for `analyze`.
        roles: how to read particular columns, such as {"age": "bins"}.
        layer: which layer, array or sheet of the embeddings or the encoder, by name or number. By default the last.
        sheet: which sheet or array of the attributes.
        bins: how many bins a column with the role "bins" gets.
        by_position: pair rows in order, even if both files have ids.
        long_form: whether the attributes have one row for each entity and label.
        header: whether the attributes' first row holds headings.
        encoding: that of any text file that is not UTF-8, such as "shift_jis".
        encoder: make the vectors from the texts of the one table given, with this model.
        parts: the columns that hold each entity's parts, or "words" for the words of its text. Their own vectors
            come from `encoder`, from the file of word vectors, or from the default model.
        against: columns to test the residuals against, which are not attributes unless `use` names them.
        device: where models run, such as "cpu". By default a GPU, if there is one.
        progress: called with the task, the steps done and the steps in all.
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
        against=against,
    )
    with running_on(device):
        if encoder is None and parts is None:
            study = read_paths(embeddings, attributes, options)
        else:
            study = open_workspace(embeddings, attributes, options, progress).study
    return Filter().changed(study, where).apply(study)


def open_workspace(
    first: Location, attributes: Location | None = None, options: ReadOptions | None = None, progress: Progress = silent
) -> Workspace:
    """From a saved study, a built-in study's name, or files of data."""
    options = options or ReadOptions()
    if options.encoder is not None and attributes is not None and options.parts is None:
        raise InputError(f"An encoder makes the vectors, so give one table. Leave out {first}, or the encoder.")
    if (workspace := whole_study(first)) is None:
        return Workspace(_from_files(first, attributes, options, progress))
    if (
        attributes is not None
        or replace(options, keep=(), where=None, encoder=None, parts=None, against=None) != ReadOptions()
    ):
        raise InputError(f"{first} is a whole study already. Leave out the attributes and the reading options.")
    return replace(workspace, study=encode_study(workspace.study, options, progress))


def _from_files(first: Location, attributes: Location | None, options: ReadOptions, progress: Progress) -> Study:
    if options.parts is None:
        if options.encoder is None:
            return read_paths(first, attributes, options)
        return encode_table(annotated_table_of(first, options), options, progress).study
    source = Source.at(first)
    opened: tuple[Contents, Contents | None]
    if attributes is None:
        opened = open_attributes(source, replace(options, sheet=options.sheet or options.layer)), None
        if not holds_vectors(opened[0], options):
            return encode_table(attribute_table(opened[0], options), options, progress).study
    else:
        opened = open_files(source, Source.at(attributes), options)
    loaded = assemble(*infer_column_roles(*opened, options), options)
    model = options.encoder or (opened[0] if isinstance(opened[0], WordVectors) else recorded_model(loaded.study))
    return add_parts(loaded, options.parts, model, progress).study


def whole_study(location: Location) -> Workspace | None:
    if is_named(location, TITLES):
        return Workspace(built_in(str(location)))
    return read_workspace(source) if is_saved(source := Source.at(location)) else None


def is_named(location: object, names: Mapping[str, str]) -> bool:
    """A file comes before a name."""
    return isinstance(location, str | Path) and str(location) in names and not Path(location).is_file()
