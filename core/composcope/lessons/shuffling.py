"""Lesson 2: a permutation test, one shuffle at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from composcope.analysis.arrays import Array, divide
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.shuffles import Shuffler, Stream, p_value
from composcope.errors import InputError, format_decimal, pluralise
from composcope.lessons.phrases import COLOURS, THINGS, vectors
from composcope.lessons.script import Outcome

GOAL = 20
MAX_SHUFFLES = 500
MIN_THINGS, MAX_THINGS = 3, 6
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Shuffles:
    names: list[str]
    real: float
    null: Array
    orders: Array  # in shuffle s, the label in row i goes to the vector in row orders[s, i]


def phrases_of(things: Sequence[str]) -> list[str]:
    things = list(dict.fromkeys(thing.lower() for thing in things))
    if not MIN_THINGS <= len(things) <= MAX_THINGS:
        raise InputError(f"Name {MIN_THINGS} to {MAX_THINGS} different things, with commas between them.")
    return [" ".join(words) for words in product(COLOURS, things)]


def shuffles(names: list[str], embeddings: Array) -> Shuffles:
    """Score the real and shuffled labels by the share of variance that colour + thing explains.

    The score is in-sample on purpose, so that students see shuffled labels score well above 0.
    """
    rows, things = np.arange(len(names)), len(names) // len(COLOURS)
    labels = np.hstack([np.eye(len(COLOURS))[rows // things], np.eye(things)[rows % things]])
    basis = held_out_weights(AttributeRows.of(labels)).basis
    centred = embeddings - embeddings.mean(axis=0)
    gram = centred @ centred.T
    orders = np.vstack([rows, _orders(len(names))])
    fitted = np.einsum("ij,sij->s", basis @ basis.T, gram[orders[:, :, None], orders[:, None, :]])
    scores = divide(fitted, np.trace(gram))
    return Shuffles(names, float(scores[0]), scores[1:], orders[1:])


@cache
def _orders(rows: int) -> Array:
    return Shuffler(np.zeros(rows, dtype=int), 0, Stream.ENTITIES).draw(0, MAX_SHUFFLES)


@cache
def built_in_shuffles() -> Shuffles:
    names = phrases_of(THINGS[:4])
    return shuffles(names, vectors(names))


def outcome(drawn: Shuffles, count: int) -> Outcome:
    if not count:
        return Outcome(f"With the true labels, colour + thing scores {drawn.real:.2f} out of 1. Is that luck?", None)
    null, order = drawn.null[:count], drawn.orders[count - 1]
    as_good = null >= drawn.real - ROUNDING
    label = int(np.argmax(order != np.arange(len(order))))
    p = p_value(drawn.real, null, higher_is_better=True, tolerance=ROUNDING)
    sentence = (
        f"The last shuffle labelled “{drawn.names[order[label]]}” as “{drawn.names[label]}”, and scored "
        f"{null[-1]:.2f}. Of {pluralise(count, 'shuffle')}, {as_good.sum() or 'none'} reached the real "
        f"{drawn.real:.2f}, so p = {format_decimal(p)}."
    )
    share = as_good[:GOAL].mean()
    return Outcome(sentence, None if count < GOAL else "none" if share == 0 else "some" if share < 0.4 else "half")
