import streamlit as st

from composcope.errors import counted
from composcope.evaluation.scores import score_name
from composcope.serving.sweep_runs import Autosaved
from composcope.sweeps import figures, summary
from composcope.sweeps.sweep import KEYS
from composcope.ui import page
from composcope.ui.views.compare import belonging, new_sweep, pairs, sweeps
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import kept

view = page.start("Compare", "Which layer, checkpoint or model adds up best?")
with st.container(key="corner", horizontal_alignment="right"):
    new_sweep.form(view)
with st.container(gap="xsmall"):
    sweep_key, running = sweeps.current(view)
    belonging.draw(view, sweep_key, running)


def results() -> None:
    sweep = running.sweep.so_far()
    for failure in sweep.failures:
        st.warning(text.message(f"{failure.label} failed, and the rest go on. {failure.message}"))
    if not sweep.points:
        return
    text.answer(summary.best_point(sweep))
    st.session_state.setdefault("sweep_score", KEYS[0])
    key = st.segmented_control(
        "Score",
        KEYS,
        required=True,
        format_func=lambda key: score_name(key, sweep.settings.k),
        label_visibility="collapsed",
        **kept("sweep_score"),
    )
    left, right = st.columns(2)
    with left:
        reading = "Whiskers are 95% intervals. Cosine rises with any shared offset, so compare R² first."
        reading = f"{text.literal(sweep.plan.title)}. {reading}"
        display.chart(figures.curve(sweep, key), reading, key="curve")
    with right:
        reading = "The distance from perfect composition: lower bars are better."
        display.chart(figures.distance_from_perfect(sweep), reading, key="distance")
    tabled = "cosine" if key == "ridge_r2" else key
    why = "" if tabled == key else " (ridge is not shuffled)"
    st.markdown(f"**{score_name(tabled, sweep.settings.k)}, real against shuffled**{why}")
    display.table(summary.score_table(sweep, tabled))
    st.caption(
        f"Every point has the same {counted(sweep.permutations, 'shuffle')}. "
        "The size-matched p is corrected for the whole sweep."
    )


if running.task is None:
    results()
else:
    is_own = isinstance(running, Autosaved)
    display.watch(running.task, key="sweep", while_running=results, when_ended=results, can_cancel=is_own)
    if isinstance(running, Autosaved) and running.unsaved is None and not running.is_running:
        st.rerun()  # it has just ended, so it is on the shelf or has left errors
sweep = running.sweep.so_far()
text.notes(sweep.warnings)
if sweep.points:
    pairs.opener(sweep, sweep_key)
if len(sweep.points) > 1:
    pairs.compare_two(sweep, sweep_key)
