"""Overview and Classroom lead to the built-in grids."""

import pytest
from playwright.sync_api import expect

from composcope.datasets.titles import TITLES
from tests.browsing import keyed, settle, visit


@pytest.mark.parametrize(
    ("start", "label", "key", "destination"),
    [
        ("", "Look for idioms", "phrases", "Failures"),
        ("", "Test word order", "who", "Composition"),
        ("Classroom?lesson=1", "Go further", "phrases", "Composition"),
        ("Classroom?lesson=5", "Go further", "phrases", "Failures"),
        ("Classroom?lesson=6", "Go further", "who", "Composition"),
    ],
)
def test_a_lead_opens_its_page_on_its_study(browser, address, start, label, key, destination):
    page = visit(browser, f"{address}/{start}")
    page.get_by_role("link", name=label).click()
    expect(page).to_have_title(f"{destination} · Composcope")
    settle(page)
    page.wait_for_url(f"**/{destination}?study={key}*")


@pytest.mark.parametrize(("path", "place"), [("", "overview"), ("Data", "data")])
def test_each_card_shows_its_whole_title_on_one_line(browser, address, path, place):
    page = visit(browser, f"{address}/{path}?study=who&permutations=19")
    titles = [keyed(page, f"{place}_{key}").locator("p").first for key in TITLES]
    assert [title.inner_text() for title in titles] == list(TITLES.values())
    assert all(title.evaluate("p => p.scrollWidth <= p.clientWidth && p.clientHeight < 30") for title in titles)
