import streamlit as st

from composcope.training.graphs import summary
from composcope.ui import page
from composcope.ui.views.graphs import results, training
from composcope.ui.widgets import text

page.start("Graphs", "Do attributes emerge in a graph that never saw them?")
runs = training.graph_runs()
opening = st.container()
with st.container(border=True):
    training.chooser(runs)


def while_running() -> None:
    if (run := training.unfinished(runs)) is not None:
        text.answer(summary.answer(run))
        results.charts(run)


def when_cancelled() -> None:
    if (run := training.unfinished(runs)) is not None:
        with opening:
            text.answer(f"Stopped after epoch {len(run.history) - 1} of {run.settings.epochs}. {summary.answer(run)}")
        results.outcome(run)


if not runs.watch(while_running, when_cancelled):
    shown = runs.pick()[1]
    with opening:
        text.answer(summary.answer(shown))
    results.outcome(shown)
with st.expander("How this is computed"):
    st.markdown(
        "Each rating is a triple of user, rating and item. TransE scores a triple by $-\\lVert h + r - t \\rVert$ and "
        "DistMult by $\\sum_i h_i r_i t_i$; training raises true triples above corrupted ones. Attributes stay out. "
        "Each snapshot then goes through the CCA of the Linearity page, with 99 shuffles. Until the last "
        "epoch, held-out quality is measured on a sample. Snapshots are saved, so training with the same settings "
        "resumes a run."
    )
