"""Choose the extra columns that a study keeps as text, and note the columns that are not attributes."""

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
from composcope.study.questions import training_value

MAX_COLUMNS, MAX_CELLS = 200, 2_000_000
FIRST_COLUMNS = 30  # among this many first columns, one with few values is always kept
MAX_NUMBERED_COLUMNS = 12  # a longer run of numbered columns is taken for the dimensions of a vector


def text_columns(tables: list[AnnotatedTable], options: ReadOptions) -> dict[str, Array]:
    """Collect the columns that the user named and, within the limits, all others that hold no vector, id or text."""
    columns: dict[str, Array] = {}
    missing: set[str] = set()
    for annotated in tables:
        parts = options.part_columns(annotated.table)
        exact = [
            *parts,
            *options.image_columns(annotated.table),
            *(name for name in MARKED_COLUMNS if name in annotated.table.columns),
        ]
        names = [*options.keep, *as_list(options.against, annotated.table.find), *exact]
        asked = {name: heading for name in names if (heading := annotated.table.find(name))}
        missing |= set(names) - set(asked)
        for name, heading in (
            {each: each for each in _default_columns(annotated) if each not in asked.values()} | asked
        ).items():
            column = annotated.table.columns[heading]
            is_label = name in options.keep or are_labels(len(column.distinct[0]), len(column))
            columns.setdefault(name, _respelled(column) if is_label and name not in exact else column.texts)
    for name in sorted(missing - set(columns)):
        tables[0].table.require(name)
    return columns


def left_out_notes(tables: list[AnnotatedTable], options: ReadOptions) -> list[str]:
    """Note the columns that are not used, unless the user chose the attributes. The first table holds those."""
    if options.use is not None or options.part_columns(tables[0].table):
        return []
    notes = []
    for annotated in tables:
        table = annotated.table
        named = {table.find(name) for name in (*options.roles, *options.keep, *as_list(options.against, table.find))}
        named |= set(map(table.find, options.image_columns(table)))
        layers = (
            {heading for run in dimension_families(table).values() for heading in run}
            if annotated.layers[1:]
            else set()
        )
        unused = [
            heading
            for heading in annotated.having("ignore", "index")
            if heading not in {*named, *layers, *annotated.layers, *MARKED_COLUMNS}
            if table.columns[heading].is_named
            or annotated.roles[heading] != "index"  # pandas saves an index by default
            if annotated is tables[0] or tables[0].table.find(heading) is None
        ]
        splits = [each for each in unused if training_value(annotated.table.columns[each].distinct[0][:50])]
        notes += [
            f"{table.name}: '{each}' holds a split, so it is no attribute. The sum can be fitted on its training rows "
            "and scored on the others (--split)."
            for each in splits
        ]
        if unused := [each for each in unused if each not in splits]:
            notes.append(
                f"Left out {pluralise(len(unused), 'column')} of {table.name} from the attributes: "
                f"{format_names(unused, len(unused))}."
            )
    return notes


def _default_columns(annotated: AnnotatedTable) -> list[str]:
    """List the columns that are kept although the user did not name them."""
    columns = annotated.table.columns
    usable = annotated.having("category", "labels", "ignore", "flag", "number", "bins")
    runs = dimension_families(annotated.table).values() if len(usable) > MAX_NUMBERED_COLUMNS else ()
    dimensions = {heading for run in runs if len(run) > MAX_NUMBERED_COLUMNS for heading in run}
    sizes = Counter(annotated.roles[heading] for heading in usable)
    bulk_roles = [role for role in ("flag", "number") if sizes[role] > MAX_COLUMNS]
    max_columns = min(MAX_COLUMNS, MAX_CELLS // len(annotated.table))
    headings: list[str] = []
    for position, heading in enumerate(usable):
        column = columns[heading]
        if column.holds_number_lists:
            continue
        is_bulk = heading in dimensions or annotated.roles[heading] in bulk_roles
        if (position < FIRST_COLUMNS and _has_few_values(column)) or (
            len(headings) < max_columns
            and not is_bulk
            and column.sample(1)
            and not looks_like_vectors(column, is_named_so=False)
        ):
            headings.append(heading)
    return headings


def _has_few_values(column: Column) -> bool:
    return len(set(column.sample(1000))) <= MAX_LABELS and are_labels(len(column.distinct[0]), len(column))


def _respelled(column: Column) -> Array:
    """Return a column's cells with variant spellings merged, as they are in the attributes' names."""
    values, codes = column.distinct
    spelling = merge_spellings(Counter(dict(zip(values, np.bincount(codes).tolist(), strict=True))))
    return np.array([spelling[value] for value in values], dtype=object)[codes]
