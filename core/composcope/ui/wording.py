"""The entity view's experiments on the words of a text."""

import streamlit as st

from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError
from composcope.export.summary import number
from composcope.result import Result, run_of
from composcope.rewording import score_wording
from composcope.ui import text


def explore(result: Result, entity: int, key: str) -> None:
    if not st.toggle("Which words cause the miss? (loads the encoder)", key="try_wording"):
        return
    model = result.study.provenance.get("encoder") or st.text_input("The model that made these vectors", DEFAULT_MODEL)
    original = result.study.labels[entity]
    edited = st.text_input("Edit the text to score it again", original, key=f"wording:{key}:{entity}")
    try:
        with st.spinner("Encoding…"):
            found = score_wording(result, entity, edited, lambda texts: encode(model, texts).vectors)
    except InputError as problem:
        text.error(problem)
        return
    text.shaded_words(found.words)
    residuals = run_of(result).residuals
    was = f" (originally {number(residuals.cosine[entity])} and {number(residuals.squared_error[entity])})"
    st.caption(
        f"Cosine {number(found.cosine)} and squared error {number(found.squared_error)}{was * (edited != original)}. "
        "Removing a red word shrinks the miss; removing a blue one grows it."
    )
