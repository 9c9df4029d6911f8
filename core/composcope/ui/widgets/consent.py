"""A public data set's size, licence and credit, shown before anything is fetched."""

from collections.abc import Iterable

import streamlit as st

from composcope.datasets.public import PUBLIC, is_at_hand, where_to_put
from composcope.ui.widgets import text


def terms(keys: Iterable[str]) -> bool:
    """Show each data set's terms. Returns whether any must be downloaded."""
    is_needed = False
    for key in keys:
        data, is_here = PUBLIC[key], is_at_hand(key)
        facts = f"Size: {data.size} · Licence: {data.licence} · Credit: {data.credit}"
        state = ":green-badge[On this computer]" if is_here else ":orange-badge[Needs a download]"
        st.markdown(f"**{text.literal(data.title)}** {state}  \n:small[{text.literal(facts)}]")
        if not is_here:
            is_needed = True
            with st.expander("Without a connection", icon=":material/cloud_off:"):
                st.caption(text.literal(where_to_put(key)))
    return is_needed


def consent_button(keys: Iterable[str], action: str, *, key: str, disabled: bool = False) -> bool:
    """The terms, then a button that says if it will download. A click is consent: pass `download=True`."""
    label, icon = (f"Download and {action.lower()}", "download") if terms(keys) else (action, "play_arrow")
    return st.button(label, key=key, icon=f":material/{icon}:", disabled=disabled)
