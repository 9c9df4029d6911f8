"""Reading a table of triples or ratings as a graph, and guessing which columns are head, relation and tail."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from composcope.errors import InputError, format_names
from composcope.readers.columns.roles import ID_NAME, INDEX_NAME, has_fractions
from composcope.readers.files.delimited import read_delimited
from composcope.readers.files.detect import open_contents
from composcope.readers.files.numbers import numbers_of, share_of_numbers
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table, plain_name
from composcope.study.limits import require_at_most
from composcope.training.graphs.graph import MAX_RATINGS, Graph

USER = re.compile(r"user|customer|reviewer|participant|respondent|rater|student|viewer")
ITEM = re.compile(r"item|movie|film|product|book|song|track|course|stimulus")
HEAD = re.compile(rf"h|head|subject|source|src|from|{USER.pattern}")
TAIL = re.compile(rf"t|tail|object|target|dst|to|{ITEM.pattern}")
RATING = re.compile(r"(.+_)?(rating|score|stars)")
GRADE = re.compile(rf"grade|mark|vote|liking|response|{RATING.pattern}")  # a grade need not be a number
LINK = re.compile(r"r|rel|relation|predicate|(edge_|relation_)?type")
RELATION = re.compile(f"{LINK.pattern}|{GRADE.pattern}")
TIME = re.compile(r"(.+_)?(time|timestamp|date)")


@dataclass(frozen=True)
class Layout:
    head: str
    relation: str
    tail: str
    is_ratings: bool
    is_separate: bool  # heads and tails have separate ids, which is always true of ratings

    def __post_init__(self) -> None:
        if len(set(self.columns)) < 3:
            raise InputError(f"The columns are {format_names(self.columns)}. Choose three different ones.")
        if self.is_ratings and not self.is_separate:
            raise InputError("With ratings, user 7 is never item 7. To share the ids, read the table as triples.")

    @property
    def columns(self) -> tuple[str, str, str]:
        return self.head, self.relation, self.tail

    def __str__(self) -> str:
        parts = "user, rating and item" if self.is_ratings else "head, relation and tail"
        apart = ", with heads and tails of separate kinds" if self.is_separate and not self.is_ratings else ""
        return f"{format_names(self.columns)} as {parts}{apart}"


def stem(heading: str) -> str:
    """Strip the letter case and any id suffix from a heading, so that userId, user_id and User all give 'user'."""
    return re.sub(r"(?<=.)[_.]?id$", "", plain_name(heading)).rstrip("_.")


def guess_layout(
    table: Table,
    columns: Sequence[str] | None = None,
    *,
    is_ratings: bool | None = None,
    is_separate: bool | None = None,
    described: Collection[str] = (),
) -> Layout:
    """Guess whatever the arguments leave unspecified.

    `described` lists the possible keys of the attributes. If one names the tail column, head and tail are swapped.
    """
    head, relation, tail = _guess_columns(table) if columns is None else _requested_columns(table, columns)
    if is_ratings is None:
        is_ratings = is_separate is not False and _holds_ratings(table, head, relation, tail)
    if is_separate is None:
        is_separate = is_ratings or _are_of_two_kinds(table, head, relation, tail)
    keys = {stem(heading) for heading in described}
    if (
        columns is None
        and is_separate
        and table.columns[tail].is_named
        and stem(head) not in keys
        and stem(tail) in keys
    ):
        head, tail = tail, head
    return Layout(head, relation, tail, is_ratings, is_separate)


def is_row_index(table: Table, heading: str) -> bool:
    """Recognise a row index by its heading: blank, as pandas and R write it, or a name such as 'index'."""
    column = table.columns[heading]
    if column.is_named:
        return bool(INDEX_NAME.fullmatch(plain_name(heading)))
    return any(other.is_named for other in table.columns.values()) and _is_numeric(table, heading)


def shared_ids(table: Table, head: str, tail: str) -> list[str]:
    tails = set(table.columns[tail].distinct[0])
    return [name for name in table.columns[head].distinct[0] if name in tails]


def _requested_columns(table: Table, requested: Sequence[str]) -> list[str]:
    if len(requested) != 3:
        raise InputError(f"The columns are {format_names(requested)}. Name three: head, relation and tail.")
    by_number = {str(i): heading for i, heading in enumerate(table.columns, start=1)}
    return [table.find(name) or by_number.get(name) or table.require(name) for name in requested]


def _guess_columns(table: Table) -> list[str]:
    candidates = [heading for heading in table.columns if not is_row_index(table, heading)]
    if len(candidates) < 3:
        raise InputError(
            f"{table.name} has only the columns {format_names(candidates)}, not counting any row index. "
            "Give three: head, relation and tail, or user, item and rating."
        )
    _refuse_wide(table, candidates)
    for heading in list(candidates):
        if len(candidates) > 3 and _is_bookkeeping(table, heading):
            candidates.remove(heading)
    patterns = (GRADE, LINK) if _find_heading(candidates, USER) else (LINK, GRADE)
    relation = (
        _find_heading(candidates, patterns[0])
        or _find_heading(candidates, patterns[1])
        or _likeliest_relation(table, *candidates[:3])
    )
    candidates.remove(relation)
    head, tail = (
        _find_heading(candidates, USER) or _find_heading(candidates, HEAD),
        _find_heading(candidates, ITEM) or _find_heading(candidates, TAIL),
    )
    if head is None or tail is None:  # alone, a name such as 'subject' could be either end
        head, tail = _find_heading(candidates, USER), _find_heading(candidates, ITEM)
    others = [heading for heading in candidates if heading not in (head, tail)]
    head = head or others.pop(0)
    if tail is None and _find_heading([relation], GRADE):  # a person rates an item once, but has one age in every row
        tail = max(others[:20], key=lambda heading: _count_pairs(table, head, heading))
    return [head, relation, tail or others[0]]


def _count_pairs(table: Table, first: str, second: str) -> int:
    return len(set(zip(table.columns[first].distinct[1], table.columns[second].distinct[1], strict=True)))


def _refuse_wide(table: Table, candidates: list[str]) -> None:
    """Refuse a table with a column for each item, which shows as several numeric columns on one scale."""
    if _find_heading(candidates, RELATION):
        return
    numeric = [
        heading for heading in candidates[:200] if _is_numeric(table, heading) and not _find_heading([heading], HEAD)
    ]
    values = {heading: set(table.columns[heading].distinct[0]) - {""} for heading in numeric}
    scales = ([h for h, other in values.items() if 2 * len(own & other) >= len(own | other)] for own in values.values())
    items = max(scales, key=len, default=[])
    has_one_row_each = candidates[0] not in items and len(table.columns[candidates[0]].distinct[0]) == len(table)
    if len(items) >= (2 if has_one_row_each and len(candidates) == 3 else 3) + (len(items) == len(candidates)):
        raise InputError(
            f"{table.name} seems to have a column of ratings for each item: {format_names(items, 3)}. Reshape it to "
            "one row for each user, item and rating, as melt does in pandas and pivot_longer in R."
        )


def _find_heading(headings: Sequence[str], pattern: re.Pattern[str]) -> str | None:
    """Return the first heading that matches. One without a prefix is preferred, so rating wins over avg_rating."""
    matching = [heading for heading in headings if pattern.fullmatch(stem(heading))]
    return min(matching, key=lambda heading: "_" in stem(heading), default=None)


def _is_numeric(table: Table, heading: str) -> bool:
    return share_of_numbers(table.columns[heading].sample()) > 0.9


def _is_bookkeeping(table: Table, heading: str) -> bool:
    """Return whether a column is a timestamp, or an id of the row itself."""
    if TIME.fullmatch(plain_name(heading)):
        return True
    if _find_heading([heading], HEAD) or _find_heading([heading], TAIL) or has_fractions(table.columns[heading]):
        return False
    is_id = ID_NAME.fullmatch(plain_name(heading)) or stem(heading) != plain_name(heading)
    return bool(is_id or _is_numeric(table, heading)) and len(table.columns[heading].distinct[0]) == len(table)


def _likeliest_relation(table: Table, first: str, second: str, third: str) -> str:
    count = {heading: len(table.columns[heading].distinct[0]) for heading in (first, second, third)}
    if _is_numeric(table, third) and has_fractions(table.columns[third]):
        return third
    if count[first] <= MAX_RATINGS < min(count[second], count[third]):
        return first
    is_tie = count[third] == count[second] <= MAX_RATINGS and _is_numeric(table, third)
    return third if count[third] < count[second] or is_tie else second


def _holds_ratings(table: Table, head: str, relation: str, tail: str) -> bool:
    if RATING.fullmatch(stem(relation)):
        return True
    if not _is_numeric(table, relation) or _find_heading([relation], LINK):
        return False
    if _find_heading([relation], GRADE) or _find_heading([head], USER) or _find_heading([tail], ITEM):
        return True
    order = list(table.columns).index
    return order(relation) > max(order(head), order(tail)) and not (
        _find_heading([head], HEAD) and _find_heading([tail], TAIL)
    )


def _are_of_two_kinds(table: Table, head: str, relation: str, tail: str) -> bool:
    """Guess whether heads and tails are different kinds of entity. This matters only if they share an id."""
    is_implied = _find_heading([tail], ITEM) or _find_heading([relation], GRADE)
    return bool(is_implied and not _find_heading([head], ITEM) and shared_ids(table, head, tail))


def graph_of(table: Table, layout: Layout) -> Graph:
    (head, relation, tail), is_ratings = layout.columns, layout.is_ratings
    for heading in (head, relation, tail):
        if "" in (values := table.columns[heading].distinct)[0]:
            row = table.row_numbers[np.argmax(values[1] == values[0].index(""))]
            raise InputError(f"{table.name}, row {row:,}, has nothing in '{heading}'. Complete the row, or remove it.")
    relation_column = table.columns[relation]
    relations = (
        numbers_of(table, relation, lambda row: f"row {table.row_numbers[row]:,}")
        if is_ratings
        else relation_column.texts
    )
    if is_ratings and not np.isfinite(relations).all():
        row = table.row_numbers[np.argmin(np.isfinite(relations))]
        raise InputError(f"{table.name}, row {row:,}, has an unknown rating. Put in a number, or remove the row.")

    heads, tails = table.columns[head].texts, table.columns[tail].texts
    graph = Graph.of(table.name, heads, relations, tails, is_ratings=is_ratings, is_separate=layout.is_separate)
    require_at_most(table.name, len(graph.entities), table.limits.entities, "entities")
    notes = [*table.notes, f"{table.name}: read {layout}.", *graph.notes]
    if not layout.is_separate and (both := shared_ids(table, head, tail)) and share_of_numbers(both[:200]) == 1:
        notes.append(
            f"{table.name}: {both[0]} in '{head}' and {both[0]} in '{tail}' are read as one entity. "
            "If the two columns number different things, read them as separate kinds."
        )
    if singletons := [
        name for name, count in zip(graph.relations, np.bincount(graph.triples[:, 1]), strict=True) if count == 1
    ]:
        notes.append(
            f"{table.name}: the relation {format_names(singletons)} occurs only once. Is it a typing error or a "
            "heading?"
        )
    return replace(graph, notes=tuple(notes), layout=str(layout))


def open_triples(source: Source, columns: Sequence[str] | None = None, *, has_header: bool | None = None) -> Table:
    """Open a file as a table. If its first line has any of `columns`, that line is taken as the header."""
    words = [plain_name(word) for word in re.split(r'(?:[\s,;|"]|::)+', source.start.text[:300])[:8]]
    named = {plain_name(name) for name in columns or () if not name.isdecimal()}
    if has_header is None and (
        any(word in named for word in words)
        or all(any(pattern.fullmatch(stem(word)) for word in words) for pattern in (HEAD, RELATION, TAIL))
    ):
        has_header = True
    table = open_contents(source, has_header=has_header, max_rows=source.limits.long_form_rows)
    if isinstance(table, Table) and table.separator and has_header is None and _starts_with_data(table):
        table = read_delimited(source, has_header=False, max_rows=source.limits.long_form_rows)
    if not isinstance(table, Table):
        if source.head.isascii():  # rows of a name and two numbers are mistaken for word vectors
            table = read_delimited(source, has_header=bool(has_header), max_rows=source.limits.long_form_rows)
        else:
            raise InputError(f"{source.name} is not a table. Give one row for each triple or rating.")
    return replace(table, limits=source.limits)


def _starts_with_data(table: Table) -> bool:
    """Return whether the supposed headings also occur as values, which shows that the table has no header."""
    columns = list(table.columns.items())[:3]
    return any(column.is_named and heading in other.distinct[0] for heading, column in columns for _, other in columns)
