"""Draw the tabs of the Syntax page for one result."""

from collections.abc import Iterator

import streamlit as st

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names, pluralise
from composcope.export.writers import csv_bytes
from composcope.features import PARSING
from composcope.progress import Progress
from composcope.reproduce.published import SYNTAX
from composcope.training.syntax import figures, pasted, summary
from composcope.training.syntax.result import SyntaxEvaluation
from composcope.training.syntax.settings import title
from composcope.training.syntax.sources import can_parse, form_of
from composcope.training.syntax.teachers import EncoderTeacher
from composcope.training.syntax.trees import Tree
from composcope.ui.views.runs import Runs
from composcope.ui.widgets import display, forms, text, work

MAX_RULES, MIN_PHRASES = 15, 3
TREE_CAPTION = (
    "Blue nodes match the teacher's vector for their span, and red ones are no better than guessing. "
    "Single words (squares) are given."
)
SAMPLE_SENTENCE = "The two rivals finally buried the hatchet."  # not among those that the stored run saw
SAMPLE_TREE = "(S (NP (DT the) (NN singer)) (VP (VBD kicked) (NP (DT the) (NN bucket))))"


def models(result: SyntaxEvaluation) -> None:
    left, right = st.columns([3, 2])
    with left:
        caption = "Further left is better. Blue uses the true trees, orange wrong ones, grey none."
        display.chart(figures.ladder(result), caption, key="syntax_ladder")
    with right:
        st.markdown(f"**Is it the syntax?** {title(result.best_tree)} minus each rival:")
        display.table(summary.gaps(result))
        st.caption(
            "Below 0, the tree model is better on the same phrases. The last three are Tree ridge with its trees "
            "removed or swapped, so only the gaps to those three show what tags and trees add."
        )
    if not (seeds := summary.seed_table(result)).empty:
        st.caption("Each network at the rate and epochs that validation chose, with its test errors over the seeds.")
        display.table(seeds, height="content")


def teachers(result: SyntaxEvaluation, runs: Runs[SyntaxEvaluation]) -> None:
    """Compare the teachers of all runs with the paper's, and list this run's models."""
    keys, problems = tuple(runs.titles()), []

    def readable() -> Iterator[SyntaxEvaluation]:
        for key in keys:
            try:
                yield runs.load(key)
            except InputError as problem:
                problems.append(problem)

    published: dict[str, dict[str, float]] = {}
    for value in SYNTAX[0].values:
        published.setdefault(value.row, {})[value.name.rpartition(".")[2]] = float(value.printed)
    table, damaged = forms.session_cached(
        "syntax_teachers", keys, lambda: (summary.teacher_table(readable(), published), problems)
    )
    # A table's toolbar lies above it, so each tab opens with text, or the toolbar would cover the tabs.
    st.caption(
        "Test errors of each run, above the paper's best validation errors on the Penn Treebank. "
        "The last three columns are controls."
    )
    display.table(table)
    for problem in damaged:
        text.error(problem)
    st.caption("Every model of this run. Score is the test error; R² is the share of the test variance explained.")
    display.table(summary.model_table(result), height="content")


def curves(result: SyntaxEvaluation) -> None:
    if not any(fit.curve for fit in result.fits.values()):
        st.info("This run trained no network, and the other models have no epochs.")
        return
    part = st.segmented_control(
        "Part",
        ["Validation", "Training"],
        required=True,
        label_visibility="collapsed",
        **forms.draft_with_default("syntax_part", "Validation"),
    )
    figure = figures.learning_curves(result.fits, result.scale, is_training=part == "Training")
    caption = {
        "Validation": "The lowest point picks each network's epoch. The dotted line is the bag-of-words ridge.",
        "Training": "A training error far below the validation error means that the phrases were memorised.",
    }
    display.chart(figure.update_layout(height=320), caption[str(part)], key="syntax_curves")


def rules(result: SyntaxEvaluation) -> None:
    table, kind = summary.rule_table(result), "relation" if result.has_dependencies else "rule"
    common = table[table["phrases"] >= MIN_PHRASES].head(MAX_RULES)
    caption = (
        f"The mean error of the test phrases that use a {kind}: the worst {len(common)} of {len(table)} {kind}s, "
        f"among those in {MIN_PHRASES} phrases or more."
    )
    display.chart(figures.by_rule(common, result.explained), caption, key="syntax_rules")


def generalising(result: SyntaxEvaluation) -> None:
    """Show how well the modules carry over to deeper trees and to other words."""
    left, right = st.columns(2)
    with left:
        st.markdown("**Do modules carry over to deeper trees?**")
        caption = "Trees right of the dashed line are deeper than any in training."
        has_deeper = bool(result.deeper_heights)
        display.chart(figures.by_height(result), caption if has_deeper else "No deeper tree was found.", key="heights")
    with right:
        st.markdown("**Does the determiner-noun module suit other first words?**")
        if result.transfer:
            caption = "One Linear module, fitted to pairs such as “the dog” and tested on other nouns. Lower is better."
            display.chart(figures.transfer(summary.transfer_table(result)), caption, key="transfer")
        else:
            st.info("This needs more pairs of a determiner and a noun than these trees hold.")


@st.fragment
def worst_phrases(result: SyntaxEvaluation, key: str) -> None:
    table, state = summary.residuals(result), f"phrase:{key}"
    left, right = st.columns(2)
    with left:
        with st.container(horizontal=True, vertical_alignment="center"):  # above, to keep the toolbar off the tabs
            st.download_button(
                "Export",
                lambda: csv_bytes(table),
                "phrases.csv",
                "text/csv",
                icon=":material/download:",
                on_click="ignore",
            )
            st.caption(f"{title(result.explained)} on {len(table):,} test phrases, worst first. Click one.")
        shown = table[["text", "score"]].set_axis(["Phrase", "Error"], axis=1)
        display.selectable_table(
            shown,
            table["id"],
            lambda chosen: st.session_state.update({state: chosen}),
            key=f"phrases:{key}",
            height=318,
            column_config={"Error": st.column_config.NumberColumn(format="%.3f", width=60)},
        )
    with right:
        position = table.index[table["id"] == st.session_state.get(state, table["id"].iloc[0])][0]
        draw_tree(result.test[position], result.node_scores(position), key="syntax_tree")


def draw_tree(tree: Tree, scores: Array, *, key: str) -> None:
    heads = "" if tree.head is None else " Each node joins a head (thick line) to one dependent."
    caption = f"Error {scores[0]:.3f} at the top. {TREE_CAPTION}{heads}"
    display.chart(figures.coloured_tree(tree, scores), caption, key=key)


def scorer(shown: SyntaxEvaluation, key: str) -> None:
    """Score a sentence or a tree that the user types, with the trained modules."""
    left, right = st.columns([2, 3])
    with left:
        sample = SAMPLE_SENTENCE if can_parse() else SAMPLE_TREE
        label = "A sentence, or a tree in brackets or CoNLL-U"
        typed = st.text_area(label, height=120, **forms.draft_with_default("own_tree", sample))
        is_asked = st.button("Score", icon=":material/play_arrow:", key="score_tree")
        try:
            result = pasted.result_for(typed, shown)
            if form_of(typed) != "sentences" or PARSING.is_off:  # parsing takes seconds, so it waits for the click
                pasted.one_tree(typed)
        except InputError as problem:
            text.error(problem)
            return
        kind = "relations" if result.has_dependencies else "rules"
        source = "this run" if result is shown else f"the stored run for {kind}, {summary.run_title(result)}"
        st.caption(text.literal(f"The modules are those of {source}. Scoring loads the teacher, to encode each span."))

    def score(progress: Progress) -> tuple[Tree, Array]:
        tree = pasted.one_tree(typed, result.parser, progress)
        return tree, pasted.node_scores(result, tree, EncoderTeacher(result.teacher), progress)

    if is_asked:
        work.start("scored_tree", (key, typed), score)
    with right:
        if (scored := work.outcome("scored_tree", (key, typed))) is None:
            return
        draw_tree(*scored, key="own_tree_chart")
    if unseen := pasted.unseen_rules(result, scored[0]):
        were = pluralise(len(unseen), "module was", "modules were")
        left.warning(text.literal(f"{were} not trained: {format_names(unseen, 8)}. The error may be higher there."))
