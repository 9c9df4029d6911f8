"""The shape of every lesson: predict, move one thing, see the result."""

import streamlit as st

from composcope.lessons.script import Script, scripts
from composcope.ui import page
from composcope.ui.shell import drafts
from composcope.ui.views.classroom import playground
from composcope.ui.views.classroom.lessons import LESSONS, LessonControls
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import persistent

PLAYGROUND = len(LESSONS) + 1
GENERATED = (3, 7)
PROGRESS = ("prediction", "answer", "control")  # what is remembered of each lesson
FURTHER = {  # a lesson's question, asked of a whole study
    1: ("phrases", "Composition", "Go further: is adding the best way to combine two words?"),
    5: ("phrases", "Failures", "Go further: are idioms the phrases that their words predict worst?"),
    6: ("who", "Composition", "Go further: can the model tell who did what?"),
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


@st.fragment  # moving a control then redraws neither the sidebar nor the menu of lessons
def draw(number: int) -> None:
    if number == PLAYGROUND:
        playground.draw()
    else:
        _lesson(number, scripts()[number])
    if number in FURTHER:
        study, destination, label = FURTHER[number]
        page.link(destination, label, study=study)
    phrases = "The phrases were written and labelled by a model, and their vectors are MiniLM's."
    source = "These vectors are generated at random." if number in GENERATED else phrases
    st.caption(source)


def _lesson(number: int, script: Script) -> None:
    key = f"lesson{number}"
    st.markdown(f"**{script.title}.** {script.introduction}")
    left, right = st.columns([2, 3], gap="medium")
    asking, moving = left.container(), left.container()
    showing, typing = right.container(), right.container()

    prediction = st.session_state.get(f"{key}_prediction")
    with moving:
        st.markdown(f"**Then move.** {script.task}" if prediction else "**Then move**, once you have predicted.")
        outcome, figure = LESSONS[number - 1](LessonControls(key, prediction is None, typing))
    if prediction and outcome.answer:
        st.session_state[f"{key}_answer"] = outcome.answer  # it stays while the student plays on
    answer = st.session_state.get(f"{key}_answer")
    for name in PROGRESS:
        drafts.save(f"{key}_{name}")

    with asking:
        st.markdown(f"**Predict.** {script.question}")
        if prediction and answer:
            _mark(script, prediction, answer)
        else:
            _ask(script, key)
    with showing:
        text.answer(outcome.sentence)
        display.chart(figure, script.reading, key=f"{key}_chart")
    if answer:
        moving.button("Start again", key=f"{key}_again", type="tertiary", on_click=_forget, args=(key,))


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


def _mark(script: Script, prediction: str, answer: str) -> None:
    if prediction == answer:
        st.success(f"**You were right:** {script.options[answer]}.\n\n{script.moral}")
    else:
        said = f"You said: {script.options[prediction]}.  \nThe result: {script.options[answer]}."
        st.info(f"**Not this time.** {said}\n\n{script.moral}")


def _forget(key: str) -> None:
    for name in PROGRESS:
        st.session_state.pop(f"{key}_{name}", None)
