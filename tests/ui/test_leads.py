"""Overview and Classroom lead to the built-in grids."""

import pytest
from playwright.sync_api import expect

from composcope.datasets.titles import TITLES
from tests.browsing import keyed, settle, visit


@pytest.mark.parametrize(
    ("start", "key", "destination"),
    [
        ("", "phrases", "Failures"),
        ("", "who", "Composition"),
        ("Classroom?lesson=1", "phrases", "Composition"),
        ("Classroom?lesson=5", "phrases", "Failures"),
        ("Classroom?lesson=6", "who", "Composition"),
    ],
)
def test_a_lead_opens_its_page_on_its_study(browser, address, start, key, destination):
    page = visit(browser, f"{address}/{start}")
    keyed(page, f"lead_{key}_{destination}").get_by_role("button").click()
    expect(page).to_have_title(f"{destination} · Composcope")
    settle(page)
    page.wait_for_url(f"**/{destination}?study={key}*")


@pytest.mark.parametrize(("path", "place"), [("", "overview"), ("Data", "data")])
def test_each_card_shows_its_whole_title_on_one_line(browser, address, path, place):
    page = visit(browser, f"{address}/{path}?study=who")
    titles = [keyed(page, f"{place}_{key}").locator("p").first for key in TITLES]
    assert [title.inner_text() for title in titles] == list(TITLES.values())
    assert all(title.evaluate("p => p.scrollWidth <= p.clientWidth && p.clientHeight < 30") for title in titles)
