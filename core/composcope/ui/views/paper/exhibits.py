"""A paper's table, with the measured values beside the published ones."""

from collections.abc import Mapping
from html import escape

import streamlit as st

from composcope.reproduce.comparison import BLANK, Cell, cells, numbered_notes, shown
from composcope.reproduce.exhibit import Exhibit
from composcope.reproduce.rows import Row
from composcope.ui.views.paper import exploring
from composcope.ui.widgets import text

MARKS = {True: ("same", "✓"), False: ("other", "≠"), None: ("rough", "")}


def exhibit(shown_exhibit: Exhibit, measured: Mapping[str, Row], options: dict[str, str]) -> None:
    found = cells(shown_exhibit, measured)
    notes = numbered_notes(found)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{text.literal(shown_exhibit.label)}** · {text.literal(shown_exhibit.title)}")
        if found:
            st.html(_table(shown_exhibit.heading, found, notes))
        if lines := [line for line in (shown_exhibit.note, *(f"({n}) {note}" for note, n in notes.items())) if line]:
            st.caption("  \n".join(map(text.literal, lines)))
        exploring.way_on(shown_exhibit, options)


def _table(heading: str, found: list[Cell], notes: dict[str, int]) -> str:
    """HTML, since Streamlit's tables have no second row of headings."""
    is_measured = any(cell.measured is not None or cell.note for cell in found)
    sides = ["Published", "Measured"] if is_measured else ["Published"]
    columns = list(dict.fromkeys(cell.value.column for cell in found))
    rows: dict[str, str] = {}
    for cell in found:
        published = f'<td class="first">{escape(cell.value.printed or BLANK)}</td>'
        rows[cell.value.row] = (
            rows.get(cell.value.row, "") + published + (_measured(cell, notes) if is_measured else "")
        )
    names = "".join(f'<th class="first" colspan="{len(sides)}">{escape(column)}</th>' for column in columns)
    kinds = "".join(f'<th class="{"first" if side == sides[0] else ""}">{side}</th>' for side in sides) * len(columns)
    head = f"<tr><th></th>{names}</tr>" if any(columns) else ""
    head += f'<tr class="sides"><th>{escape(heading)}</th>{kinds}</tr>'
    body = "".join(f"<tr><th>{escape(label)}</th>{values}</tr>" for label, values in rows.items())
    return f'<div class="exhibit"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def _measured(cell: Cell, notes: dict[str, int]) -> str:
    kind, mark = MARKS[cell.agrees]
    if cell.agrees is None and cell.value.printed and cell.measured is not None:
        mark = "≈"
    note = f"<small>({notes[cell.note]})</small>" if cell.note else ""
    return f'<td class="{kind}">{mark} {shown(cell.measured, cell.value.printed)}{note}</td>'
