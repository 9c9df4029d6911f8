"""Show a paper's tables with the measured values beside the published ones, and redraw its figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from itertools import groupby

import streamlit as st

from composcope.datasets.public import is_at_hand
from composcope.datasets.public_studies import PAPERS_MODEL, PUBLIC_STUDIES, STATIC, public_study
from composcope.datasets.titles import TITLES
from composcope.datasets.word_vectors import vectors_at_hand
from composcope.reproduce import figures
from composcope.reproduce.comparison import BLANK, Cell, Verdict, cells, notes_of, numbered_notes, shown
from composcope.reproduce.published import PublishedResult
from composcope.reproduce.recorded import Measured
from composcope.reproduce.rows import Row
from composcope.serving.policy import policy
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.widgets import display, text, work

TABS = "experiment"  # the key of the page's tabs
EXPLORING = "exploring"  # the slot of the job that builds a study to open
STAND_INS = {"sgd": "requests", "morpholex": "words"}  # the built-in study that is most like each data set
LINK_LABELS = {  # short, since a phone cuts a link's label
    "Graphs": "Try it on Graphs (not this run)",
    "Syntax": "Try it on Syntax (not this run)",
    "Compare": "Try it on Compare (not these results)",
    "Overview": "See Overview (your current study)",
}
VERDICT_STYLES: dict[Verdict | None, tuple[str, str]] = {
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


@dataclass(frozen=True)
class ShownRun:
    run: Measured
    is_recorded: bool = False  # by the project, and not on this computer

    @property
    def heading(self) -> str:
        return "Recorded" if self.is_recorded else "Measured"


def _link_to_page(published: PublishedResult, options: dict[str, str]) -> None:
    """Link to the page that explores this result. The study is built with the vectors in the shown run's `options`."""
    if published.page is None:
        return
    if published.study is None:
        page.link(published.page, LINK_LABELS[published.page])
        return
    about = PUBLIC_STUDIES[published.study]
    vectors = options.get("vectors", "").removeprefix(STATIC) or vectors_at_hand()
    if not policy().trusts_visitors or not (policy().can_encode() if about.data == "sgd" else vectors):
        stand_in = STAND_INS[about.data]
        label = f"Not the paper's data: try it on {TITLES[stand_in]}"
        page.link(published.page, label, study=stand_in)
        return
    _open_study(published.study, PAPERS_MODEL if about.data == "sgd" else f"{STATIC}{vectors}", published.page)


def forget_on_arrival() -> None:
    """Forget a study that finished building while the user was away, so that they are not sent to another page."""
    # A widget's value is dropped when its page is left, so the tabs' key tells an arrival from a rerun.
    if TABS not in st.session_state and (job := work.latest(EXPLORING)) is not None and not job.is_running:
        work.forget(EXPLORING)


def _open_study(key: str, encoder: str, destination: str) -> None:
    """Draw a button that builds a public study and then opens it on another page."""
    about, button = PUBLIC_STUDIES[key], f"explore_{key}_{destination}"
    label = f"{'Open' if is_at_hand(about.data) else 'Download and open'} {about.title} on the {destination} page"
    if st.button(label, key=button, icon=":material/arrow_forward:", type="tertiary"):
        work.start(EXPLORING, button, lambda progress: public_study(key, encoder, download=True, progress=progress))
    if (job := work.latest(EXPLORING)) is None or job.inputs != button:
        return
    if (study := display.watch(job, key=button)) is not None:
        work.forget(EXPLORING)
        studies.adopt(study, is_public=True)
        st.switch_page(f"pages/{destination}.py")


def published_result(published: PublishedResult, view: ShownRun | None, *, with_figures: bool, with_link: bool) -> None:
    """Draw one table or figure of a paper, with the values of the shown run."""
    measured = view.run.by_name if view else {}
    table_cells = cells(published, measured)
    notes = numbered_notes(cell.row for cell in table_cells)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{text.literal(published.label)}** · {text.literal(published.title)}")
        if table_cells:
            is_measured = any(cell.row.measured is not None or cell.row.note for cell in table_cells)
            st.html(_table(published.heading, table_cells, notes, view.heading if view and is_measured else None))
        if lines := [line for line in (published.note, *(f"({n}) {note}" for note, n in notes.items())) if line]:
            st.caption("  \n".join(map(text.literal, lines)))
        if view is not None and with_figures:
            _figures(published, measured, "the recorded run" if view.is_recorded else "your run")
        if with_link:
            _link_to_page(published, view.run.options if view else {})


def _figures(published: PublishedResult, measured: Mapping[str, Row], source: str) -> None:
    """Draw the figures from the measured values. Panels with the same title share a row."""
    for title, plots in groupby(published.plots, lambda plot: plot.title):
        if not (drawn := {plot: chart for plot in plots if (chart := figures.draw(plot, measured))}):
            continue
        first = next(iter(drawn))
        model = measured[first.rows[0]].subject if first.rows[0] in measured else ""
        st.markdown(text.literal(f"{title}, from {source}{f', with {model}' if model else ''}"))
        for column, (plot, chart) in zip(st.columns(len(drawn)), drawn.items(), strict=True):
            with column:
                display.chart(chart, key=f"paper_{published.experiment}_{plot.rows[0]}")
        st.caption(figures.READINGS[first.kind])


def _table(heading: str, table_cells: list[Cell], notes: dict[str, int], measured_heading: str | None) -> str:
    """Return the table as HTML, since Streamlit's tables cannot have two rows of headings."""
    subheadings = ["Published", measured_heading] if measured_heading else ["Published"]
    columns = list(dict.fromkeys(cell.value.column for cell in table_cells))
    rows: dict[str, str] = {}
    for cell in table_cells:
        printed = f'<td class="first">{escape(cell.value.printed or BLANK)}</td>'
        rows[cell.value.row] = (
            rows.get(cell.value.row, "") + printed + (_measured(cell, notes) if measured_heading else "")
        )
    names = "".join(f'<th class="first" colspan="{len(subheadings)}">{escape(column)}</th>' for column in columns)
    subheads = "".join(
        f'<th class="{"first" if each == subheadings[0] else ""}">{each}</th>' for each in subheadings
    ) * len(columns)
    head = f"<tr><th></th>{names}</tr>" if any(columns) else ""
    head += f'<tr class="sides"><th>{escape(heading)}</th>{subheads}</tr>'
    body = "".join(f"<tr><th>{escape(label)}</th>{values}</tr>" for label, values in rows.items())
    return f'<div class="exhibit"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def _measured(cell: Cell, notes: dict[str, int]) -> str:
    css_class, symbol = VERDICT_STYLES[cell.verdict]
    numbers = ",".join(map(str, sorted(notes[note] for note in notes_of(cell.row))))
    note = f"<small>({numbers})</small>" if numbers else ""
    return f'<td class="{css_class}">{symbol} {shown(cell.row.measured, cell.value.printed)}{note}</td>'
