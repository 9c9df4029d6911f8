import streamlit as st

from composcope.errors import pluralise
from composcope.evaluation.scores import score_name
from composcope.sweeps import figures, summary
from composcope.sweeps.sweep import KEYS, SUMS
from composcope.ui import page
from composcope.ui.views.compare import new_sweep, pairs, sweeps
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft

view = page.start("Compare", "Which layer, checkpoint or model is the most additive?")
with st.container(key="corner", horizontal_alignment="right"):
    new_sweep.form(view)
with st.container(gap="xsmall"):
    sweep_key, run, job = sweeps.current(view)
    sweeps.sweep_header(view, sweep_key, run, is_running=job is not None)


def results() -> None:
    sweep = run.sweep.so_far()
    for failure in sweep.failures:
        st.warning(text.message(f"{failure.label} failed, and the rest go on. {failure.message}"))
    if not sweep.points:
        return
    text.answer(summary.opening(sweep))
    keys = KEYS[KEYS.index(sweep.ranked_by) :]
    widget_key = "sweep_score" if keys == KEYS else "untuned_score"  # each starts on the score that ranks the points
    st.session_state.setdefault(widget_key, keys[0])
    key = st.segmented_control(
        "Score",
        keys,
        required=True,
        format_func=lambda key: score_name(key, sweep.settings.k),
        label_visibility="collapsed",
        **draft(widget_key),
    )
    left, right = st.columns(2)
    with left:
        caption = f"{text.literal(sweep.plan.title)}. Whiskers are 95% intervals."
        if key != sweep.ranked_by:
            caption += f" Points are ranked by {score_name(sweep.ranked_by, sweep.settings.k)}, not by this score."
        elif sweep.rows.control is not None:
            caption += " The dotted line gives each word a random vector and each text their mean."
        display.chart(figures.curve(sweep, key), caption, key="curve")
    with right:
        caption = "What the sum fails to explain: lower is more additive. A shared offset lowers the cosine's bar."
        display.chart(figures.unexplained(sweep), caption, key="unexplained")
    if key in SUMS:
        st.markdown(f"**{score_name(key, sweep.settings.k)}**")
        display.table(summary.score_table(sweep, key))
    table_key = "cosine" if key in SUMS else key
    remark = "" if table_key == key else f" ({score_name(key, sweep.settings.k)} is not shuffled)"
    st.markdown(f"**{score_name(table_key, sweep.settings.k)}, real against shuffled**{remark}")
    display.table(summary.score_table(sweep, table_key))
    st.caption(
        f"Every point has the same {pluralise(sweep.permutations, 'shuffle')}. {summary.about_table(table_key)}."
    )


if isinstance(run, sweeps.SharedSweep):
    display.watch(run.job, key="sweep", while_running=results, when_ended=results, can_cancel=False)
elif job is None:
    results()
else:
    display.watch(job, key="sweep", while_running=results, when_ended=st.rerun)
sweep = run.sweep.so_far()
text.notes(sweep.warnings)
if sweep.points:
    pairs.opener(sweep, sweep_key)
if len(sweep.points) > 1:
    pairs.compare_two(sweep, sweep_key)
