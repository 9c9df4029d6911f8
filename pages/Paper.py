import streamlit as st

from composcope.ui import page
from composcope.ui.views.paper import experiments
from composcope.ui.widgets import text

page.start("Paper", "Do the papers' numbers come out again?")
headline = st.container()  # filled last, since a run may finish while the page is drawn

sections = experiments.sections()
for key, tab in zip(sections, st.tabs(list(sections.values()), key="experiment"), strict=True):
    with tab:
        experiments.section(key)
with headline:
    text.answer(experiments.summary())
