import streamlit as st

from composcope.export import answers, glossary
from composcope.export.composition import ABOUT_THE_MODEL
from composcope.paths import app_root
from composcope.serving.cache import once_for_any_k
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.shell.marks import marks_of
from composcope.ui.views.failures import against, entity, explorer, found, model, patterns
from composcope.ui.widgets import text

view = page.start("Failures", "Where does the sum fail, and why?")
st.html(app_root() / "assets" / "failures.css")
marks = marks_of(studies.current_key())
entity.forget_if_foreign(view.whole)
opening = st.empty()
with st.container():  # always there, so that the tabs below keep their place
    found.banner(view, marks)
result = view.result(with_shuffles=False)
with opening:
    text.answer(
        once_for_any_k(result, "failures", answers.failures) if result.run.residual_model else result.run.untestable
    )
if result.run.residual_model is None:
    st.stop()
model.picker(result, studies.current_key())

tabs = {
    "Entities": lambda: explorer.entities(result, marks, view.key),
    "Combinations": lambda: patterns.combinations(result, marks, view.key),
    "Shared misses": lambda: patterns.clusters(result, marks, view.key),
    "Attributes and pairs": lambda: patterns.attributes(result),
    "Against my column": lambda: against.draw(result),
    "Flagged": lambda: patterns.flagged(result, marks, view.whole, view.key),
}
for tab, draw in zip(st.tabs(list(tabs), key="failures_tab", on_change="rerun"), tabs.values(), strict=True):
    if tab.open:
        with tab:
            draw()

st.markdown(ABOUT_THE_MODEL)
text.glossary("What the causes mean", glossary.FAILURE_TERMS)
