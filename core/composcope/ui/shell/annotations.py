"""What a viewer has added to a study: flags with notes, and attributes found in the data."""

from collections import UserDict
from collections.abc import Callable, Iterable, Mapping

import streamlit as st

from composcope.serving.autosave import MARKS, Record
from composcope.serving.store import StudyStore
from composcope.study.filters import DerivedAttribute
from composcope.ui.shell import browser
from composcope.ui.widgets import text


class Flags(UserDict[str, str]):
    """A note for each flagged id. A change is kept at once, since a fragment's run reaches no shared code."""

    def __init__(self, keep: Callable[[Record], None]) -> None:
        super().__init__()
        self._keep = keep

    def __setitem__(self, entity_id: str, note: str) -> None:
        self._keep({"flags": {entity_id: note}})

    def __delitem__(self, entity_id: str) -> None:
        self._keep({"flags": {entity_id: None}})


class Annotations:
    def __init__(self, desk: StudyStore, scope: str) -> None:
        self._desk, self._scope = desk, scope
        self.flags = Flags(self._keep)
        self.found: list[DerivedAttribute] = []

    def refresh(self) -> None:
        """Take up what other tabs have changed."""
        record = self._desk.record(self._scope, MARKS)
        self.flags.data = record.get("flags", {})
        self.found = [DerivedAttribute(name, tuple(map(str, ids))) for name, ids in record.get("found", {}).items()]

    def unflag(self, entity_id: str) -> None:
        self.flags.pop(entity_id, None)

    def undo_found(self) -> None:
        self._keep({"found": {each.name: None for each in self.found[-1:]}})

    def add_found(self, name: str, ids: Iterable[str]) -> None:
        """The same entities make no second attribute."""
        self.refresh()
        ids = list(ids)
        if any(set(each.ids) == set(ids) for each in self.found):
            return
        taken, unique, count = {each.name for each in self.found}, name, 1
        while unique in taken:
            unique = f"{name} {(count := count + 1)}"
        self._keep({"found": {unique: ids}})

    def take_in(self, flags: Mapping[str, str], found: Iterable[DerivedAttribute]) -> None:
        """Add a saved study's marks to these. Where two notes on one entity differ, both stay."""
        notes = {}
        for entity_id, note in flags.items():
            own = self.flags.get(entity_id, "")
            notes[entity_id] = note if own in note else own if note in own else f"{own}\n{note}"
        if notes:
            self._keep({"flags": notes})
        for each in found:
            self.add_found(each.name, each.ids)

    def _keep(self, changes: Record) -> None:
        if problem := self._desk.change(self._scope, MARKS, changes):
            st.toast(text.message(problem), icon=":material/error:", duration="long")
        self.refresh()


def annotations_of(scope: str) -> Annotations:
    marks = st.session_state.setdefault(f"marks:{scope}", Annotations(browser.study_store(), scope))
    marks.refresh()
    return marks
