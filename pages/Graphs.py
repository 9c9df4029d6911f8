import streamlit as st

from composcope.figures import style
from composcope.training.graphs import figures, summary
from composcope.ui import page
from composcope.ui.views import graphs
from composcope.ui.widgets import display, text

page.start("Graphs", "Do attributes emerge in a graph that never saw them?")
opening = st.container()
with st.container(border=True):
    graphs.chooser()
session = graphs.session()


def charts(*, with_answer: bool = True) -> None:
    training = session.training
    if training is None or not training.snapshots:
        return
    history, last = training.history, training.settings.epochs
    if with_answer:
        text.answer(summary.answer(training))
    quality = "rmse" if "rmse" in history[0] else "hits10"
    first, second, third = st.columns(3)
    with first:
        figure = figures.by_epoch(history, "loss", "Training loss", style.NEUTRAL, last)
        display.chart(figure, "Lower means true triples outscore corrupted ones.", key="loss")
    with second:
        figure = figures.by_epoch(history, quality, f"Held-out {summary.QUALITY_NAMES[quality]}", style.HELD_OUT, last)
        reading = "Error of the expected rating" if quality == "rmse" else "True tails in the top ten"
        display.chart(figure, f"{reading}, on unseen triples.", key="quality")
    if training.described is None:
        return
    by_epoch = {epoch: training.linearity(epoch) for epoch in training.snapshots}
    with third:
        display.chart(
            figures.emergence(by_epoch, last), "Above the band, attributes show in the vectors.", key="emergence"
        )
    left, right = st.columns([1, 2])
    with left:
        figure = figures.early_and_late(by_epoch, training.early_epoch, max(by_epoch))
        display.chart(
            figure, "Early against late: each component above the band is one thing learned.", key="early_late"
        )
    with right:
        display.table(summary.snapshot_table(training))


def outcome() -> None:
    training = session.training
    if training is None or not training.snapshots:
        return
    with opening:
        text.answer(summary.answer(training))
    charts(with_answer=False)
    graphs.onward(training)
    facts = " ".join(training.described.entities.provenance.values()) if training.described else "none"
    st.caption(text.literal(f"{len(training.graph.triples):,} triples, split 90/10. Attributes: {facts}"))
    st.caption("The study and settings in the sidebar play no part here.")
    text.notes(training.notes)


if session.task is None:
    outcome()
else:
    display.watch(session.task, key="graph", while_running=charts, when_ended=outcome)
with st.expander("How this is computed"):
    st.markdown(
        "Each rating is a triple of user, rating and item. TransE scores a triple by $-\\lVert h + r - t \\rVert$ and "
        "DistMult by $\\sum_i h_i r_i t_i$; training raises true triples above corrupted ones. Attributes stay out. "
        "Each snapshot then goes through the CCA of the Linearity page, with 99 shuffles. Until the last "
        "epoch, held-out quality is measured on a sample. Snapshots are saved, so the same choices resume a run."
    )
