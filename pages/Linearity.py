import streamlit as st

from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.sections import linearity
from composcope.sections.linearity import linearity_table
from composcope.serving.cache import cached_on_fit, cached_on_result
from composcope.ui import page
from composcope.ui.widgets import display, text

AT_EACH_END = 5

view = page.start("Linearity", "Are attributes and embeddings related?")


def correlations(result: Evaluation) -> None:
    text.answer(linearity.answer(result))
    left, right = st.columns([3, 2])
    with left:
        reading = "Blue above the orange band (95% of shuffles) is more than chance. Green holds on unseen entities."
        display.chart(cached_on_result(result, "correlations", linearity.correlations), reading, key="correlations")
    with right:
        display.table(cached_on_result(result, "linearity table", linearity_table), height=350)


@st.fragment
def one_component(result: Evaluation) -> None:
    st.subheader("What does one component mean?", anchor=False)
    with st.container(horizontal=True):
        numbers = range(1, len(result.linearity.correlations) + 1)
        number = st.selectbox("Component", numbers, key="component", width=160, persist_state="session")
        measure = st.radio(
            "Show",
            ["Weight", "Loading"],
            horizontal=True,
            help="Weights build the component. Loadings are correlations with it, and steadier when columns overlap.",
            key="measure",
            persist_state="session",
        ).lower()
    left, right = st.columns(2)
    with left:
        reading = "The attributes that matter most. Opposite signs lie at opposite ends."
        display.chart(
            cached_on_fit(result, "weights", linearity.weights, number, "attributes", measure),
            reading,
            key="attribute_weights",
        )
    with right:
        reading = "The embedding dimensions that carry the same direction."
        display.chart(
            cached_on_fit(result, "weights", linearity.weights, number, "dimensions", measure),
            reading,
            key="dimension_weights",
        )

    left, right = st.columns(2)
    with left:
        reading = "One point for each entity; hover to read it. Near the diagonal, both sides agree."
        display.chart(
            cached_on_fit(result, "scores", linearity.scores, number),
            reading + style.sample_note(len(result.study)),
            key="scores",
        )
    with right:
        scores = cached_on_fit(result, "component", Evaluation.component, number).scores
        for end, pick in (("high", scores.nlargest), ("low", scores.nsmallest)):
            rows = pick(AT_EACH_END, "embedding_score")
            shown = {"Score": rows["embedding_score"], f"At the {end} end": rows.get("text", rows["id"])}
            display.table(rows.assign(**shown)[list(shown)])


view.live(correlations)
if reduction := linearity.about_reduction(view.result()):
    st.caption(reduction)
text.notes(view.result().analysis_warnings)
one_component(view.result())
with st.expander("How this is computed"):
    st.markdown(
        "Canonical correlation analysis (CCA) finds the mix of attributes and the mix of dimensions that agree best, "
        "then the next best pair that is uncorrelated with the first, and so on. With $Q_A$ and $Q_U$ orthonormal "
        "bases of the centred attributes and embeddings, the correlations are the singular values of $Q_A^T Q_U$.\n\n"
        "Wide embeddings correlate with anything, which is why the shuffled band is far above 0. Each p-value tests "
        "what is left once the earlier components are removed (Winkler et al. 2020). Held-out values use five folds."
    )
