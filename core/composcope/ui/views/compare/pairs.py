"""Compare two points of a sweep, and open any point as the current study."""

from typing import Any

import pandas as pd
import streamlit as st

from composcope.errors import InputError
from composcope.figures import style
from composcope.sweeps import figures, summary
from composcope.sweeps.points import Point
from composcope.sweeps.sweep import Sweep
from composcope.ui.shell import studies
from composcope.ui.views.failures import entity
from composcope.ui.widgets import display, text

EXAMPLES_EACH = 5


def open_point(sweep: Sweep, point: Point, page: str) -> None:
    """Make a point's vectors the current study, and go to another page."""
    try:
        with st.spinner("Fetching its vectors…"):
            studies.adopt(sweep.study_of(point))
    except InputError as problem:
        text.error(problem)
        return
    st.switch_page(page)


def _pick_point(sweep: Sweep, label: str, default: int, key: str, **options: Any) -> Point:
    labels = [point.label for point in sweep.points]
    return sweep.point(display.pick(label, {each: each for each in labels}, labels[default], key=key, **options))


def opener(sweep: Sweep, sweep_key: str) -> None:
    """Draw a picker of points, and a button that opens the chosen one."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        point = _pick_point(sweep, "Look closer at", 0, f"closer:{sweep_key}", width=380)
        if st.button("Open as the current study", icon=":material/open_in_new:"):
            open_point(sweep, point, "app.py")


@st.fragment
def compare_two(sweep: Sweep, sweep_key: str) -> None:
    st.subheader("Where is one more additive than the other?", anchor=False)
    left, right = st.columns(2)
    with left:
        first = _pick_point(sweep, "One", -1, f"one:{sweep_key}")
    with right:
        second = _pick_point(sweep, "The other", 0, f"other:{sweep_key}")
    st.markdown(text.literal(summary.paired_answer(sweep, first, second)))
    try:
        errors = sweep.entity_errors(first, second)
    except InputError as problem:
        text.error(problem)
        return
    fit = "the tuned sum" if sweep.shared_errors(first, second) == "tuned" else "the plain sum of Guo et al."
    left, right = st.columns(2)
    with left:
        caption = f"Each entity's squared error under {fit}, over that embedding's variance. Click one to read it."
        display.chart(
            figures.paired_errors(errors, first.label, second.label),
            caption + style.sample_note(len(errors)),
            key="paired",
            on_select=lambda ids: entity.select(ids[0]) if ids else None,
        )
        display.table(summary.difference_table(sweep, first, second))
    with right:
        for point, pick in ((first, errors.nsmallest), (second, errors.nlargest)):
            rows = pick(EXAMPLES_EACH, "gap")
            shown = pd.DataFrame({f"Closer to the sum in {point.label}": rows.get("text", rows["id"])})
            key = f"better:{pick.__name__}:{first.fingerprint}:{second.fingerprint}:{sweep.plan.entities.digest}"
            key += f":{hash(sweep.settings)}"
            display.selectable_table(shown, rows["id"], entity.select, key=key)
        chosen = entity.selected_row(errors, errors.nlargest(1, "gap"))
        text.quote(
            chosen.get("text", chosen["id"]), f"Error {chosen['first']:.2f} in one, {chosen['second']:.2f} in the other"
        )
        with st.container(horizontal=True):
            for position, point in enumerate((first, second)):
                if st.button(f"Explain it in {text.literal(point.label)}", key=f"explain:{position}"):
                    entity.select(chosen["id"])
                    open_point(sweep, point, "pages/Failures.py")
