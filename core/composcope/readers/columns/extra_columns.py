"""The columns that a study keeps as text, beside its attributes."""

from collections import Counter

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import format_names, pluralise
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.roles import dimension_families
from composcope.readers.files.labels import merge_spellings
from composcope.readers.files.numbers import looks_like_vectors
from composcope.readers.files.table import Column
from composcope.study.entities import MAX_LABELS, are_labels
from composcope.study.filters import as_list
from composcope.study.marked import MARKED_COLUMNS

MAX_COLUMNS, MAX_CELLS = 200, 2_000_000
FIRST_COLUMNS = 30  # of these, any with few values is kept, however large the table
LONGEST_RUN = 12  # more numbered columns of measurements than this are the dimensions of some vector


def text_columns(sides: list[AnnotatedTable], choices: ReadOptions) -> dict[str, Array]:
    """Those that the user names, and the others that hold no vector, id or text, as far as the limits allow."""
    found: dict[str, Array] = {}
    missing: set[str] = set()
    for side in sides:
        parts = choices.part_columns(side.table)
        exact = [*parts, *(name for name in MARKED_COLUMNS if name in side.table.columns)]
        names = [*choices.keep, *as_list(choices.against, side.table.find), *exact]
        asked = {name: heading for name in names if (heading := side.table.find(name))}
        missing |= set(names) - set(asked)
        for name, heading in ({each: each for each in _unasked(side) if each not in asked.values()} | asked).items():
            column = side.table.columns[heading]
            is_label = name in choices.keep or are_labels(len(column.distinct[0]), len(column))
            found.setdefault(name, _respelled(column) if is_label and name not in exact else column.texts)
    for name in sorted(missing - set(found)):
        sides[0].table.require(name)
    return found


def left_out_notes(sides: list[AnnotatedTable], choices: ReadOptions) -> list[str]:
    """Every column that plays no part, unless the user said which to use. The first side holds the attributes."""
    if choices.use is not None or choices.part_columns(sides[0].table):
        return []
    notes = []
    for side in sides:
        table = side.table
        named = {table.find(name) for name in (*choices.roles, *choices.keep, *as_list(choices.against, table.find))}
        layers = (
            {heading for run in dimension_families(table).values() for heading in run} if side.layers[1:] else set()
        )
        unused = [
            heading
            for heading in side.having("ignore", "index")
            if heading not in {*named, *layers, *side.layers, *MARKED_COLUMNS}
            if table.columns[heading].is_named or side.roles[heading] != "index"  # pandas saves its index unasked
            if side is sides[0] or sides[0].table.find(heading) is None
        ]
        if unused:
            notes.append(
                f"Left out {pluralise(len(unused), 'column')} of {table.name} from the attributes: "
                f"{format_names(unused, len(unused))}."
            )
    return notes


def _unasked(side: AnnotatedTable) -> list[str]:
    columns = side.table.columns
    usable = side.having("category", "labels", "ignore", "flag", "number", "bins")
    runs = dimension_families(side.table).values() if len(usable) > LONGEST_RUN else ()
    dimensions = {heading for run in runs if len(run) > LONGEST_RUN for heading in run}
    sizes = Counter(side.roles[heading] for heading in usable)
    bulk_roles = [role for role in ("flag", "number") if sizes[role] > MAX_COLUMNS]
    room = min(MAX_COLUMNS, MAX_CELLS // len(side.table))
    kept: list[str] = []
    for position, heading in enumerate(usable):
        column = columns[heading]
        if column.holds_number_lists:
            continue
        is_bulk = heading in dimensions or side.roles[heading] in bulk_roles
        if (position < FIRST_COLUMNS and _has_few_values(column)) or (
            len(kept) < room and not is_bulk and column.sample(1) and not looks_like_vectors(column, is_named_so=False)
        ):
            kept.append(heading)
    return kept


def _has_few_values(column: Column) -> bool:
    return len(set(column.sample(1000))) <= MAX_LABELS and are_labels(len(column.distinct[0]), len(column))


def _respelled(column: Column) -> Array:
    """As its attributes are spelled."""
    values, codes = column.distinct
    spelling = merge_spellings(Counter(dict(zip(values, np.bincount(codes).tolist(), strict=True))))
    return np.array([spelling[value] for value in values], dtype=object)[codes]
