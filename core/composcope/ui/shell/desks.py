"""Whose desk this viewer works at: the owner's, or in a classroom the one that their cookie leads to."""

import re
import secrets

import streamlit as st
from starlette.formparsers import MultiPartParser

from composcope.paths import home_folder
from composcope.serving.desk import Desk, owners_desk
from composcope.serving.policy import policy
from composcope.serving.visitors import Visitors

COOKIE = "composcope_visitor"

_visitors = Visitors()


def desk() -> Desk:
    if "own_studies" not in st.session_state:
        st.session_state["own_studies"] = (
            owners_desk(home_folder()) if policy().trusts_visitors else _visitors.desk_of(_token())
        )
    return st.session_state["own_studies"]


def keep_visitor() -> bool:
    """Returns whether this visitor's work will outlive a reload."""
    # Otherwise the server passes an upload of more than a megabyte through a temporary file.
    MultiPartParser.spool_max_size = 2 * policy().limits.upload_bytes
    if (token := _token()) != st.context.cookies.get(COOKIE):  # a page can read cookies, but only a script sets one
        script = f'<script>document.cookie = "{COOKIE}={token}; path=/; SameSite=Strict"</script>'
        st.sidebar.html(script, unsafe_allow_javascript=True)
    return _visitors.keep(token, desk())


def _token() -> str:
    given = str(st.context.cookies.get(COOKIE))
    return st.session_state.setdefault(
        "visitor", given if re.fullmatch("[0-9a-f]{64}", given) else secrets.token_hex(32)
    )
