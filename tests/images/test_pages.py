"""Studies of images on the pages."""

import shutil

import pytest
from playwright.sync_api import expect

import composcope
from composcope.lessons import binding
from tests.browsing import click_row, go_to, keyed, pick, settle, upload, visit
from tests.ui.helpers import checked, open_page, open_tab


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Data", "Linearity", "Additivity", "Composition", "Failures", "Compare"])
def test_every_page_opens_on_the_built_in_drawings(name):
    assert not checked(open_page(name, study="shapes")).error


def test_a_split_and_a_contrast_work_on_images():
    result = composcope.load("shapes", permutations=0, contrast="left colour=red,blue", split="left shape=star")
    assert (result.to_dict()["contrast"]["pairs"], result.to_dict()["split"]["circle"]["entities"]) == (36, 60)


def test_the_lesson_says_what_its_figures_show():
    assert min(binding.matches(change).accuracy for change in ("colour", "shape")) > 0.95
    low, high = binding.matches("swapped").interval
    assert low < 0.5 < high and binding.outcome("swapped").answer == "half"
    assert binding.seen_in_images() > 0.8


def test_from_a_zip_of_drawings_to_the_worst_image(browser, address, models, table, tmp_path):
    page = visit(browser, f"{address}/Data?permutations=19", height=1000)
    form = open_tab(page, "Encode texts or images")
    upload(page, "texts", shutil.make_archive(tmp_path / "drawings", "zip", tmp_path, "study"))
    pick(page, form.get_by_role("combobox", name="Right caption"), "caption")
    pick(page, form.get_by_role("combobox", name="Wrong caption"), "foil")
    expect(model := form.get_by_role("textbox", name="Model")).to_have_value("google/siglip-base-patch16-224")
    model.fill(models["clip"])
    model.press("Enter")
    settle(page)
    form.get_by_role("button", name="Encode").click()
    expect(form.get_by_text("Each row's image is encoded")).to_be_visible()
    keyed(page, "use_encoded").get_by_role("button").click()
    expect(page.locator(".answer").first).to_contain_text("25 entities")
    go_to(page, "Overview")
    expect(keyed(page, "match_answer")).to_contain_text("of 25 images")
    go_to(page, "Failures")
    expect(page.locator(".entity p").first).to_have_text("drawings/gold on tan.png")
    click_row(page, "table", 2)
    expect(page.locator(".entity p").first).not_to_have_text("drawings/gold on tan.png")
    page.reload()
    settle(page)
    expect(page.locator(".entity img").first).to_have_js_property("naturalWidth", 48)
