"""Finds the columns by which two tables name the same rows."""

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
    vectors: AnnotatedTable, attributes: AnnotatedTable, choices: ReadOptions
) -> tuple[AnnotatedTable, AnnotatedTable, Keys | None]:
    """The columns to join on, or None to pair by position. The sides gain a column if the key is made of several."""
    keys = _matching_keys(vectors, attributes, choices)
    if (keys is None or _has_repeats(vectors, keys[0])) and (compound := _with_compound_key(vectors, attributes)):
        return compound
    if keys is None:
        here, there = vectors.first("id"), attributes.first("id")
        keys = (here, there) if here and there else _index_keys(vectors, attributes, choices)
    elif vectors.roles[keys[0]] == "text" and _in_step(vectors, keys[0], attributes, keys[1]):
        keys = None  # texts may repeat, as ids may not
    return vectors, attributes, keys


def _matching_keys(vectors: AnnotatedTable, attributes: AnnotatedTable, choices: ReadOptions) -> Keys | None:
    here, there = vectors.first("id"), attributes.first("id")
    if here and there and choices.id:
        return here, there
    if here and (match := _matching_column(vectors, here, attributes)):
        return here, match
    if there and (match := _column_of_ids(vectors, attributes, there)):
        return match, there
    text, other_text = vectors.first("text"), attributes.first("text", "id")
    if text and other_text and _cells(vectors, text) & _cells(attributes, other_text):
        return text, other_text
    return _shared_key(vectors, attributes)


def _cells(side: AnnotatedTable, heading: str) -> set[str]:
    return set(side.table.columns[heading].distinct[0]) - {""}


def _plain_columns(side: AnnotatedTable, *roles: Role) -> list[str]:
    """Those that could be keys: neither lists nor measurements."""
    columns = side.table.columns
    plain = (each for each in side.having(*roles) if not columns[each].holds_number_lists)
    return [each for each in islice(plain, MAX_CANDIDATES) if not _holds_measures(columns[each])]


def _holds_measures(column: Column) -> bool:
    return looks_like_vectors(column, is_named_so=False) or (
        share_of_numbers(column.sample()) > 0.5 and has_fractions(column)
    )


def _in_step(vectors: AnnotatedTable, here: str, attributes: AnnotatedTable, there: str) -> bool:
    return np.array_equal(vectors.table.columns[here].texts, attributes.table.columns[there].texts)


def _matching_column(vectors: AnnotatedTable, here: str, attributes: AnnotatedTable) -> str | None:
    """The column that holds the vectors' ids. It may have passed for something else, as ids in long form do."""
    offered, there = _cells(vectors, here), attributes.first("id")
    common = offered & _cells(attributes, there) if there else set()
    # A vocabulary holds numbers too, so numbers that match among words may be only a count of the rows.
    if common and (not all(map(str.isdecimal, common)) or all(map(str.isdecimal, offered))):
        return there
    overlaps = {
        heading: len(found)
        for heading in attributes.having("text", "category", "labels", "ignore", "number")[:MAX_CANDIDATES]
        if attributes.roles[heading] != "number" or attributes.table.find(here) == heading
        if 2 * len(found := offered & _cells(attributes, heading)) > len(_cells(attributes, heading))
        if 2 * len(found) > len(common)
    }
    return max(overlaps, key=overlaps.__getitem__, default=there if common else None)


def _column_of_ids(vectors: AnnotatedTable, attributes: AnnotatedTable, there: str) -> str | None:
    """The vectors' column that holds the attributes' ids, as custom_id does beside a request's own id."""
    wanted = _cells(attributes, there)
    for here in _plain_columns(vectors, "ignore"):
        column, found = vectors.table.columns[here], _cells(vectors, here)
        if len(found) < len(column) or 2 * len(found & wanted) <= len(wanted):
            continue
        if ID_LIKE_NAME.fullmatch(plain_name(here)) or not all(map(str.isdecimal, found)):  # a rank matches by chance
            return here
    return None


def _shared_key(vectors: AnnotatedTable, attributes: AnnotatedTable) -> Keys | None:
    """A heading in both files with a different value for each vector, as numeric ids under any name have."""
    for here in vectors.having("id", "ignore", "index")[:MAX_CANDIDATES]:
        column, there = vectors.table.columns[here], attributes.table.find(here)
        if there and column.is_named and not INDEX_NAME.fullmatch(plain_name(here)) and not has_fractions(column):
            mine, theirs = _cells(vectors, here), _cells(attributes, there)
            if len(mine) == len(column) and 2 * len(mine & theirs) > min(len(mine), len(theirs)):
                return here, there
    return None


def _index_keys(vectors: AnnotatedTable, attributes: AnnotatedTable, choices: ReadOptions) -> Keys | None:
    """A saved row index may be the ids, or only a count of the rows."""
    left, right = vectors.first("id", "index"), attributes.first("id", "index")
    if not (left and right):
        return None
    mine, theirs = _cells(vectors, left), _cells(attributes, right)
    has_id = bool(vectors.first("id") or attributes.first("id"))
    if has_id and (choices.id or len(vectors.table) != len(attributes.table)):
        return (left, right) if mine <= theirs or theirs <= mine else None
    if _in_step(vectors, left, attributes, right):
        return None
    is_count = any(
        counts_up(side.table.columns[key].distinct[0]) for side, key in ((vectors, left), (attributes, right))
    )
    if mine == theirs or (mine & theirs and not is_count):
        raise InputError(
            f"'{left}' in {vectors.table.name} and '{right}' in {attributes.table.name} number the rows in different "
            f"orders, and may be ids or a saved row index. Join on them by making '{right}' the id (--id) or calling "
            "both 'id'. Or pair the rows as they stand, by position (--by-position)."
        )
    return None


def _with_compound_key(
    vectors: AnnotatedTable, attributes: AnnotatedTable
) -> tuple[AnnotatedTable, AnnotatedTable, Keys] | None:
    """Both sides with one more column, made of those they share, if these tell the rows apart only together."""
    shared = _shared_columns(vectors, attributes)
    if all(_in_step(vectors, here, attributes, there) for here, there in shared.items()):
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
    mine, theirs = _cells(left, key), _cells(right, key)
    return (left, right, (key, key)) if 2 * len(mine & theirs) > min(len(mine), len(theirs)) else None


def _shared_columns(vectors: AnnotatedTable, attributes: AnnotatedTable) -> dict[str, str]:
    """The vectors' headings that the attributes have too, with the likeliest keys first."""
    shared = {
        here: there
        for here in _plain_columns(vectors, "id", "index", "text", "ignore")
        if (there := attributes.table.find(here)) and _cells(vectors, here) & _cells(attributes, there)
        if vectors.roles[here] != "index" or _has_repeats(vectors, here)  # a lone row index may be only a count
    }
    return dict(sorted(shared.items(), key=lambda pair: attributes.roles[pair[1]] not in ("id", "index", "ignore")))


def _has_repeats(side: AnnotatedTable, heading: str) -> bool:
    return len(side.table.columns[heading].distinct[0]) < len(side.table)


def _with_key(side: AnnotatedTable, key: str, headings: list[str]) -> AnnotatedTable:
    rows = zip(*(side.table.columns[heading].texts for heading in headings), strict=True)
    cells = Column.of([", ".join(part.replace(", ", ",, ") for part in row) for row in rows])
    parts: dict[str, Role] = dict.fromkeys(set(headings) & set(side.having("id", "ignore")), "index")
    return replace(side, table=replace(side.table, columns=side.table.columns | {key: cells}), roles=side.roles | parts)


def require_same_order(vectors: AnnotatedTable, attributes: AnnotatedTable) -> None:
    """Before rows are paired by position: no column may say that one side was reordered."""
    here, there = vectors.table, attributes.table
    remedy = "Give both an id column. If the rows do go together as they stand, pair them by position (--by-position)."
    for mine, theirs in _shared_columns(vectors, attributes).items():
        left, right = here.columns[mine].texts, there.columns[theirs].texts
        if not np.array_equal(left, right) and sorted(left) == sorted(right):
            raise InputError(f"'{mine}' is in one order in {here.name} and in another in {there.name}. {remedy}")
    others = _plain_columns(attributes, "id", "index", "ignore")
    for mine in _plain_columns(vectors, "id", "index", "ignore"):
        is_key = vectors.roles[mine] != "ignore" or ID_LIKE_NAME.fullmatch(plain_name(mine))
        order = shuffled_count(vectors, mine) if is_key else None
        if order and not any(order == shuffled_count(attributes, theirs) for theirs in others):
            raise InputError(
                f"'{mine}' numbers the rows of {here.name} out of order ({format_names(here.columns[mine].texts[:3])}, "
                f"…), and {there.name} has no column to match it. {remedy}"
            )


def shuffled_count(side: AnnotatedTable, heading: str) -> list[int] | None:
    """The numbers, from 0, of a column that counts all the rows, but not in their order."""
    found = [COUNTER.fullmatch(cell) for cell in side.table.columns[heading].distinct[0]]
    counted = [each for each in found if each]
    if len(counted) < len(side.table) or len({each[1] for each in counted}) > 1:
        return None
    numbers = [int(each[2]) for each in counted]
    start, ordered = min(numbers), sorted(numbers)
    is_count = start in (0, 1) and ordered == list(range(start, start + len(numbers)))
    return [number - start for number in numbers] if is_count and numbers != ordered else None
