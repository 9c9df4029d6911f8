"""Draw each lesson's control, and compute the outcome and chart for its current value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from composcope.analysis.arrays import row_cosines
from composcope.figures.chart import Chart
from composcope.lessons import adding, binding, idioms, interactions, noise, offset, order, shuffling
from composcope.lessons import figures as charts
from composcope.lessons.phrases import sentences
from composcope.lessons.script import Outcome
from composcope.ui.internals import DeltaGenerator
from composcope.ui.views.classroom import own_text
from composcope.ui.widgets import text
from composcope.ui.widgets.forms import draft

T = TypeVar("T")
OutcomeAndChart = tuple[Outcome, Chart]

MAX_BARS = 8


@dataclass(frozen=True)
class LessonControls:
    """Creates a lesson's widgets. They are disabled until the student has made a prediction."""

    key: str
    is_locked: bool
    own_text_area: DeltaGenerator

    def control(self, start: object) -> dict[str, Any]:
        """Return the keyword arguments for the lesson's main widget, whose first value is `start`."""
        st.session_state.setdefault(f"{self.key}_control", start)
        return draft(f"{self.key}_control") | {"disabled": self.is_locked}

    def own(self, examples: dict[str, str], use: Callable[..., T]) -> T | None:
        """Ask for the student's own text, once the lesson is unlocked. See `own_text.ask`."""
        if self.is_locked:
            return None
        with self.own_text_area:
            return own_text.ask(self.key, examples, use)


def vectors_that_add(controls: LessonControls) -> OutcomeAndChart:
    parts = st.pills("Parts to add", adding.PARTS, selection_mode="multi", **controls.control(list(adding.START)))
    own = controls.own(
        {"Your own phrase": "a little crimson automobile"}, lambda typed: (typed, own_text.vectors([typed])[0])
    )
    cosines, name = adding.nearest(parts, own), own[0] if own else None
    table = pd.DataFrame({"text": cosines.index, "cosine": cosines.to_numpy(), "kind": "Built in"})
    table.loc[table["text"] == name, "kind"] = charts.OWN
    shown = table[(table.index < MAX_BARS) | (table["text"] == name)]
    return adding.outcome(parts, cosines, name), charts.ranking(shown, "Cosine with your sum", "Built in")


def what_a_shuffle_shows(controls: LessonControls) -> OutcomeAndChart:
    key = f"{controls.key}_control"
    count = st.session_state.setdefault(key, 0)

    def add(more: int) -> None:
        st.session_state[key] = min(st.session_state[key] + more, shuffling.MAX_SHUFFLES)

    def of_things(typed: str) -> shuffling.Shuffles:
        names = shuffling.phrases_of(own_text.listed(typed))
        return shuffling.shuffles(names, own_text.vectors(names))

    is_off = controls.is_locked or count >= shuffling.MAX_SHUFFLES
    with st.container(horizontal=True):
        for label, more in (("Shuffle once", 1), ("10 times", 10)):
            st.button(label, key=f"{controls.key}_add_{more}", on_click=add, args=(more,), disabled=is_off)
    label = f"Your own things: {shuffling.MIN_THINGS} to {shuffling.MAX_THINGS}, with commas"
    drawn = controls.own({label: "apple, wine, panda, sea"}, of_things)
    drawn = drawn or shuffling.built_in_shuffles()
    return shuffling.outcome(drawn, count), charts.growing_histogram(drawn.null[:count], drawn.real)


def correlation_from_nothing(controls: LessonControls) -> OutcomeAndChart:
    dimensions = st.slider("Dimensions", 1, noise.MAX_DIMENSIONS, **controls.control(1))
    names = {"fitted": f"These {noise.PEOPLE} people", "new": "New people"}
    titles = ("Dimensions: random numbers for each person", "Correlation with height")
    figure = charts.growing_curves(
        noise.correlations(dimensions), names, titles, last=noise.MAX_DIMENSIONS, lowest=-0.15
    )
    return noise.outcome(dimensions), figure


def a_high_cosine(controls: LessonControls) -> OutcomeAndChart:
    length = st.slider("Length of the offset", 0.0, offset.MAX_OFFSET, step=0.25, format="%g", **controls.control(0.0))

    def of_pair(first: str, second: str) -> float:
        left, right = own_text.vectors([first, second])
        return float(offset.shifted_cosines(left, right, length))

    own = controls.own({"Your own sentence": "I love pizza.", "An unrelated one": "The train is late."}, of_pair)
    table = offset.pairs(length).assign(label=lambda rows: rows["kind"])
    if length >= offset.GOAL:
        untrained = offset.pairs(0, untrained=True).assign(label=lambda rows: "Untrained: " + rows["kind"].str.lower())
        table = pd.concat([table, untrained], ignore_index=True)
    figure = charts.dots(charts.with_own(table, own, "Your pair"), "Cosine", offset.SAME, offset.UNRELATED)
    return offset.outcome(length, own), figure.update_layout(showlegend=False)


def hot_dog(controls: LessonControls) -> OutcomeAndChart:
    label = "Compare the sum of the words with"
    target = st.radio(label, idioms.TARGETS, format_func=idioms.TARGETS.__getitem__, **controls.control("phrase"))

    fields = {"Your own phrase": "piece of cake", "What it means, in other words": "easy task"}
    tried = controls.own(fields, lambda phrase, meaning: idioms.try_own(phrase, meaning, target, own_text.vectors))
    own = None if tried is None else tried[0]
    if tried is not None:
        controls.own_text_area.markdown(f"**Yours.** {text.literal(tried[1])}")
    scores = idioms.scores(target)
    table = scores.assign(
        label=scores["phrase"], text=scores["phrase"] + ": " + scores["paraphrase"], kind=scores["kind"].str.title()
    )
    figure = charts.columns(charts.with_own(table, own, "Your phrase"), idioms.MEASURES[target], "Idiom", "Literal")
    return idioms.outcome(target, own), figure


def dog_bites_man(controls: LessonControls) -> OutcomeAndChart:
    label = "Change each sentence"
    change = st.radio(label, order.CHANGES, format_func=order.CHANGES.__getitem__, **controls.control("reworded"))
    own = controls.own(
        {"Your own sentence": "Cats fear cucumbers.", "The same, changed": "Cucumbers fear cats."},
        lambda first, second: float(row_cosines(*own_text.vectors([first, second]))),
    )
    kinds = {name: name.title() for name in (change, "reworded")}
    table = pd.concat(
        sentences().assign(
            label=sentences()["sentence"], text=sentences()[name], kind=kind, cosine=order.cosines()[name].to_numpy()
        )
        for name, kind in kinds.items()
    )
    table = charts.with_own(table, own, "Your pair")
    figure = charts.dots(table, "Cosine with the original", "Reworded", *{change.title()} - {"Reworded"}, lowest=0.5)
    return order.outcome(change, own), figure


def when_sums_fail(controls: LessonControls) -> OutcomeAndChart:
    steps = interactions.STRENGTHS
    strength = st.select_slider(
        "Strength of the interactions", steps, format_func="{:g}".format, **controls.control(0.0)
    )
    names = {"sum": "Explained by the plain sum", "share": "Explained by pairs"}
    titles = ("Strength of the interactions", "Share of the differences")
    figure = charts.growing_curves(interactions.fits(strength), names, titles, last=steps[-1])
    return interactions.outcome(strength), figure


def which_shape_is_red(controls: LessonControls) -> OutcomeAndChart:
    changes = binding.CHANGES
    change = st.radio("The wrong caption", changes, format_func=changes.__getitem__, **controls.control("colour"))
    with controls.own_text_area:
        picture, captions = binding.example(change)
        text.quote(captions, "One of the drawings.", is_failure=False, image=picture)
    tried = list(changes)[: list(changes).index(change) + 1]
    shares = {changes[name]: binding.matches(name).accuracy for name in tried}
    return binding.outcome(change), charts.accuracies(shares, changes[change], len(changes))


LESSONS = (
    vectors_that_add,
    what_a_shuffle_shows,
    correlation_from_nothing,
    a_high_cosine,
    hot_dog,
    dog_bites_man,
    when_sums_fail,
    which_shape_is_red,
)
