"""Find the columns on which to join two tables, and check that rows paired by position are in the same order."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from composcope.errors import InputError, format_names
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.columns.roles import ID_LIKE_NAME, INDEX_NAME, counts_up, has_fractions
from composcope.readers.files.numbers import looks_like_vectors, share_of_numbers
from composcope.readers.files.table import Column, plain_name

Keys = tuple[str, str]  # a heading among the vectors, and one among the attributes
MAX_CANDIDATES = 20
COUNTER = re.compile(r"(\D*)(\d{1,9})")


def find_keys(
    vectors: AnnotatedTable, attributes: AnnotatedTable, options: ReadOptions
) -> tuple[AnnotatedTable, AnnotatedTable, Keys | None]:
    """Return both tables and the columns to join on, or None in place of those to pair the rows by position.

    If the key is made of several columns, each table gains a column that combines them.
    """
    keys = _matching_keys(vectors, attributes, options)
    if (keys is None or _has_repeats(vectors, keys[0])) and (compound := _with_compound_key(vectors, attributes)):
        return compound
    if keys is None:
        here, there = vectors.first("id"), attributes.first("id")
        keys = (here, there) if here and there else _index_keys(vectors, attributes, options)
    elif vectors.roles[keys[0]] == "text" and _are_aligned(vectors, keys[0], attributes, keys[1]):
        keys = None  # texts may repeat, as ids may not
    return vectors, attributes, keys


def _matching_keys(vectors: AnnotatedTable, attributes: AnnotatedTable, options: ReadOptions) -> Keys | None:
    here, there = vectors.first("id"), attributes.first("id")
    if here and there and options.id:
        return here, there
    if here and (match := _matching_column(vectors, here, attributes)):
        return here, match
    if there and (match := _column_of_ids(vectors, attributes, there)):
        return match, there
    text, other_text = vectors.first("text"), attributes.first("text", "id")
    if text and other_text and _cells(vectors, text) & _cells(attributes, other_text):
        return text, other_text
    if text and not _has_repeats(vectors, text):
        for heading in _plain_columns(attributes, "text", "category", "ignore"):
            if not _has_repeats(attributes, heading) and _cells(attributes, heading) == _cells(vectors, text):
                return text, heading
    return _shared_key(vectors, attributes)


def _cells(annotated: AnnotatedTable, heading: str) -> set[str]:
    return set(annotated.table.columns[heading].distinct[0]) - {""}


def _plain_columns(annotated: AnnotatedTable, *roles: Role) -> list[str]:
    """List the columns with these roles that could be keys, because they hold neither lists nor measurements."""
    columns = annotated.table.columns
    plain = (each for each in annotated.having(*roles) if not columns[each].holds_number_lists)
    return [each for each in islice(plain, MAX_CANDIDATES) if not _holds_measurements(columns[each])]


def _holds_measurements(column: Column) -> bool:
    return looks_like_vectors(column, is_named_so=False) or (
        share_of_numbers(column.sample()) > 0.5 and has_fractions(column)
    )


def _are_aligned(vectors: AnnotatedTable, here: str, attributes: AnnotatedTable, there: str) -> bool:
    return np.array_equal(vectors.table.columns[here].texts, attributes.table.columns[there].texts)


def _matching_column(vectors: AnnotatedTable, here: str, attributes: AnnotatedTable) -> str | None:
    """Find the attributes' column that holds the vectors' ids. It may have another role, as ids in long form do."""
    vector_ids, there = _cells(vectors, here), attributes.first("id")
    common = vector_ids & _cells(attributes, there) if there else set()
    # A vocabulary holds numbers too, so numbers that match among words may be only a count of the rows.
    if common and (not all(map(str.isdecimal, common)) or all(map(str.isdecimal, vector_ids))):
        return there
    overlaps = {
        heading: len(shared)
        for heading in attributes.having("text", "category", "labels", "ignore", "number")[:MAX_CANDIDATES]
        if attributes.roles[heading] != "number" or attributes.table.find(here) == heading
        if 2 * len(shared := vector_ids & _cells(attributes, heading)) > len(_cells(attributes, heading))
        if 2 * len(shared) > len(common)
    }
    return max(overlaps, key=overlaps.__getitem__, default=there if common else None)


def _column_of_ids(vectors: AnnotatedTable, attributes: AnnotatedTable, there: str) -> str | None:
    """Find the vectors' column that holds the attributes' ids, such as custom_id in a service's batch output."""
    attribute_ids = _cells(attributes, there)
    for here in _plain_columns(vectors, "ignore"):
        column, values = vectors.table.columns[here], _cells(vectors, here)
        if len(values) < len(column) or 2 * len(values & attribute_ids) <= len(attribute_ids):
            continue
        if ID_LIKE_NAME.fullmatch(plain_name(here)) or not all(map(str.isdecimal, values)):  # a rank matches by chance
            return here
    return None


def _shared_key(vectors: AnnotatedTable, attributes: AnnotatedTable) -> Keys | None:
    """Find a heading in both tables whose values identify each vector, such as numeric ids under an unusual name."""
    for here in vectors.having("id", "ignore", "index")[:MAX_CANDIDATES]:
        column, there = vectors.table.columns[here], attributes.table.find(here)
        if there and column.is_named and not INDEX_NAME.fullmatch(plain_name(here)) and not has_fractions(column):
            vector_values, attribute_values = _cells(vectors, here), _cells(attributes, there)
            if len(vector_values) == len(column) and 2 * len(vector_values & attribute_values) > min(
                len(vector_values), len(attribute_values)
            ):
                return here, there
    return None


def _index_keys(vectors: AnnotatedTable, attributes: AnnotatedTable, options: ReadOptions) -> Keys | None:
    """Decide whether to join on a saved row index, which may hold ids or may only count the rows."""
    left, right = vectors.first("id", "index"), attributes.first("id", "index")
    if not (left and right):
        return None
    vector_values, attribute_values = _cells(vectors, left), _cells(attributes, right)
    has_id = bool(vectors.first("id") or attributes.first("id"))
    if has_id and (options.id or len(vectors.table) != len(attributes.table)):
        return (left, right) if vector_values <= attribute_values or attribute_values <= vector_values else None
    if _are_aligned(vectors, left, attributes, right):
        return None
    is_count = any(
        counts_up(annotated.table.columns[key].distinct[0]) for annotated, key in ((vectors, left), (attributes, right))
    )
    if vector_values == attribute_values or (vector_values & attribute_values and not is_count):
        raise InputError(
            f"'{left}' in {vectors.table.name} and '{right}' in {attributes.table.name} number the rows in different "
            f"orders, and may be ids or a saved row index. Join on them by making '{right}' the id (--id) or calling "
            "both 'id'. Or pair the rows as they stand, by position (--by-position)."
        )
    return None


def _with_compound_key(
    vectors: AnnotatedTable, attributes: AnnotatedTable
) -> tuple[AnnotatedTable, AnnotatedTable, Keys] | None:
    """Add a key column to both tables, if the columns that they share identify the rows only in combination."""
    shared = _shared_columns(vectors, attributes)
    if all(_are_aligned(vectors, here, attributes, there) for here, there in shared.items()):
        return None
    used: list[str] = []
    kinds = np.zeros(len(vectors.table), dtype=np.int64)
    for heading in shared:
        codes = vectors.table.columns[heading].distinct[1]
        finer = pd.factorize(kinds * len(kinds) + codes)[0]
        if kinds.max() < finer.max():
            used, kinds = [*used, heading], finer
    if kinds.max() + 1 < len(kinds) or len(used) < 2:
        return None
    key = " + ".join(used)
    left, right = _with_key(vectors, key, used), _with_key(attributes, key, [shared[each] for each in used])
    vector_values, attribute_values = _cells(left, key), _cells(right, key)
    return (
        (left, right, (key, key))
        if 2 * len(vector_values & attribute_values) > min(len(vector_values), len(attribute_values))
        else None
    )


def _shared_columns(vectors: AnnotatedTable, attributes: AnnotatedTable) -> dict[str, str]:
    """Map each heading of the vectors to the same one among the attributes, with the likeliest keys first."""
    shared = {
        here: there
        for here in _plain_columns(vectors, "id", "index", "text", "ignore")
        if (there := attributes.table.find(here)) and _cells(vectors, here) & _cells(attributes, there)
        if vectors.roles[here] != "index" or _has_repeats(vectors, here)  # a lone row index may be only a count
    }
    return dict(sorted(shared.items(), key=lambda pair: attributes.roles[pair[1]] not in ("id", "index", "ignore")))


def _has_repeats(annotated: AnnotatedTable, heading: str) -> bool:
    return len(annotated.table.columns[heading].distinct[0]) < len(annotated.table)


def _with_key(annotated: AnnotatedTable, key: str, headings: list[str]) -> AnnotatedTable:
    rows = zip(*(annotated.table.columns[heading].texts for heading in headings), strict=True)
    cells = Column.of([", ".join(part.replace(", ", ",, ") for part in row) for row in rows])
    parts: dict[str, Role] = dict.fromkeys(set(headings) & set(annotated.having("id", "ignore")), "index")
    return replace(
        annotated,
        table=replace(annotated.table, columns=annotated.table.columns | {key: cells}),
        roles=annotated.roles | parts,
    )


def require_same_order(vectors: AnnotatedTable, attributes: AnnotatedTable) -> None:
    """Refuse to pair rows by position if a column shows that one of the tables was reordered."""
    here, there = vectors.table, attributes.table
    remedy = "Give both an id column. If the rows do go together as they stand, pair them by position (--by-position)."
    for vector_column, attribute_column in _shared_columns(vectors, attributes).items():
        left, right = here.columns[vector_column].texts, there.columns[attribute_column].texts
        if not np.array_equal(left, right) and sorted(left) == sorted(right):
            raise InputError(
                f"'{vector_column}' is in one order in {here.name} and in another in {there.name}. {remedy}"
            )
    # An archive from `encode` holds the texts under headings of its own.
    every = {name: there.columns[name].texts for name in _plain_columns(attributes, "text", "category", "ignore")}
    for vector_column in _plain_columns(vectors, "text", "ignore"):
        left = here.columns[vector_column].texts
        same = [name for name in every if _cells(vectors, vector_column) == _cells(attributes, name)]
        same = [
            name for name in same if sorted(left) == sorted(every[name]) and share_of_numbers(list(left[:100])) < 0.5
        ]
        if same and not any(np.array_equal(left, every[name]) for name in same):
            raise InputError(
                f"'{vector_column}' of {here.name} holds the values of '{same[0]}' of {there.name} in another order. "
                f"{remedy}"
            )
    others = _plain_columns(attributes, "id", "index", "ignore")
    for vector_column in _plain_columns(vectors, "id", "index", "ignore"):
        is_key = vectors.roles[vector_column] != "ignore" or ID_LIKE_NAME.fullmatch(plain_name(vector_column))
        order = shuffled_count(vectors, vector_column) if is_key else None
        if order and not any(order == shuffled_count(attributes, attribute_column) for attribute_column in others):
            raise InputError(
                f"'{vector_column}' numbers the rows of {here.name} out of order "
                f"({format_names(here.columns[vector_column].texts[:3])}, "
                f"…), and {there.name} has no column to match it. {remedy}"
            )


def shuffled_count(annotated: AnnotatedTable, heading: str) -> list[int] | None:
    """Return a column's numbers, starting from 0, if it numbers all the rows but out of order. Otherwise None."""
    matches = [COUNTER.fullmatch(cell) for cell in annotated.table.columns[heading].distinct[0]]
    counted = [each for each in matches if each]
    if len(counted) < len(annotated.table) or len({each[1] for each in counted}) > 1:
        return None
    numbers = [int(each[2]) for each in counted]
    start, ordered = min(numbers), sorted(numbers)
    is_count = start in (0, 1) and ordered == list(range(start, start + len(numbers)))
    return [number - start for number in numbers] if is_count and numbers != ordered else None
