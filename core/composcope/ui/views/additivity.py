"""The harder comparisons of the Additivity page."""

import numpy as np
import pandas as pd
import streamlit as st

from composcope.analysis import descriptions
from composcope.errors import InputError, counted
from composcope.evaluation.baselines import SCORES
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import score_name
from composcope.export.summary import predictor_table
from composcope.figures import baselines
from composcope.serving.cache import once
from composcope.ui.widgets import display, text

MOST_PAIRS = 200


def _best_first(result: Evaluation) -> pd.DataFrame:
    return predictor_table(result.baselines[::-1], result.settings.k)


@st.fragment
def against_baselines(result: Evaluation) -> None:
    st.subheader("Is it better than something simpler?", anchor=False)
    k = result.settings.k
    left, right = st.columns(2)
    with right:
        key = st.segmented_control(
            "Score", SCORES, default="r2", required=True, format_func=lambda key: score_name(key, k)
        )
        display.table(once(result, "best first", _best_first))
    with left:
        reading = (
            "Higher up is better. Lines are 95% intervals from the same resampled rows. "
            "The control is ridge on random word vectors: what word overlap alone achieves."
        )
        display.chart(once(result, "ladder", baselines.ladder, key), reading, key="baselines")


@st.fragment
def harder_split(result: Evaluation) -> None:
    design, names = result.run.design, result.study.attribute_names
    if not design.is_binary:
        return
    st.subheader("What if two attributes were never seen together?", anchor=False)
    shown = descriptions.commonest(design.attributes.matrix, MOST_PAIRS)
    together = np.triu(descriptions.co_occurrence(design.attributes.matrix[:, shown]), 1)
    places = sorted(zip(*together.nonzero(), strict=True), key=lambda place: -together[place])[:MOST_PAIRS]
    pairs = {f"{names[shown[i]]} + {names[shown[j]]}": (names[shown[i]], names[shown[j]]) for i, j in places}
    left, right = st.columns(2)
    pair = left.selectbox("Hold out every row that has", list(pairs))
    try:
        scores = once(result, "hold out", Evaluation.hold_out, *pairs[pair]) if pair else None
    except InputError as problem:
        text.error(problem)
        return
    if scores is not None:
        tested, trained = scores[["test_rows", "training_rows"]].iloc[0]
        left.caption(
            f"{counted(tested, 'row')} predicted from {trained:,} others, none with both attributes. "
            "Leaving out one row at a time is easier, since its neighbours show the pair."
        )
        with right:
            display.table(predictor_table(scores.sort_values("r2", ascending=False), result.settings.k))
