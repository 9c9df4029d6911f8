"""What the Overview page tells a newcomer: what is tested, and how."""

from functools import cache

import streamlit as st

from composcope.datasets.built_in import built_in
from composcope.evaluation.evaluation import Evaluation
from composcope.figures.chart import Chart
from composcope.naming import namer_for, own_parts
from composcope.paths import app_root
from composcope.sections import verdict
from composcope.sections.explanations import parts_picture
from composcope.serving.cache import cached_on_fit
from composcope.ui.shell import controls, studies
from composcope.ui.widgets import display, text

WAY_IN = "white house"
STEPS = {
    "linearity": "**1. Linearity.** Does some mix of dimensions follow some mix of attributes, more closely than when "
    "the rows are shuffled?",
    "additivity": "**2. Additivity.** Learn a vector for each attribute from the other combinations. Does their sum "
    "land on the one that was left out?",
}


def what_is_tested(result: Evaluation) -> None:
    is_first_visit = studies.current_key() == studies.DEFAULT_STUDY
    left, middle, *right = st.columns([4, 4, 3] if is_first_visit else [3, 2])
    with left, st.container(key="typical_example"):
        example = cached_on_fit(result, "typical example", verdict.typical_example)
        text.quote(example.text, example.detail, is_failure=False, image=result.study.thumbnails([example.id])[0])
    if (worst := cached_on_fit(result, "worst example", verdict.worst_example)) is not None:
        with middle, st.container(key="worst_example", gap=None):
            text.quote(worst.text, worst.detail, image=result.study.thumbnails([worst.id])[0])
            if st.button("See why it fails", type="tertiary", icon=":material/arrow_forward:"):
                _open_failure(studies.current_key(), worst.id, result.run.residual_models[0])
    if is_first_visit:
        with right[0], st.container(key="way_in", gap=None):
            equation, picture = _white_house()
            display.chart(picture, key="white_house")
            if st.button(equation, type="tertiary", key="open_white_house", help="From the built-in study Phrases"):
                studies.choose("phrases")
                _open_failure("phrases", WAY_IN, "tuned")


def _open_failure(study: str, entity_id: str, default_model: str) -> None:
    controls.choose_residuals(study, None if default_model == "tuned" else "tuned")
    st.session_state["entity"] = entity_id
    st.switch_page("pages/Failures.py")


@cache
def _white_house() -> tuple[str, Chart]:
    study = built_in("phrases")
    entity = list(study.ids).index(WAY_IN)
    explanation = namer_for(study).explain(entity)
    picture = parts_picture(WAY_IN, study.embeddings[entity], *own_parts(study, entity), explanation.name, height=105)
    return explanation.equation, picture


def two_steps() -> None:
    st.subheader("The two steps", anchor=False)
    for column, (name, question) in zip(st.columns(2, border=True), STEPS.items(), strict=True):
        column.markdown(question)
        column.image(str(app_root() / "assets" / f"{name}.svg"), width="stretch")
