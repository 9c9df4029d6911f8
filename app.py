"""The Overview page."""

import streamlit as st

from composcope.evaluation.evaluation import Evaluation
from composcope.features import FEATURES
from composcope.sections import additivity, linearity, variance, verdict
from composcope.serving.cache import cached_on_result
from composcope.study.questions import own_contrast, own_splits
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.views import overview, questions
from composcope.ui.widgets import display, text, warnings

view = page.start("Overview", "Is the whole the sum of its parts?")


def headline(result: Evaluation) -> None:
    text.answer(cached_on_result(result, "overall", verdict.answer))
    overview.what_is_tested(result)
    text.verdict(result.verdict)
    first, second, third = st.columns([6, 5, 5])
    with first:
        figure = cached_on_result(result, "correlations", linearity.correlations, 260)
        display.chart(figure, "Step 1. Blue above orange is a relation that shuffling destroys.", key="correlations")
    if result.is_testable:
        with second:
            reading = "Step 2. The further the line from the bars, the less chance explains."
            display.chart(cached_on_result(result, "histogram", additivity.histogram, "cosine"), reading, key="cosine")
        with third:
            reading = "Further right is better. Beating a shuffle is a low bar; these are higher."
            display.chart(cached_on_result(result, "ladder", additivity.ladder, "r2", True), reading, key="baselines")
    if len(result.variance):
        left, right = st.columns([2, 3], vertical_alignment="center")
        left.subheader("Which columns count?", anchor=False)
        left.markdown(text.literal(cached_on_result(result, "variance answer", variance.answer)))
        with right:
            display.chart(
                cached_on_result(result, "variance", variance.shares_chart, True),
                variance.BRIEF_READING,
                key="variance",
            )


if own_contrast(view.study):
    st.subheader("Is the change one direction?", anchor=False)
    questions.contrast(view.result(with_shuffles=False))
    st.subheader("Is each text the sum of its pair and its side?", anchor=False)
elif view.study.captions is not None:
    questions.captions(view.result(with_shuffles=False))
    st.subheader("Is each image the sum of its attributes?", anchor=False)
elif own_splits(view.study):
    questions.split_answer(view.result(with_shuffles=False))
    page.link("Additivity", "See each test set beside its baselines")
    st.subheader("With all the rows in the fit", anchor=False)
warnings.offer_standardising(view.result())
view.live(headline)
text.say_if_off(*FEATURES)
warnings.others(view.result())
with st.container(horizontal=True):
    page.link("Composition", "Compare ways to combine the parts")
    page.link("Failures", "Look for idioms", study="phrases")
    page.link("Composition", "Test word order", study="who")
text.glossary("What the terms mean", verdict.TERMS)

overview.two_steps()
st.subheader("Try another study", anchor=False)
studies.buttons("overview")
page.link("Data", "Bring your own embeddings")
