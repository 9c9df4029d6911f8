"""Running the papers' experiments from the Paper page."""

import pandas as pd
import streamlit as st

from composcope.datasets.word_vectors import GOOGLE_NEWS, vectors_at_hand
from composcope.errors import counted
from composcope.reproduce import EXPERIMENTS, Experiment, Row
from composcope.reproduce.comparison import shown, tally
from composcope.reproduce.published import PAPERS, exhibits_of
from composcope.reproduce.registry import VECTORS
from composcope.ui.views.paper import exhibits, runs
from composcope.ui.widgets import consent, display, text
from composcope.ui.widgets.forms import kept

LEGEND = "✓ agrees to within one in the last printed digit · ≠ differs · ≈ rests on random shuffles · (1) is a note"


def sections() -> dict[str | None, str]:
    """A title for each experiment that a paper reports, and for what no run covers."""
    keys = dict.fromkeys(each.experiment for held in PAPERS.values() for each in held if each.experiment)
    titles: dict[str | None, str] = {
        key: EXPERIMENTS[key].title if key in EXPERIMENTS else key.capitalize() for key in keys
    }
    return titles | {None: "Other models"}


def summary(measured: dict[str | None, dict[str, Row]]) -> str:
    held = [each for paper in PAPERS.values() for each in paper]
    published = len({(each.experiment, value.name) for each in held for value in each.values if value.printed})
    opening = f"Here are {counted(published, 'value')} from the two papers, as published."
    results = [
        "{} of {} for {}".format(*tally(exhibits_of(key), rows), experiment.title)
        for key, experiment in EXPERIMENTS.items()
        if (rows := measured.get(key))
    ]
    if not results:
        return f"{opening} Run an experiment to set your own values beside them."
    return f"{opening} Results that agree when measured, shuffles aside: {', '.join(results)}."


def section(key: str | None) -> dict[str, Row]:
    """Returns the measured values that it shows, by name."""
    papers = [title for title, held in PAPERS.items() if any(each.experiment == key for each in held)]
    st.caption(text.literal(f"Published in: {'; '.join(papers)}."))
    if key in EXPERIMENTS:
        _controls(EXPERIMENTS[key])
    elif key is not None:
        st.info("This experiment has no run here, so only its published values are shown.")
    run = None if key is None else runs.shown(key)
    measured = {row.name: row for row in run.rows} if run else {}
    if measured:
        st.caption(LEGEND)
    for exhibit in exhibits_of(key):
        exhibits.exhibit(exhibit, measured, run.options if run else {})
    placed = {value.name for exhibit in exhibits_of(key) for value in exhibit.values}
    if further := [(row.name, shown(row.measured), row.note) for row in measured.values() if row.name not in placed]:
        with st.expander(f"{counted(len(further), 'measured value')} that the paper does not print"):
            display.table(pd.DataFrame(further, columns=["Name", "Measured", "Note"]), wide=("Note",))
    return measured


def _controls(experiment: Experiment) -> None:
    if text.closed_in_class("Running an experiment"):
        return
    key = experiment.key
    left, right = st.columns(2)
    with right:
        st.caption(f"{text.literal(experiment.about)} In a terminal: `composcope reproduce {key}`")
        entered = {
            option.name: st.text_input(
                option.name.capitalize(), help=option.help, placeholder="Default", **kept(f"{key}_{option.name}")
            ).strip()
            for option in experiment.options
        }
    options = {name: value for name, value in entered.items() if value}
    if VECTORS in experiment.options and VECTORS.name not in options and (found := vectors_at_hand()) is not None:
        options[VECTORS.name] = str(found)  # so that the result names them
    lacks_vectors = VECTORS in experiment.options and VECTORS.name not in options
    with left:
        is_off = runs.is_running(key) or lacks_vectors
        if consent.consent_button(experiment.needs, "Run", key=f"run_{key}", disabled=is_off):
            runs.start(experiment, options)
            st.rerun()
        if lacks_vectors:
            st.caption(f"No word vectors are on this computer. Under **Vectors**, name a file, or `{GOOGLE_NEWS}`.")
