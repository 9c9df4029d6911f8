"""A user's additions to a study: flagged entities with notes, and attributes derived from the data."""

from collections import UserDict
from collections.abc import Callable, Iterable, Mapping

import streamlit as st

from composcope.serving.autosave import MARKS, Record
from composcope.serving.store import StudyStore
from composcope.study.filters import DerivedAttribute
from composcope.ui.shell import browser
from composcope.ui.widgets import text


class Flags(UserDict[str, str]):
    """A note for each flagged id. Each change is saved at once, since a fragment's rerun skips the shared set-up."""

    def __init__(self, save: Callable[[Record], None]) -> None:
        super().__init__()
        self._save = save

    def __setitem__(self, entity_id: str, note: str) -> None:
        self._save({"flags": {entity_id: note}})

    def __delitem__(self, entity_id: str) -> None:
        self._save({"flags": {entity_id: None}})


class Annotations:
    def __init__(self, store: StudyStore, scope: str) -> None:
        self._store, self._scope = store, scope
        self.flags = Flags(self._save)
        self.found: list[DerivedAttribute] = []

    def refresh(self) -> None:
        """Read the annotations again, since other tabs may have changed them."""
        record = self._store.record(self._scope, MARKS)
        self.flags.data = record.get("flags", {})
        self.found = [DerivedAttribute(name, tuple(map(str, ids))) for name, ids in record.get("found", {}).items()]

    def unflag(self, entity_id: str) -> None:
        self.flags.pop(entity_id, None)

    def undo_found(self) -> None:
        self._save({"found": {each.name: None for each in self.found[-1:]}})

    def add_found(self, name: str, ids: Iterable[str]) -> None:
        """Add a derived attribute under an unused name, unless one with the same entities exists."""
        self.refresh()
        ids = list(ids)
        if any(set(each.ids) == set(ids) for each in self.found):
            return
        taken, unique, count = {each.name for each in self.found}, name, 1
        while unique in taken:
            unique = f"{name} {(count := count + 1)}"
        self._save({"found": {unique: ids}})

    def merge(self, flags: Mapping[str, str], derived: Iterable[DerivedAttribute]) -> None:
        """Add a saved study's annotations to these. If two notes on one entity differ, keep both."""
        notes = {}
        for entity_id, note in flags.items():
            own = self.flags.get(entity_id, "")
            notes[entity_id] = note if own in note else own if note in own else f"{own}\n{note}"
        if notes:
            self._save({"flags": notes})
        for each in derived:
            self.add_found(each.name, each.ids)

    def _save(self, changes: Record) -> None:
        if problem := self._store.change(self._scope, MARKS, changes):
            st.toast(text.message(problem), icon=":material/error:", duration="long")
        self.refresh()


def annotations_of(scope: str) -> Annotations:
    annotations = st.session_state.setdefault(f"marks:{scope}", Annotations(browser.study_store(), scope))
    annotations.refresh()
    return annotations
