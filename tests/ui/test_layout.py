"""What a newcomer sees first, on a projector and on a phone."""

import numpy as np
import pytest
from playwright.sync_api import expect

import composcope
from composcope.datasets.built_in import built_in
from composcope.datasets.titles import TITLES
from composcope.sections import verdict
from tests.browsing import PATIENCE_MS, go_to, keyed, settle, visit
from tests.worlds import unrepeated


@pytest.mark.parametrize("key", TITLES)
def test_the_examples_are_the_worst_failure_and_an_ordinary_entity(key):
    result = composcope.analyze(built_in(key), permutations=0)
    ranked, typical = result.diagnosis.ranked.reset_index(), verdict.typical_example(result)
    assert verdict.worst_example(result).id == ranked["id"][0]
    row = ranked[ranked["id"] == typical.id]
    assert 0.3 < row.index[0] / len(ranked) < 0.7
    assert result.study.describe_attributes(list(result.study.ids).index(typical.id)) in typical.detail


def test_no_worst_failure_is_named_where_nothing_can_be_composed():
    result = composcope.analyze(unrepeated(np.random.default_rng(0)), permutations=0)
    assert verdict.worst_example(result) is None
    assert verdict.typical_example(result).id in result.study.ids


@pytest.mark.quick
def test_the_first_screen_leads_to_the_worst_failure_and_choices_stay(browser, address):
    page = visit(browser, f"{address}/?study=phrases&permutations=19&k=3")
    expect(page.locator(".entity.ordinary")).to_contain_text("all-MiniLM-L6-v2")
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    worst = keyed(page, "worst_example").locator(".entity p").inner_text()
    page.get_by_role("button", name="See why it fails").click()
    expect(page).to_have_title("Failures · Composcope")
    expect(page.locator(".entity p").first).to_have_text(worst)

    go_to(page, "Additivity")
    page.get_by_text("Every predictor and score").click()
    keyed(page, "score").get_by_text("Cosine").click()
    settle(page)
    go_to(page, "Paper")
    expect(keyed(page, "study_picker")).to_be_hidden()
    assert "k=3" in page.url
    go_to(page, "Additivity")
    expect(keyed(page, "study_picker")).to_be_visible()
    page.get_by_text("Every predictor and score").click()
    expect(keyed(page, "baselines")).to_contain_text("Held-out Cosine", ignore_case=True)


def phone(browser, address):
    page = browser.new_context(viewport={"width": 390, "height": 720}, has_touch=True, is_mobile=True).new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(address)
    settle(page)
    return page


def swipe_up(page, x, y):
    screen = page.context.new_cdp_session(page)
    screen.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    for step in range(1, 9):
        point = {"x": x + 4 * step, "y": y - 15 * step}
        screen.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_on_a_phone_the_verdict_is_legible_and_a_swipe_scrolls(browser, address):
    page = phone(browser, f"{address}/?study=phrases&permutations=19")
    assert page.locator(".verdict td:last-child").first.bounding_box()["width"] > 300
    title = page.locator("h1").bounding_box()
    assert keyed(page, "shuffle_status").bounding_box()["y"] > title["y"] + title["height"]

    chart = keyed(page, "correlations").locator(".js-plotly-plot")
    chart.locator(".nsewdrag").scroll_into_view_if_needed()
    axes = "plot => [plot._fullLayout.xaxis.range, plot._fullLayout.yaxis.range]"
    before, box = chart.evaluate(axes), chart.bounding_box()
    main = "document.querySelector('[data-testid=stMain]').scrollTop"
    top = page.evaluate(main)
    swipe_up(page, box["x"] + 150, box["y"] + 170)
    page.wait_for_function(f"{main} > {top} + 40")
    assert chart.evaluate(axes) == before
    expect(chart.locator(".modebar-container")).to_be_hidden()


def test_on_a_phone_the_header_is_solid_and_the_papers_tally_fits(browser, address):
    page = phone(browser, f"{address}/Paper")
    assert page.get_by_test_id("stHeader").evaluate("header => getComputedStyle(header).backdropFilter") != "none"
    assert page.locator(".outcome").evaluate("table => table.scrollWidth <= table.clientWidth")
    expect(page.locator(".outcome tr", has_text="WordNet")).to_contain_text(
        "≠ Table 7: Hits@1, Hits@3, MRR (Margin, the paper's). These are from"
    )


def test_on_a_small_laptop_the_table_of_failures_has_the_whole_width(browser, address):
    page = visit(browser, f"{address}/Failures")
    page.set_viewport_size({"width": 1024, "height": 720})
    page.wait_for_function("document.querySelector('[class*=st-key-table]').clientWidth > 600")


def test_a_first_visit_sees_white_house_as_a_way_in(browser, address):
    page = visit(browser, f"{address}/?permutations=19")
    expect(keyed(page, "white_house")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="white house = white + house + presidential").click()
    expect(keyed(page, "miss_name")).to_contain_text("“presidential”")
    assert "study=phrases" in page.url
