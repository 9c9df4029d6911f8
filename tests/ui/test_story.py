"""The main job, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from composcope import analyze, read_study
from tests.browsing import click_row, go_to, keyed, pick, serving, settle, traces, upload, visit


@pytest.fixture
def unvisited(chromium):
    """A server that has answered no page yet."""
    with serving() as (found, _):
        yield found


def shuffles_drawn(page):
    return sum(traces(page, "cosine")[0]["y"])


def test_from_a_direct_link_to_the_worst_uploaded_sentence(browser, unvisited, sgd_files):
    page = visit(browser, f"{unvisited}/Failures")
    expect(page.locator(".entity")).to_contain_text("id r")

    go_to(page, "Data")
    page.get_by_role("tab", name="Upload embeddings").click()
    upload(page, "embeddings", sgd_files[0])
    upload(page, "attributes", sgd_files[1])
    page.get_by_role("button", name="Remove domain").click()
    expect(page.get_by_text("Read 2,458 entities, 384 dimensions and 47 attributes")).to_be_visible()
    page.get_by_role("button", name="Use this study").click()
    expect(page.locator(".answer")).to_contain_text("sentences.csv: 2,458 entities")

    go_to(page, "Linearity")
    assert traces(page, "correlations")[0]["y"][:2] == pytest.approx([0.9792, 0.9753], abs=2e-4)

    go_to(page, "Additivity")
    expect(keyed(page, "shuffle_status")).to_contain_text("999 shuffles, seed 0")
    settle(page)
    assert shuffles_drawn(page) == 999
    assert traces(page, "cosine")[1]["x"][0] == pytest.approx(0.7645, abs=2e-4)

    page.get_by_text("Settings").click()
    keyed(page, "permutations").get_by_role("slider").press("End")
    page.get_by_role("button", name="Stop").wait_for()
    page.wait_for_function(
        "document.querySelector('.st-key-cosine .js-plotly-plot')._fullData[0].y.reduce((a, b) => a + b) > 999"
    )
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Continue").wait_for()
    settle(page)
    assert 999 < shuffles_drawn(page) < 9999

    go_to(page, "Failures")
    worst = analyze(read_study(*sgd_files, use="concepts"), permutations=0).residuals
    expect(page.locator(".entity")).to_contain_text(worst["text"].iloc[0])
    click_row(page, "table", 2)
    expect(page.locator(".entity")).to_contain_text(worst["text"].iloc[2])

    page.get_by_role("radio", name="Errors").click()
    settle(page)
    keyed(page, "map").scroll_into_view_if_needed()
    point = keyed(page, "map").locator(".trace .point").first.bounding_box()
    page.mouse.move(point["x"] + 3, point["y"] + 3)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.click(point["x"] + 3, point["y"] + 3)
    expect(page.locator(".entity")).not_to_contain_text(worst["text"].iloc[2])


def test_settings_change_the_charts_and_outlive_the_page(browser, address):
    page = visit(browser, f"{address}/Additivity")
    before = traces(page, "cosine")[1]["x"][0]
    page.get_by_text("Settings").click()
    page.get_by_text("Centre", exact=True).click()
    expect(page.get_by_text("In force: centring")).to_be_visible()
    settle(page)
    centred = traces(page, "cosine")[1]["x"][0]
    assert centred < before - 0.01
    go_to(page, "Overview")
    assert traces(page, "cosine")[1]["x"][0] == centred


def test_from_pasted_phrases_to_the_explanation_of_the_worst(browser, address, minilm):
    phrases = [f"{a} {b}" for a in ("red", "white", "old", "small") for b in ("car", "tape", "house", "box", "door")]
    page = visit(browser, f"{address}/Data")
    page.get_by_role("tab", name="Encode texts").click()
    keyed(page, "pasted_texts").get_by_role("textbox").fill("\n".join(phrases))
    keyed(page, "pasted_texts").get_by_role("textbox").blur()
    settle(page)
    page.locator(".st-key-encode").get_by_role("button").click()
    page.get_by_role("button", name="Use this study").click(timeout=120_000)
    settle(page)

    go_to(page, "Composition")
    expect(page.locator(".answer")).to_contain_text("In Pasted texts (all-MiniLM-L6-v2)")
    assert "Weighted" in [trace["name"] for trace in traces(page, "functions")]
    page.get_by_role("link", name="See the wholes that are missed most").click()
    expect(page.locator(".answer")).to_contain_text("Tuned sum")
    settle(page)
    pick(page, "residuals_picker", "From the parts: their weighted sum")
    expect(page.locator(".entity p")).to_have_text(re.compile("^(red tape|white house)$"))
    page.get_by_text("Details of the prediction").click()
    expect(page.get_by_text("Nearest to the composed vector")).to_be_visible()
    expect(page.get_by_text("The weight of each part")).to_be_visible()
    expect(keyed(page, "miss_name")).to_contain_text("the model adds")
