"""The Data page's forms in a browser: what they encode, show and keep."""

import pandas as pd
from playwright.sync_api import expect

from composcope.serving import analyses
from tests.browsing import FRAMES, go_to, keyed, pick, settle, upload, visit
from tests.readers.samples import sample, text, workbook
from tests.ui.helpers import open_page, open_tab

COLOURS, THINGS = ("red", "blue", "green", "black"), ("car", "hat", "cup", "door", "box")


def away_and_back(page, name):
    go_to(page, "Paper")
    go_to(page, "Data")
    return open_tab(page, name)


def choose(page, form, label, option):
    pick(page, form.get_by_role("combobox", name=label), option)


def type_in(page, key, value):
    keyed(page, key).locator("input").fill(value)
    page.keyboard.press("Enter")
    settle(page)


def set_role(page, form, row, role):
    grid = form.locator('[class*="st-key-roles"] canvas').first
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 33 * row + 50)
    page.evaluate(FRAMES)
    page.mouse.click(box["x"] + 100, box["y"] + 33 * row + 50, delay=60)
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        settle(page)
        page.keyboard.press(key)
    page.get_by_role("option", name=role, exact=True).click()
    settle(page)


def test_encode_texts_names_its_column_and_keeps_its_inputs(browser, address, tmp_path):
    rows = [(f"{colour} {thing}", colour, thing) for colour in COLOURS for thing in THINGS]
    phrases = pd.DataFrame(rows, columns=["expression", "colour", "object"], index=range(1, 21)).reset_index(names="ID")
    (book := tmp_path / "phrases.xlsx").write_bytes(workbook(All=phrases, Later=phrases[5:]))
    lines = (f"{word} {i}.5 {i * i % 7}.5 {i % 3}.5\n" for i, word in enumerate(COLOURS + THINGS))
    (vectors := tmp_path / "vectors.txt").write_text("".join(lines))
    page = visit(browser, f"{address}/Data")
    form = open_tab(page, "Encode texts")
    use = form.get_by_role("button", name="Use this study")

    upload(page, "texts", book)
    expect(form).to_contain_text("The column 'expression' will be encoded. It starts with 'red car', 'red hat'")
    choose(page, form, "Sheet", "Later")
    expect(form).to_contain_text("It starts with 'blue car'")
    type_in(page, "encoder_model", f"static:{vectors}")
    page.locator(".st-key-encode").get_by_role("button").click()
    expect(form).to_contain_text("Read 15 entities, 3 dimensions and 8 attributes. The column 'expression' is encoded.")

    choose(page, form, "Column to encode", "object")
    expect(form).to_contain_text("The column 'object' will be encoded.")
    expect(use).to_have_count(0)
    away_and_back(page, "Encode texts")
    expect(form).to_contain_text("The column 'object' will be encoded.")
    choose(page, form, "Column to encode", "expression")
    use.click()
    expect(page.locator(".answer")).to_contain_text("phrases.xlsx: 15 entities")


def test_uploads_roles_and_public_choices_outlive_the_page(browser, address, tmp_path):
    data = sample()
    (vectors := tmp_path / "vectors.csv").write_bytes(text(data.wide))
    (labels := tmp_path / "labels.csv").write_bytes(text(data.attributes[["shiny", "id", "colour", "thing"]]))
    page = visit(browser, f"{address}/Data")
    form = open_tab(page, "Public studies")
    form.get_by_text("LADEC compounds").first.click()
    settle(page)
    type_in(page, "public_vectors", "static:mine.txt")

    open_tab(page, "Upload embeddings")
    upload(page, "embeddings", vectors)
    upload(page, "attributes", labels)
    read = form.get_by_test_id("stAlertContentSuccess")
    before = read.inner_text()
    set_role(page, form, 0, "category")
    expect(read).not_to_have_text(before)
    form.get_by_text("Reading options").click()
    choose(page, form, "Pair rows", "By position")
    expect(read).to_contain_text("Paired by position")
    edited = read.inner_text()

    away_and_back(page, "Upload embeddings")
    expect(read).to_have_text(edited)
    keyed(page, "attributes_remove").get_by_role("button").click()
    expect(form).to_contain_text("These are vectors alone")
    open_tab(page, "Public studies")
    expect(keyed(page, "public_vectors").locator("input")).to_have_value("static:mine.txt")


def test_the_model_starts_to_load_when_a_template_is_typed_and_not_before(monkeypatch):
    started = []
    monkeypatch.setattr(analyses, "Job", started.append)
    analyses.load_default_model.cache_clear()
    app = open_page("Data")
    assert not started
    for template in ("{a} {b}", "{a} and {b}"):
        app.text_area(key="design_template").set_value(template).run()
    assert len(started) == 1
