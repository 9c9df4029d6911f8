"""The owner's work and rights reach nobody else. Every request here goes to loopback."""

import os
import shutil

import pytest
import streamlit as st
from playwright.sync_api import expect
from streamlit import config
from streamlit.runtime.context import StreamlitHeaders

from composcope.serving.policy import CLASSROOM_VARIABLE, HOSTS_VARIABLE, policy
from tests.browsing import STREAMLIT, serving, settle, visit
from tests.conftest import ROOT
from tests.ui.helpers import open_page

OWN_TITLE, OTHER_NAME = "Renamed – é", "other.localhost"  # browsers send such a name to loopback


@pytest.fixture
def owners_work(home):
    shutil.copytree(ROOT / "tests" / "saved" / "home-1", home, dirs_exist_ok=True)
    return str(home)


def rights(browser, address):
    page = visit(browser, f"{address}/Data")
    if "private" in page.locator("h1").inner_text():
        expect(page.get_by_test_id("stSelectbox")).to_have_count(0)
        return "refused"
    page.get_by_role("tab", name="Upload embeddings").click()
    expect(page.get_by_text("Templates that open as they are")).to_be_visible()
    has_paths = page.get_by_placeholder("or a path on this computer").count() > 0
    page.get_by_role("tab", name="Your work").click()
    settle(page)
    assert (OWN_TITLE in page.get_by_test_id("stMain").inner_text()) == has_paths
    page.close()
    return "owner" if has_paths else "visitor"


@pytest.mark.parametrize(
    ("arguments", "options", "by_loopback", "by_other_name"),
    [
        pytest.param([], {}, "owner", "refused", id="composcope"),
        pytest.param([], {HOSTS_VARIABLE: OTHER_NAME}, "owner", "owner", id="composcope, with the name allowed"),
        pytest.param([], {"command": STREAMLIT}, "owner", "refused", id="streamlit"),
        pytest.param(
            ["--server.address=0.0.0.0"], {"command": STREAMLIT}, "visitor", "visitor", id="streamlit, hosted"
        ),
        pytest.param([], {"command": STREAMLIT, CLASSROOM_VARIABLE: "1"}, "visitor", "visitor", id="behind a proxy"),
    ],
)
def test_each_way_of_launching(browser, owners_work, arguments, options, by_loopback, by_other_name):
    """tests/ui/test_serving.py covers `app --classroom`."""
    with serving(*arguments, COMPOSCOPE_HOME=owners_work, **options) as (address, _):
        assert rights(browser, address.replace("127.0.0.1", OTHER_NAME)) == by_other_name
        assert rights(browser, address) == by_loopback


@pytest.mark.parametrize(
    ("headers", "allowed", "is_refused"),
    [
        ({"Host": "localhost:8501", "Origin": "http://localhost:8501"}, "", False),
        ({"Host": "[::1]:8501"}, "", False),
        ({"Host": "localhost.example.org"}, "", True),
        ({"Host": "127.0.0.1.example.org:8501"}, "", True),
        ({"Host": "0.0.0.0:8501"}, "", True),
        ({"Host": "[::1"}, "", True),
        ({"Host": "127.0.0.1:8501", "Origin": "https://example.org"}, "", True),
        ({"Host": "127.0.0.1:8501", "Origin": "null"}, "", True),
        ({"Host": "127.0.0.1:8501", "X-Forwarded-Host": "example.org"}, "", True),
        ({"Host": "127.0.0.1:8501", "X-Forwarded-For": "192.0.2.1"}, "", True),
        ({"Host": "Hub.Example.org", "X-Forwarded-For": "192.0.2.1"}, "a.example.org, hub.example.org", False),
        ({"Host": "example.org"}, "hub.example.org", True),
    ],
)
def test_the_owners_server_knows_its_names(headers, allowed, is_refused, monkeypatch):
    monkeypatch.setenv(HOSTS_VARIABLE, allowed)
    monkeypatch.setattr(type(st.context), "headers", StreamlitHeaders(headers.items()))
    app = open_page("Paper")
    assert ("private" in app.title[0].value) == is_refused == (not app.selectbox)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1", None])
def test_a_server_that_others_can_reach_has_all_of_a_classrooms_rules(address, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setattr(type(st.context), "headers", StreamlitHeaders([("Host", "localhost")]))
    before = st.get_option("server.address")
    config.set_option("server.address", address)
    try:
        open_page("Paper")
    finally:
        config.set_option("server.address", before)
    assert not policy().trusts_visitors
    assert ("OPENAI_API_KEY" not in os.environ, os.environ["HF_HUB_OFFLINE"]) == (True, "1")
    assert (st.get_option("server.maxUploadSize"), st.get_option("client.showErrorDetails")) == (10, "none")
