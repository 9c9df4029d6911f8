"""Whether the vectors carry word order, for studies in which two columns share a vocabulary."""

import streamlit as st

from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.order import swappable
from composcope.export import order
from composcope.export.display import number
from composcope.figures.order import READING, agreement
from composcope.serving.cache import once
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import kept

MOST_PAIRS = 50
NO_SHARED_WORDS = (
    "Word order cannot be tested in this study. That needs two columns that share their words, and texts that also "
    "occur with those words swapped, as “the dog chased the cat” and “the cat chased the dog” do."
)


@st.fragment
def draw(result: Evaluation) -> None:
    st.subheader("Do the vectors know who does what?", anchor=False)
    if not (choices := once(result, "swappable", lambda each: swappable(each.study))):
        st.markdown(NO_SHARED_WORDS)
        return
    columns = choices[0]
    if len(choices) > 1:
        columns = st.selectbox("Swap the words of", choices, format_func=" and ".join, **kept(f"swap:{choices}"))
    try:
        with st.spinner("Holding out each pair of words"):
            found = result.swap(*columns)
    except InputError as problem:
        st.markdown(text.message(problem))
        return
    if found.untestable:
        st.markdown(text.literal(found.untestable))
        return
    st.markdown(text.literal(order.answer(found)))
    with st.container(horizontal=True):
        st.metric("Order told rightly", f"{found.accuracy:.0%}")
        st.metric("R², a vector for each word in each role", number(found.r2_with))
        st.metric("R², one vector for each word", number(found.r2_without))
    display.chart(agreement(found), READING, key="word_order")
    st.markdown("**The pairs that the model confuses most**")
    display.table(order.confused(found, MOST_PAIRS), height=min(len(found.pairs), 6) * 35 + 38)
