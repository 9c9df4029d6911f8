"""The further questions that a user may ask of a study, and those that a study asks of itself."""

import re
from collections.abc import Collection

from composcope.errors import InputError
from composcope.study.entities import Entities
from composcope.study.filters import Names, as_list

PAIR, SIDE = "pair", "side"  # the columns of a study that was read as pairs
SIDE_TOPICS = ("first of each pair", "second of each pair")  # where its provenance names the two sides
TRAINING = re.compile(r"train(ing)?([_ -]?set)?", re.IGNORECASE)
TESTING = re.compile(r"(test(ing)?|dev|val(id(ation)?)?|eval|gen)([_ -].*)?", re.IGNORECASE)
FORMS = {"split": "COLUMN=VALUE, such as split=train", "contrast": "COLUMN=A,B, such as tense=present,past"}


def column_and_values(keyword: str, given: Names) -> tuple[str, ...]:
    """Read the argument of `split` or `contrast`: text such as "tense=present,past", or a list of the same words."""
    count = 2 if keyword == "split" else 3
    if isinstance(given, str):
        column, equals, values = given.partition("=")
        words = [column.strip(), *(each.strip() for each in values.split(",", count - 2))] if equals else [given]
    else:
        words = as_list(given, lambda _: True)
    if words and len(words) != count:
        raise InputError(f"The {keyword} (--{keyword}) is {given!r:.80}. Write it as {FORMS[keyword]}.")
    return tuple(words)


def training_value(values: Collection[str]) -> str | None:
    """Return the value that means training, if these are the values of a split such as train and test."""
    training = next(filter(TRAINING.fullmatch, values), None)
    return training if any(map(TESTING.fullmatch, values)) else None


def own_splits(study: Entities) -> list[tuple[str, str]]:
    """List the columns that hold a split, each with its training value."""
    values = {column: training_value(set(study.columns[column])) for column in study.label_columns}
    return [(column, value) for column, value in values.items() if value]


def own_contrast(study: Entities) -> tuple[str, ...]:
    """Return the contrast of a study that was read as pairs, or nothing."""
    sides = [study.provenance.get(topic) for topic in SIDE_TOPICS]
    return (SIDE, *filter(None, sides)) if all(sides) else ()
