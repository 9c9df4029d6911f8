"""Closing the loop on the Failures page."""

import io
from html import unescape
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from composcope import analyze
from composcope.analysis.failures.causes import CAUSES
from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from composcope.evaluation.diagnosis import model_title
from composcope.sections import failures
from composcope.sections.failures import MARKERS
from composcope.settings import Settings
from composcope.sweeps.plan import requests_by_layer
from composcope.sweeps.sweep import Sweep
from tests.analysis.helpers import world
from tests.browsing import click_row, go_to, keyed, settle, visit
from tests.ui.helpers import answer, charts, checked, click_point, open_page

pytestmark = pytest.mark.slow

TABS = ("Entities", "Combinations", "Shared misses", "Attributes and pairs", "Against my column", "Flagged")
BY_LABELS = {"residuals_of:requests": "additive"}


def test_a_lasso_becomes_an_attribute_that_changes_the_result_and_can_be_undone(browser, address):
    page = visit(browser, f"{address}/Failures?study=requests&residuals_of=additive")
    keyed(page, "lasso").get_by_text("Lasso").click()
    expect(page.get_by_text("Draw around points")).to_be_visible()
    settle(page)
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
    page.get_by_role("button", name="Make an attribute").dblclick(delay=40)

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


def test_the_open_entity_keeps_in_step_with_the_map_the_table_and_the_search(browser, address):
    table = analyze(built_in("requests"), permutations=0).residuals
    page = visit(browser, f"{address}/Failures?study=requests")

    def expect_open(entity_id):
        expect(page.locator(".entity small").first).to_contain_text(f"id {entity_id}")
        settle(page)
        expect(page.locator(".entity small")).to_contain_text(f"id {entity_id}")

    click_row(page, "table", 2)
    expect_open(table["id"].iloc[2])
    clicked = click_point(page, 0, 5)
    assert clicked != table["id"].iloc[2]
    expect_open(clicked)
    assert f"entity={clicked}" in page.url
    expect(keyed(page, "table").locator("td[aria-selected=true]")).to_have_text(table.set_index("id")["text"][clicked])
    keyed(page, "table").locator(".dvn-scroller").evaluate("rows => rows.scrollTop = 0")
    click_row(page, "table", 2)
    expect_open(table["id"].iloc[2])

    wanted = table.iloc[40]
    page.get_by_placeholder("Search texts").fill(wanted["id"])
    page.keyboard.press("Enter")
    expect_open(wanted["id"])
    page.get_by_role("button", name="Flag").click()
    page.get_by_role("textbox", name="Note").fill("odd")
    page.get_by_role("button", name="Save flag").click()
    settle(page)
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Flagged").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export the flagged").click()
    assert download.value.suggested_filename == "requests-flagged.csv"
    exported = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    assert exported[["id", "note"]].to_numpy().tolist() == [[wanted["id"], "odd"]]


def test_a_double_click_makes_one_attribute_and_undoes_one(browser, address):
    page = visit(browser, f"{address}/Failures?study=requests&residuals_of=additive")
    page.get_by_role("tab", name="Shared misses").click()
    lines = keyed(page, "found").locator("strong")
    for count in (1, 2):
        settle(page)
        name = page.get_by_role("tabpanel").locator("strong").first.inner_text()
        page.get_by_role("button", name="Make an attribute").first.dblclick(delay=40)
        expect(lines.nth(count - 1)).to_contain_text(name)
        settle(page)
        expect(lines).to_have_count(count)
    page.get_by_role("button", name="Undo").dblclick(delay=40)
    settle(page)
    expect(lines).to_have_count(1)


def test_back_leaves_the_page_however_many_settings_were_changed(browser, address):
    page = visit(browser, f"{address}/Linearity?study=known&permutations=19")
    go_to(page, "Additivity")
    entries = page.evaluate("history.length")
    page.get_by_text("Settings").click()
    for label, key in (("Centre", "centre"), ("Standardise", "standardise"), ("Unit length", "unit_length")):
        page.get_by_test_id("stSidebar").get_by_text(label, exact=True).click()
        page.wait_for_url(f"**/Additivity?*{key}=1*")
    assert page.evaluate("history.length") == entries == 3  # with the blank page that a tab starts on
    page.go_back()
    expect(page).to_have_title("Linearity · Composcope")
    page.wait_for_url("**/Linearity?*centre=1*")
    page.go_forward()
    expect(page).to_have_title("Additivity · Composcope")


def labelled(app, label):
    return next(button for button in app.button if button.label == label)


def opened(app):
    return next(found.proto.body for found in app.get("html") if 'class="entity"' in found.proto.body)


def test_one_click_makes_a_cluster_an_attribute():
    app = open_page("Failures", failures_tab="Shared misses", **BY_LABELS)
    checked(labelled(app, "Make an attribute").click().run())
    before, after = map(float, app.metric[0].value.split("→"))
    assert after < before


def test_a_search_makes_its_attribute_once():
    app = open_page("Failures", study="known", **{"search:known": "1"})
    checked(labelled(app, "Make an attribute").click().run())
    assert labelled(app, "Make an attribute").disabled


def test_a_flag_keeps_its_note_even_if_the_filter_hides_it():
    app = open_page("Failures", study="known", entity="tiny red cup 1")
    app.text_area[0].set_value("=check this")
    checked(labelled(app, "Save flag").click().run())
    for containing, is_hidden in (("", False), ("huge", True)):
        app.text_input(key="containing:known").set_value(containing)
        app.session_state["failures_tab"] = "Flagged"
        ((entity, note, cause),) = checked(app.run()).dataframe[0].value.to_numpy()
        assert "tiny red cup" in entity
        assert (note, cause == "hidden by the filter") == ("=check this", is_hidden)


def test_a_search_that_finds_nothing_leaves_nothing_to_flag():
    app = open_page("Failures", entity="r0007")
    checked(app.text_input(key="search:requests").set_value("no such words").run())
    assert "No entity matches" in app.info[0].value
    assert not app.text_area
    assert "entity" not in app.query_params


def test_another_study_starts_afresh():
    app = open_page("Failures", entity="r0007", **{"search:requests": "r000"})
    assert "id r0007" in opened(app)
    checked(app.selectbox(key="study_picker").set_value("words").run())
    assert app.text_input(key="search:words").value == ""
    assert opened(app) == opened(open_page("Failures", study="words"))
    assert "entity" not in app.query_params


def test_an_id_that_means_another_text_in_the_next_study_is_not_kept_open():
    first = world("sum")
    second = first.replace(texts=[f"other {i}" for i in range(len(first))])
    app = open_page("Failures", own=first, entity=first.ids[7])
    app.session_state["own_studies"].add("own:1111", second)
    app.session_state["study"] = "own:1111"
    assert opened(checked(app.run())) == opened(open_page("Failures", own=second))
    assert "other 7<" not in opened(app)


@pytest.mark.parametrize("study", ["requests", "words", "known"])  # words as parts, columns as parts, and no parts
def test_every_model_is_named_and_opens_every_tab(study):
    app = open_page("Failures", study=study)
    for name in analyze(built_in(study), permutations=0).run.residual_models:
        checked(app.selectbox(key="residuals_picker").set_value(name).run())
        assert model_title(name) in unescape(answer(app))
        for tab in TABS if name in ("weighted", "tuned", "nearest") else TABS[:1]:
            app.session_state["failures_tab"] = tab
            assert not checked(app.run()).error


def test_the_model_is_kept_for_each_study_and_in_the_link():
    app = open_page("Failures", study="phrases")
    app.selectbox(key="residuals_picker").set_value("product").run()
    assert app.query_params["residuals_of"] in ("product", ["product"])
    assert app.selectbox(key="study_picker").set_value("known").run().selectbox(key="residuals_picker").value == "tuned"
    assert "residuals_of" not in app.query_params
    assert (
        app.selectbox(key="study_picker").set_value("phrases").run().selectbox(key="residuals_picker").value
        == "product"
    )


@pytest.mark.parametrize("name", ["Overview", "Composition", "Failures"])
def test_a_model_that_the_study_cannot_use_gives_way_to_the_default(name):
    app = open_page(name, study="known", **{"residuals_of:known": "weighted"})
    assert not app.error
    assert answer(app) == answer(open_page(name, study="known"))


def test_entities_that_cannot_be_composed_are_listed_apart():
    study = world("sum")
    alone = np.column_stack([study.attributes, np.arange(len(study)) == 3])
    own = study.replace(attributes=alone, attribute_names=None, attribute_columns=None, parts=None)
    ranked, apart = (each.value["Entity"] for each in open_page("Failures", own=own).dataframe[:2])
    assert list(apart) == [study.ids[3]]
    assert set(ranked) == set(study.ids) - set(apart)


def test_the_map_is_coloured_by_numbers_or_by_a_few_labels():
    study = world("sum")
    count = len(study)
    own = study.replace(columns={"rating": ["", *range(1, count)], "kind": [f"k{i % 9}" for i in range(count)]})
    app = open_page("Failures", own=own, failures_plot_grid="Map", **{"colour_by:own:0000": "kind"})
    assert [trace["name"] for trace in charts(app)["map"]["data"][:-1]] == ["other", "k0", "k1", "k2", "k3", "k4"]
    checked(app.selectbox(key="colour_by:own:0000").set_value("rating").run())
    blank, rated = charts(app)["map"]["data"][:-1]
    assert blank["customdata"] == [[study.ids[0]]]
    assert (rated["marker"]["cmin"], rated["marker"]["cmax"]) == (1, count - 1)


def test_every_cause_has_a_marker():
    assert set(MARKERS) == set(CAUSES) - {"untested"}


@pytest.mark.parametrize("layer", [2, 6])
def test_a_sweeps_layer_is_reworded_at_that_layer(minilm, layer):
    plan = requests_by_layer()
    point = SimpleNamespace(job=layer, layer=0, label=f"layer {layer}")
    app = open_page("Failures", own=Sweep(plan, Settings(), 0).study_of(point), entity="r0001", try_wording=True)
    assert not app.error
    caption = next(each.value for each in app.markdown if "and squared error" in each.value).replace("\\", "")
    cosine = next(each.value for each in app.metric if each.label == "Cosine")
    assert float(caption.split()[1]) == pytest.approx(float(cosine), abs=0.01)


def test_an_edited_sentence_is_scored_again(minilm):
    app = open_page("Failures", entity="r0001", try_wording=True, **BY_LABELS)
    field = next(each for each in app.text_input if each.label.startswith("Edit the text"))
    checked(field.set_value("Turn off the lights").run())
    caption = next(each.value for each in app.markdown if "The original has" in each.value).replace("\\", "")
    assert float(caption.split()[1]) < 0.3


def test_a_longer_wording_is_composed_from_its_own_words(browser, address, minilm):
    page = visit(browser, f"{address}/Failures?study=phrases&entity=red+tape")
    page.get_by_text("Look inside the text").click()
    field = page.get_by_role("textbox", name="Edit the text")
    field.fill("too much paperwork")
    field.press("Enter")
    expect(page.get_by_text("the plain sum too + much + paperwork")).to_contain_text("Cosine 0.58")
    expect(keyed(page, "pointer").locator("mark")).to_contain_text("much")
    field.fill("bureaucracy")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is no score for 'bureaucracy'")


def test_flagged_entities_open_can_be_unflagged_and_keep_their_columns_when_hidden():
    app = open_page("Failures", study="phrases", failures_tab="Flagged", **{"containing:phrases": "red"})
    flags = app.session_state["marks:phrases"].flags
    flags.update({"red tape": "", "white house": "hidden"})
    app.session_state["failures_tab"] = "Flagged"
    assert "red tape" in opened(checked(app.run()))
    app.session_state["entity"], app.session_state["failures_tab"] = "white house", "Flagged"
    checked(app.run())
    app.session_state["failures_tab"] = "Flagged"
    checked(app.button(key="unflag:white house").click().run())
    assert list(flags) == ["red tape"]
    narrowed = analyze(built_in("phrases"), permutations=0, contains="red").residuals
    assert failures.flagged_rows(narrowed, built_in("phrases"), {"white house": ""})["meaning"].tolist() == ["idiom"]


def test_no_entity_is_said_to_fit_well_where_all_fit_badly():
    evidence = analyze(known_answer(holistic=1), permutations=0).residuals["evidence"]
    assert "no worse than is typical here" in evidence.iloc[-1]
