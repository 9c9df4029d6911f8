"""Texts with some words marked, as a study's columns hold them: "she ⟦wrote⟧ it", or "fly ⟦today|date⟧"."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from composcope.analysis.arrays import Array
from composcope.study.entities import Entities

IN_CONTEXT, SLOTS_IN_TEXT = MARKED_COLUMNS = ("in context", "slots in text")
PLAIN = r"(?:[^\\⟦⟧|]|\\.)*+"
PIECE = re.compile(rf"⟦({PLAIN})(?:\|({PLAIN}))?⟧|((?:[^\\⟦]|\\.)++|.)", re.DOTALL)


class Span(NamedTuple):
    start: int
    stop: int
    label: str = ""


def marked(text: str, marks: Iterable[Span]) -> str:
    """The marks must be in order, and must not overlap."""
    pieces, at = [], 0
    for start, stop, label in marks:
        pieces += [_escaped(text[at:start]), "⟦", _escaped(text[start:stop]), label and f"|{_escaped(label)}", "⟧"]
        at = stop
    return "".join(pieces) + _escaped(text[at:])


def unmarked(cell: str) -> tuple[str, list[Span]]:
    text, marks = "", []
    for inside, label, outside in PIECE.findall(cell):
        start, text = len(text), text + _unescaped(outside or inside)
        marks += [] if outside else [Span(start, len(text), _unescaped(label))]
    return text, marks


def contexts(entities: Entities) -> Array | None:
    """Each entity's sentence with its word marked, if the entities are words in context."""
    cells = entities.columns.get(IN_CONTEXT)
    return cells if cells is not None and all("⟦" in cell for cell in cells) else None


def shown(entities: Entities, entity: int) -> tuple[str, list[Span]]:
    """What to quote for an entity."""
    cells = (entities.columns[name][entity] for name in MARKED_COLUMNS if name in entities.columns)
    return next((unmarked(cell) for cell in cells if "⟦" in cell), (entities.labels[entity], []))


def _escaped(text: str) -> str:
    return re.sub(r"[\\⟦⟧|]", r"\\\g<0>", text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL) if "\\" in text else text
