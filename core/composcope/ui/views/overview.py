"""What the Overview page tells a newcomer: what is tested, and how."""

import streamlit as st

from composcope.evaluation.evaluation import Evaluation
from composcope.paths import app_root
from composcope.sections import verdict
from composcope.serving.cache import cached_on_fit
from composcope.ui.widgets import text

STEPS = {
    "linearity": "**1. Linearity.** Does some mix of dimensions follow some mix of attributes, more closely than when "
    "the rows are shuffled?",
    "additivity": "**2. Additivity.** Learn a vector for each attribute from the other combinations. Does their sum "
    "land on the one that was left out?",
}


def what_is_tested(result: Evaluation) -> None:
    left, right = st.columns([3, 2])
    with left:
        example = cached_on_fit(result, "typical example", verdict.typical_example)
        text.quote(example.text, example.detail, is_failure=False)
    if (worst := cached_on_fit(result, "worst example", verdict.worst_example)) is not None:
        with right, st.container(key="worst_example", gap=None):
            text.quote(worst.text, worst.detail)
            if st.button("See why it fails", type="tertiary", icon=":material/arrow_forward:"):
                st.session_state["entity"] = worst.id
                st.switch_page("pages/Failures.py")


def two_steps() -> None:
    st.subheader("The two steps", anchor=False)
    for column, (name, question) in zip(st.columns(2, border=True), STEPS.items(), strict=True):
        column.markdown(question)
        column.image(str(app_root() / "assets" / f"{name}.svg"), width="stretch")
