import streamlit as st

from composcope.ui import page
from composcope.ui.views.compare import new_sweep, pairs, scores, sweeps
from composcope.ui.widgets import display, text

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
    if sweep.points:
        scores.ranking(sweep)
        scores.shares(sweep)


if isinstance(run, sweeps.SharedSweep):
    display.watch(run.job, key="sweep", while_running=results, when_ended=results, can_cancel=False)
elif job is None:
    results()
else:
    display.watch(job, key="sweep", while_running=results, when_ended=st.rerun)
sweep = run.sweep.so_far()
if len(sweep.points) > 1:
    pairs.compare_two(sweep, sweep_key)
if sweep.points:
    scores.details(sweep)
text.notes(sweep.warnings)
if sweep.points:
    pairs.opener(sweep, sweep_key)
