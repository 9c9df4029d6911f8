"""Save each own study's filter and settings beside it. A built-in study's travel in the link."""

import hashlib
import json
from typing import Any

import streamlit as st

from composcope.errors import InputError
from composcope.serving.autosave import VIEW, Record
from composcope.study import Study
from composcope.study.filters import Filter
from composcope.study.settings import Settings, whole_number
from composcope.study.workspace import Workspace
from composcope.ui.shell import browser, controls, drafts

OWNER = "settings_belong_to"  # the study that the sidebar's settings were last used with


def start_afresh(key: str) -> None:
    """What is in force now replaces what was saved."""
    st.session_state.update({f"kept_view:{key}": browser.study_store().record(key, VIEW), OWNER: key})


def resume(key: str, study: Study, linked: str | None = None) -> bool:
    """Restore the view that a link names, or this tab's last one, or the saved one. Returns whether a link's was found.

    Call this only from a callback, or before the sidebar is drawn.
    """
    state, saved = st.session_state, browser.study_store().record(key, VIEW)
    of_link = drafts.of_browser().get(f"view:{linked}")
    view = state[f"kept_view:{key}"] = of_link or state.get(f"kept_view:{key}") or saved
    state[OWNER] = key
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
    return linked is None or linked == _name(key, _in_force(key))


def save(key: str) -> None:
    """Save only what this tab has changed, so that it leaves another tab's choices alone."""
    now, before = _in_force(key), st.session_state[f"kept_view:{key}"]
    changes = {
        section: {name: value for name, value in entries.items() if value != before.get(section, {}).get(name)}
        for section, entries in now.items()
    }
    if changes["filter"]:  # its parts depend on each other
        changes["filter"] = now["filter"]
    if any(changes.values()):
        browser.study_store().change(key, VIEW, changes)
    st.session_state[f"kept_view:{key}"] = now


def name_for_link(key: str) -> str:
    """A link must not hold an own study's filter. It holds this name, by which a reload finds its own tab's view."""
    name = _name(key, view := _in_force(key))
    st.session_state[f"view:{name}"] = view
    drafts.save(f"view:{name}")
    return name


def _in_force(key: str) -> Record:
    settings, permutations = controls.settings_in_force(key)
    return {
        "filter": controls.filter_in_force(key).keywords(),
        "settings": vars(settings) | {"permutations": permutations},
    }


def _name(key: str, view: Record) -> str:
    """The study's digest is the salt, so that nobody without the study can guess a filter from a link."""
    return hashlib.sha256(json.dumps([browser.study_store()[key].digest, view], sort_keys=True).encode()).hexdigest()[
        :8
    ]
