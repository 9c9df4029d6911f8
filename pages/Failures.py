import streamlit as st

from composcope.paths import app_root
from composcope.sections import failures
from composcope.sections.failures import ABOUT_THE_MODEL
from composcope.serving.cache import cached_on_fit
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.shell.annotations import annotations_of
from composcope.ui.views import questions
from composcope.ui.views.failures import derived, entity, explorer, patterns
from composcope.ui.widgets import text

view = page.start("Failures", "Where does the sum fail, and why?")
st.html(app_root() / "assets" / "failures.css")
marks = annotations_of(studies.current_key())
entity.close_if_missing(view.whole)
opening = st.empty()
with st.container():  # always there, so that the tabs below keep their place
    derived.banner(view, marks)
result = view.result(with_shuffles=False)
with opening:
    text.answer(cached_on_fit(result, "failures", failures.answer) if result.residual_model else result.untestable)
if result.residual_model is None:
    st.caption("Entities can still be compared by how far they lie from the mean of their group.")
    patterns.against_column(result)
    st.stop()
explorer.model_picker(result, studies.current_key())

tabs = {
    "Entities": lambda: explorer.entities(result, marks, view.key),
    "Combinations": lambda: patterns.combinations(result, marks, view.key),
    "Shared misses": lambda: patterns.clusters(result, marks, view.key),
    "Attributes and pairs": lambda: patterns.attributes(result),
    "Against my column": lambda: patterns.against_column(result),
    "Flagged": lambda: patterns.flagged(result, marks, view.whole, view.key),
}
if result.design.sizes.max() == result.misses.design.sizes.max() == 1:  # it would repeat the entities
    del tabs["Combinations"]
if split := questions.chosen_split(result):
    tabs["Across the split"] = lambda: patterns.split_misses(result, split, view.key)
for tab, draw in zip(st.tabs(list(tabs), key="failures_tab", on_change="rerun"), tabs.values(), strict=True):
    if tab.open:
        with tab:
            draw()

st.markdown(ABOUT_THE_MODEL)
text.glossary("What the causes mean", failures.FAILURE_TERMS)
