"""List the studies that a user can choose from, and track which of them is current."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any

import streamlit as st

from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from composcope.datasets.titles import DESCRIPTIONS, TITLES
from composcope.errors import InputError
from composcope.serving.autosave import FACTS
from composcope.serving.recipes import Origin
from composcope.serving.store import OWN_KEY, numbered, opening_file, opening_study
from composcope.settings import LARGEST
from composcope.study import Study
from composcope.study.workspace import Workspace
from composcope.ui.shell import browser, controls, saved_view
from composcope.ui.shell.annotations import annotations_of
from composcope.ui.widgets import forms

KNOBS = {
    "noise": ("Noise", 3.0, 0.5, "How far each entity strays from its combination. An attribute has length 1."),
    "interaction": ("Interaction", 3.0, 0.0, "The length of an extra vector for each pair of attributes."),
    "holistic": ("Holistic items", 1.0, 0.02, "The share of entities that ignore their attributes, as idioms do."),
}
DEFAULT_STUDY = "requests"
OPEN = "open"  # the parameter by which a link between pages changes the study

_generated = lru_cache(maxsize=64)(known_answer)


def titles() -> dict[str, str]:
    names = dict(TITLES)
    for key, title in browser.study_store().titles().items():
        names[key] = numbered(title, names.values())
    return names


def current_key() -> str:
    if not _can_open(st.session_state.get("study")):
        opening = opening_study() or DEFAULT_STUDY
        choose(opening if opening in TITLES else DEFAULT_STUDY)
        if opening not in TITLES:
            _open_startup_file(opening_file(opening))
    return st.session_state["study"]


def _can_open(key: str | None) -> bool:
    if key is None or key in TITLES:
        return key is not None
    try:
        if key not in browser.study_store():
            raise InputError("The study that was open has been deleted.")
        browser.study_store()[key]
    except InputError as problem:
        note(f"{problem} Another study is shown.")
        return False
    return True


def _open_startup_file(workspace: Workspace) -> None:
    """Open the file that the server was started on. If it is unchanged, keep the user's later changes to it."""
    store, key = browser.study_store(), browser.study_store().key_for(workspace.study)
    stamp = hashlib.sha256(repr(workspace).encode()).hexdigest()
    store.add(key, workspace.study, is_shared=True)
    if store.record(key, FACTS).get("study", {}).get("opened_from") == stamp:
        pick(key)
    else:
        reopen(workspace)
        store.change(key, FACTS, {"study": {"opened_from": stamp}})


def current() -> Study:
    key = current_key()
    if key == "known":
        return _generated(**knob_values())
    return built_in(key) if key in TITLES else browser.study_store()[key]


def knob_values() -> dict[str, Any]:
    return {name: st.session_state.get(name, knob[2]) for name, knob in KNOBS.items()}


def is_public(key: str) -> bool:
    return key.startswith("pub:")


def is_own(key: str) -> bool:
    """Return whether a key has the form of a user's own study, whether or not that study is here."""
    return bool(OWN_KEY.fullmatch(key))


def note(message: str) -> None:
    """Show a message at the top of every page, until it is dismissed."""
    st.session_state["study_notes"] = list(dict.fromkeys([*st.session_state.get("study_notes", ()), message]))


def choose(key: str) -> None:
    st.session_state["study"] = key


def pick(key: str, linked_view: str | None = None) -> None:
    """Choose a study and restore its view. Call this only from a callback, or before the sidebar is drawn."""
    if _can_open(key):
        choose(key)
        if key not in TITLES:
            resume(key, linked_view)


def resume(key: str, linked_view: str | None = None) -> None:
    """Restore where a user's study came from, and its filter and settings unless the sidebar has them already."""
    store, state = browser.study_store(), st.session_state
    if state.get(f"origin:{key}") is None and (origin := store.record(key, FACTS).get("origin")):
        with suppress(KeyError, TypeError):  # without an origin, the exported recipe starts from a saved study
            state[f"origin:{key}"] = replace(Origin(**origin), sources=tuple(origin["sources"]))
    if state.get(saved_view.LAST_STUDY) == key:
        return
    try:
        if not saved_view.resume(key, store[key], linked_view):
            note("This link's filter is no longer known, so the one that was last saved with the study is in force.")
    except InputError as problem:
        note(str(problem))


def adopt(study: Study, origin: Origin | None = None, *, is_public: bool = False) -> None:
    """Add a study to the user's store and make it current. If there is no room, the page says so."""
    key = browser.study_store().key_for(study, is_public=is_public)
    if _add_if_room(key, study, partial(adopt, study, origin, is_public=is_public)) and origin is not None:
        st.session_state[f"origin:{key}"] = origin
        browser.study_store().change(key, FACTS, {"origin": asdict(origin)})
    if is_public and st.session_state.get("link"):  # a link that is being followed has its own filter
        saved_view.overwrite(key)


def reopen(workspace: Workspace) -> None:
    """Make a saved study current, with its settings, flags and derived attributes."""
    key = browser.study_store().key_for(workspace.study)
    if not _add_if_room(key, workspace.study, partial(reopen, workspace)):
        return
    saved_view.overwrite(key)
    if workspace.settings.seed > LARGEST:
        note("The study's seed is too large for the dashboard, so these results use seed 0.")
        workspace = replace(workspace, settings=replace(workspace.settings, seed=0))
    controls.restore(key, workspace)
    annotations = annotations_of(key)
    annotations.merge(workspace.flags, workspace.filter.found)
    if annotations.flags != dict(workspace.flags) or tuple(annotations.found) != workspace.filter.found:
        note("This study was already here. Its flags and found attributes were kept, beside those of the file.")


def _add_if_room(key: str, study: Study, retry: Callable[[], None]) -> bool:
    """Add a study and choose it. If a visitor has no room, store `retry` for when they have, and return False."""
    if not browser.study_store().has_room_for(key, study):
        st.session_state["waiting_study"] = study.name, retry
        return False
    st.session_state.pop("waiting_study", None)
    browser.study_store().add(key, study)
    choose(key)
    return True


def delete(key: str) -> None:
    """Delete a user's study, or their notes on a built-in one. Call this only from a callback."""
    browser.study_store().delete(key)
    if key in TITLES:
        return
    for name in [name for name in st.session_state if f":{key}" in str(name)]:
        del st.session_state[name]
    if st.session_state.get("study") == key:
        choose(DEFAULT_STUDY)


def picker() -> None:
    if (asked := st.query_params.get(OPEN)) in TITLES:  # the parameter goes when the page rewrites the URL
        choose(asked)
    # The widget has its own key, so that any page may change the study after the sidebar is drawn.
    st.session_state["study_picker"] = current_key()
    names = titles()
    st.selectbox(
        "Study",
        list(names),
        format_func=names.__getitem__,
        key="study_picker",
        on_change=lambda: pick(st.session_state["study_picker"]),
    )
    if current_key() == "known":
        for name, (label, highest, default, meaning) in KNOBS.items():
            st.session_state.setdefault(name, default)
            st.slider(label, 0.0, highest, step=0.01, help=meaning, **forms.persistent(name))


def buttons(place: str) -> None:
    """Draw a card with a button for each built-in study."""
    places = [column for _ in range(0, len(TITLES), 3) for column in st.columns(3)]
    for column, (key, title) in zip(places, TITLES.items(), strict=False):
        with column.container(border=True, height="stretch"):
            is_current = key == current_key()
            st.button(
                title,
                key=f"{place}_{key}",
                type="primary" if is_current else "secondary",
                icon=":material/check:" if is_current else None,
                width="stretch",
                on_click=choose,
                args=(key,),
            )
            st.caption(DESCRIPTIONS[key])
