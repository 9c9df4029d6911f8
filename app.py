"""The Overview page."""

import streamlit as st

from composcope.export import answers
from composcope.export.summary import describe_size
from composcope.figures import additivity, linearity
from composcope.paths import app_root
from composcope.result import Result, run_of
from composcope.ui import page, studies, text, widgets

view = page.start("Overview", "Is the whole the sum of its parts?")


def headline(result: Result) -> None:
    text.answer(f"{result.study.name}: {describe_size(result)}.")
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("1. Are attributes and embeddings related?", anchor=False)
        st.markdown(text.literal(answers.linearity(result)))
        figure = linearity.correlations(result.linearity, height=260)
        widgets.chart(figure, "Blue above orange is a relation that shuffling destroys.", key="correlations")
    with right:
        st.subheader("2. Do the attributes add up?", anchor=False)
        st.markdown(text.literal(answers.additivity(result)))
        if run_of(result).scorer is not None:
            figure = additivity.histogram(result, "cosine")
            widgets.chart(figure, "The further the line is from the bars, the less chance explains.", key="cosine")


view.live(headline)
text.notes(view.result().warnings)
page.link("Failures", "See where the sum fails")

st.subheader("The two steps", anchor=False)
st.image(str(app_root() / "assets" / "two-steps.svg"), width="stretch")
st.subheader("Try another study", anchor=False)
studies.buttons("overview")
page.link("Data", "Bring your own embeddings")
