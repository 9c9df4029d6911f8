"""Choosing trees and a teacher, and starting or resuming a syntax run."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError
from composcope.features import MODELS
from composcope.progress import Progress
from composcope.training.syntax import figures, summary
from composcope.training.syntax.result import SyntaxEvaluation
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import NAMED, OPTIONAL, Schedule, Selection, title
from composcope.training.syntax.sources import named_trees
from composcope.training.syntax.stored import built_in_result, read_result, write_result
from composcope.training.syntax.teachers import EncoderTeacher
from composcope.training.syntax.trees import EXAMPLE, Tree, parse_trees, read_trees
from composcope.ui.views.data.encode import MODEL_HELP
from composcope.ui.views.runs import Kind, Runs, starting_at
from composcope.ui.widgets import consent, display, forms, text

OWN = "My own trees"
SYNTAX = Kind("syntax", built_in_result, summary.run_title, write_result, read_result)

Loader = Callable[[Progress], list[Tree]]


@dataclass
class SyntaxWork:
    """`run` appears once the trees are read."""

    prepare: Callable[[Progress], SyntaxRun]
    from_saved: bool
    run: SyntaxRun | None = None

    def __call__(self, progress: Progress, is_resumed: bool) -> SyntaxEvaluation:
        progress("Reading the trees", 0, 1)
        self.run = self.prepare(progress)
        return self.run.run(progress, resume=self.from_saved or is_resumed, with_nodes=True)


def watch(runs: Runs[SyntaxEvaluation]) -> None:
    def curves() -> None:
        work = runs.attempt and runs.attempt.work
        if isinstance(work, SyntaxWork) and (run := work.run) and any(fit.curve for fit in run.fits.values()):
            figure = figures.learning_curves(run.fits, run.scale)
            display.chart(figure, "The run so far. The dotted line is the bag-of-words ridge.", key="live_curves")

    runs.watch(curves)


def chooser(runs: Runs[SyntaxEvaluation]) -> None:
    text.say_if_off(MODELS)
    titles = {name: key for key, name in NAMED.items()}
    left, right = st.columns(2)
    key = titles.get(left.selectbox("Trees", [*titles, OWN], **forms.kept("syntax_trees")))
    hint = f"{MODEL_HELP} Add `,pooling=cls` for BERT's CLS."
    name = right.text_input("Teacher", help=hint, **starting_at("syntax_form_teacher", DEFAULT_MODEL))
    try:
        source, token, load = _own_trees() if key is None else (NAMED[key], key, _named_trees(key))
        selection, schedule, resume = _settings()
        teacher = EncoderTeacher(name)
    except InputError as problem:
        runs.note_inputs(None)
        text.error(problem)
        return
    inputs = source, token, name, selection, schedule, resume
    runs.note_inputs(inputs)
    needs = [key] if key == "treebank" else []
    if consent.consent_button(needs, "Train", key="train_syntax", disabled=load is None) and load is not None:
        work = SyntaxWork(lambda progress: SyntaxRun(load(progress), source, teacher, selection, schedule), resume)
        runs.start(f"{teacher.label} on {source}", inputs, work)


def _named_trees(key: str) -> Loader:
    return lambda progress: named_trees(key, download=True, progress=progress)


def _own_trees() -> tuple[str, str, Loader | None]:
    """Their name, a token that changes when they do, and the means to read them."""
    left, right = st.columns(2)
    with left:
        source, token = forms.file_input("A file of trees", f"In Penn-style brackets, as in {EXAMPLE}.", key="trees")
    pasted = right.text_area("Or paste them", placeholder=EXAMPLE, height=150, **forms.kept("pasted_trees"))
    if source is not None:
        if pasted.strip():
            right.caption("The file is used, and this text is not.")
        return source.name, token, lambda _: read_trees(source)
    is_usable = pasted.strip() and not st.session_state.get("trees_path", "").strip()
    return "Pasted trees", pasted, (lambda _: parse_trees(pasted, "The pasted text")) if is_usable else None


def _settings() -> tuple[Selection, Schedule, bool]:
    def count(label: str, least: int, most: int, name: str, default: int) -> int:
        return st.number_input(label, least, most, **starting_at(f"syntax_form_{name}", default))

    hint = "These need PyTorch and take minutes. The controls, Child weights and Tree ridge are always fitted."
    networks = st.multiselect(
        "Networks", OPTIONAL, format_func=title, help=hint, **starting_at("networks", list(Schedule.networks))
    )
    with st.expander("More settings"):
        with st.container(horizontal=True):
            hint = "A tagged word has height 2."
            heights = st.multiselect(
                "Heights", range(3, 16), help=hint, **starting_at("syntax_heights", list(Selection.heights))
            )
            rules = count("Commonest rules", 1, 10_000, "most_rules", Selection.rules)
            train = count("Training phrases", 10, 100_000, "train", Selection.train)
            validation = count("Validation phrases", 5, 10_000, "validation", Selection.validation)
            test = count("Test phrases", 5, 10_000, "test", Selection.test)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            epochs = count("Epochs", 1, 1000, "epochs", Schedule.epochs)
            usual = starting_at("syntax_rate", Schedule.learning_rate)
            rate = st.number_input("Learning rate", 1e-8, 10.0, step=1e-5, format="%.8f", **usual)
            batch = count("Batch", 1, 10_000, "batch", Schedule.batch)
            seed = count("Seed", 0, 2**31 - 1, "seed", Selection.seed)
            resume = st.toggle("Resume a saved run", **starting_at("syntax_resume", True))
    selection = Selection(tuple(sorted(heights)), rules, train, validation, test, seed)
    return selection, Schedule(tuple(networks), epochs, rate, batch), resume
