"""Parse and fill templates such as `The {subject:noun} {verb} the {object:noun}.`"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from composcope.analysis.parts import WORDS
from composcope.errors import InputError, format_names

TEXT, TEMPLATE = "text", "template"  # the table's own columns
RESERVED = (TEXT, TEMPLATE, "id", WORDS)
MAX_SLOTS = 12
ERROR_CONTEXT = 30  # characters to quote on each side of a syntax error

PIECE = re.compile(r"\{\{|\}\}|\{[^{}]*\}|[{}]|[^{}]+")
CLOSING = tuple(".,;:!?)")


@dataclass(frozen=True)
class Template:
    source: str
    lists: Mapping[str, str]  # for each slot in order, the name of its list
    fixed: tuple[str, ...]  # the text before each slot, and that after the last

    @classmethod
    def parse(cls, source: str, called: str = "The template") -> "Template":
        lists: dict[str, str] = {}
        fixed = [""]
        for piece in PIECE.finditer(source):
            if fault := _fault(piece[0], lists):
                start, stop = piece.span()
                marked = (
                    f"{source[:start][-ERROR_CONTEXT:]}»{piece[0][: 2 * ERROR_CONTEXT]}«{source[stop:][:ERROR_CONTEXT]}"
                )
                raise InputError(f"{called}, at character {start + 1}, '{marked}': {fault}")
            if _is_slot(piece[0]):
                slot, name = _names(piece[0])
                lists[slot] = name
                fixed.append("")
            else:
                fixed[-1] += piece[0][0] if piece[0] in ("{{", "}}") else piece[0]
        if not lists:
            raise InputError(
                f"{called}, {format_names([source])}, has no slot. Put one in braces, as in {{adj}} {{noun}}."
            )
        return cls(source, lists, tuple(fixed))

    def fill(self, words: Mapping[str, str]) -> str:
        """Put the words in their slots. An empty slot leaves no extra space."""
        text = self.fixed[0]
        for slot, after in zip(self.lists, self.fixed[1:], strict=True):
            text = (text.rstrip() if not words[slot] and after.startswith(CLOSING) else text) + words[slot] + after
        return " ".join(text.split())


def parse_paraphrases(sources: Sequence[str] | str) -> tuple[Template, ...]:
    """Parse templates that must all have the same slots. A single string holds one template on each line."""
    given = sources.splitlines() if isinstance(sources, str) else sources
    if not isinstance(given, Sequence) or not all(isinstance(each, str) for each in given):
        raise InputError(f"The template is {sources!r:.60}. Give text, or a list of texts.")
    lines = list(dict.fromkeys(line.strip() for line in given if line.strip()))
    if not lines:
        raise InputError("The template is empty. Write one with slots in braces, such as {adj} {noun}.")
    first, *others = (
        Template.parse(line, f"Template {number}" if len(lines) > 1 else "The template")
        for number, line in enumerate(lines, start=1)
    )
    for other in others:
        if differing := sorted(first.lists.items() ^ other.lists.items()):
            slots = (f"{{{slot}}}" if slot == name else f"{{{slot}:{name}}}" for slot, name in differing)
            raise InputError(
                f"The templates {format_names([first.source])} and {format_names([other.source])} differ in "
                f"{format_names(slots)}. Templates are paraphrases, so give each the same slots."
            )
    return first, *others


def _is_slot(piece: str) -> bool:
    return piece.startswith("{") and piece.endswith("}")


def _names(piece: str) -> tuple[str, str]:
    slot, colon, name = piece[1:-1].partition(":")
    return slot.strip(), (name if colon else slot).strip()


def _fault(piece: str, earlier: Mapping[str, str]) -> str | None:
    if piece == "{":
        return "this brace is never closed. End the slot with }, or write {{ for a brace in the text."
    if piece == "}":
        return "this brace closes no slot. Start the slot with {, or write }} for a brace in the text."
    if not _is_slot(piece):
        return None
    slot, name = _names(piece)
    if not (slot.isidentifier() and name.isidentifier()):
        return "a slot is {name} or {name:list}. Start each name with a letter, and use only letters, digits and _."
    if slot.casefold() in RESERVED:
        return f"'{slot}' has another meaning in a table. Give the slot another name, as in {{item:{name}}}."
    if slot.casefold() in map(str.casefold, earlier):
        return f"this slot occurs twice. To use one list twice, name each slot: {{first:{name}}} {{second:{name}}}."
    if len(earlier) == MAX_SLOTS:
        return f"a template has {MAX_SLOTS} slots at most. Write some as fixed words."
    return None
