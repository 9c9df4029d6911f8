"""The two halves of a study, each as a table with roles, before they are joined."""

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
    table: Table
    roles: dict[str, Role]
    matrix: Array | None = None  # vectors that came as an array, not as columns
    layers: tuple[str, ...] = ()
    layer: str | None = None
    encoder: str | None = None  # the model that the file says made it

    def having(self, *roles: Role) -> list[str]:
        return [heading for heading, role in self.roles.items() if role in roles]

    def first(self, *roles: Role) -> str | None:
        """The column of the first of these roles that any column has."""
        return next((heading for role in roles for heading in self.having(role)), None)

    def values(self, *roles: Role) -> Array | None:
        heading = self.first(*roles)
        return None if heading is None else self.table.columns[heading].texts

    def place(self, row: int) -> str:
        names = self.values("id", "text")
        number = f"row {self.table.row_numbers[row]:,}"
        return number if names is None else f"{number} ('{names[row][:60]}')"

    def take(self, rows: Array) -> "AnnotatedTable":
        table = self.table.take(rows)
        if table is self.table:
            return self
        return replace(self, table=table, matrix=None if self.matrix is None else self.matrix[rows])

    def noting(self, *notes: str) -> "AnnotatedTable":
        return replace(self, table=self.table.noting(*notes))

    def keyed_by(self, heading: str) -> "AnnotatedTable":
        demoted: dict[str, Role] = dict.fromkeys(self.having("id"), "ignore")
        return replace(self, roles=self.roles | demoted | {heading: "id"})

    def lacking_vectors(self) -> InputError:
        return InputError(
            f"{self.table.name} holds no vectors: its columns are {format_names(self.table.columns, 8)}. Give the "
            "embeddings as an array, as one column for each dimension, or as a list in each cell. To make them from "
            "this table's texts, use Encode texts on the Data page (--encoder)."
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
            raise self.lacking_vectors()
        self.table.limits.require_matrix_fits(self.table.name, len(self.table), len(headings))
        first = numbers_of(self.table, headings[0], self.place)
        matrix = np.empty((len(first), len(headings)), np.float32 if first.dtype == np.float32 else np.float64)
        columns = [self.table.columns[heading] for heading in headings]
        numbers = [
            column.cells if column.holds_numbers else pa.array(numbers_of(self.table, heading, self.place))
            for heading, column in zip(headings, columns, strict=True)
        ]
        start = 0
        for batch in pa.table(numbers, headings).to_batches(1024):  # few enough rows to turn within the cache
            matrix[start : start + len(batch)] = np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))
            start += len(batch)
        matrix.flags.writeable = False  # so that a Study keeps it without a copy
        return matrix


def embedding_table(contents: Contents, choices: ReadOptions, other: AnnotatedTable | None) -> AnnotatedTable:
    """`other` is the attributes' side. Without one, this file holds the attributes too."""
    if isinstance(contents, WordVectors):
        if other is None:
            raise InputError(f"{contents.name} holds only vectors. Give a file of attributes as well.")
        return _word_side(contents, possible_ids(other), keep_all=contents.size == len(other.table))
    if isinstance(contents, Arrays):
        rows = None if other is None else len(other.table)
        found = split_arrays(contents, choices.layer, rows)
        roles = guess_roles(found.table, _chosen_roles(found.table, choices, is_strict=other is None))
        side = AnnotatedTable(found.table, roles, found.matrix, found.layers, found.layer, _recorded_encoder(contents))
    else:
        side = _table_side(contents, choices, other)
    if other is None:
        return _restricted(side, choices)
    return replace(side, roles=side.roles | dict.fromkeys(side.having(*ATTRIBUTE_ROLES), "ignore"))


def holds_vectors(contents: Contents, choices: ReadOptions) -> bool:
    """A table needs a vector in each cell, or numbered dimensions. A few ratings are not an embedding."""
    if not isinstance(contents, Table):
        return True
    side = _table_side(contents, choices, None)
    return side.layer is not None and (bool(side.having("vector")) or len(side.having("dimension")) > 2)


def attribute_table(contents: Contents, choices: ReadOptions) -> AnnotatedTable:
    if isinstance(contents, WordVectors):
        return _word_side(contents, set(), keep_all=True)
    if isinstance(contents, Arrays):
        found = split_arrays(contents, choices.sheet, None, as_attributes=True)
        table, matrix = found.table, found.matrix
    else:
        table, matrix = contents, None
    require_at_most(table.name, len(table.columns) - 16, table.limits.attributes, "attribute columns", so_far=True)
    chosen = _chosen_roles(table, choices, is_strict=False)
    roles = guess_roles(table, {heading: role for heading, role in chosen.items() if role != "dimension"})
    side = AnnotatedTable(table, roles, matrix)
    if side.having(*ATTRIBUTE_ROLES):  # then a vector beside them is the embedding, not a second one
        spare: dict[str, Role] = {heading: "ignore" for heading in side.having("vector") if heading not in chosen}
        spare |= {heading: "ignore" for heading in projections(roles) if spare and heading not in chosen}
        side = replace(side, roles=roles | spare | _multi_hot(table, roles, chosen, has_dimensions=True))
    return _restricted(side, choices)


def _word_side(contents: WordVectors, wanted: set[str], *, keep_all: bool) -> AnnotatedTable:
    """`keep_all` is for vectors that may go with the rows in order. A phrase also finds word2vec's spelling of it."""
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


def possible_ids(side: AnnotatedTable) -> set[str]:
    headings = side.having("id", "text", "ignore") + ([] if side.having("id") else side.having("category", "index"))
    return {value for heading in headings for value in side.table.columns[heading].distinct[0]}


def _chosen_roles(table: Table, choices: ReadOptions, *, is_strict: bool) -> dict[str, Role]:
    asked: list[tuple[str | None, Role]] = [(name, _part_role(table, name)) for name in choices.part_columns(table)]
    asked += [(name, "ignore") for name in as_list(choices.against, table.find)]
    if names_words(choices.parts) and len(table.columns) == 1 and next(iter(table.columns.values())).holds_text:
        asked += [(heading, "text") for heading in table.columns]
    asked += [*choices.roles.items(), (choices.text, "text"), (choices.id, "id")]
    find = table.require if is_strict else table.find
    return {found: role for name, role in asked if name is not None and (found := find(name)) is not None}


def _part_role(table: Table, name: str) -> Role:
    """Parts are labels, even if they look like numbers or flags."""
    heading = table.find(name)
    return "labels" if heading and attribute_role(table.columns[heading]) == "labels" else "category"


def _table_side(table: Table, choices: ReadOptions, other: AnnotatedTable | None) -> AnnotatedTable:
    chosen = _chosen_roles(table, choices, is_strict=other is None)
    if other is not None:
        chosen = {heading: role for heading, role in chosen.items() if role not in ATTRIBUTE_ROLES}
    reserved = {*chosen, *(table.find(name) for name in as_list(choices.use, table.find) if other is None)}
    families = {
        prefix: free
        for prefix, members in dimension_families(table).items()
        if (free := [heading for heading in members if heading not in reserved])
    }
    measured = {key: members for key, members in families.items() if has_fractions(table.columns[members[0]])}
    families = measured or families
    in_families: dict[str, Role] = {heading: "ignore" for members in families.values() for heading in members}
    table.limits.require_matrix_fits(table.name, 0, max(map(len, measured.values()), default=0))
    roles = guess_roles(table, in_families | chosen)
    roles |= _multi_hot(table, roles, chosen, has_dimensions=bool(measured))
    if measured:  # beside columns of measurements, lists of whole numbers are tags or counts
        lists = [heading for heading, role in roles.items() if role == "vector" and heading not in chosen]
        roles |= {heading: "ignore" for heading in lists if not _holds_measures(table, heading)}

    options = {heading: [heading] for heading, role in roles.items() if role == "vector" and heading not in reserved}
    if picked := [heading for heading, role in chosen.items() if role == "vector"]:
        options = {heading: [heading] for heading in picked}
    elif not options:
        widest = max(map(len, families.values()), default=0)
        options = {f"{key}*": members for key, members in families.items() if 2 * len(members) > widest}
    asked = None if choices.layer in table.parts else choices.layer  # a sheet is chosen already
    layer, notes = choose_layer(table.name, list(options), asked) if options else (None, [])
    dimensions = _loose_dimensions(table, roles, reserved, other) if layer is None else options[layer]
    in_layers: dict[str, Role] = {heading: "ignore" for members in options.values() for heading in members}
    roles |= {heading: attribute_role(table.columns[heading]) for heading in in_families if heading not in in_layers}
    roles |= in_layers
    is_in_cells = layer is not None and not layer.endswith("*")
    if layer is not None:
        roles |= {heading: "ignore" for heading in projections(roles) if heading not in chosen}
    # Dimensions go last, in the order of their numbers, whatever the order of the columns.
    for heading in dimensions:
        del roles[heading]
    roles |= dict.fromkeys(dimensions, "vector" if is_in_cells else "dimension")
    if other is not None and (numeric := [heading for heading, role in roles.items() if role == "number"]):
        notes.append(f"{table.name}: the numeric columns {format_names(numeric)} are not read as dimensions.")
    if other is None and layer is None and dimensions:
        notes.append(f"{table.name}: the columns {format_names(dimensions)} hold fractions and are read as dimensions.")
    return AnnotatedTable(table.noting(*notes), roles, None, tuple(options), layer)


def _multi_hot(
    table: Table, roles: dict[str, Role], chosen: dict[str, Role], *, has_dimensions: bool
) -> dict[str, Role]:
    """Lists of 0 and 1, all of one length, are attributes when the embedding is elsewhere."""
    lists = [heading for heading, role in roles.items() if role == "vector"]
    found: dict[str, Role] = {}
    for heading in (each for each in lists if each not in chosen and "mask" not in each and "type_ids" not in each):
        rows = [vector_tokens(cell) for cell in table.columns[heading].sample(50)]
        if len(set(map(len, rows))) == 1 and all(re.fullmatch(r"[01](\.0?)?", token) for row in rows for token in row):
            found[heading] = "features"
    return found if has_dimensions or len(found) < len(lists) else {}


def _holds_measures(table: Table, heading: str) -> bool:
    return bool(VECTOR_NAME.fullmatch(heading.lower())) or any("." in cell for cell in table.columns[heading].sample(8))


def _loose_dimensions(
    table: Table, roles: dict[str, Role], reserved: set[str | None], other: AnnotatedTable | None
) -> list[str]:
    """The numeric columns of a table whose dimensions are not numbered."""
    numeric = [
        heading
        for heading, role in roles.items()
        if heading not in reserved
        and role not in ("id", "index", "text")
        and share_of_numbers(table.columns[heading].sample()) > 0.5
        and not re.search(r"(^|_)id$", heading, re.IGNORECASE)
    ]
    if other is None:
        return [heading for heading in numeric if has_fractions(table.columns[heading])]
    own = [heading for heading in numeric if not (table.columns[heading].is_named and other.table.find(heading))]
    return own or numeric


def _restricted(side: AnnotatedTable, choices: ReadOptions) -> AnnotatedTable:
    """Keep only the attribute columns that the user named: by default the parts, and any that was given a role."""
    if choices.use is not None:
        used = [side.table.require(name) for name in as_list(choices.use, side.table.find)]
    elif choices.part_columns(side.table):
        chosen = _chosen_roles(side.table, choices, is_strict=False)
        used = [heading for heading, role in chosen.items() if role in ATTRIBUTE_ROLES]
    else:
        return side
    roles: dict[str, Role] = {
        heading: "ignore" if role in ATTRIBUTE_ROLES and heading not in used else role
        for heading, role in side.roles.items()
    }
    roles |= {
        heading: attribute_role(side.table.columns[heading])
        for heading in used
        if roles[heading] not in ATTRIBUTE_ROLES
    }
    return replace(side, roles=roles)


def wanted_rows(table: Table, choices: ReadOptions) -> tuple[Array, list[str]]:
    """Their positions, and notes on the others. Any other table is kept whole, so that its filter can be changed."""
    is_wanted, notes = np.ones(len(table), dtype=bool), []
    for name, values in conditions(choices.where if table.corpus else None).items():
        column = table.columns[table.require(name)]
        kept = values_among(values, name, column.distinct[0])
        is_wanted = pd.Index(column.texts, dtype=object).isin(kept)
        notes.append(
            f"{table.name}: kept the {is_wanted.sum():,} of {len(table):,} rows with {name} {', '.join(kept)}."
        )
    if table.corpus == UNIMORPH:
        is_repeat = pd.DataFrame({key: each.distinct[1] for key, each in table.columns.items()}).duplicated().to_numpy()
        if repeats := int((is_repeat & is_wanted).sum()):
            notes.append(f"{table.name}: left out {pluralise(repeats, 'exact repeat')} of an earlier row.")
        is_wanted = is_wanted & ~is_repeat
    return np.flatnonzero(is_wanted), notes
