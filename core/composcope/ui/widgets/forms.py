"""Inputs that keep their values and files when their tab or page is closed."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from composcope.errors import InputError
from composcope.readers.files.source import Source
from composcope.serving.policy import policy
from composcope.ui.widgets import text

T = TypeVar("T")


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget whose value outlives its page."""
    if key in st.session_state:
        # A restored value is sent only once, and a widget that mounts later would report its default instead.
        st.session_state[key] = st.session_state[key]
    return {"key": key, "persist_state": "session"}


def remembered(slot: str, key: Hashable, make: Callable[[], T]) -> T:
    """The last value made for this slot, if its key is the same. It stays in this viewer's own state."""
    if st.session_state.get(slot, (None,))[0] != key:
        st.session_state.pop(slot, None)
        with st.spinner("Reading…"):
            st.session_state[slot] = key, make()
    return st.session_state[slot][1]


def uploads(label: str, hint: str, *, key: str, many: bool = False) -> list[tuple[Source, str]]:
    """Each file, with a token that changes when it does. An uploader forgets its files, so they are held here."""
    state, widget, held = st.session_state, f"{key}_file", f"{key}_held"

    def hold() -> None:
        given = state[widget] if many else [state[widget]]
        state[held] = [(Source(each.name, each.getvalue(), policy().limits), each.file_id) for each in given if each]

    most = policy().limits.upload_bytes >> 20
    shown = st.file_uploader(
        label, key=widget, help=hint, accept_multiple_files=many, max_upload_size=most, on_change=hold
    )
    if state.get(held) and not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            names = ", ".join(source.name for source, _ in state[held])
            st.markdown(f":material/draft: {text.literal(names)}", width="content")
            st.button("Remove", key=f"{key}_remove", type="tertiary", on_click=state.pop, args=(held, None))
    return state.get(held, [])


def file_input(label: str, hint: str, *, key: str) -> tuple[Source | None, str]:
    """An upload or a path, and its token. A bad path gets its error here, so the rest of the form is still drawn."""
    given = uploads(label, hint, key=key)
    field: dict[str, Any] = {"placeholder": "or a path on this computer", "label_visibility": "collapsed"}
    path = st.text_input(f"{label}: path", **kept(f"{key}_path"), **field) if policy().trusts_visitors else ""
    if given:
        return given[0]
    if not path.strip():
        return None, ""
    try:
        source = Source.at(path.strip().strip('"'))
    except InputError as problem:
        text.error(problem)
        return None, ""
    return source, f"{path}:{source.content.stat().st_mtime_ns if isinstance(source.content, Path) else 0}"
