"""Form inputs that keep their values and files through a change of tab or page, and through a reload."""

from collections.abc import Callable, Hashable, Iterable
from itertools import filterfalse
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st
from streamlit.typing import UploadedFile

from composcope.cache import Cache
from composcope.datasets.public import PUBLIC, is_at_hand, where_to_put
from composcope.errors import InputError, pluralise
from composcope.readers.files.images import IMAGE_NAME
from composcope.readers.files.source import Source, zipped
from composcope.serving.policy import policy
from composcope.ui import internals
from composcope.ui.shell import browser, drafts
from composcope.ui.widgets import text

T = TypeVar("T")

_owners_files = Cache(32)  # by browser and uploader


def draft(key: str) -> dict[str, Any]:
    """Return the arguments for a widget whose value survives a change of page and a reload."""
    drafts.save(key)
    return persistent(key)


def persistent(key: str) -> dict[str, Any]:
    """Return the arguments for a widget whose value survives a change of page. After a reload, the URL sets it."""
    if key in st.session_state:
        # A restored value is sent only once, and a widget that mounts later would report its default instead.
        st.session_state[key] = st.session_state[key]
    return {"key": key, "persist_state": "session"}


def draft_with_default(key: str, default: object) -> dict[str, Any]:
    """Like `draft`, with an initial value. Streamlit warns if a widget has both a default and a value in the state."""
    st.session_state.setdefault(key, default)
    return draft(key)


def session_cached(slot: str, key: Hashable, make: Callable[[], T]) -> T:
    """Return the value last made for this slot if its key is the same, or else make it. Only this session sees it."""
    if st.session_state.get(slot, (None,))[0] != key:
        st.session_state.pop(slot, None)
        with st.spinner("Reading…"):
            st.session_state[slot] = key, make()
    return st.session_state[slot][1]


def uploads(label: str, hint: str, *, key: str, many: bool = False, as_one: bool = False) -> list[tuple[Source, str]]:
    """Draw an uploader. Return its files, each with a token that changes when the file does.

    With `as_one`, files that arrive together become one archive. Streamlit's uploader forgets its files when its page
    is left, and reports that just as it reports a removal. So each file is moved out of the widget as it arrives, and
    is listed below it until the user removes or replaces it.
    """
    state, widget, toggle = st.session_state, f"{key}_file", f"{key}_toggle"
    if f"{key}_sources" not in state:
        state[f"{key}_sources"] = _files_before_reload(key)
    sources: dict[str, Source] = state[f"{key}_sources"]

    def receive() -> None:
        values = (state[widget] or []) if many or as_one else [state[widget]]
        arrived = [each for each in values if isinstance(each, UploadedFile)]
        files = {each.file_id: (each.name, each.getvalue()) for each in arrived if _is_within_limit(each)}
        if as_one and (len(files) > 1 or any(IMAGE_NAME.fullmatch(name) for name, _ in files.values())):
            contents = dict(files.values())
            name = ", ".join(filterfalse(IMAGE_NAME.fullmatch, contents)) or pluralise(len(contents), "image")
            files = {next(iter(files)): (name, zipped(contents))}
        if files and not many:
            sources.clear()
        sources.update({token: Source(*file, policy().limits) for token, file in files.items()})
        _remember_files(key, sources)
        for each in arrived:
            internals.release_upload(each.file_id)
        if arrived:
            state[toggle] = not state.get(toggle)

    def remove(token: str) -> None:
        sources.pop(token, None)
        _remember_files(key, sources)

    st.file_uploader(
        label,
        type=() if state.get(toggle) else None,  # both allow any file, and a change of type empties the box
        key=widget,
        help=hint,
        accept_multiple_files=many or as_one,
        max_upload_size=policy().limits.upload_bytes >> 20,
        on_change=receive,
    )
    for token, source in sources.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/draft: **{text.literal(source.name)}**", width="content")
            button = f"{key}_remove_{token}" if many else f"{key}_remove"
            st.button("Remove", key=button, type="tertiary", icon=":material/close:", on_click=remove, args=(token,))
    return [(source, token) for token, source in sources.items()]


def _remember_files(key: str, sources: dict[str, Source]) -> None:
    """Hold the owner's files on the server, so that after a reload a form has the inputs of its running job.

    A visitor's files are not held, since they would count against no limit on memory.
    """
    if policy().trusts_visitors:
        size = sum(len(each.content) for each in sources.values() if isinstance(each.content, bytes))
        _owners_files.discard((browser.cookie_token(), key))
        _owners_files.get((browser.cookie_token(), key), sources.copy, size)


def _files_before_reload(key: str) -> dict[str, Source]:
    return _owners_files.get((browser.cookie_token(), key), dict).copy() if policy().trusts_visitors else {}


def _is_within_limit(file: UploadedFile) -> bool:
    """Check the size here too, so that the limit does not depend on how the server was configured."""
    if file.size <= (limit := policy().limits.upload_bytes):
        return True
    st.toast(text.literal(f"{file.name} is larger than the limit of {limit >> 20} MB."), icon=":material/error:")
    return False


def file_input(label: str, hint: str, *, key: str, as_one: bool = False) -> tuple[Source | None, str]:
    """Draw an uploader and, for the owner, a field for a path. Return the file and a token that changes with it.

    A bad path shows its error here, so that the rest of the form is still drawn. It returns a token but no file.
    """
    given = uploads(label, hint, key=key, as_one=as_one)
    field: dict[str, Any] = {"placeholder": "or a path on this computer", "label_visibility": "collapsed"}
    path = st.text_input(f"{label}: path", **draft(f"{key}_path"), **field).strip() if policy().trusts_visitors else ""
    if given:
        if path:
            st.caption("The uploaded file is read. Remove it to read this path.")
        return given[0]
    if not path:
        return None, ""
    try:
        source = Source.at(path.strip('"'))
    except InputError as problem:
        text.error(problem)
        return None, path
    return source, f"{path}:{source.content.stat().st_mtime_ns if isinstance(source.content, Path) else 0}"


def terms(keys: Iterable[str]) -> bool:
    """Show each data set's size, licence and credit. Return whether any must be downloaded."""
    needs_download = False
    for key in keys:
        data, is_here = PUBLIC[key], is_at_hand(key)
        facts = f"Size: {data.size} · Licence: {data.licence} · Credit: {data.credit}"
        state = ":green-badge[On this computer]" if is_here else ":orange-badge[Needs a download]"
        st.markdown(f"**{text.literal(data.title)}** {state}  \n:small[{text.literal(facts)}]")
        if not is_here:
            needs_download = True
            with st.expander("Without a connection", icon=":material/cloud_off:"):
                st.caption(text.literal(where_to_put(key)))
    return needs_download


def consent_button(keys: Iterable[str], action: str, *, key: str, disabled: bool = False) -> bool:
    """Show the terms, and a button that says if it will download. A click is consent, so pass `download=True`."""
    label, icon = (f"Download and {action.lower()}", "download") if terms(keys) else (action, "play_arrow")
    return st.button(label, key=key, icon=f":material/{icon}:", disabled=disabled)
