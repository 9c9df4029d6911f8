"""The way from an exhibit to the page that draws its like. Each says what it opens."""

import streamlit as st

from composcope.datasets.public import is_at_hand
from composcope.datasets.public_studies import PAPERS_MODEL, PUBLIC_STUDIES, STATIC, public_study
from composcope.datasets.titles import TITLES
from composcope.datasets.word_vectors import vectors_at_hand
from composcope.reproduce.exhibit import Exhibit
from composcope.serving.policy import policy
from composcope.serving.tasks import Task
from composcope.study import Study
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.widgets import display

TABS = "experiment"
STAND_INS = {"sgd": "requests", "morpholex": "words"}  # the built-in study that is most like each data set
ELSEWHERE = {  # short, since a phone cuts a link's label
    "Graphs": "Try it on Graphs (not this run)",
    "Syntax": "Try it on Syntax (not this run)",
    "Compare": "Try it on Compare (not these results)",
    "Overview": "See Overview (your current study)",
}


def way_on(exhibit: Exhibit, options: dict[str, str]) -> None:
    """`options` are those of the run that is shown, so that the study has its vectors."""
    if exhibit.page is None:
        return
    if exhibit.study is None:
        page.link(exhibit.page, ELSEWHERE[exhibit.page])
        return
    about = PUBLIC_STUDIES[exhibit.study]
    vectors = options.get("vectors", "").removeprefix(STATIC) or vectors_at_hand()
    if not policy().trusts_visitors or not (policy().can_encode() if about.data == "sgd" else vectors):
        stand_in = STAND_INS[about.data]
        label = f"Not the paper's data: try it on {TITLES[stand_in]}"
        page.link(exhibit.page, label, study=stand_in)
        return
    _open(exhibit.study, PAPERS_MODEL if about.data == "sgd" else f"{STATIC}{vectors}", exhibit.page)


def forget_on_arrival() -> None:
    """Someone who left while a study was built is not sent on when they come back."""
    # A widget's value is dropped when its page is left, so the tabs' key tells an arrival from a rerun.
    if TABS not in st.session_state:
        st.session_state.pop("exploring", None)


def _open(key: str, encoder: str, destination: str) -> None:
    about, state, place = PUBLIC_STUDIES[key], st.session_state, f"explore_{key}_{destination}"
    label = f"{'Open' if is_at_hand(about.data) else 'Download and open'} {about.title} on the {destination} page"
    if st.button(label, key=place, icon=":material/arrow_forward:", type="tertiary"):
        state["exploring"] = place, Task(lambda progress: public_study(key, encoder, download=True, progress=progress))
    if state.get("exploring", ("",))[0] != place:
        return
    task: Task[Study] = state["exploring"][1]
    if (study := display.watch(task, key=place)) is not None:
        del state["exploring"]
        studies.adopt(study, is_public=True)
        st.switch_page(f"pages/{destination}.py")
