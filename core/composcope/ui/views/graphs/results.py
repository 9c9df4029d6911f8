"""Show one graph run, whether or not it has finished."""

import streamlit as st

from composcope.analysis.attributes import AttributeRows
from composcope.errors import InputError
from composcope.evaluation.run import require_enough
from composcope.figures import style
from composcope.sweeps.plan import snapshot_plan
from composcope.training.graphs import summary
from composcope.training.graphs.run import GraphTraining
from composcope.ui.shell import studies
from composcope.ui.views.compare import sweeps
from composcope.ui.widgets import display, text


def charts(training: GraphTraining) -> None:
    history, last = training.history, training.settings.epochs
    quality = "rmse" if "rmse" in history[0] else "hits10"
    first, second, third = st.columns(3)
    with first:
        figure = summary.by_epoch(history, "loss", "Training loss", style.NEUTRAL, last)
        display.chart(figure, "Lower means true triples outscore corrupted ones.", key="loss")
    with second:
        figure = summary.by_epoch(history, quality, f"Held-out {summary.QUALITY_NAMES[quality]}", style.HELD_OUT, last)
        caption = "Error of the expected rating" if quality == "rmse" else "True tails in the top ten"
        display.chart(figure, f"{caption}, on unseen triples.", key="quality")
    if training.described is None:
        return
    early = training.early_epoch  # first, since a running job may add a snapshot at any moment
    by_epoch = {epoch: training.linearity(epoch) for epoch in training.snapshots}
    with third:
        display.chart(
            summary.emergence(by_epoch, last), "Above the band, attributes show in the vectors.", key="emergence"
        )
    left, right = st.columns([1, 2])
    with left:
        figure = summary.early_and_late(by_epoch, early, max(by_epoch))
        display.chart(
            figure,
            "An early and a late snapshot. Each component above the band is a relation that the model has learned.",
            key="early_late",
        )
    with right:
        display.table(summary.snapshot_table(training))


def outcome(training: GraphTraining) -> None:
    st.caption(text.literal(summary.inputs(training)))
    charts(training)
    _links_to_other_pages(training)
    text.notes(training.notes)


def _links_to_other_pages(training: GraphTraining) -> None:
    """Offer to open a snapshot as the current study, or to compare all snapshots."""
    if training.described is None:
        return
    try:
        require_enough(entities := training.described.entities, AttributeRows.standardised(entities.matrix))
    except InputError as problem:
        st.caption(text.message(f"The other pages cannot test whether these attributes add up. {problem}"))
        return
    epochs, additive = list(training.snapshots), training.described.additive
    with st.container(horizontal=True, vertical_alignment="bottom"):
        epoch = st.selectbox("Snapshot", epochs[::-1], format_func="Epoch {}".format, width=150)
        kinds = " and ".join(dict.fromkeys(name.partition("=")[0] for name in additive))
        is_additive = bool(additive) and st.toggle(f"Only {kinds}", True, help="Few enough attributes to add up.")
        if st.button("Open as the current study", icon=":material/open_in_new:"):
            studies.adopt(training.study(epoch, additive=is_additive))
            st.switch_page("app.py")
        if st.button("Compare all snapshots", icon=":material/compare_arrows:"):
            sweeps.show(
                snapshot_plan(training.title, {each: training.study(each, additive=is_additive) for each in epochs})
            )
            st.switch_page("pages/Compare.py")
