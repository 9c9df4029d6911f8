"""Every kind of source opens on each page, comes back after a restart, and has a recipe that gives its numbers."""

import json
import shlex
from html import escape
from itertools import product

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

from composcope.cli import commands
from composcope.datasets.public import PUBLIC
from composcope.datasets.public_studies import public_study
from composcope.readers.templates import templates
from composcope.serving.store import StudyStore, owners_store
from composcope.ui.page import PAGES, WITHOUT_STUDY
from composcope.ui.shell import sharing
from tests.browsing import go_to, keyed, serving, settle, visit
from tests.conftest import ROOT
from tests.ui.helpers import answer, checked, open_page, wait_for_form

VERBS = ("walk", "talk", "jump", "call", "help", "play")
FORMS = {"s": "Tense=Pres", "ed": "Tense=Past", "ing": "VerbForm=Ger"}

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with small stand-ins for two public corpora."""
    words = [(verb + ending, verb, features) for verb, (ending, features) in product(VERBS, FORMS.items())]
    sentences = (
        f"# text = Sam {form}\n1\tSam\tSam\tPROPN\t_\t_\t2\tnsubj\t_\t_\n"
        f"2\t{form}\t{lemma}\tVERB\t_\t{features}\t0\troot\t_\t_\n\n"
        for form, lemma, features in words
    )
    tags = {"Tense=Pres": "V;PRS", "Tense=Past": "V;PST", "VerbForm=Ger": "V;V.PTCP"}
    paradigms = (f"{lemma}\t{form}\t{tags[features]}\n" for form, lemma, features in words)
    for key, lines in (("pud", sentences), ("unimorph-mlt", paradigms)):
        (tmp_path / PUBLIC[key].place).write_text("".join(lines))
    monkeypatch.setenv("COMPOSCOPE_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def click(app, label):
    return checked(next(button for button in app.button if button.label == label).click().run())


def finished(app, slot):
    wait_for_form(app, slot)
    return checked(app.run())


def give(app, key, files, folder):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    given = [(name, content, "text/plain") for name, content in files.items()]
    return checked(app.file_uploader(key=f"{key}_file").set_value(given if key == "texts" else given[0]).run())


def built_in(folder, model):
    return click(open_page("Data"), "Phrases")


def public(key):
    def make(folder, model):
        app = checked(open_page("Data").radio(key="public_study").set_value(key).run())
        next(field for field in app.text_input if field.key.startswith("public_model")).set_value(model)
        return click(finished(click(app.run(), "Build the study"), "building"), "Use this study")

    return make


def uploaded(folder, model):
    app = give(open_page("Data"), "embeddings", {"mine.csv": templates()["all-in-one.csv"]}, folder)
    return click(app, "Use this study")


def encoded(files):
    def make(folder, model):
        app = give(open_page("Data"), "texts", files, folder)
        return click(finished(click(app, "Encode"), "encoding"), "Use this study")

    return make


def three_files():
    slots = {"to Rome": "O B-city", "on Monday": "O B-date", "for two": "O B-size", "at noon": "O B-time"}
    pairs = [(a, b) for a, b in product(slots, slots) if a != b]
    lines = {
        "seq.in": [f"book {a} {b}" for a, b in pairs],
        "seq.out": [f"O {slots[a]} {slots[b]}" for a, b in pairs],
        "label": ["book"] * len(pairs),
    }
    return {name: "\n".join(each).encode() for name, each in lines.items()}


def designed(folder, model):
    app = open_page(
        "Data", design_template="{a} {b}", **{"design_list:a": "red hot old", "design_list:b": "cup dog car"}
    )
    return finished(click(app, "Run the experiment"), "designing")


def opened_from(name):
    return lambda folder, model: click(open_page(name), "Open as the current study")


SOURCES = {
    "built in": built_in,
    "public treebank": public("pud"),
    "public paradigms": public("unimorph-mlt"),
    "uploaded": uploaded,
    "encoded": encoded({"texts.csv": templates()["attributes.csv"]}),
    "corpus": encoded(three_files()),
    "designed": designed,
    "snapshot": opened_from("Graphs"),
    "sweep's point": opened_from("Compare"),
}


def at(app, name):
    return checked(app.switch_page("app.py" if name == "Overview" else f"pages/{name}.py").run())


def verdict(app):
    return next(each.proto.body for each in app.get("html") if 'class="verdict"' in each.proto.body)


def exports(app, monkeypatch):
    """The recipes, and each download's file name and content."""
    downloads = {}
    monkeypatch.setattr(sharing, "_download", lambda label, content, name: downloads.update({label: (name, content)}))
    click(app, "Share and export")
    return [code.value for code in app.code[-2:]], downloads


@pytest.mark.parametrize("source", SOURCES)
def test_a_source_opens_everywhere_survives_a_restart_and_can_be_repeated(source, folder, minilm, monkeypatch):
    app = SOURCES[source](folder, minilm)
    assert (key := app.session_state["study"]) != "requests"
    for name in (name for name in PAGES if name not in WITHOUT_STUDY):
        assert not at(app, name).error
    checked(at(app, "Overview").number_input(key="seed").set_value(3).run())
    said, shown, link = answer(app), verdict(app), dict(app.query_params)

    owners_store.cache_clear()
    restarted = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    restarted.query_params.update(link)
    while not checked(restarted.run()).get("html")[-1:] or restarted.get("progress"):  # a public link builds its study
        pass
    assert (restarted.session_state["study"], answer(restarted), verdict(restarted)) == (key, said, shown)
    assert not restarted.warning

    (command, python), downloads = exports(restarted, monkeypatch)
    name, content = downloads["Save the study"]
    (folder / name).write_bytes(content())
    printed = CliRunner().invoke(commands, [*shlex.split(command)[1:], "--json"], catch_exceptions=False)
    exec(python, names := {})
    for result in (json.loads(printed.stdout), names["result"].to_dict()):
        assert result["settings"]["seed"] == 3
        assert all(escape(finding["evidence"]) in shown for finding in result["verdict"])


def test_exports_have_the_chosen_test_and_only_the_shuffles_drawn_before_stop(monkeypatch):
    app = open_page("Failures", study="phrases", failures_tab="Against my column", permutations=9999)
    click(at(app, "Overview"), "Stop")
    drawn, shown = app.session_state["stopped"][1], verdict(checked(app.run()))
    (command, python), downloads = exports(app, monkeypatch)
    assert f"--permutations {drawn} " in command
    assert "--against meaning" in command
    exec(python, names := {})
    assert names["result"].to_dict()["against"][0]["column"] == "meaning"
    report = downloads["Report"][1]()
    assert all(words in report for words in (f"{drawn:,} shuffles", "AUROC"))
    assert escape(names["result"].verdict[0].evidence) in shown


def test_public_corpora_open_in_a_browser_even_as_an_earlier_version_saved_them(browser, folder, minilm, home):
    study = public_study("pud", minilm)
    earlier = study.replace(name="Earlier", provenance={"encoder": minilm})
    StudyStore().add(key := StudyStore().key_for(earlier, is_public=True), earlier)
    with serving(COMPOSCOPE_HOME=str(home)) as (address, _):
        page = visit(browser, f"{address}/Data?study={key}&permutations=19")
        expect(page.locator(".answer")).to_contain_text("Earlier: 18 entities")
        page.get_by_role("tab", name="Public studies").click()
        page.get_by_text("PUD verbs", exact=True).click()
        settle(page)
        keyed(page, "build_public").get_by_role("button").click()
        keyed(page, "use_public").get_by_role("button").click(timeout=120_000)
        expect(page.locator(".answer")).to_contain_text("PUD verbs: 18 entities")
        go_to(page, "Failures")
        assert "study=pud" in page.url
