"""Choosing trees and a teacher, and starting or resuming a syntax run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import uuid4

import streamlit as st

from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError
from composcope.progress import Progress
from composcope.serving.tasks import Task
from composcope.training.syntax import figures
from composcope.training.syntax.result import SyntaxEvaluation
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import NAMED, OPTIONAL, Schedule, Selection, title
from composcope.training.syntax.sources import named_trees
from composcope.training.syntax.stored import built_in_result
from composcope.training.syntax.teachers import EncoderTeacher
from composcope.training.syntax.trees import EXAMPLE, Tree, parse_trees, read_trees
from composcope.ui.views.data.encode import MODEL_HELP
from composcope.ui.widgets import consent, display, forms, text

OWN = "My own trees"
MOST_RESULTS = 8

Loader = Callable[[Progress], list[Tree]]


@dataclass
class SyntaxSession:
    """One viewer's results, by a key that widgets can use, and the run in hand."""

    results: dict[str, SyntaxEvaluation] = field(default_factory=lambda: {"stored": built_in_result()})
    task: Task[SyntaxEvaluation] | None = None
    run: SyntaxRun | None = None


def session() -> SyntaxSession:
    """Takes in a run that has just finished, and shows it."""
    own: SyntaxSession = st.session_state.setdefault("syntax_session", SyntaxSession())
    if own.task is not None and own.task.value is not None:
        stored, *earlier = own.results.items()
        st.session_state["syntax_shown"] = key = uuid4().hex
        own.results, own.task = dict([stored, *earlier[2 - MOST_RESULTS :], (key, own.task.value)]), None
    return own


def shown(own: SyntaxSession) -> tuple[str, SyntaxEvaluation]:
    def label(key: str) -> str:
        return f"{list(own.results).index(key) + 1}. {own.results[key].teacher_label} on {own.results[key].source}"

    key = "stored"
    if len(own.results) > 1:
        key = st.selectbox("Run", list(own.results), format_func=label, key="syntax_shown", persist_state="session")
    return key, own.results[key]


def watch(own: SyntaxSession) -> None:
    def curves() -> None:
        if own.run is not None and any(fit.curve for fit in own.run.fits.values()):
            figure = figures.learning_curves(own.run.fits, own.run.scale)
            display.chart(figure, "The run so far. The dotted line is the bag-of-words ridge.", key="live_curves")

    if own.task is not None and display.watch(own.task, key="syntax", while_running=curves) is not None:
        st.rerun()


def chooser(own: SyntaxSession) -> None:
    titles = {name: key for key, name in NAMED.items()}
    left, right = st.columns(2)
    key = titles.get(left.selectbox("Trees", [*titles, OWN], key="syntax_trees"))
    name = right.text_input("Teacher", DEFAULT_MODEL, help=f"{MODEL_HELP} Add `,pooling=cls` for BERT's CLS.")
    try:
        source, load = _own_trees() if key is None else (NAMED[key], _named_trees(key))
        selection, schedule, resume = _settings()
        teacher = EncoderTeacher(name)
    except InputError as problem:
        text.error(problem)
        return
    needs = [key] if key == "treebank" else []
    if not consent.consent_button(needs, "Train", key="train_syntax", disabled=load is None) or load is None:
        return
    if (earlier := own.task) is not None:
        earlier.cancel()

    def work(progress: Progress) -> SyntaxEvaluation:
        progress("Reading the trees", 0, 1)
        if earlier is not None:
            earlier.wait(600)  # it saves what this run may resume
        own.run = run = SyntaxRun(load(progress), source, teacher, selection, schedule)
        return run.run(progress, resume=resume, with_nodes=True)

    own.run = None
    own.task = Task(work)


def _named_trees(key: str) -> Loader:
    return lambda progress: named_trees(key, download=True, progress=progress)


def _own_trees() -> tuple[str, Loader | None]:
    left, right = st.columns(2)
    with left:
        source, _ = forms.file_input("A file of trees", f"In Penn-style brackets, as in {EXAMPLE}.", key="trees")
    pasted = right.text_area("Or paste them", placeholder=EXAMPLE, height=150, key="pasted_trees")
    if source is not None:
        return source.name, lambda _: read_trees(source)
    return "Pasted trees", (lambda _: parse_trees(pasted, "The pasted text")) if pasted.strip() else None


def _settings() -> tuple[Selection, Schedule, bool]:
    hint = "These need PyTorch and take minutes. The controls, Child weights and Tree ridge are always fitted."
    networks = st.multiselect("Networks", OPTIONAL, Schedule.networks, format_func=title, help=hint, key="networks")
    with st.expander("More settings"):
        with st.container(horizontal=True):
            heights = st.multiselect("Heights", range(3, 16), Selection.heights, help="A tagged word has height 2.")
            rules = st.number_input("Commonest rules", 1, 10_000, Selection.rules)
            train = st.number_input("Training phrases", 10, 100_000, Selection.train)
            validation = st.number_input("Validation phrases", 5, 10_000, Selection.validation)
            test = st.number_input("Test phrases", 5, 10_000, Selection.test)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            epochs = st.number_input("Epochs", 1, 1000, Schedule.epochs)
            rate = st.number_input("Learning rate", 1e-8, 10.0, Schedule.learning_rate, step=1e-5, format="%g")
            batch = st.number_input("Batch", 1, 10_000, Schedule.batch)
            seed = st.number_input("Seed", 0, 2**31 - 1, key="syntax_seed")
            resume = st.toggle("Resume a saved run", True)
    selection = Selection(tuple(sorted(heights)), rules, train, validation, test, seed)
    return selection, Schedule(tuple(networks), epochs, rate, batch), resume
