"""Draw the Classroom page's playground."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names
from composcope.lessons import figures as charts
from composcope.lessons import phrases, playground
from composcope.naming import explain_phrase
from composcope.serving.policy import policy
from composcope.ui.views.classroom import own_text
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft


def word_sums() -> None:
    state, max_chars = st.session_state, policy().max_characters
    state.setdefault("sum_typed", playground.EXAMPLES[0])
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.markdown("Add and subtract words, and see which word lies nearest to the result.")
        typed = st.text_input("Your sum, with + and -", max_chars=max_chars, **draft("sum_typed"))
        with st.container(horizontal=True, gap="xsmall"):
            for example in playground.EXAMPLES:
                st.button(example, on_click=state.update, args=({"sum_typed": example},))
        try:
            state["sum_shown"] = playground.nearest_words(
                playground.parse_sum(" ".join(typed[:max_chars].split())), _new_words
            )
        except InputError as problem:
            text.error(problem)
    if "sum_shown" not in state:
        return
    cosines, sentence = state["sum_shown"]
    table = pd.DataFrame({"text": cosines.index, "cosine": cosines.to_numpy(), "kind": "Word"})
    with right:
        text.answer(sentence)
        caption = (
            f"The nearest of {len(phrases.vocabulary()):,} everyday words; no other can be the answer. Your own words "
            "and their plurals in -s are left out, because a sum usually stays nearest to them."
        )
        display.chart(charts.ranking(table, "Cosine with your sum", "Word"), caption, key="sum_chart")


def _new_words(words: list[str]) -> Array:
    if not policy().can_encode():
        raise InputError(
            f"{format_names(words)}: not among the stored words, and the language model is not installed here. "
            "Try more everyday words."
        )
    return own_text.vectors(words)


def whole_and_parts() -> None:
    examples = playground.examples()

    def of_typed(whole: str, typed: str) -> tuple[pd.Series, str]:
        parts = playground.parse_sum(typed)
        words = [word for _, word in parts]
        cosines, sentence = playground.against_whole(whole, parts, own_text.vectors([whole, *words]))
        added = replace(explain_phrase(whole, words, own_text.vectors), parts=(playground.format_sum(parts),))
        return cosines, f"{sentence} {added.sentence}"

    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.markdown("Is a whole near the sum of its parts? Pick an example, or type your own.")
        picker = st.container()
        own = own_text.ask(
            "whole", {"Your own whole": "queen", "Its parts, with + and -": "king - man + woman"}, of_typed
        )
        whole = picker.selectbox(
            "Example",
            list(examples),
            format_func=lambda name: f"{name} = {' + '.join(examples[name])}",
            disabled=own is not None,
            **draft("whole_example"),
        )
    parts = examples[whole]
    added = [(1, part) for part in parts]
    cosines, sentence = own or playground.against_whole(whole, added, phrases.vectors([whole, *parts]))
    table = pd.DataFrame({"text": cosines.index, "cosine": cosines.to_numpy(), "kind": "One part"})
    table.loc[0, "kind"] = "Sum"
    with right:
        text.answer(sentence)
        figure = charts.ranking(table, "Cosine with the whole", "Sum", "One part")
        display.chart(
            figure, "A longer bar is nearer to the whole. Does the sum beat each part alone?", key="whole_chart"
        )


def never_together() -> None:
    unseen_partners = playground.unseen_partners()
    first, second = playground.DEFAULT_PAIR
    st.session_state.setdefault("pair_first", first)
    st.session_state.setdefault(f"pair_second:{first}", second)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.markdown(
            "Each request to an assistant has **attributes**: the topics it mentions. Add two that never occur "
            "together."
        )
        first = st.selectbox("One attribute", list(unseen_partners), **draft("pair_first"))
        second = st.selectbox("Another, never seen with it", unseen_partners[first], **draft(f"pair_second:{first}"))
        own = own_text.ask(
            "pair",
            {"Your own request, with both": "Type one, and press Enter"},
            lambda typed: own_text.vectors([typed])[0],
        )
    table, sentence = playground.unseen_pair(first, second, own)
    with right:
        text.answer(sentence)
        figure = charts.ranking(table, "Cosine with the sum", f"Has {first}", "Has neither", f"Has {second}")
        caption = "The requests nearest to the sum; point at a bar to read one."
        display.chart(figure.update_layout(showlegend=True), caption, key="pair_chart")


def draw() -> None:
    games = {"Word sums": word_sums, "A whole and its parts": whole_and_parts, "Never seen together": never_together}
    for tab, game in zip(st.tabs(list(games), key="playground_tab", on_change="rerun"), games.values(), strict=True):
        if tab.open:
            with tab:
                game()
