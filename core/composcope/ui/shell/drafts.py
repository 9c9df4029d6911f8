"""Hold what a browser has typed into forms in the server's memory, so that it is back after a reload."""

from typing import Any

import streamlit as st

from composcope.cache import Cache
from composcope.serving.policy import policy
from composcope.ui.shell import browser

MAX_BROWSERS, MAX_ENTRIES = 500, 1000

_drafts = Cache(MAX_BROWSERS)


def of_browser() -> dict[str, Any]:
    return _drafts.get(browser.cookie_token(), dict)


def restore() -> None:
    """Copy the browser's drafts into the session state, on the session's first run only."""
    state = st.session_state
    if "drafted" not in state:
        state["drafted"] = dict(of_browser())
        state.update({key: value for key, value in state["drafted"].items() if key not in state})


def save(key: str) -> None:
    """Save the state's value for this key if this tab has changed it, so that an idle tab overwrites nothing."""
    state, drafts = st.session_state, of_browser()
    seen: dict[str, Any] = state.setdefault("drafted", {})
    if key not in state:
        if seen.pop(key, None) is not None:
            drafts.pop(key, None)
    elif state[key] != seen[key] if key in seen else state[key] or key not in drafts:
        drafts.pop(key, None)
        seen[key] = drafts[key] = state[key]
        while len(drafts) > MAX_ENTRIES or _size(drafts) > policy().max_draft_characters:
            drafts.pop(next(iter(drafts)), None)
    else:
        seen[key] = state[key]


def put(key: str, value: object) -> None:
    """Set a value that no widget holds, and save it."""
    st.session_state[key] = value
    save(key)


def _size(drafts: dict[str, Any]) -> int:
    return sum(len(key) + len(str(value)) for key, value in list(drafts.items()))
