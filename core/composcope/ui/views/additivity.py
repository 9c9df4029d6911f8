"""The harder comparisons of the Additivity page."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from composcope.analysis import attributes
from composcope.errors import InputError, pluralise
from composcope.evaluation.baselines import SCORES, WORDS
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import score_name
from composcope.sections import additivity, variance
from composcope.sections.additivity import baseline_table, composable_table, predictor_table
from composcope.sections.variance import shares_table, variance_table
from composcope.serving.cache import cached_on_fit, cached_on_result
from composcope.ui.shell import controls, studies
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft

MAX_PAIRS = 200


def _best_first(result: Evaluation) -> pd.DataFrame:
    return baseline_table(result)[::-1]


def _composable(result: Evaluation) -> pd.DataFrame | None:
    scores = result.composable
    return None if scores is None else composable_table(result, scores)[::-1]


@st.fragment
def against_baselines(result: Evaluation) -> None:
    st.subheader("Is it better than something simpler?", anchor=False)
    left, right = st.columns(2)
    with left:
        reading = "Further right is better. Lines are 95% intervals from the same resampled rows."
        if WORDS in result.comparison.names:
            reading += " Random word vectors show what the overlap of words alone achieves."
        display.chart(cached_on_result(result, "ladder", additivity.ladder, "r2", True), reading, key="main_baselines")
    with right:
        display.table(cached_on_result(result, "main table", additivity.main_table))
    with st.expander("Every predictor and score"):
        _every_score(result)
    if (composable := cached_on_result(result, "composable", _composable)) is not None:
        left, right = st.columns(2)
        left.markdown(
            "**Over the rows that can be composed.** Many rows have an attribute that the other rows do not "
            "determine, such as a word that occurs once. No sum can predict those, so these scores leave them out."
        )
        with right:
            display.table(composable)


def _every_score(result: Evaluation) -> None:
    name = partial(score_name, k=result.settings.k)
    left, right = st.columns(2)
    with right:
        key = st.segmented_control("Score", SCORES, default="r2", required=True, format_func=name, **draft("score"))
        display.table(cached_on_result(result, "best first", _best_first))
    with left:
        display.chart(
            cached_on_result(result, "ladder", additivity.ladder, key), "Higher up is better.", key="baselines"
        )


def which_columns_count(result: Evaluation) -> None:
    st.subheader("Which columns count, and do their pairs?", anchor=False)
    st.markdown(text.literal(cached_on_result(result, "variance answer", variance.answer)))
    if len(table := cached_on_fit(result, "variance table", variance_table)):
        left, right = st.columns(2)
        with left:
            display.chart(cached_on_fit(result, "variance", variance.shares_chart), variance.READING, key="variance")
        with right:
            display.table(table)
    if result.verdict[-1].answer != "yes":  # the sentence above reports a yes
        text.verdict(result.verdict[-1:])
    if len(set(result.study.attribute_columns)) > 1:  # this refits the study for each column, so only when opened
        title = "Held-out R² with each column alone, and without it"
        if (by_column := st.expander(title, key="by_column", on_change="rerun")).open:
            with by_column:
                display.table(cached_on_fit(result, "shares table", shares_table))


def hold_out_pair(result: Evaluation) -> None:
    design, names = result.design, result.study.attribute_names
    if not design.is_binary:
        st.caption("This study has attributes that are numbers, so no row has or lacks a pair of them.")
        return
    shown = attributes.commonest(design.attributes.matrix, MAX_PAIRS)
    together = np.triu(attributes.co_occurrence(design.attributes.matrix[:, shown]), 1)
    places = sorted(zip(*together.nonzero(), strict=True), key=lambda place: -together[place])[:MAX_PAIRS]
    scope, offered = studies.current_key(), [(names[shown[i]], names[shown[j]]) for i, j in places]
    earlier = controls.current_tests(scope, result.study).get("hold_out")  # stays on offer if a filter hides it
    pairs = {" + ".join(each): each for each in [*offered, earlier] if each}
    left, right = st.columns(2)
    pair = left.selectbox("Hold out every row that has", list(pairs), **draft(f"hold_out:{scope}"))
    controls.ask(scope, hold_out=pairs.get(pair, ()))
    try:
        scores = cached_on_result(result, "hold out", Evaluation.hold_out, *pairs[pair]) if pair else None
    except InputError as problem:
        text.error(problem)
        return
    if scores is not None:
        tested, trained = scores[["test_rows", "training_rows"]].iloc[0]
        left.caption(
            f"{pluralise(tested, 'row')} predicted from {trained:,} others, none with both attributes."
            + " Leaving out one row at a time is easier, since its neighbours show the pair." * bool(tested > 1)
        )
        with right:
            display.table(predictor_table(scores.sort_values("r2", ascending=False), result.settings.k))
