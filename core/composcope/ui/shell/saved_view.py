"""Save the filter and settings of each of the user's own studies. Those of a built-in study are in the URL."""

import hashlib
import json
from typing import Any

import streamlit as st

from composcope.errors import InputError
from composcope.serving.autosave import VIEW, Record
from composcope.settings import Settings, whole_number
from composcope.study import Study
from composcope.study.filters import Filter
from composcope.study.workspace import Workspace
from composcope.ui.shell import browser, controls, drafts

LAST_STUDY = "settings_belong_to"  # the study that the sidebar's settings were last used with


def overwrite(key: str) -> None:
    """Make the current filter and settings replace the saved ones at the next save."""
    st.session_state.update({f"saved_view:{key}": browser.study_store().record(key, VIEW), LAST_STUDY: key})


def resume(key: str, study: Study, linked: str | None = None) -> bool:
    """Restore the view that a link names, or else this tab's last one, or else the saved one.

    Return False if a link names a view that is no longer known. Call this only from a callback, or before the sidebar.
    """
    state, saved = st.session_state, browser.study_store().record(key, VIEW)
    linked_view = drafts.of_browser().get(f"view:{linked}")
    view = state[f"saved_view:{key}"] = linked_view or state.get(f"saved_view:{key}") or saved
    state[LAST_STUDY] = key
    if view:
        try:
            values: dict[str, Any] = dict(view["settings"])
            permutations = whole_number("permutations", values.pop("permutations"), 0)
            chosen = Filter().changed(study, **view.get("filter", {}))
            controls.restore(key, Workspace(study, chosen, Settings(**values), permutations))
        except (KeyError, TypeError, AttributeError, InputError) as error:
            raise InputError(
                f"The autosaved filter and settings of {study.name} are damaged. Choose them again."
            ) from error
    return linked is None or linked == _view_name(key, _current_view(key))


def save(key: str) -> None:
    """Save only what this tab has changed, so that another tab's changes stay."""
    now, before = _current_view(key), st.session_state[f"saved_view:{key}"]
    changes = {
        section: {name: value for name, value in entries.items() if value != before.get(section, {}).get(name)}
        for section, entries in now.items()
    }
    if changes["filter"]:  # a filter's fields depend on each other, so save them together
        changes["filter"] = now["filter"]
    if any(changes.values()):
        browser.study_store().change(key, VIEW, changes)
    st.session_state[f"saved_view:{key}"] = now


def name_for_link(key: str) -> str:
    """Return a code for the current view. A link holds this code, since a filter could reveal private data."""
    name = _view_name(key, view := _current_view(key))
    st.session_state[f"view:{name}"] = view
    drafts.save(f"view:{name}")
    return name


def _current_view(key: str) -> Record:
    settings, permutations = controls.current_settings(key)
    return {
        "filter": controls.current_filter(key).keywords(),
        "settings": vars(settings) | {"permutations": permutations},
    }


def _view_name(key: str, view: Record) -> str:
    """Hash a view, salted with the study's digest so that nobody without the study can guess the filter."""
    content = json.dumps([browser.study_store()[key].digest, view], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:8]
