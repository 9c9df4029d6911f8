"""Autosave the current study's view on every page, and warn the user when work may be lost."""

import streamlit as st

from composcope.datasets.titles import TITLES
from composcope.serving.policy import policy
from composcope.ui.shell import browser, saved_view, studies
from composcope.ui.widgets import text


def sync() -> None:
    """Restore the view of a user's study that was just chosen, and save any change. Call this before the sidebar."""
    if (key := studies.current_key()) not in TITLES:
        studies.resume(key)
        saved_view.save(key)
    st.session_state[saved_view.LAST_STUDY] = key


def show_notes() -> None:
    """Show any problems with autosaving, and the notes about studies."""
    store, state = browser.study_store(), st.session_state
    browser.send_cookie(warn_if_lost=not policy().trusts_visitors)
    survives_reload = policy().trusts_visitors or browser.register_visitor()
    problems = store.problems(studies.current_key())
    if survives_reload and not (problems or state.get("study_notes") or "waiting_study" in state):
        return
    with st.container(key="autosave_notes"):
        if not survives_reload:
            st.warning(
                "This classroom cannot keep your work, so a reload would lose it. "
                "To keep a study with its flags, save it under Share and export.",
                icon=":material/warning:",
            )
        if problems:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.error("\n\n".join(map(text.literal, problems)), icon=":material/error:")
                st.button("Try again", key="retry_autosave", on_click=store.retry)
        if notes := state.get("study_notes"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.warning("\n\n".join(map(text.literal, notes)), icon=":material/warning:")
                st.button("Dismiss", key="dismiss_study_notes", on_click=state.pop, args=("study_notes", None))
        if "waiting_study" in state:
            _offer_to_make_room(state["waiting_study"][0])


def _offer_to_make_room(name: str) -> None:
    """Tell a visitor that a study did not fit, and offer to delete another in its favour."""

    def make_room(key: str) -> None:
        if waiting := st.session_state.pop("waiting_study", None):  # a second click must delete nothing more
            studies.delete(key)
            waiting[1]()

    rules = policy()
    st.error(
        text.literal(
            f"{name} was not opened: this classroom keeps {rules.max_studies} studies for you, of "
            f"{rules.max_stored_bytes / 1e6:.0f} MB in all. To make room, delete one, with its flags."
        ),
        icon=":material/error:",
    )
    with st.container(horizontal=True):
        for key, title in browser.study_store().titles().items():
            label = f"Delete {text.literal(title)}"
            st.button(label, key=f"make_room:{key}", icon=":material/delete:", on_click=make_room, args=(key,))
        st.button("Keep them all", key="keep_all", on_click=st.session_state.pop, args=("waiting_study", None))
