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
    chooser = "sweep_score" if keys == KEYS else "untuned_score"  # so that each opens on the score that ranks
    st.session_state.setdefault(chooser, keys[0])
    key = st.segmented_control(
        "Score",
        keys,
        required=True,
        format_func=lambda key: score_name(key, sweep.settings.k),
        label_visibility="collapsed",
        **draft(chooser),
    )
    left, right = st.columns(2)
    with left:
        reading = f"{text.literal(sweep.plan.title)}. Whiskers are 95% intervals."
        if key != sweep.ranked_by:
            reading += f" Points are ranked by {score_name(sweep.ranked_by, sweep.settings.k)}, not by this score."
        elif sweep.rows.control is not None:
            reading += " The dotted line gives each word a random vector and each text their mean."
        display.chart(figures.curve(sweep, key), reading, key="curve")
    with right:
        reading = "What the sum leaves: a lower bar is more additive. Any shared offset lowers the cosine's bar."
        display.chart(figures.unexplained(sweep), reading, key="unexplained")
    if key in SUMS:
        st.markdown(f"**{score_name(key, sweep.settings.k)}**")
        display.table(summary.score_table(sweep, key))
    tabled = "cosine" if key in SUMS else key
    why = "" if tabled == key else f" ({score_name(key, sweep.settings.k)} is not shuffled)"
    st.markdown(f"**{score_name(tabled, sweep.settings.k)}, real against shuffled**{why}")
    display.table(summary.score_table(sweep, tabled))
    st.caption(f"Every point has the same {pluralise(sweep.permutations, 'shuffle')}. {summary.about_table(tabled)}.")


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
