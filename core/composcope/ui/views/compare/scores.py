"""Draw a sweep's ranking, its shares of the variance, and the details of every score."""

import streamlit as st

from composcope.errors import pluralise
from composcope.evaluation.scores import score_name
from composcope.sweeps import figures, summary
from composcope.sweeps.sweep import KEYS, SUMS, Sweep
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft_with_default


def ranking(sweep: Sweep) -> None:
    text.answer(summary.opening(sweep))
    left, right = st.columns(2)
    with left:
        display.table(summary.ranking_table(sweep).drop(columns="Point"))
        about = "Best first, by how well the sum predicts combinations that it has not seen."
        st.caption(text.literal(f"{about} {summary.about_ranking(sweep)}"))
    with right:
        caption = f"{text.literal(sweep.plan.title)}. Whiskers are 95% intervals."
        if sweep.rows.control is not None:
            caption += " The dotted line gives each word a random vector and each text their mean."
        display.chart(figures.curve(sweep, sweep.ranked_by), caption, key="ranking")


def shares(sweep: Sweep) -> None:
    st.subheader("Which columns count in each?", anchor=False)
    missing = text.literal(summary.about_shares(sweep))
    if (chart := figures.variance(sweep)) is None:
        st.caption(missing)
        return
    caption = "Shares of how the combinations differ. A solid line is what one column adds to the others."
    display.chart(chart, f"{caption} {missing}", key="variance")


def details(sweep: Sweep) -> None:
    with st.expander("Details of every score"):
        key = st.segmented_control(
            "Score",
            KEYS,
            required=True,
            format_func=lambda key: score_name(key, sweep.settings.k),
            label_visibility="collapsed",
            **draft_with_default("sweep_score", "cosine"),
        )
        left, right = st.columns(2)
        with left:
            ranked_by = score_name(sweep.ranked_by, sweep.settings.k)
            caption = f"Whiskers are 95% intervals. The ranking uses {ranked_by}."
            display.chart(figures.curve(sweep, key), caption, key="curve")
        with right:
            caption = "What the sum fails to explain: lower is more additive. A shared offset lowers the cosine's bar."
            display.chart(figures.unexplained(sweep), caption, key="unexplained")
        display.table(summary.score_table(sweep, key))
        if key not in SUMS:
            shuffles = pluralise(sweep.permutations, "shuffle")
            st.caption(f"Every point has the same {shuffles}. {summary.about_table(key)}.")
