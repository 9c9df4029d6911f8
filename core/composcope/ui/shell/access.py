"""Decide whether a user is the owner, from the address that the server listens on and the host name requested."""

from urllib.parse import urlsplit

import streamlit as st

from composcope.serving.policy import allowed_hosts, is_loopback, policy, restrict
from composcope.ui import internals
from composcope.ui.widgets import text

HOST_HEADERS = ("Host", "Origin", "X-Forwarded-Host")
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-Ip")


def check() -> None:
    """Restrict a server that others can reach. Stop the page if the owner's server is reached by an unknown name.

    Call this before anything reads the policy.
    """
    address, headers = st.get_option("server.address"), st.context.headers
    is_reachable = bool(headers) if address is None else not is_loopback(address)  # a test has no headers
    if is_reachable or not policy().trusts_visitors:
        _apply_classroom_rules()
        return
    names = [_host_of(each) for header in HOST_HEADERS for line in headers.get_all(header) for each in line.split(",")]
    foreign = [name for name in names if not is_loopback(name)]
    if refused := [name for name in foreign if name not in allowed_hosts()]:
        _refuse(f"by the name {text.literal(refused[0][:100])}")
    if not (foreign or allowed_hosts()) and any(header in headers for header in PROXY_HEADERS):
        _refuse("through a proxy")


def _apply_classroom_rules() -> None:
    restrict()
    if st.get_option("client.showErrorDetails") != "none":
        st.set_option("client.showErrorDetails", "none")
    upload_bytes = policy().limits.upload_bytes
    if st.get_option("server.maxUploadSize") != upload_bytes >> 20:
        internals.set_upload_limit(upload_bytes >> 20)
    internals.buffer_uploads_in_memory(2 * upload_bytes)  # nothing of a visitor's may reach the disk


def _host_of(header: str) -> str:
    try:
        return (urlsplit(header.strip() if "//" in header else f"//{header.strip()}").hostname or header).rstrip(".")
    except ValueError:
        return header


def _refuse(how: str) -> None:
    st.title("This dashboard is private", anchor=False)
    st.markdown(
        f"It can read its owner's files, so it opens only at `localhost` or `127.0.0.1`. You reached it {how}.\n\n"
        "- **If you are the owner, behind a proxy that only you can use,** put its name in the environment variable "
        "`COMPOSCOPE_ALLOWED_HOSTS` and restart the server.\n"
        "- **To serve a class or the public,** set `COMPOSCOPE_CLASSROOM` to 1 and restart the server. Visitors then "
        "see none of your work."
    )
    st.stop()
