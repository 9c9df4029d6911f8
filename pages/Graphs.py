import streamlit as st

from composcope.export import graph_summary
from composcope.figures import graphs as figures
from composcope.figures import style
from composcope.ui import graphs, page, text, widgets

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
        text.answer(graph_summary.answer(training))
    quality = "rmse" if "rmse" in history[0] else "hits10"
    first, second, third = st.columns(3)
    with first:
        figure = figures.by_epoch(history, "loss", "Training loss", style.NEUTRAL, last)
        widgets.chart(figure, "Lower means true triples outscore corrupted ones.", key="loss")
    with second:
        figure = figures.by_epoch(
            history, quality, f"Held-out {graph_summary.QUALITY_NAMES[quality]}", style.HELD_OUT, last
        )
        reading = "Error of the expected rating" if quality == "rmse" else "True tails in the top ten"
        widgets.chart(figure, f"{reading}, on unseen triples.", key="quality")
    if training.described is None:
        return
    by_epoch = {epoch: training.linearity(epoch) for epoch in training.snapshots}
    with third:
        widgets.chart(
            figures.emergence(by_epoch, last), "Above the band, attributes show in the vectors.", key="emergence"
        )
    left, right = st.columns([1, 2])
    with left:
        figure = figures.early_and_late(by_epoch, training.early_epoch, max(by_epoch))
        widgets.chart(
            figure, "Early against late: each component above the band is one thing learned.", key="early_late"
        )
    with right:
        widgets.table(graph_summary.snapshot_table(training))


def outcome() -> None:
    training = session.training
    if training is None or not training.snapshots:
        return
    with opening:
        text.answer(graph_summary.answer(training))
    charts(with_answer=False)
    graphs.onward(training)
    facts = " ".join(training.described.study.provenance.values()) if training.described else "none"
    st.caption(text.literal(f"{len(training.graph.triples):,} triples, split 90/10. Attributes: {facts}"))
    st.caption("The study and settings in the sidebar play no part here.")
    text.notes(training.notes)


if session.task is None:
    outcome()
else:
    widgets.watch(session.task, key="graph", while_running=charts, when_ended=outcome)
with st.expander("How this is computed"):
    st.markdown(
        "Each rating is a triple of user, rating and item. TransE scores a triple by $-\\lVert h + r - t \\rVert$ and "
        "DistMult by $\\sum_i h_i r_i t_i$; training raises true triples above corrupted ones. Attributes stay out. "
        "Each snapshot then goes through the CCA of the Linearity page, with 99 shuffles. Until the last "
        "epoch, held-out quality is measured on a sample. Snapshots are saved, so the same choices resume a run."
    )
