"""What the server holds for one browser, which it knows by a random cookie."""

import re
import secrets

import streamlit as st

from composcope.paths import app_root, home_folder
from composcope.serving.policy import policy
from composcope.serving.store import StudyStore, Visitors, owners_store

COOKIE = "composcope_visitor"
_visitors = Visitors()


def cookie_token() -> str:
    given = str(st.context.cookies.get(COOKIE))
    return st.session_state.setdefault(
        "visitor", given if re.fullmatch("[0-9a-f]{64}", given) else secrets.token_hex(32)
    )


def send_cookie(*, warn_if_lost: bool) -> None:
    """A page can read cookies, but only a script sets one. The script also sees whether the browser took it."""
    if cookie_token() != st.context.cookies.get(COOKIE):
        values = {
            "NAME": COOKIE,
            "TOKEN": cookie_token(),
            "WARN": int(warn_if_lost),
            "ARRIVED": len(st.context.cookies),
        }
        template = (app_root() / "assets" / "cookie.html").read_text(encoding="utf-8")
        st.html(re.sub(r"\$(\w+)", lambda found: str(values[found[1]]), template), unsafe_allow_javascript=True)


def study_store() -> StudyStore:
    if "own_studies" not in st.session_state:
        st.session_state["own_studies"] = (
            owners_store(home_folder()) if policy().trusts_visitors else _visitors.desk_of(cookie_token())
        )
    return st.session_state["own_studies"]


def keep_visitor() -> bool:
    """Returns whether this visitor's work will outlive a reload."""
    return _visitors.keep(cookie_token(), study_store())
