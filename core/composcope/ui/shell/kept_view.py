"""An own study's filter and settings, kept beside it. A built-in study's travel in the link."""

from typing import Any

import streamlit as st

from composcope.errors import InputError
from composcope.serving.records import VIEW, Record
from composcope.study import Study
from composcope.study.filters import Filter
from composcope.study.settings import Settings, whole_number
from composcope.study.workspace import Workspace
from composcope.ui.shell import controls, desks


def is_resumed(key: str) -> bool:
    return f"kept_view:{key}" in st.session_state


def start_afresh(key: str) -> None:
    """What is in force now replaces what was kept."""
    st.session_state[f"kept_view:{key}"] = desks.desk().record(key, VIEW)


def resume(key: str, study: Study, *, with_settings: bool) -> None:
    """Only from a callback, or before the sidebar is drawn."""
    start_afresh(key)
    if not (kept := st.session_state[f"kept_view:{key}"]):
        return
    try:
        values: dict[str, Any] = dict(kept["settings"])
        permutations = whole_number("permutations", values.pop("permutations"), 0)
        workspace = Workspace(
            study, Filter().changed(study, **kept.get("filter", {})), Settings(**values), permutations
        )
    except (KeyError, TypeError, AttributeError, InputError) as error:
        raise InputError(
            f"The autosaved filter and settings of {study.name} are damaged. Choose them again."
        ) from error
    controls.restore(key, workspace, with_settings=with_settings)


def save(key: str) -> None:
    """Only what this tab has changed, so that it leaves another tab's choices alone."""
    settings, permutations = controls.settings_in_force(key)
    now: Record = {
        "filter": controls.filter_in_force(key).keywords(),
        "settings": vars(settings) | {"permutations": permutations},
    }
    before = st.session_state[f"kept_view:{key}"]
    changes = {
        section: {name: value for name, value in entries.items() if value != before.get(section, {}).get(name)}
        for section, entries in now.items()
    }
    if changes["filter"]:  # its parts depend on each other
        changes["filter"] = now["filter"]
    if any(changes.values()):
        desks.desk().change(key, VIEW, changes)
        st.session_state[f"kept_view:{key}"] = now
