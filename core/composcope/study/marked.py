"""Read and write the markup for spans of text in a study's columns: "she ⟦wrote⟧ it", or "fly ⟦today|date⟧"."""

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


def marked(text: str, spans: Iterable[Span]) -> str:
    """Add markup for `spans` to a text. The spans must be in order, and must not overlap."""
    pieces, at = [], 0
    for start, stop, label in spans:
        pieces += [_escaped(text[at:start]), "⟦", _escaped(text[start:stop]), label and f"|{_escaped(label)}", "⟧"]
        at = stop
    return "".join(pieces) + _escaped(text[at:])


def unmarked(cell: str) -> tuple[str, list[Span]]:
    """Split a cell with markup into its plain text and its spans."""
    text, spans = "", []
    for inside, label, outside in PIECE.findall(cell):
        start, text = len(text), text + _unescaped(outside or inside)
        spans += [] if outside else [Span(start, len(text), _unescaped(label))]
    return text, spans


def contexts(entities: Entities) -> Array | None:
    """Return each entity's sentence with its word marked, or None if the entities are not words in context."""
    cells = entities.columns.get(IN_CONTEXT)
    return cells if cells is not None and all("⟦" in cell for cell in cells) else None


def shown(entities: Entities, entity: int) -> tuple[str, list[Span]]:
    """Return the text to display for an entity, and the spans to highlight in it."""
    cells = (entities.columns[name][entity] for name in MARKED_COLUMNS if name in entities.columns)
    return next((unmarked(cell) for cell in cells if "⟦" in cell), (entities.labels[entity], []))


def _escaped(text: str) -> str:
    return re.sub(r"[\\⟦⟧|]", r"\\\g<0>", text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL) if "\\" in text else text
