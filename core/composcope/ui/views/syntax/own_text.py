"""Scoring a typed sentence or a pasted tree."""

import streamlit as st

from composcope.analysis.arrays import Array
from composcope.errors import InputError, counted, name_some
from composcope.features import PARSING
from composcope.progress import Progress
from composcope.serving.tasks import Task
from composcope.training.syntax import pasted, summary
from composcope.training.syntax.parsing import can_parse
from composcope.training.syntax.result import SyntaxEvaluation
from composcope.training.syntax.sources import form_of
from composcope.training.syntax.teachers import EncoderTeacher
from composcope.training.syntax.trees import Tree
from composcope.ui.views.syntax.results import draw_tree
from composcope.ui.widgets import display, forms, text

SAMPLE_SENTENCE = "The two rivals finally buried the hatchet."  # not among those that the stored run saw
SAMPLE_TREE = "(S (NP (DT the) (NN singer)) (VP (VBD kicked) (NP (DT the) (NN bucket))))"


def scorer(shown: SyntaxEvaluation, key: str) -> None:
    left, right = st.columns([2, 3])
    with left:
        sample = SAMPLE_SENTENCE if can_parse() else SAMPLE_TREE
        label = "A sentence, or a tree in brackets or CoNLL-U"
        written = st.text_area(label, height=120, **forms.starting_at("own_tree", sample))
        is_asked = st.button("Score", icon=":material/play_arrow:", key="score_tree")
        try:
            result = pasted.result_for(written, shown)
            if form_of(written) != "sentences" or PARSING.is_off:  # parsing takes seconds, so it waits for the click
                pasted.one_tree(written)
        except InputError as problem:
            text.error(problem)
            return
        kind = "relations" if result.has_dependencies else "rules"
        whose = "this run" if result is shown else f"the stored run for {kind}, {summary.run_title(result)}"
        st.caption(text.literal(f"The modules are those of {whose}. Scoring loads the teacher, to encode each span."))

    def score(progress: Progress) -> tuple[Tree, Array]:
        tree = pasted.one_tree(written, result.parser, progress)
        return tree, pasted.node_scores(result, tree, EncoderTeacher(result.teacher), progress)

    if is_asked:
        st.session_state["scored_tree"] = (key, written), Task(score)
    asked, scoring = st.session_state.get("scored_tree", (None, None))
    with right:
        if asked != (key, written) or (scored := display.watch(scoring, key="scored_tree")) is None:
            return
        draw_tree(*scored, key="own_tree_chart")
    if unseen := pasted.unseen_rules(result, scored[0]):
        were = counted(len(unseen), "module was", "modules were")
        left.warning(text.literal(f"{were} not trained: {name_some(unseen, 8)}. The error may be higher there."))
