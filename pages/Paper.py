import streamlit as st

from composcope.reproduce import EXPERIMENTS
from composcope.ui import page
from composcope.ui.views.paper import experiments, results
from composcope.ui.widgets import text

page.start("Paper", "Do the papers' numbers come out again?")
headline = st.container()  # filled last, since a run may finish while the page is drawn

results.forget_on_arrival()
state, titles, views = st.session_state, [each.title for each in EXPERIMENTS.values()], {}
state[results.TABS] = opened = state.setdefault("paper_tab", experiments.first_tab())
tabs = st.tabs(titles, key=results.TABS, on_change=lambda: state.update(paper_tab=state[results.TABS]))
for experiment, tab in zip(EXPERIMENTS.values(), tabs, strict=True):
    with tab:
        if (view := experiments.section(experiment, is_open=experiment.title == opened)) is not None:
            views[experiment.key] = view
with headline:
    text.answer(experiments.agreement_sentence(views))
    if views:
        st.html(experiments.agreement_table(views))
