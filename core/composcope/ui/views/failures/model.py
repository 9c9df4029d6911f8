"""The choice of whose residuals the Failures page shows."""

import streamlit as st

from composcope.evaluation.diagnosis import model_title
from composcope.evaluation.evaluation import Evaluation
from composcope.ui import page
from composcope.ui.shell import controls


def picker(result: Evaluation, scope: str) -> None:
    names = page.residual_models(result)

    def choose() -> None:
        name = st.session_state["residuals_picker"]
        controls.choose_residuals(scope, None if name == names[0] else name)

    # The widget has its own key, since it shows the default where the study cannot use what was chosen.
    st.session_state["residuals_picker"] = result.run.residual_model
    with st.container(key="model_corner", horizontal=True, vertical_alignment="center", gap="small"):
        st.caption("Residuals of", width="content")
        st.selectbox(
            "Residuals of",
            names,
            format_func=model_title,
            key="residuals_picker",
            on_change=choose,
            label_visibility="collapsed",
        )
