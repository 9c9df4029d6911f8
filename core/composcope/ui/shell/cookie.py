"""The random cookie by which the server knows a browser after a reload."""

import re
import secrets

import streamlit as st

from composcope.paths import app_root

NAME = "composcope_visitor"


def token() -> str:
    given = str(st.context.cookies.get(NAME))
    return st.session_state.setdefault(
        "visitor", given if re.fullmatch("[0-9a-f]{64}", given) else secrets.token_hex(32)
    )


def send(*, warn_if_lost: bool) -> None:
    """A page can read cookies, but only a script sets one. The script also sees whether the browser took it."""
    if token() != st.context.cookies.get(NAME):
        values = {"NAME": NAME, "TOKEN": token(), "WARN": int(warn_if_lost), "ARRIVED": len(st.context.cookies)}
        template = (app_root() / "assets" / "cookie.html").read_text(encoding="utf-8")
        st.html(re.sub(r"\$(\w+)", lambda found: str(values[found[1]]), template), unsafe_allow_javascript=True)
