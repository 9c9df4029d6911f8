"""Closing the loop on the Failures page."""

from playwright.sync_api import expect

from tests.browsing import go_to, keyed, settle, visit
from tests.ui.test_pages import checked, open_page


def test_a_lasso_becomes_an_attribute_that_changes_the_result_and_can_be_undone(browser, address):
    page = visit(browser, f"{address}/Failures")
    area = keyed(page, "map").locator(".nsewdrag")
    area.wait_for()
    box = area.bounding_box()
    corners = [
        (box["x"] + box["width"] * x, box["y"] + box["height"] * y)
        for x, y in ((0.65, 0.03), (0.98, 0.03), (0.98, 0.97), (0.65, 0.97))
    ]
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:] + corners[:1]:
        page.mouse.move(*corner, steps=4)
    page.mouse.up()
    expect(page.get_by_text("entities selected")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Make an attribute").click()

    expect(keyed(page, "found")).to_contain_text("optimistic")
    before, after = map(float, keyed(page, "found").get_by_test_id("stMetricValue").first.inner_text().split("→"))
    assert after < before
    go_to(page, "Overview")
    expect(page.locator(".answer")).to_contain_text("31 attributes")
    go_to(page, "Failures")
    page.get_by_role("button", name="Undo").click()
    expect(keyed(page, "found")).to_have_count(0)
    go_to(page, "Overview")
    expect(page.locator(".answer")).to_contain_text("30 attributes")


def test_one_click_makes_a_cluster_an_attribute():
    app = open_page("Failures", failures_tab="Shared misses")
    checked(app.button(key="make:0").click().run())
    before, after = map(float, app.metric[0].value.split("→"))
    assert after < before


def test_a_flag_keeps_its_note():
    app = open_page("Failures", entity="r0007")
    app.text_area(key="note:r0007").set_value("=check this")
    checked(next(button for button in app.button if button.label == "Save flag").click().run())
    app.session_state["failures_tab"] = "Flagged"
    assert list(checked(app.run()).dataframe[0].value["Note"]) == ["=check this"]


def test_the_other_tabs_open_on_each_study():
    for study in ("requests", "known"):
        for tab in ("Combinations", "Shared misses", "Attributes and pairs", "Flagged"):
            assert not open_page("Failures", study=study, failures_tab=tab).error


def test_an_edited_sentence_is_scored_again(minilm):
    app = open_page("Failures", entity="r0001", try_wording=True)
    field = next(each for each in app.text_input if each.label.startswith("Edit the text"))
    checked(field.set_value("Turn off the lights").run())
    caption = next(each.value for each in app.caption if "originally" in each.value)
    assert float(caption.split()[1]) < 0.3
