"""What a viewer has added to a study: flags with notes, and attributes found in the data."""

from dataclasses import dataclass, field

import streamlit as st

from composcope.study.filters import Found


@dataclass
class Marks:
    flags: dict[str, str] = field(default_factory=dict)  # a note for each flagged id
    found: list[Found] = field(default_factory=list)

    def unflag(self, entity_id: str) -> None:
        self.flags.pop(entity_id, None)

    def undo_found(self) -> None:
        del self.found[-1:]

    def add_found(self, name: str, ids: list[str]) -> None:
        taken, unique, count = {each.name for each in self.found}, name, 1
        while unique in taken:
            unique = f"{name} {(count := count + 1)}"
        self.found.append(Found(unique, tuple(ids)))


def marks_of(scope: str) -> Marks:
    return st.session_state.setdefault(f"marks:{scope}", Marks())
