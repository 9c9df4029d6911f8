"""The residuals against a column of the viewer's own."""

import streamlit as st

from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.export import against
from composcope.export.composition import ABOUT_THE_MODEL
from composcope.figures import style
from composcope.figures.against import READING, surprise_by
from composcope.serving.cache import once_for_any_k
from composcope.ui.shell import studies
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import kept, starting_at


@st.fragment
def draw(result: Evaluation) -> None:
    st.subheader("Do the misses follow something that you know?", anchor=False)
    study = result.study
    used = {*study.attribute_columns, *(study.parts.slots if study.parts else ())}
    columns = sorted(study.columns, key=lambda name: name in used)  # those that the model never saw come first
    if not columns:
        st.markdown("Add a column to your table, such as a rating or a frequency, to test it here.")
        return
    left, right = st.columns(2)
    scope = studies.current_key()
    column = left.selectbox("Test the surprise against", columns, **starting_at(f"against:{scope}", columns[0]))
    others = right.multiselect(
        "Also adjust for", [name for name in columns if name != column], **kept(f"adjust_for:{scope}")
    )
    try:
        with st.spinner("Shuffling and resampling"):
            found = result.against(column, others)
    except InputError as problem:
        text.error(problem)
        return
    st.markdown(f"**{text.literal(against.answer(found))}**")
    st.markdown(text.literal(f"{against.adjusted(found)} {against.left_out(found)}"))
    reading = READING + style.sample_note(len(study) - found["left_out"].iloc[0])
    display.chart(once_for_any_k(result, "surprise by", surprise_by, column), reading, key="surprise_by")
    if len(found) > 1:
        display.table(against.table(found))
    st.caption(f"{against.scale(found)} Brackets hold 95% intervals. {ABOUT_THE_MODEL}")
