"""Draw the lesson menu and the layout that all lessons share: predict, move one control, see the result."""

import streamlit as st

from composcope.lessons.script import Script, scripts
from composcope.ui import page
from composcope.ui.shell import drafts
from composcope.ui.views.classroom import playground
from composcope.ui.views.classroom.lessons import LESSONS, LessonControls
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import persistent

PLAYGROUND = len(LESSONS) + 1
PHRASES = "The phrases were written and labelled by a model, and their vectors are MiniLM's."
SOURCES = dict.fromkeys((3, 7), "These vectors are generated at random.") | {
    8: "The drawings are Composcope's own, and the vectors are SigLIP's."
}
PROGRESS = ("prediction", "answer", "control")  # the state that is saved for each lesson
FURTHER = {  # for some lessons, a link to the page that asks the same question of a whole study
    1: ("phrases", "Composition", "Go further: is adding the best way to combine two words?"),
    5: ("phrases", "Failures", "Go further: are idioms the phrases that their words predict worst?"),
    6: ("who", "Composition", "Go further: can the model tell who did what?"),
    8: ("shapes", "Failures", "Go further: which drawings are least the sum of their colours and shapes?"),
}


def choose_lesson() -> int:
    tabs = {number: f"{number} {script.tab}" for number, script in scripts().items()} | {PLAYGROUND: "Playground"}
    if st.session_state.get("lesson") not in list(tabs):
        st.session_state["lesson"] = 1
    st.segmented_control(
        "Lesson",
        list(tabs),
        format_func=tabs.__getitem__,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **persistent("lesson"),
    )
    return int(st.session_state["lesson"])


@st.fragment  # so that moving a control does not redraw the sidebar or the lesson menu
def draw(number: int) -> None:
    if number == PLAYGROUND:
        playground.draw()
    else:
        _lesson(number, scripts()[number])
    if number in FURTHER:
        study, destination, label = FURTHER[number]
        page.link(destination, label, study=study)
    st.caption(SOURCES.get(number, PHRASES))


def _lesson(number: int, script: Script) -> None:
    key = f"lesson{number}"
    st.markdown(f"**{script.title}.** {script.introduction}")
    left, right = st.columns([2, 3], gap="medium")
    question_area, control_area = left.container(), left.container()
    result_area, own_text_area = right.container(), right.container()

    prediction = st.session_state.get(f"{key}_prediction")
    with control_area:
        st.markdown(f"**Then move.** {script.task}" if prediction else "**Then move**, once you have predicted.")
        outcome, figure = LESSONS[number - 1](LessonControls(key, prediction is None, own_text_area))
    if prediction and outcome.answer:
        st.session_state[f"{key}_answer"] = outcome.answer  # stays when the student moves the control again
    answer = st.session_state.get(f"{key}_answer")
    for name in PROGRESS:
        drafts.save(f"{key}_{name}")

    with question_area:
        st.markdown(f"**Predict.** {script.question}")
        if prediction and answer:
            _show_feedback(script, prediction, answer)
        else:
            _ask(script, key)
    with result_area:
        text.answer(outcome.sentence)
        display.chart(figure, script.caption, key=f"{key}_chart")
    if answer:
        control_area.button("Start again", key=f"{key}_again", type="tertiary", on_click=_reset, args=(key,))


def _ask(script: Script, key: str) -> None:
    # The prediction has a key of its own, because it outlives the widget.
    def note() -> None:
        st.session_state[f"{key}_prediction"] = st.session_state[f"{key}_choice"]

    st.session_state[f"{key}_choice"] = st.session_state.get(f"{key}_prediction")
    st.radio(
        "Your prediction",
        list(script.options),
        index=None,
        format_func=script.options.__getitem__,
        key=f"{key}_choice",
        on_change=note,
        label_visibility="collapsed",
    )


def _show_feedback(script: Script, prediction: str, answer: str) -> None:
    if prediction == answer:
        st.success(f"**You were right:** {script.options[answer]}.\n\n{script.moral}")
    else:
        said = f"You said: {script.options[prediction]}.  \nThe result: {script.options[answer]}."
        st.info(f"**Not this time.** {said}\n\n{script.moral}")


def _reset(key: str) -> None:
    for name in PROGRESS:
        st.session_state.pop(f"{key}_{name}", None)
