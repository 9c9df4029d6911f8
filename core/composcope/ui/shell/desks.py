"""Whose desk this viewer works at: the owner's, or in a classroom the one that their cookie leads to."""

import streamlit as st
from starlette.formparsers import MultiPartParser

from composcope.paths import home_folder
from composcope.serving.desk import Desk, owners_desk
from composcope.serving.policy import policy
from composcope.serving.visitors import Visitors
from composcope.ui.shell import cookie

_visitors = Visitors()


def desk() -> Desk:
    if "own_studies" not in st.session_state:
        st.session_state["own_studies"] = (
            owners_desk(home_folder()) if policy().trusts_visitors else _visitors.desk_of(cookie.token())
        )
    return st.session_state["own_studies"]


def keep_visitor() -> bool:
    """Returns whether this visitor's work will outlive a reload."""
    # Otherwise the server passes an upload of more than a megabyte through a temporary file.
    MultiPartParser.spool_max_size = 2 * policy().limits.upload_bytes
    return _visitors.keep(cookie.token(), desk())
