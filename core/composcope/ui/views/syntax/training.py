"""Choose trees and a teacher, and start or resume a syntax run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError, decimal
from composcope.features import MODELS, PARSING
from composcope.progress import Progress
from composcope.serving.autosave import RUN, AutosavedWork
from composcope.training.syntax import figures, summary
from composcope.training.syntax.result import (
    SyntaxEvaluation,
    built_in_dependencies,
    built_in_result,
    read_result,
    write_result,
)
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import (
    DEFAULT_PARSER,
    NAMED,
    OPTIONAL,
    TUNED,
    Schedule,
    Selection,
    rates_listed,
    title,
)
from composcope.training.syntax.sources import named_trees, read_trees, trees_in
from composcope.training.syntax.teachers import EncoderTeacher
from composcope.training.syntax.trees import EXAMPLE, Treebank
from composcope.ui.views.data.encode import MODEL_HELP
from composcope.ui.views.runs import BUILT_IN, Runs
from composcope.ui.widgets import display, forms, text

OWN = "My own sentences or trees"
FAST, AS_PUBLISHED, SEARCH = "Fast models only", "Also networks, as published", "Also networks, tuned"
KIND = "syntax"

Loader = Callable[[Progress], Treebank]


def syntax_runs() -> Runs[SyntaxEvaluation]:
    loaders: dict[str, Callable[[], SyntaxEvaluation]] = {
        "dependencies": built_in_dependencies,
        BUILT_IN: built_in_result,
    }
    built_in = {key: (f"Built in: {summary.run_title(load())}", load) for key, load in loaders.items()}
    return Runs(KIND, lambda item: item.read(RUN, read_result), built_in)


@dataclass(eq=False)
class SyntaxWork(AutosavedWork[SyntaxEvaluation]):
    prepare: Callable[[Progress], SyntaxRun]
    from_saved: bool
    run: SyntaxRun | None = None  # set once the trees are read

    def __call__(self, progress: Progress) -> SyntaxEvaluation:
        resume = self.from_saved or self.run is not None  # a cancelled run continues from its own checkpoints
        progress("Reading the trees", 0, 1)
        self.run = self.prepare(progress)
        result = self.run.run(progress, resume=resume, with_nodes=True)
        return self.finish(result, KIND, summary.run_title(result), RUN, partial(write_result, result))


def watch(runs: Runs[SyntaxEvaluation]) -> None:
    """Show the progress of a running training, with its learning curves so far."""

    def curves() -> None:
        work = runs.latest_work
        if isinstance(work, SyntaxWork) and (run := work.run) and any(fit.curve for fit in run.fits.values()):
            figure = figures.learning_curves(run.fits, run.scale)
            display.chart(figure, "The run so far. The dotted line is the bag-of-words ridge.", key="live_curves")

    runs.watch(curves)


def chooser(runs: Runs[SyntaxEvaluation]) -> None:
    """Draw the form, and start a training when its button is clicked."""
    text.say_if_off(MODELS)
    titles = {name: key for key, name in NAMED.items()}
    left, right = st.columns(2)
    key = titles.get(left.selectbox("Trees", [*titles, OWN], **forms.draft("syntax_trees")))
    hint = f"{MODEL_HELP} Add `,pooling=cls` for BERT's CLS."
    name = right.text_input("Teacher", help=hint, **forms.draft_with_default("syntax_form_teacher", DEFAULT_MODEL))
    try:
        source, token, load = _own_trees() if key is None else (NAMED[key], key, _named_trees(key))
        selection, schedule, resume = _settings()
        teacher = EncoderTeacher(name)
    except InputError as problem:
        runs.clear_errors()
        text.error(problem)
        return
    inputs = source, token, name, selection, schedule, resume
    runs.clear_errors(unless_inputs=inputs)
    needs = [key] if key == "treebank" else []
    if not forms.consent_button(needs, "Train", key="train_syntax", disabled=load is None) or load is None:
        return

    def prepare(progress: Progress) -> SyntaxRun:
        return SyntaxRun.on(load(progress), source, teacher, selection, schedule)

    runs.start(inputs, SyntaxWork(prepare, resume, title=f"{teacher.label} on {source}"))


def _named_trees(key: str) -> Loader:
    return lambda progress: named_trees(key, download=True, progress=progress)


def _own_trees() -> tuple[str, str, Loader | None]:
    """Draw the inputs for the user's trees. Return their name, a token that changes with them, and their loader."""
    hint = f"Plain sentences, each on one line; CoNLL-U; or Penn-style brackets, as in {EXAMPLE}."
    left, right = st.columns(2)
    with left:
        source, token = forms.file_input("A file of sentences or trees", hint, key="trees")
    pasted = right.text_area("Or paste them", help=hint, height=120, **forms.draft("pasted_trees"))
    with right:
        text.say_if_off(PARSING)
        options = forms.draft_with_default("syntax_form_parser", DEFAULT_PARSER)
        parser = st.text_input("spaCy pipeline, for plain sentences", disabled=PARSING.is_off, **options).strip()
    if source is not None:
        if pasted.strip():
            right.caption("The file is used, and this text is not.")
        return source.name, f"{parser}:{token}", partial(read_trees, source, parser)
    is_usable = pasted.strip() and not st.session_state.get("trees_path", "").strip()
    return (
        "Pasted text",
        f"{parser}:{pasted}",
        partial(trees_in, pasted, "The pasted text", parser) if is_usable else None,
    )


def _count(label: str, minimum: int, maximum: int, name: str, default: int) -> int:
    return st.number_input(label, minimum, maximum, **forms.draft_with_default(f"syntax_form_{name}", default))


def _settings() -> tuple[Selection, Schedule, bool]:
    captions = [
        "The controls, Child weights and Tree ridge.",
        "The paper's rate and one seed. A few minutes.",
        "Validation picks rate and length; three seeds. Much longer.",
    ]
    efforts = [FAST, AS_PUBLISHED, SEARCH]
    effort = st.radio(
        "Models", efforts, captions=captions, horizontal=True, **forms.draft_with_default("syntax_effort", FAST)
    )
    with st.expander("More settings"):
        with st.container(horizontal=True):
            hint = "A tagged word has height 2, and each bracket or relation above it adds 1."
            heights = st.multiselect(
                "Heights",
                range(3, 16),
                help=hint,
                width=220,
                **forms.draft_with_default("syntax_heights", list(Selection.heights)),
            )
            rules = _count("Commonest rules", 1, 10_000, "most_rules", Selection.rules)
            train = _count("Training phrases", 10, 100_000, "train", Selection.train)
            validation = _count("Validation phrases", 5, 10_000, "validation", Selection.validation)
            test = _count("Test phrases", 5, 10_000, "test", Selection.test)
            seed = _count("Seed", 0, 2**31 - 1, "seed", Selection.seed)
        schedule, resume = (Schedule(networks=()), True) if effort == FAST else _schedule(is_tuned=effort == SEARCH)
    return Selection(tuple(sorted(heights)), rules, train, validation, test, seed), schedule, resume


def _schedule(*, is_tuned: bool) -> tuple[Schedule, bool]:
    """Draw the networks' settings, which are separate for tuned runs. Also return whether to resume."""
    defaults, prefix = (TUNED, "tuned_") if is_tuned else (Schedule(), "")
    networks = st.multiselect(
        "Networks", OPTIONAL, format_func=title, **forms.draft_with_default("networks", list(defaults.networks))
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        listed = forms.draft_with_default(f"syntax_form_{prefix}rates", ", ".join(map(decimal, defaults.tried_rates)))
        rates = st.text_input("Learning rates", help="The validation part chooses among several.", width=240, **listed)
        epochs = _count("Epochs", 1, 1000, f"{prefix}epochs", defaults.epochs)
        patience = _count("Patience (0 is off)", 0, 1000, f"{prefix}patience", defaults.patience)
        seeds = _count("Seeds", 1, 10, f"{prefix}seeds", defaults.seeds)
        batch = _count("Batch", 1, 10_000, "batch", defaults.batch)
        resume = st.toggle("Resume a saved run", **forms.draft_with_default("syntax_resume", True))
    return Schedule(
        tuple(networks), epochs, defaults.learning_rate, batch, rates_listed(rates), patience, seeds
    ), resume
