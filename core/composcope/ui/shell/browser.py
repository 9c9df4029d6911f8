"""Recognise a browser by a random cookie, and find its user's store of studies."""

import re
import secrets

import streamlit as st

from composcope.paths import app_root, home_folder
from composcope.serving.policy import policy
from composcope.serving.store import StudyStore, Visitors, owners_store

COOKIE = "composcope_visitor"
_visitors = Visitors()


def cookie_token() -> str:
    """Return the token from the browser's cookie, or a new one if it sent none."""
    given = str(st.context.cookies.get(COOKIE))
    return st.session_state.setdefault(
        "visitor", given if re.fullmatch("[0-9a-f]{64}", given) else secrets.token_hex(32)
    )


def send_cookie(*, warn_if_lost: bool) -> None:
    """Set the cookie from JavaScript, since Streamlit can only read cookies. The script also checks that it was set."""
    if cookie_token() != st.context.cookies.get(COOKIE):
        values = {
            "NAME": COOKIE,
            "TOKEN": cookie_token(),
            "WARN": int(warn_if_lost),
            "ARRIVED": len(st.context.cookies),
        }
        template = (app_root() / "assets" / "cookie.html").read_text(encoding="utf-8")
        st.html(re.sub(r"\$(\w+)", lambda match: str(values[match[1]]), template), unsafe_allow_javascript=True)


def study_store() -> StudyStore:
    if "own_studies" not in st.session_state:
        st.session_state["own_studies"] = (
            owners_store(home_folder()) if policy().trusts_visitors else _visitors.store_of(cookie_token())
        )
    return st.session_state["own_studies"]


def register_visitor() -> bool:
    """Keep this visitor's store on the server. Return whether it will be there after a reload."""
    return _visitors.register(cookie_token(), study_store())
