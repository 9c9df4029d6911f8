"""Annotate the table of vectors and the table of attributes with each column's role, before the two are joined."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names, pluralise
from composcope.readers.columns.layers import choose_layer, split_arrays
from composcope.readers.columns.options import ATTRIBUTE_ROLES, ReadOptions, Role, names_words
from composcope.readers.columns.roles import (
    VECTOR_NAME,
    attribute_role,
    dimension_families,
    guess_roles,
    has_fractions,
    projections,
)
from composcope.readers.corpora.paradigms import UNIMORPH
from composcope.readers.files.arrays import Arrays
from composcope.readers.files.detect import Contents
from composcope.readers.files.numbers import numbers_of, share_of_numbers, vector_tokens, vectors_of
from composcope.readers.files.table import Table
from composcope.readers.files.word_vectors import WordVectors
from composcope.study.filters import as_list, conditions, values_among
from composcope.study.limits import require_at_most


@dataclass(frozen=True)
class AnnotatedTable:
    """A table, with the role of each of its columns."""

    table: Table
    roles: dict[str, Role]
    matrix: Array | None = None  # vectors that came as an array, not as columns
    layers: tuple[str, ...] = ()
    layer: str | None = None
    encoder: str | None = None  # the model that the file says made it

    def having(self, *roles: Role) -> list[str]:
        """List the headings of the columns that have any of these roles."""
        return [heading for heading, role in self.roles.items() if role in roles]

    def first(self, *roles: Role) -> str | None:
        """Return the heading of the first column with one of these roles, trying the roles in order."""
        return next((heading for role in roles for heading in self.having(role)), None)

    def values(self, *roles: Role) -> Array | None:
        heading = self.first(*roles)
        return None if heading is None else self.table.columns[heading].texts

    def place(self, row: int) -> str:
        """Describe a row for an error message, by its number and its id or text."""
        names = self.values("id", "text")
        number = f"row {self.table.row_numbers[row]:,}"
        return number if names is None else f"{number} ('{names[row][:60]}')"

    def take(self, rows: Array) -> "AnnotatedTable":
        table = self.table.take(rows)
        if table is self.table:
            return self
        return replace(self, table=table, matrix=None if self.matrix is None else self.matrix[rows])

    def noting(self, *notes: str) -> "AnnotatedTable":
        """Return a copy with these notes added."""
        return replace(self, table=self.table.noting(*notes))

    def keyed_by(self, heading: str) -> "AnnotatedTable":
        """Return a copy in which this column is the only id."""
        demoted: dict[str, Role] = dict.fromkeys(self.having("id"), "ignore")
        return replace(self, roles=self.roles | demoted | {heading: "id"})

    def no_vectors_error(self) -> InputError:
        return InputError(
            f"{self.table.name} holds no vectors: its columns are {format_names(self.table.columns, 8)}. Give the "
            "embeddings as an array, as one column for each dimension, or as a list in each cell. To make them from "
            "this table's texts, use Encode texts or images on the Data page (--encoder)."
        )

    @property
    def has_vectors(self) -> bool:
        return self.matrix is not None or bool(self.having("dimension", "vector"))

    def vectors(self) -> Array:
        if self.matrix is not None:
            return self.matrix
        if (heading := self.first("vector")) is not None:
            return vectors_of(self.table, heading, self.place)
        headings = self.having("dimension")
        if not headings:
            raise self.no_vectors_error()
        self.table.limits.require_matrix_fits(self.table.name, len(self.table), len(headings))
        first = numbers_of(self.table, headings[0], self.place)
        matrix = np.empty((len(first), len(headings)), np.float32 if first.dtype == np.float32 else np.float64)
        columns = [self.table.columns[heading] for heading in headings]
        numbers = [
            column.cells if column.holds_numbers else pa.array(numbers_of(self.table, heading, self.place))
            for heading, column in zip(headings, columns, strict=True)
        ]
        start = 0
        for batch in pa.table(numbers, headings).to_batches(1024):  # few enough rows to transpose in the CPU cache
            matrix[start : start + len(batch)] = np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))
            start += len(batch)
        matrix.flags.writeable = False  # so that a Study keeps it without a copy
        return matrix


def embedding_table(contents: Contents, options: ReadOptions, attributes: AnnotatedTable | None) -> AnnotatedTable:
    """Annotate the file of vectors. With no `attributes`, this file holds the attributes too."""
    if isinstance(contents, WordVectors):
        if attributes is None:
            raise InputError(f"{contents.name} holds only vectors. Give a file of attributes as well.")
        return _word_vector_table(contents, possible_ids(attributes), keep_all=contents.size == len(attributes.table))
    if isinstance(contents, Arrays):
        rows = None if attributes is None else len(attributes.table)
        arrays = split_arrays(contents, options.layer, rows)
        roles = guess_roles(arrays.table, _requested_roles(arrays.table, options, is_strict=attributes is None))
        annotated = AnnotatedTable(
            arrays.table, roles, arrays.matrix, arrays.layers, arrays.layer, _recorded_encoder(contents)
        )
    else:
        annotated = _with_vector_columns(contents, options, attributes)
    if attributes is None:
        return _with_used_attributes(annotated, options)
    return replace(annotated, roles=annotated.roles | dict.fromkeys(annotated.having(*ATTRIBUTE_ROLES), "ignore"))


def holds_vectors(contents: Contents, options: ReadOptions) -> bool:
    """Check for embeddings. A table needs a vector in each cell or numbered dimensions, not just a few ratings."""
    if not isinstance(contents, Table):
        return True
    annotated = _with_vector_columns(contents, options, None)
    return annotated.layer is not None and (bool(annotated.having("vector")) or len(annotated.having("dimension")) > 2)


def attribute_table(contents: Contents, options: ReadOptions) -> AnnotatedTable:
    """Annotate the file of attributes."""
    if isinstance(contents, WordVectors):
        return _word_vector_table(contents, set(), keep_all=True)
    if isinstance(contents, Arrays):
        arrays = split_arrays(contents, options.sheet, None, as_attributes=True)
        table, matrix = arrays.table, arrays.matrix
    else:
        table, matrix = contents, None
    require_at_most(table.name, len(table.columns) - 16, table.limits.attributes, "attribute columns", so_far=True)
    requested = _requested_roles(table, options, is_strict=False)
    roles = guess_roles(table, {heading: role for heading, role in requested.items() if role != "dimension"})
    annotated = AnnotatedTable(table, roles, matrix)
    if annotated.having(*ATTRIBUTE_ROLES):  # then a column of vectors is the embedding, not an attribute
        ignored: dict[str, Role] = {
            heading: "ignore" for heading in annotated.having("vector") if heading not in requested
        }
        ignored |= {heading: "ignore" for heading in projections(roles) if ignored and heading not in requested}
        annotated = replace(annotated, roles=roles | ignored | _multi_hot(table, roles, requested, has_dimensions=True))
    return _with_used_attributes(annotated, options)


def _word_vector_table(contents: WordVectors, wanted: set[str], *, keep_all: bool) -> AnnotatedTable:
    """Read the vectors of the wanted words. A phrase also matches word2vec's spelling of it, with underscores.

    `keep_all` reads every word, for vectors that may be paired with the rows by position.
    """
    phrases = {joined: each for each in wanted if (joined := each.replace(" ", "_")) not in wanted}
    words, matrix = contents.read(None if keep_all else wanted | phrases.keys())
    if not words:
        raise InputError(
            f"{contents.name} has a vector for none of the ids in the attributes. {contents.spelling()} Ids must "
            "match those exactly, letter case included. Respell them, or name the column of words as the id (--id)."
        )
    spelled = set(words)
    words = [phrases[word] if word in phrases and phrases[word] not in spelled else word for word in words]
    table = Table.of(contents.name, ["word"], [words], notes=contents.notes, limits=contents.limits)
    return AnnotatedTable(table, {"word": "id"}, matrix)


def _recorded_encoder(contents: Arrays) -> str | None:
    stored = contents.arrays.get("encoder")
    return str(stored.load()) if stored is not None and stored.shape == () and stored.kind == "U" else None


def possible_ids(annotated: AnnotatedTable) -> set[str]:
    """Collect the values of every column that could hold the ids."""
    headings = annotated.having("id", "text", "ignore") + (
        [] if annotated.having("id") else annotated.having("category", "index")
    )
    return {value for heading in headings for value in annotated.table.columns[heading].distinct[0]}


def _requested_roles(table: Table, options: ReadOptions, *, is_strict: bool) -> dict[str, Role]:
    """Collect the roles that the options give to columns. If `is_strict`, an unknown column is an error."""
    asked: list[tuple[str | None, Role]] = [(name, _part_role(table, name)) for name in options.part_columns(table)]
    asked += [(name, "ignore") for name in (*as_list(options.against, table.find), *options.image_columns(table))]
    if names_words(options.parts) and len(table.columns) == 1 and next(iter(table.columns.values())).holds_text:
        asked += [(heading, "text") for heading in table.columns]
    asked += [*options.roles.items(), (options.text, "text"), (options.id, "id")]
    find = table.require if is_strict else table.find
    return {column: role for name, role in asked if name is not None and (column := find(name)) is not None}


def _part_role(table: Table, name: str) -> Role:
    """Choose the role of a column of parts. Parts are labels, even if they look like numbers or flags."""
    heading = table.find(name)
    return "labels" if heading and attribute_role(table.columns[heading]) == "labels" else "category"


def _with_vector_columns(table: Table, options: ReadOptions, attributes: AnnotatedTable | None) -> AnnotatedTable:
    """Annotate a table whose vectors are in its columns, and choose one layer if it has several."""
    requested = _requested_roles(table, options, is_strict=attributes is None)
    if attributes is not None:
        requested = {heading: role for heading, role in requested.items() if role not in ATTRIBUTE_ROLES}
    reserved = {*requested, *(table.find(name) for name in as_list(options.use, table.find) if attributes is None)}
    families = {
        prefix: available
        for prefix, members in dimension_families(table).items()
        if (available := [heading for heading in members if heading not in reserved])
    }
    measured = {key: members for key, members in families.items() if has_fractions(table.columns[members[0]])}
    families = measured or families
    in_families: dict[str, Role] = {heading: "ignore" for members in families.values() for heading in members}
    table.limits.require_matrix_fits(table.name, 0, max(map(len, measured.values()), default=0))
    roles = guess_roles(table, in_families | requested)
    roles |= _multi_hot(table, roles, requested, has_dimensions=bool(measured))
    if measured:  # beside columns of measurements, lists of whole numbers are tags or counts
        lists = [heading for heading, role in roles.items() if role == "vector" and heading not in requested]
        roles |= {heading: "ignore" for heading in lists if not _holds_measurements(table, heading)}

    layers = {heading: [heading] for heading, role in roles.items() if role == "vector" and heading not in reserved}
    if picked := [heading for heading, role in requested.items() if role == "vector"]:
        layers = {heading: [heading] for heading in picked}
    elif not layers:
        widest = max(map(len, families.values()), default=0)
        layers = {f"{key}*": members for key, members in families.items() if 2 * len(members) > widest}
    asked = None if options.layer in table.sheets else options.layer  # the option may name a sheet
    layer, notes = choose_layer(table.name, list(layers), asked) if layers else (None, [])
    dimensions = _unnumbered_dimensions(table, roles, reserved, attributes) if layer is None else layers[layer]
    in_layers: dict[str, Role] = {heading: "ignore" for members in layers.values() for heading in members}
    roles |= {heading: attribute_role(table.columns[heading]) for heading in in_families if heading not in in_layers}
    roles |= in_layers
    is_in_cells = layer is not None and not layer.endswith("*")
    if layer is not None:
        roles |= {heading: "ignore" for heading in projections(roles) if heading not in requested}
    # Dimensions go last, in the order of their numbers, whatever the order of the columns.
    for heading in dimensions:
        del roles[heading]
    roles |= dict.fromkeys(dimensions, "vector" if is_in_cells else "dimension")
    if attributes is not None and (numeric := [heading for heading, role in roles.items() if role == "number"]):
        notes.append(f"{table.name}: the numeric columns {format_names(numeric)} are not read as dimensions.")
    if attributes is None and layer is None and dimensions:
        notes.append(f"{table.name}: the columns {format_names(dimensions)} hold fractions and are read as dimensions.")
    return AnnotatedTable(table.noting(*notes), roles, None, tuple(layers), layer)


def _multi_hot(
    table: Table, roles: dict[str, Role], requested: dict[str, Role], *, has_dimensions: bool
) -> dict[str, Role]:
    """Find the columns of equally long 0/1 lists. They are attributes if the embedding is in other columns."""
    lists = [heading for heading, role in roles.items() if role == "vector"]
    features: dict[str, Role] = {}
    for heading in (each for each in lists if each not in requested and "mask" not in each and "type_ids" not in each):
        rows = [vector_tokens(cell) for cell in table.columns[heading].sample(50)]
        if len(set(map(len, rows))) == 1 and all(re.fullmatch(r"[01](\.0?)?", token) for row in rows for token in row):
            features[heading] = "features"
    return features if has_dimensions or len(features) < len(lists) else {}


def _holds_measurements(table: Table, heading: str) -> bool:
    return bool(VECTOR_NAME.fullmatch(heading.lower())) or any("." in cell for cell in table.columns[heading].sample(8))


def _unnumbered_dimensions(
    table: Table, roles: dict[str, Role], reserved: set[str | None], attributes: AnnotatedTable | None
) -> list[str]:
    """Find the dimensions among the numeric columns of a table that does not number them."""
    numeric = [
        heading
        for heading, role in roles.items()
        if heading not in reserved
        and role not in ("id", "index", "text")
        and share_of_numbers(table.columns[heading].sample()) > 0.5
        and not re.search(r"(^|_)id$", heading, re.IGNORECASE)
    ]
    if attributes is None:
        return [heading for heading in numeric if has_fractions(table.columns[heading])]
    own = [heading for heading in numeric if not (table.columns[heading].is_named and attributes.table.find(heading))]
    return own or numeric


def _with_used_attributes(annotated: AnnotatedTable, options: ReadOptions) -> AnnotatedTable:
    """Keep only the attribute columns that the user named: those in `use`, or else the parts and any given a role."""
    if options.use is not None:
        used = [annotated.table.require(name) for name in as_list(options.use, annotated.table.find)]
    elif options.part_columns(annotated.table):
        requested = _requested_roles(annotated.table, options, is_strict=False)
        used = [heading for heading, role in requested.items() if role in ATTRIBUTE_ROLES]
    else:
        return annotated
    roles: dict[str, Role] = {
        heading: "ignore" if role in ATTRIBUTE_ROLES and heading not in used else role
        for heading, role in annotated.roles.items()
    }
    roles |= {
        heading: attribute_role(annotated.table.columns[heading])
        for heading in used
        if roles[heading] not in ATTRIBUTE_ROLES
    }
    return replace(annotated, roles=roles)


def wanted_rows(table: Table, options: ReadOptions) -> tuple[Array, list[str]]:
    """Return the positions of a corpus's rows that pass `where` and are not repeats, and notes on those left out.

    A table that is not a corpus keeps all its rows, so that its filter can be changed later.
    """
    is_wanted, notes = np.ones(len(table), dtype=bool), []
    for name, values in conditions(options.where if table.corpus else None).items():
        column = table.columns[table.require(name)]
        wanted = values_among(values, name, column.distinct[0])
        is_wanted = pd.Index(column.texts, dtype=object).isin(wanted)
        notes.append(
            f"{table.name}: kept the {is_wanted.sum():,} of {len(table):,} rows with {name} {', '.join(wanted)}."
        )
    if table.corpus == UNIMORPH:
        is_repeat = pd.DataFrame({key: each.distinct[1] for key, each in table.columns.items()}).duplicated().to_numpy()
        if repeats := int((is_repeat & is_wanted).sum()):
            notes.append(f"{table.name}: left out {pluralise(repeats, 'exact repeat')} of an earlier row.")
        is_wanted = is_wanted & ~is_repeat
    return np.flatnonzero(is_wanted), notes
