"""Sharing and classroom mode, in a real browser."""

import shutil

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from composcope import analyze, load, read_study
from composcope.datasets.titles import TITLES
from composcope.ui.page import PAGES
from tests.browsing import click_row, go_to, keyed, serving, settle, traces, upload, visit
from tests.conftest import ROOT
from tests.serving.helpers import contents
from tests.ui.helpers import open_page, save_flag, table_file, use_upload

MARKUP = '<img src=x onerror="document.title=1"><s>x</s> **b** ![i](y) :red[r] $a$'


@pytest.fixture(scope="module")
def teachers_folders(tmp_path_factory):
    """With work of the teacher's own in one."""
    folders = {name: tmp_path_factory.mktemp("teacher") for name in ("COMPOSCOPE_HOME", "COMPOSCOPE_CACHE", "TMPDIR")}
    shutil.copytree(ROOT / "tests" / "saved" / "home-1", folders["COMPOSCOPE_HOME"], dirs_exist_ok=True)
    return folders


@pytest.fixture(scope="module")
def classroom(browser, teachers_folders):
    environment = {name: str(folder) for name, folder in teachers_folders.items()}
    with serving("--classroom", "--address", "127.0.0.1", **environment) as (address, _):
        yield address


def test_by_default_the_server_listens_on_loopback_alone(address):
    port = int(address.rpartition(":")[2])
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN" and each.laddr.port == port} == {"127.0.0.1"}


def test_a_link_opens_the_same_view_in_a_fresh_browser(browser, address):
    page = visit(browser, f"{address}/Failures?study=words&permutations=19")
    page.get_by_text("Settings").click()
    page.get_by_text("Centre", exact=True).click()
    expect(page.get_by_text("In force: centring")).to_be_visible()
    settle(page)
    first = page.locator(".entity").inner_text()
    click_row(page, "table", 3)
    expect(page.locator(".entity")).not_to_have_text(first, use_inner_text=True)
    settle(page)

    fresh = visit(browser, page.url)
    expect(fresh.locator(".entity")).to_have_text(page.locator(".entity").inner_text(), use_inner_text=True)
    assert fresh.locator(".answer").inner_text() == page.locator(".answer").inner_text()
    expect(fresh.get_by_text("In force: centring")).to_be_visible()


def test_a_saved_study_opens_with_the_same_numbers(browser, address, tmp_path):
    page = visit(browser, f"{address}/?study=known&noise=1.5&seed=3&permutations=99&without=red")
    expect(keyed(page, "shuffle_status")).to_contain_text("99 shuffles, seed 3")
    settle(page)
    verdict, histogram = page.locator(".verdict").inner_text(), traces(page, "cosine")
    page.get_by_role("button", name="Share and export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the study").click()
    download.value.save_as(saved := tmp_path / "s.composcope")
    assert load(saved).additivity["cosine"].value == histogram[1]["x"][0]
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert "99 shuffles" in download.value.path().read_text()

    fresh = visit(browser, f"{address}/?permutations=19")
    use_upload(fresh, saved)
    go_to(fresh, "Overview")
    expect(fresh.locator(".verdict")).to_have_text(verdict, use_inner_text=True)
    assert traces(fresh, "cosine") == histogram


def test_markup_is_shown_literally(browser, classroom, tmp_path):
    page = visit(browser, f"{classroom}/Data")
    use_upload(page, table_file(tmp_path, "**m**.csv", MARKUP))
    expect(page.locator(".answer")).to_contain_text("**m**.csv")
    expect(keyed(page, "counts")).to_contain_text("colour=<s>red</s>")
    go_to(page, "Failures")
    expect(page.locator(".entity")).to_contain_text(MARKUP)
    keyed(page, "map").locator(".point").first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("<img src=x")
    assert page.get_by_test_id("stMain").locator("img, s, .katex").count() == 0


def test_the_report_opens_offline_and_saves_its_charts(browser, tmp_path):
    analyze(read_study(table_file(tmp_path, "t.csv", MARKUP + "</script>")), permutations=19).report(
        tmp_path / "r.html"
    )
    page, requested = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator(".chart .main-svg .cartesianlayer")).to_have_count(12)
    expect(page.get_by_role("cell", name=MARKUP).first).to_be_visible()
    assert page.locator("img, s").count() == 0
    assert len(requested) == 1
    for kind, start in (("SVG", b"<svg"), ("PNG", b"\x89PNG")):
        with page.expect_download() as download:
            page.get_by_role("button", name=kind).first.click()
        assert download.value.path().read_bytes().startswith(start)


def test_two_visitors_work_outlives_a_reload_apart_and_off_the_disk(browser, classroom, teachers_folders, tmp_path):
    before = [contents(folder) for folder in teachers_folders.values()]
    pages = {name: visit(browser, f"{classroom}/Data") for name in ("first", "second")}
    for name, page in pages.items():
        use_upload(page, table_file(tmp_path, f"{name}.csv"))
    go_to(pages["first"], "Failures")
    save_flag(pages["first"], "mine")
    go_to(pages["first"], "Data")
    for name, page in pages.items():
        page.reload()
        expect(page.locator(".answer")).to_contain_text(f"{name}.csv")
        settle(page)
        page.get_by_role("tab", name="Your work").click()
        expect(keyed(page, "saved_items").locator("strong")).to_have_text([f"{name}.csv"])
        assert ("1 flag" in keyed(page, "saved_items").inner_text()) == (name == "first")
        assert not any(cookie["value"] in page.url for cookie in page.context.cookies())
        keyed(page, "study_picker").get_by_role("combobox").click()
        expect(page.get_by_role("option")).to_have_text([*TITLES.values(), f"{name}.csv"])
    pages["second"].goto(pages["first"].url)
    expect(pages["second"].locator(".answer")).to_contain_text("Requests")
    expect(pages["second"].get_by_text("Another study is shown")).to_be_visible()
    assert [contents(folder) for folder in teachers_folders.values()] == before


def test_a_classroom_caps_uploads(browser, classroom, tmp_path):
    np.savez_compressed(tmp_path / "large.npz", np.zeros((5000, 4)))
    page = visit(browser, f"{classroom}/Data")
    page.get_by_role("tab", name="Upload embeddings").click()
    upload(page, "embeddings", tmp_path / "large.npz")
    expect(page.get_by_text("the limit is 3,000")).to_be_visible()


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.slow
def test_a_classroom_offers_no_path_model_download_or_training(name, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_CLASSROOM", "1")
    app = open_page(name, permutations=9999)
    assert app.session_state["permutations"] == 999
    labels = [each.label.lower() for each in (*app.text_input, *app.text_area, *app.button)]
    assert [label for label in labels if any(word in label for word in FORBIDDEN)] == []


FORBIDDEN = ("path", "model", "vectors", "download", "train", "run", "build the", "start", "encode")
