"""Running the papers' experiments from the Paper page."""

import pandas as pd
import streamlit as st

from composcope.datasets.word_vectors import GOOGLE_NEWS, vectors_at_hand
from composcope.errors import counted
from composcope.reproduce import Experiment
from composcope.reproduce.comparison import shown
from composcope.reproduce.labels import in_words
from composcope.reproduce.published import PAPERS, exhibits_of
from composcope.reproduce.registry import VECTORS
from composcope.ui.views.paper import exhibits, runs
from composcope.ui.views.paper.runs import InView
from composcope.ui.widgets import consent, display, text
from composcope.ui.widgets.forms import kept


def section(experiment: Experiment, *, is_open: bool) -> InView | None:
    """Returns the run that it shows. Charts are slow to draw, so only the open tab has them."""
    key = experiment.key
    papers = [title for title, held in PAPERS.items() if any(each.experiment == key for each in held)]
    st.caption(text.literal(f"Published in: {'; '.join(papers)}."))
    _controls(experiment)
    view = runs.shown(key)
    if view is not None:
        st.caption(exhibits.LEGEND)
    for exhibit in exhibits_of(key):
        exhibits.exhibit(exhibit, view, with_figures=is_open)
    placed = {value.name for exhibit in exhibits_of(key) for value in exhibit.values}
    if view is not None and (further := [row for row in view.run.rows if row.name not in placed]):
        with st.expander(f"{counted(len(further), f'{view.heading.lower()} value')} that the paper does not print"):
            lines = [(in_words(key, row), shown(row.measured), row.note) for row in further]
            display.table(pd.DataFrame(lines, columns=["What", view.heading, "Note"]), wide=("Note",))
    return view


def _controls(experiment: Experiment) -> None:
    if text.closed_in_class("Running an experiment"):
        return
    key = experiment.key
    left, right = st.columns(2)
    with right:
        st.caption(f"{text.literal(experiment.about)} In a terminal: `composcope reproduce {key}`")
        entered = {
            option.name: st.text_input(
                option.title or option.name.capitalize(),
                help=option.help,
                placeholder="Default",
                **kept(f"{key}_{option.name}"),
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
