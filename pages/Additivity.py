import streamlit as st

from composcope.evaluation.evaluation import Evaluation
from composcope.sections import additivity
from composcope.serving.cache import cached_on_fit, cached_on_result
from composcope.study.questions import own_splits
from composcope.ui import page
from composcope.ui.views import questions
from composcope.ui.views.additivity import against_baselines, which_columns_count
from composcope.ui.widgets import display, text, warnings

view = page.start("Additivity", "Do the attributes add up to unseen combinations?")
if not view.result().is_testable:
    text.answer(additivity.answer(view.result()))
    st.stop()
warnings.offer_standardising(view.result())
if is_asked_first := bool(own_splits(view.study)):
    questions.further_questions(view.result(with_shuffles=False))
    st.subheader("Over all the rows", anchor=False)


def scores(result: Evaluation) -> None:
    text.answer(additivity.answer(result))
    readings = {
        "cosine": "How closely predictions point the right way.",
        "hits": f"How often the truth is among the {result.settings.k} nearest.",
        "l2": "How far off predictions land, squared.",
    }
    is_matched = not st.session_state.get("free_shuffle", False)
    for column, (key, reading) in zip(st.columns(3), readings.items(), strict=True):
        with column:
            display.chart(
                cached_on_result(result, "histogram", additivity.histogram, key, is_matched), reading, key=key
            )
    with st.expander("Details of the plain sum"):
        details(result)


def details(result: Evaluation) -> None:
    st.toggle(
        "Show the free shuffle of Guo et al., which also swaps combinations of very different sizes",
        key="free_shuffle",
        persist_state="session",
        help="A mean of 300 entities is steadier than a mean of 1. Mixing them can make noise look significant.",
    )
    left, right = st.columns([1, 2])
    with left:
        reading = "The share of true vectors found among the k nearest to their prediction."
        display.chart(cached_on_result(result, "hits curve", additivity.hits_curve), reading, key="hits_curve")
    with right:
        display.table(cached_on_result(result, "additivity table", additivity.additivity_table))
        st.caption(
            "Normalised is the share of the way from the free shuffle to a perfect score. For p, only combinations "
            "of like size are swapped."
        )


view.live(scores)
result = view.result()
warnings.others(result)
against_baselines(result)
which_columns_count(result)
if not is_asked_first:
    questions.further_questions(view.result(with_shuffles=False))
st.subheader("Which attributes have similar vectors?", anchor=False)
most = additivity.MAX_ATTRIBUTES
reading = (
    "Each attribute is measured from the average of its column, so the two values of a column with only two are "
    "opposite. Blue pairs point the same way, and red pairs opposite ways."
)
reading += f" The {most} commonest are shown." if len(result.study.attribute_names) > most else ""
display.chart(cached_on_fit(result, "attribute similarity", additivity.attribute_similarity), reading, key="similarity")
with st.expander("How this is computed"):
    st.markdown(
        "Entities with the same attributes are averaged into one row. Each row is then left out in turn: one vector "
        "for each attribute is fitted to the other rows, and the row is predicted as the sum of its attributes' "
        r"vectors, $\hat u_i = a_i A_{-i}^{+} U_{-i}$. A shuffle gives each row another's vector, and repeats it all. "
        "With $b$ of $B$ shuffles at least as good as the real pairing, $p = (b + 1) / (B + 1)$. "
        "The tuned sum adds a shared offset, and the ridge penalty that gives the least held-out error. A column's "
        "share of the variance is the squared error that leaving it out adds, less what noise would add. A pair's "
        "share is how far the rows that have the same two attributes miss in the same direction."
    )
