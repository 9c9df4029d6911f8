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


@st.fragment
def draw(result: Evaluation) -> None:
    if not (choices := once(result, "swappable", lambda each: swappable(each.study))):
        return
    st.subheader("Do the vectors know who does what?", anchor=False)
    columns = choices[0]
    if len(choices) > 1:
        columns = st.selectbox("Swap the words of", choices, format_func=" and ".join, **kept(f"swap:{choices}"))
    try:
        with st.spinner("Holding out each pair of words"):
            swap = result.swap(*columns)
    except InputError as problem:
        st.caption(text.message(problem))
        return
    st.markdown(text.literal(order.answer(swap)))
    with st.container(horizontal=True):
        st.metric("Order told rightly", f"{swap.accuracy:.0%}")
        st.metric("R², a vector for each word in each role", number(swap.r2_with))
        st.metric("R², one vector for each word", number(swap.r2_without))
    display.chart(agreement(swap), READING, key="word_order")
    st.markdown("**The pairs that the model confuses most**")
    display.table(order.confused(swap, MOST_PAIRS), height=min(len(swap.pairs), 6) * 35 + 38)
