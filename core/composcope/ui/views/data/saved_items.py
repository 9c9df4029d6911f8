"""List the autosaved work, with buttons to open, rename or delete each item."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from composcope.datasets.titles import TITLES
from composcope.errors import InputError, pluralise
from composcope.paths import home_folder
from composcope.serving import autosave, store
from composcope.serving.autosave import MARKS
from composcope.serving.policy import policy
from composcope.serving.store import item_of
from composcope.ui.shell import browser, studies
from composcope.ui.widgets import text

MAX_TITLE_LENGTH = 120


@dataclass(frozen=True)
class Row:
    item: autosave.SavedItem
    title: str
    delete: Callable[[], None]
    rename: Callable[[str], None] | None
    study: str | None = None  # the study's key, if the item is a study


def where() -> str:
    """Return Markdown that says where the user's work is stored, and for how long."""
    if policy().trusts_visitors:
        return (
            f"Studies, flags and finished runs are autosaved in {text.literal(home_folder())}, and stay until you "
            "delete them. `COMPOSCOPE_HOME` moves that folder."
        )
    return (
        "Your studies and flags are kept in the server's memory, for this browser alone. They outlive a reload if the "
        f"browser accepts cookies. They are gone when you close the browser, {store.HOURS} hours after your last "
        "click, or when the server stops. To keep a study, save it under Share and export."
    )


def list_work() -> None:
    st.caption(where())
    rows = _rows()
    if not rows:
        st.markdown("Nothing is saved yet. A study that you open appears here, and so do your flags.")
    with st.container(gap="small", height=330 if len(rows) > 5 else "content", border=False, key="saved_items"):
        for row in rows:
            _draw(row)


def _rows() -> list[Row]:
    study_store = browser.study_store()
    rows = [
        Row(item_of(key), title, partial(studies.delete, key), partial(study_store.rename, key), key)
        for key, title in study_store.titles().items()
    ]
    rows += [
        Row(item_of(key), TITLES[key], partial(studies.delete, key), None, key)
        for key in study_store.annotated_built_ins()
    ]
    runs = (
        item for kind in autosave.KINDS if kind not in ("studies", "marks") for item in reversed(autosave.items(kind))
    )
    return rows + [Row(item, item.title, item.delete, item.rename) for item in runs]


def _details(row: Row) -> str:
    details = [autosave.KINDS[row.item.kind]]
    if row.study is not None:
        record = browser.study_store().record(row.study, MARKS)
        names = {"flags": "flag", "found": "found attribute"}
        details += [pluralise(len(record[section]), name) for section, name in names.items() if record.get(section)]
    if row.item.has(autosave.ABOUT):
        details += [f"{max(row.item.size / 1e6, 0.1):,.1f} MB", f"{row.item.changed:%d %b %Y, %H:%M}"]
    elif policy().trusts_visitors:
        details.append("not autosaved")
    return " · ".join(details)


def _draw(row: Row) -> None:
    key, title = f"{row.item.kind}:{row.item.key}", text.literal(row.title)
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.markdown(f"**{title}**  \n:small[{_details(row)}]", width="stretch")
        if row.study is not None:
            is_open = row.study == studies.current_key()
            st.button("Open", key=f"open:{key}", disabled=is_open, on_click=studies.pick, args=(row.study,))
        # The title is in the key, so that the popover closes once it has changed.
        renaming = st.popover("Rename", disabled=row.rename is None, key=f"renaming:{key}:{row.title}")
        if row.rename is not None:
            with renaming, st.form(f"form:{key}", border=False):
                field = f"title:{key}:{row.title}"
                st.text_input("Name", row.title[:MAX_TITLE_LENGTH], max_chars=MAX_TITLE_LENGTH, key=field)
                st.form_submit_button("Save the name", key=f"rename:{key}", on_click=_rename, args=(row.rename, field))
        with st.popover("Delete", key=f"deleting:{key}"):
            lost = {
                "studies": f"**{title}**, with its flags and notes",
                "marks": f"your flags and notes on **{title}**",
            }
            st.markdown(f"Delete {lost.get(row.item.kind, f'**{title}**')}? This cannot be undone.")
            st.button("Delete for good", key=f"delete:{key}", type="primary", on_click=_attempt, args=(row.delete,))


def _rename(rename: Callable[[str], None], field: str) -> None:
    if title := " ".join(st.session_state[field][:MAX_TITLE_LENGTH].split()):
        _attempt(partial(rename, title))
    else:
        studies.note("The new name was empty, so the old one stays.")


def _attempt(action: Callable[[], None]) -> None:
    try:
        action()
    except InputError as problem:
        studies.note(str(problem))
