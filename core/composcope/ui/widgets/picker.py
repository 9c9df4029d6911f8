"""A choice among things that come and go, such as saved runs or the points of a running sweep."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import streamlit as st


def pick(
    label: str,
    titles: dict[str, str],
    default: str,
    *,
    key: str,
    on_pick: Callable[[], object] | None = None,
    **options: Any,
) -> str:
    """The choice in `st.session_state[key]` while it is among `titles`, else the default. One option draws nothing."""
    state, widget = st.session_state, f"{key}_picker"
    chosen = str(state[key]) if state.get(key) in titles else default

    def picked() -> None:
        state[key] = state[widget]
        if on_pick is not None:
            on_pick()

    if len(titles) > 1:
        # The browser sends back the title, so no two may be the same.
        counts = Counter(titles.values())
        shown = {
            name: title if counts[title] == 1 else f"{title} ({at})"
            for at, (name, title) in enumerate(titles.items(), 1)
        }
        state[widget] = chosen
        st.selectbox(label, list(shown), format_func=shown.__getitem__, key=widget, on_change=picked, **options)
    return chosen
