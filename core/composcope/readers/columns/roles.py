"""Guess the role of each column of a table."""

import re
from collections import defaultdict

import numpy as np

from composcope.readers.columns.options import ATTRIBUTE_ROLES, Role
from composcope.readers.files.images import are_image_names
from composcope.readers.files.labels import (
    LIST,
    MINUS_ONE,
    MORPH_MARK,
    RECORDS,
    flag_values,
    label_key,
    label_separator,
    split_labels,
)
from composcope.readers.files.numbers import looks_like_vectors, share_of_numbers
from composcope.readers.files.table import Column, Table, plain_name
from composcope.study.cells import is_missing
from composcope.study.questions import training_value

ID_NAME = re.compile(r"_?(id|ids|uid|uuid|identifier|entity_?id)")
ID_LIKE_NAME = re.compile(r"(word|token|term|name|entity|item|key|node|vocab|user|lemma)s?|.+[_.]ids?|id_.+")
INDEX_NAME = re.compile(
    r"unnamed:_\d+(\.\d+)?|_*(index(_level_0)?|idx|level_0|row|row_?(no|num|number|id|idx|index))_*"
    r"|#|no\.?|nr\.?|\.\.\.1"
)
MAX_SPLITS = 50
TEXT_NAME = re.compile(r"(.+_)?(text|sentence|utterance|phrase|document|content|caption|prompt|query)s?")
REMARK_NAME = re.compile(r"(note|comment|remark|description|gloss|definition)s?")
VECTOR_NAME = re.compile(r".*(embed|vector|^emb|^vec).*")
CLASS_NAME = re.compile(r"(.+_)?(label|class|category|cluster|group|topic|type|code)s?(_?(ids?|idx|index))?")
PROJECTION_NAME = re.compile(r"_*(.+_)?(projection|proj|umap|t_?sne|pca?|mds)_?([xyz]|\d)")
BOOKKEEPING_NAME = re.compile(
    r".*(mask|input_ids|token_type_ids|offset_mapping|neighbou?rs(\..*)?)|tokens"
)  # columns that tokenizers and viewers add
NUMBERED = re.compile(r"(.*?)(\d{1,6})\]?")


def dimension_families(table: Table) -> dict[str, list[str]]:
    """Group numbered columns of measurements, such as d0, d1 and d2, by their shared prefix."""
    numbered: dict[str, dict[int, str]] = defaultdict(dict)
    for heading, column in table.columns.items():
        match = NUMBERED.fullmatch(heading)
        if match and column.is_named and not INDEX_NAME.fullmatch(plain_name(heading)):
            numbered[plain_name(match[1])].setdefault(int(match[2]), heading)
    families = {}
    for prefix, members in numbered.items():
        headings = [members[number] for number in sorted(members)]
        cells = [cell for heading in headings[:20] for cell in table.columns[heading].sample(20)]
        if (
            len(headings) > 1
            and share_of_numbers(cells) > 0.5
            and (flag_values(cells) is None or MINUS_ONE & set(cells))
        ):
            families[prefix] = headings
    return families


def has_fractions(column: Column) -> bool:
    return any(re.search(r"[.,]\d*[1-9]|e-", cell, re.IGNORECASE) for cell in column.sample())


def guess_roles(table: Table, known: dict[str, Role]) -> dict[str, Role]:
    """Give every column a role, keeping those that are `known`. At most one is the id, and at most one the text."""
    roles = {
        heading: known.get(heading) or column.role or _guess(heading, column, is_first=not position, table=table)
        for position, (heading, column) in enumerate(table.columns.items())
    }
    for role, named in (("id", ID_NAME), ("text", TEXT_NAME)):
        candidates = [heading for heading in roles if roles[heading] == role]
        candidates.sort(
            key=lambda heading: (
                heading not in known,
                not table.columns[heading].role,
                not named.fullmatch(plain_name(heading)),
            )
        )
        roles |= dict.fromkeys(candidates[1:], "ignore")
    return roles


def projections(roles: dict[str, Role]) -> list[str]:
    """Find plot coordinates, such as umap_x, that a viewer has derived from the vectors and saved beside them."""
    numbers = {plain_name(heading): heading for heading, role in roles.items() if role == "number"}
    named = [heading for name, heading in numbers.items() if PROJECTION_NAME.fullmatch(name)]
    axes = [numbers[name] for name in "xyz" if name in numbers] if {"x", "y"} <= numbers.keys() else []
    has_others = any(role in ATTRIBUTE_ROLES and heading not in named + axes for heading, role in roles.items())
    return named + (axes if has_others else [])


def attribute_role(column: Column) -> Role:
    """Choose the role of a column that the user has named as an attribute."""
    if column.role:
        return "labels" if column.role == "labels" or column.has_lists else "category"
    if looks_like_vectors(column, is_named_so=False):
        return "features"
    values = column.distinct[0]
    if flag_values(values) is not None:
        return "flag"
    if _holds_quantities(column):
        return "number"
    has_lists = label_separator(values) or any(LIST.fullmatch(value) for value in values)
    return "labels" if has_lists else "category"


def _guess(heading: str, column: Column, *, is_first: bool, table: Table) -> Role:
    name = plain_name(heading)
    if BOOKKEEPING_NAME.fullmatch(name) and any(map(LIST.fullmatch, column.sample(3))):
        return "ignore"
    if any(map(RECORDS.match, column.sample(20))):
        return "ignore"
    if looks_like_vectors(column, is_named_so=bool(VECTOR_NAME.fullmatch(name))):
        return "vector"
    values, codes = column.distinct
    present = [value for value in values if value]
    if not present:
        return "ignore"
    if column.is_level and all(map(str.isdecimal, present)):
        return "index"
    if flag_values(values) is not None:
        return "flag"
    if len(present) <= MAX_SPLITS and training_value(present):
        return "ignore"
    if ID_NAME.fullmatch(name):
        return "id"
    if len(values) == 1 < len(codes) and len(table.columns) > 1 and not TEXT_NAME.fullmatch(name):
        return "ignore"
    rows = int(np.count_nonzero(codes != values.index(""))) if "" in values else len(codes)
    is_unique = len(present) >= 0.9 * rows and rows >= min(5, len(codes))
    is_id_like = column.is_named and bool(ID_LIKE_NAME.fullmatch(name) or re.search(r"[a-z]I[Dd]$", heading))
    is_class = bool(CLASS_NAME.fullmatch(name)) and 2 * len(present) <= rows

    if not is_unique and are_image_names(present[:200]):
        return "ignore"
    if share_of_numbers(present[:500]) > 0.9:
        are_counts = all(value.isdecimal() for value in present)
        is_whole = is_unique and are_counts
        if are_counts and (not column.is_named or (is_unique and INDEX_NAME.fullmatch(name))):
            has_header = any(other.is_named for other in table.columns.values())
            if has_header or (is_first and is_unique and _first_column_differs(table)):
                return "index" if has_header or counts_up(present) else "id"
        if is_whole and column.is_named and not is_id_like and len(present) == len(codes) and counts_up(present, None):
            return "index"
        if is_class and not has_fractions(column):
            return "category"
        if is_id_like:
            return "id" if is_unique else "ignore"
        if _holds_quantities(column):
            return "number"
    if TEXT_NAME.fullmatch(name) and (len(present) > 0.2 * rows or mean_words(present) >= 3):
        return "text"
    if is_id_like and is_unique:
        return "id"
    if REMARK_NAME.fullmatch(name) and (mean_words(present) >= 2 or len(present) == 1 or 2 * rows < len(codes)):
        return "text" if is_unique and rows == len(codes) else "ignore"
    if _holds_labels(present):
        return "labels"
    if (mean_words(present) >= 3 and len(present) > 0.5 * rows) or mean_words(present) >= 6:
        return "text" if rows > 0.9 * len(codes) else "ignore"
    if is_unique and not column.is_categorical:
        return "id" if rows > 0.9 * len(codes) else "ignore"
    return "ignore" if is_id_like and name.endswith(("id", "ids")) and not is_class else "category"


def _holds_quantities(column: Column) -> bool:
    """Check for numbers, as opposed to codes such as 007. A few typing errors are tolerated."""
    present = [value for value in column.distinct[0][:500] if not is_missing(value)]
    if column.is_categorical or any(re.fullmatch(r"0\d+", value) for value in present):
        return False
    share = share_of_numbers(present)
    return share == 1 or (share >= 0.8 and len(present) >= 10)


def counts_up(values: list[str], starts: tuple[str, ...] | None = ("0", "1")) -> bool:
    """Check that each value is one more than the last, from one of `starts`, or from any number if that is None."""
    is_start = values[0].isdecimal() and (starts is None or values[0] in starts)
    return is_start and values == [str(int(values[0]) + i) for i in range(len(values))]


def _first_column_differs(table: Table) -> bool:
    """Check whether the integers in the first column of a headerless table are of another kind than the rest."""
    others = list(table.columns.values())[1:4]
    return any(has_fractions(other) or share_of_numbers(other.sample()) < 0.5 for other in others) or all(
        flag_values(other.distinct[0]) is not None for other in others
    )


def mean_words(values: list[str]) -> float:
    return float(np.mean([len(value.split()) for value in values[:500]]))


def _holds_labels(values: list[str]) -> bool:
    """Check whether cells split into short labels that recur, which sentences with commas do not."""
    values = values[:2000]
    separator = label_separator(values)
    is_listed = [bool(LIST.fullmatch(value)) and not value.startswith("(") for value in values]
    if all(is_listed) or any(value.startswith('c("') for value in values):  # R leaves a single label bare
        return True
    labels = [label for value in values for label in split_labels(value, separator)]
    if not separator or not labels or mean_words(labels) > 3.5:
        return False
    alone = {value for value in values if separator not in value}
    parts = [label for value in values if value not in alone for label in split_labels(value, separator)]
    if separator in ("|", MORPH_MARK) or 2 * sum(part in alone for part in parts) >= len(parts):
        return True
    return len(set(map(label_key, labels))) <= (0.8 if separator == ";" else 0.6) * len(labels)
