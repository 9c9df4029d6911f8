"""The Classroom page's free playground."""

import pandas as pd
import streamlit as st

from composcope.lessons import figures as charts
from composcope.lessons import phrases, playground
from composcope.ui.views.classroom import own_text
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import kept


def whole_and_parts() -> None:
    examples = playground.examples()

    def of_typed(whole: str, typed: str) -> tuple[str, pd.Series]:
        parts = playground.checked_parts(own_text.listed(typed))
        return whole, playground.against_whole(parts, own_text.vectors([whole, *parts]))

    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.markdown("Is a whole near the sum of its parts? Pick an example, or type your own.")
        picker = st.container()
        own = own_text.ask("whole", {"Your own whole": "queen", "Its parts, with commas": "royal, woman"}, of_typed)
        whole = picker.selectbox(
            "Example",
            list(examples),
            format_func=lambda name: f"{name} = {' + '.join(examples[name])}",
            disabled=own is not None,
            **kept("whole_example"),
        )
    parts = examples[whole]
    whole, cosines = own or (whole, playground.against_whole(parts, phrases.vectors([whole, *parts])))
    table = pd.DataFrame({"text": cosines.index, "cosine": cosines.to_numpy(), "kind": "One part"})
    table.loc[0, "kind"] = "Sum"
    with right:
        text.answer(playground.about_whole(whole, cosines))
        figure = charts.ranking(table, "Cosine with the whole", "Sum", "One part")
        display.chart(
            figure, "A longer bar is nearer to the whole. Does the sum beat each part alone?", key="whole_chart"
        )


def never_together() -> None:
    strangers = playground.strangers()
    first, second = playground.OPENING_PAIR
    st.session_state.setdefault("pair_first", first)
    st.session_state.setdefault(f"pair_second:{first}", second)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.markdown("Each request to an assistant has **attributes**: the topics it mentions. Add two that never meet.")
        first = st.selectbox("One attribute", list(strangers), **kept("pair_first"))
        second = st.selectbox("Another, never seen with it", strangers[first], **kept(f"pair_second:{first}"))
        own = own_text.ask(
            "pair",
            {"Your own request, with both": "Type one, and press Enter"},
            lambda typed: own_text.vectors([typed])[0],
        )
    table, sentence = playground.unseen_pair(first, second, own)
    with right:
        text.answer(sentence)
        figure = charts.ranking(table, "Cosine with the sum", f"Has {first}", "Has neither", f"Has {second}")
        reading = "The requests nearest to the sum; point at a bar to read one."
        display.chart(figure.update_layout(showlegend=True), reading, key="pair_chart")


def draw() -> None:
    games = {"A whole and its parts": whole_and_parts, "Never seen together": never_together}
    for tab, game in zip(st.tabs(list(games), key="playground_tab", on_change="rerun"), games.values(), strict=True):
        if tab.open:
            with tab:
                game()
