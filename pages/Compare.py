import streamlit as st

from composcope.errors import counted
from composcope.evaluation.scores import score_name
from composcope.sweeps import figures, summary
from composcope.sweeps.sweep import KEYS
from composcope.ui import page
from composcope.ui.views.compare import pairs, sweeps
from composcope.ui.widgets import display, text

FIRST_WAIT = 6.0

view = page.start("Compare", "Which layer, checkpoint or model adds up best?")
with st.container(key="corner", horizontal_alignment="right"):
    sweeps.chooser(view)
running = sweeps.current(view)
if running.is_shared:
    running.task.wait(FIRST_WAIT)


def results() -> None:
    sweep = running.sweep.so_far()
    for failure in sweep.failures:
        st.warning(text.literal(f"{failure.label} failed, and the rest go on. {failure.message}"))
    if not sweep.points:
        return
    text.answer(summary.best_point(sweep))
    key = st.segmented_control(
        "Score",
        KEYS,
        default=KEYS[0],
        required=True,
        format_func=lambda key: score_name(key, sweep.settings.k),
        key="sweep_score",
        label_visibility="collapsed",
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


display.watch(running.task, key="sweep", while_running=results, when_ended=results, can_cancel=not running.is_shared)
sweep = running.sweep.so_far()
text.notes(sweep.warnings)
if sweep.points:
    pairs.opener(sweep)
if len(sweep.points) > 1:
    pairs.compare_two(sweep)
