import streamlit as st

from composcope.ui import page
from composcope.ui.views.paper import experiments, exploring
from composcope.ui.widgets import text

page.start("Paper", "Do the papers' numbers come out again?")
headline = st.container()  # filled last, since a run may finish while the page is drawn

sections = experiments.sections()
exploring.forget_on_arrival()
state, titles, measured = st.session_state, list(sections.values()), {}
state[exploring.TABS] = state.get("paper_tab", titles[0])
tabs = st.tabs(titles, key=exploring.TABS, on_change=lambda: state.update(paper_tab=state[exploring.TABS]))
for key, tab in zip(sections, tabs, strict=True):
    with tab:
        measured[key] = experiments.section(key)
with headline:
    text.answer(experiments.summary(measured))
