"""Choosing a graph and a model, and starting or resuming its training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import streamlit as st

from composcope.errors import InputError
from composcope.progress import Progress
from composcope.readers.columns.choices import Choices
from composcope.serving.tasks import Task
from composcope.study.settings import whole_numbers
from composcope.sweeps.jobs import snapshot_plan
from composcope.training.graphs.names import MODEL_NAMES, NAMED, Model
from composcope.training.graphs.run import GraphTraining, built_in_training, simulated_settings
from composcope.training.graphs.settings import suited_to
from composcope.training.graphs.sources import Loaded, named_graph, own_graph
from composcope.ui.shell import studies
from composcope.ui.views.compare import sweeps
from composcope.ui.widgets import consent, forms, text

OWN = "My own triples or ratings"


@dataclass
class GraphSession:
    """One viewer's run. `training` appears once the graph is read."""

    task: Task[None] | None = None
    training: GraphTraining | None = None


@cache
def _built_in() -> GraphTraining:
    return built_in_training().run()


def session() -> GraphSession:
    return st.session_state.setdefault("graph_session", GraphSession(training=_built_in()))


def chooser() -> None:
    if text.closed_in_class("Training"):
        return
    titles = {title: key for key, title in NAMED.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = titles.get(st.selectbox("Graph", [*titles, OWN], key="graph"))
        model: Model = st.selectbox("Model", ("distmult", "transe"), format_func=MODEL_NAMES.__getitem__, width=140)
        changes: dict[str, Any] = {"epochs": st.number_input("Epochs", 1, 1000, None, placeholder="Default", width=140)}
        with st.popover("More"):
            changes["loss"] = st.radio("Loss", ["softmax", "margin"], horizontal=True)
            changes["dimensions"] = st.number_input("Dimensions", 1, 1024, None, placeholder="Default")
            changes["learning_rate"] = st.number_input(
                "Learning rate", 1e-5, 1e6, None, format="%g", placeholder="Default"
            )
            changes["seed"] = st.number_input("Seed", 0, 2**31 - 1, key="graph_seed")
            chosen = st.text_input("Snapshots at epochs", placeholder="Default, or a list such as 1, 5, 20")
            resume = st.toggle("Resume from saved snapshots", key != "simulated")
        if key == "simulated":
            is_started = st.button("Train", icon=":material/play_arrow:", key="train_graph")
    try:
        changes["snapshots"] = whole_numbers("snapshots", chosen)
        load = _own_loader() if key is None else _named_loader(key)
    except InputError as problem:
        text.error(problem)
        return
    if key != "simulated":
        is_started = consent.consent_button([key] if key else [], "Train", key="train_graph", disabled=load is None)
    if not is_started or load is None:
        return
    if (earlier := session().task) is not None:
        earlier.cancel()
    started = st.session_state["graph_session"] = GraphSession()

    def work(progress: Progress) -> None:
        progress("Reading the graph", 0, 1)
        graph, described = load(progress)
        settings = simulated_settings(model, **changes) if key == "simulated" else suited_to(graph, model, **changes)
        started.training = GraphTraining(graph, described, settings)
        started.training.run(progress, resume=resume)

    started.task = Task(work)


def _named_loader(key: str) -> Callable[[Progress], Loaded]:
    hint = "A file, or a name from gensim's downloader. Without them there is nothing to correlate with."
    vectors = st.text_input("Word vectors", help=hint).strip() if key == "wn18rr" else None
    return lambda progress: named_graph(key, download=True, vectors=vectors, progress=progress)


def _own_loader() -> Callable[[Progress], Loaded] | None:
    left, right = st.columns(2)
    with left:
        triples, _ = forms.file_input(
            "Triples or ratings", "Head, relation, tail; or user, item, rating.", key="triples"
        )
    with right:
        labels, _ = forms.file_input("Attributes", "With an id column. They never enter training.", key="graph_labels")
    if triples is None:
        return None
    return lambda _: own_graph(triples, labels, Choices())


def onward(training: GraphTraining) -> None:
    """The ways from a run to the other pages."""
    if training.described is None:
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
