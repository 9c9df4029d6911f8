"""Compare two points of a sweep, and open any point as the current study."""

from typing import Any

import pandas as pd
import streamlit as st

from composcope.errors import InputError
from composcope.figures import style
from composcope.sweeps import figures, summary
from composcope.sweeps.points import Point
from composcope.sweeps.sweep import Sweep
from composcope.ui.shell import drafts, studies
from composcope.ui.views.failures import entity
from composcope.ui.widgets import display, text

SHOWN_DISAGREEMENTS = 8


def open_point(sweep: Sweep, point: Point, page: str) -> None:
    """Make a point's vectors the current study, and go to another page."""
    try:
        with st.spinner("Fetching its vectors…"):
            studies.adopt(sweep.study_of(point))
    except InputError as problem:
        text.error(problem)
        return
    st.switch_page(page)


def _pick_point(sweep: Sweep, label: str, default: Point, key: str, **options: Any) -> Point:
    labels = [point.label for point in sweep.points]
    drafts.save(key)
    return sweep.point(display.pick(label, {each: each for each in labels}, default.label, key=key, **options))


def opener(sweep: Sweep, sweep_key: str) -> None:
    """Draw a picker of points, and a button that opens the chosen one."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        point = _pick_point(sweep, "Look closer at", sweep.points[0], f"closer:{sweep_key}", width=380)
        if st.button("Open as the current study", icon=":material/open_in_new:"):
            open_point(sweep, point, "app.py")


@st.fragment
def compare_two(sweep: Sweep, sweep_key: str) -> None:
    st.subheader("Where do two of them disagree?", anchor=False)
    ranked = [point for point, _ in sweep.ranking()]
    most, *_, least = ranked if len(ranked) > 1 else sweep.points
    left, right = st.columns(2)
    with left:
        first = _pick_point(sweep, "One", least, f"one:{sweep_key}")
    with right:
        second = _pick_point(sweep, "The other", most, f"other:{sweep_key}")
    st.markdown(text.literal(summary.paired_answer(sweep, first, second)))
    try:
        errors = sweep.disagreements(first, second)
    except InputError as problem:
        text.error(problem)
        return
    if len(errors):
        _disagreements(sweep, first, second, errors)
    with st.expander("Details of this pair"):
        left, right = st.columns(2)
        with left:
            display.chart(
                figures.paired_errors(errors, first.label, second.label),
                f"{summary.ABOUT_ERRORS} Click an entity to read it above.{style.sample_note(len(errors))}",
                key="paired",
                on_select=lambda ids: entity.select(ids[0]) if ids else None,
            )
        with right:
            display.table(summary.difference_table(sweep, first, second))


def _disagreements(sweep: Sweep, first: Point, second: Point, errors: pd.DataFrame) -> None:
    """List the entities on which two points disagree most, and offer to open the chosen one in either point."""
    chosen = entity.selected_row(errors, errors)
    if len(worst := summary.worst_disagreements(errors, SHOWN_DISAGREEMENTS)):
        key = f"disagreements:{first.fingerprint}:{second.fingerprint}:{sweep.plan.entities.digest}"
        key += f":{hash(sweep.settings)}"
        fit = "the tuned sum" if sweep.shared_errors(first, second) == "tuned" else "the plain sum of Guo et al."
        st.caption(f"Under {fit}, these are missed more in one than in the other. {summary.ABOUT_ERRORS} Click a row.")
        shown = summary.disagreement_table(worst)
        display.selectable_table(
            shown, worst["id"], entity.select, key=key, opened=chosen["id"], study=sweep.plan.entities
        )
    else:
        st.caption("No entity stands out in one more than in the other.")
        if chosen["id"] != st.session_state.get("entity"):
            return
    detail = (
        f"Error {chosen['first_relative']:.1f}× in {first.label}, {chosen['second_relative']:.1f}× in {second.label}"
    )
    text.quote(chosen.get("text", chosen["id"]), detail, image=sweep.plan.entities.thumbnails([chosen["id"]])[0])
    with st.container(horizontal=True):
        for position, point in enumerate((first, second)):
            if st.button(f"Explain it in {text.literal(point.label)}", key=f"explain:{position}"):
                entity.select(chosen["id"])
                open_point(sweep, point, "pages/Failures.py")
