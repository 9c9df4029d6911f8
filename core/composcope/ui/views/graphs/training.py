"""Choose a graph and a model, and start or resume the training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import streamlit as st

from composcope.errors import InputError
from composcope.features import MODELS
from composcope.progress import Progress
from composcope.serving.autosave import RUN, AutosavedWork
from composcope.settings import whole_numbers
from composcope.training.graphs import summary
from composcope.training.graphs.names import MODEL_NAMES, NAMED, Model
from composcope.training.graphs.run import GraphTraining, built_in_training, read_run, simulated_settings, write_run
from composcope.training.graphs.settings import suited_to
from composcope.training.graphs.sources import Loaded, named_graph
from composcope.ui.views.graphs.own_files import own_files
from composcope.ui.views.runs import BUILT_IN, Runs
from composcope.ui.widgets import forms, text

OWN = "My own triples or ratings"
KIND = "graphs"


@cache
def _built_in() -> GraphTraining:
    return built_in_training().run()


def graph_runs() -> Runs[GraphTraining]:
    built_in = {BUILT_IN: (f"Built in: {summary.full_title(_built_in())}", _built_in)}
    return Runs(KIND, lambda item: item.read(RUN, read_run), built_in)


@dataclass(eq=False)
class GraphWork(AutosavedWork[GraphTraining]):
    prepare: Callable[[Progress], GraphTraining]
    from_snapshots: bool
    training: GraphTraining | None = None  # set once the graph is read, and reused after a cancellation

    def __call__(self, progress: Progress) -> GraphTraining:
        if self.training is None:
            progress("Reading the graph", 0, 1)
            self.training = self.prepare(progress)
        result = self.training.run(progress, resume=self.from_snapshots)
        return self.finish(result, KIND, summary.full_title(result), RUN, partial(write_run, result))


def unfinished(runs: Runs[GraphTraining]) -> GraphTraining | None:
    """Return the running or cancelled training, if it has a snapshot to show."""
    training = work.training if isinstance(work := runs.latest_work, GraphWork) else None
    return training if training is not None and training.snapshots else None


def chooser(runs: Runs[GraphTraining]) -> None:
    """Draw the form, and start a training when its button is clicked."""
    if text.closed_in_class("Training"):
        return
    text.say_if_off(MODELS)
    titles = {title: key for key, title in NAMED.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = titles.get(st.selectbox("Graph", [*titles, OWN], **forms.draft("graph")))
        model: Model = st.selectbox(
            "Model",
            ("distmult", "transe"),
            format_func=MODEL_NAMES.__getitem__,
            width=140,
            **forms.draft("graph_model"),
        )
        changes, epochs, from_snapshots = _settings(is_quick=key == "simulated")
        if key == "simulated":
            is_started = st.button("Train", icon=":material/play_arrow:", key="train_graph")
    own: Loaded | None = None
    vectors = None
    try:
        if key is None:
            own = own_files()
        elif key == "wn18rr":
            hint = "A file, or a name from gensim's downloader. Without them there is nothing to correlate with."
            vectors = st.text_input("Word vectors", help=hint, **forms.draft("graph_vectors")).strip()
        changes["snapshots"] = whole_numbers("snapshots", epochs)
    except InputError as problem:
        runs.clear_errors()
        text.error(problem)
        return
    inputs = key, own, vectors, model, changes, from_snapshots
    runs.clear_errors(unless_inputs=inputs)
    if key != "simulated":
        is_started = forms.consent_button([key] if key else [], "Train", key="train_graph", disabled=not (key or own))
    if not is_started or not (key or own):
        return

    def prepare(progress: Progress) -> GraphTraining:
        graph, described = own or named_graph(str(key), download=True, vectors=vectors, progress=progress)
        settings = simulated_settings(model, **changes) if key == "simulated" else suited_to(graph, model, **changes)
        return GraphTraining(graph, described, settings)

    title = f"{MODEL_NAMES[model]} on {own[0].name if own else NAMED[str(key)]}"
    runs.start(inputs, GraphWork(prepare, from_snapshots, title=title))


def _settings(*, is_quick: bool) -> tuple[dict[str, Any], str, bool]:
    """Draw the settings. Return the changes to the defaults, the snapshot epochs as typed, and whether to resume."""

    def optional(key: str) -> dict[str, Any]:
        return {"value": None, "placeholder": "Default", **forms.draft(f"graph_form_{key}")}

    changes: dict[str, Any] = {"epochs": st.number_input("Epochs", 1, 1000, width=140, **optional("epochs"))}
    with st.popover("More"):
        changes["loss"] = st.radio("Loss", ["softmax", "margin"], horizontal=True, **forms.draft("graph_loss"))
        changes["dimensions"] = st.number_input("Dimensions", 1, 1024, **optional("dimensions"))
        changes["learning_rate"] = st.number_input("Learning rate", 1e-5, 1e6, format="%g", **optional("rate"))
        changes["seed"] = st.number_input("Seed", 0, 2**31 - 1, **forms.draft("graph_seed"))
        hint = "Default, or a list such as 1, 5, 20"
        epochs = st.text_input("Snapshots at epochs", placeholder=hint, **forms.draft("graph_snapshots"))
        reuse = st.toggle(
            "Resume from saved snapshots", **forms.draft_with_default(f"graph_reuse_{is_quick}", not is_quick)
        )
    return changes, epochs, reuse
