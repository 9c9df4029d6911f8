"""A paper's table, with the measured values beside the published ones, and its figures."""

from collections.abc import Mapping
from html import escape
from itertools import groupby

import streamlit as st

from composcope.reproduce import figures
from composcope.reproduce.comparison import BLANK, Cell, Verdict, cells, notes_of, numbered_notes, shown
from composcope.reproduce.exhibit import Exhibit
from composcope.reproduce.rows import Row
from composcope.ui.views.paper import exploring
from composcope.ui.views.paper.runs import InView
from composcope.ui.widgets import display, text

MARKS: dict[Verdict | None, tuple[str, str]] = {
    "agrees": ("same", "✓"),
    "agrees roughly": ("rough", "≈"),
    "differs": ("other", "≠"),
    "not comparable": ("unlike", "○"),
    None: ("", ""),
}
LEGEND = (
    "✓ agrees, to one in the last printed digit · ≈ agrees roughly, since shuffles are random · ≠ differs · "
    "○ not comparable, since the model, data or training is not the paper's · (1) is a note"
)


def exhibit(shown_exhibit: Exhibit, view: InView | None, *, with_figures: bool) -> None:
    measured = view.run.by_name if view else {}
    found = cells(shown_exhibit, measured)
    notes = numbered_notes(cell.row for cell in found)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{text.literal(shown_exhibit.label)}** · {text.literal(shown_exhibit.title)}")
        if found:
            is_measured = any(cell.row.measured is not None or cell.row.note for cell in found)
            st.html(_table(shown_exhibit.heading, found, notes, view.heading if view and is_measured else None))
        if lines := [line for line in (shown_exhibit.note, *(f"({n}) {note}" for note, n in notes.items())) if line]:
            st.caption("  \n".join(map(text.literal, lines)))
        if view is not None and with_figures:
            _figures(shown_exhibit, measured, "the recorded run" if view.is_recorded else "your run")
        exploring.way_on(shown_exhibit, view.run.options if view else {})


def _figures(shown_exhibit: Exhibit, measured: Mapping[str, Row], source: str) -> None:
    """Panels of one title share a line."""
    for title, plots in groupby(shown_exhibit.plots, lambda plot: plot.title):
        if not (drawn := {plot: chart for plot in plots if (chart := figures.draw(plot, measured))}):
            continue
        first = next(iter(drawn))
        model = measured[first.rows[0]].subject if first.rows[0] in measured else ""
        st.markdown(text.literal(f"{title}, from {source}{f', with {model}' if model else ''}"))
        for column, (plot, chart) in zip(st.columns(len(drawn)), drawn.items(), strict=True):
            with column:
                display.chart(chart, key=f"paper_{shown_exhibit.experiment}_{plot.rows[0]}")
        st.caption(figures.READINGS[first.kind])


def _table(heading: str, found: list[Cell], notes: dict[str, int], beside: str | None) -> str:
    """HTML, since Streamlit's tables have no second row of headings."""
    sides = ["Published", beside] if beside else ["Published"]
    columns = list(dict.fromkeys(cell.value.column for cell in found))
    rows: dict[str, str] = {}
    for cell in found:
        published = f'<td class="first">{escape(cell.value.printed or BLANK)}</td>'
        rows[cell.value.row] = rows.get(cell.value.row, "") + published + (_measured(cell, notes) if beside else "")
    names = "".join(f'<th class="first" colspan="{len(sides)}">{escape(column)}</th>' for column in columns)
    kinds = "".join(f'<th class="{"first" if side == sides[0] else ""}">{side}</th>' for side in sides) * len(columns)
    head = f"<tr><th></th>{names}</tr>" if any(columns) else ""
    head += f'<tr class="sides"><th>{escape(heading)}</th>{kinds}</tr>'
    body = "".join(f"<tr><th>{escape(label)}</th>{values}</tr>" for label, values in rows.items())
    return f'<div class="exhibit"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def _measured(cell: Cell, notes: dict[str, int]) -> str:
    kind, mark = MARKS[cell.verdict]
    numbers = ",".join(map(str, sorted(notes[note] for note in notes_of(cell.row))))
    note = f"<small>({numbers})</small>" if numbers else ""
    return f'<td class="{kind}">{mark} {shown(cell.row.measured, cell.value.printed)}{note}</td>'
