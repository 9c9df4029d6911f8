"""The helpers that the browser tests rely on."""

import pytest
from playwright.sync_api import expect

from tests import browsing

TWICE = '<p>new</p><p id="old">old</p>'
REDRAW = "() => { setTimeout(() => document.getElementById('old').remove(), 500) }"


def test_a_duplicate_is_waited_out_and_one_that_stays_fails(browser, monkeypatch):
    page = browser.new_page()
    page.set_content(TWICE)
    page.evaluate(REDRAW)
    expect(page.locator("p")).to_have_text("new")
    page.set_content(TWICE)
    page.evaluate(REDRAW)
    assert page.locator("p").inner_text() == "new"
    page.set_content(TWICE)
    monkeypatch.setattr(browsing, "REDRAW_SECONDS", 0.3)
    with pytest.raises(AssertionError, match="strict mode violation"):
        expect(page.locator("p")).to_have_text("new")
