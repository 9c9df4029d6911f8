"""The command, the experiment and the page."""

import json
from zipfile import ZipFile

import pandas as pd
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from composcope.cli import commands
from composcope.datasets.built_in import data_folder
from composcope.reproduce import EXPERIMENTS
from composcope.serving.policy import CLASSROOM_VARIABLE
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.probe import MAX_PHRASES
from composcope.training.syntax.result import built_in_result
from composcope.training.syntax.selection import select
from composcope.training.syntax.settings import Schedule, Selection
from composcope.training.syntax.summary import residuals
from composcope.ui.views.syntax.training import AS_PUBLISHED, OWN
from tests.browsing import click_row, go_to, keyed, pick, settle, upload, visit
from tests.training.forms import enter
from tests.training.syntax.planting import WeightedTeacher, sentences
from tests.ui.helpers import answer, checked, open_page, wait_for_form, wait_for_runs

pytestmark = pytest.mark.slow

TREES = "\n".join(map(str, sentences()[:150]))


def test_the_stored_result_is_small_and_up_to_date():
    result, trees = built_in_result(), grammar_trees()
    assert len(trees) >= 1500
    assert (result.selection, result.schedule) == (Selection(), Schedule())
    assert result.test == select(trees, result.selection).parts["test"]
    assert sum(path.stat().st_size for path in data_folder("syntax").iterdir()) <= 1_800_000


def test_the_treebank_at_reduced_size(shared, minilm, monkeypatch, tmp_path):
    with ZipFile(shared / "data" / "treebank.zip") as whole, ZipFile(tmp_path / "treebank.zip", "w") as part:
        for name in sorted(name for name in whole.namelist() if name.endswith(".mrg"))[:45]:
            part.writestr(name, whole.read(name))
    monkeypatch.setenv("COMPOSCOPE_DATA", str(tmp_path))
    monkeypatch.setattr("composcope.training.syntax.probe.MAX_PHRASES", dict.fromkeys(MAX_PHRASES, 5))
    rows = {row.name: row for row in EXPERIMENTS["syntax"].run(phrases=60, networks="linear", epochs=1)}
    assert rows["mean"].measured == pytest.approx(0.5, abs=0.04)
    assert rows["best_tree"].measured < rows["bag_mean"].measured < rows["mean"].measured < rows["linear"].measured
    assert rows["probe.noun"].paper == 0.21
    assert rows["probe.noun"].measured > 0


def test_the_command_prints_json_and_writes_inert_residuals(tmp_path, monkeypatch):
    monkeypatch.setattr("composcope.api.syntax.EncoderTeacher", lambda _: WeightedTeacher())
    (tmp_path / "trees.mrg").write_text(TREES.replace("(DT the)", "(DT =the)"))
    arguments = ["syntax", str(tmp_path / "trees.mrg"), "--networks", "none", "--residuals", str(tmp_path / "out.csv")]
    printed = json.loads(CliRunner().invoke(commands, [*arguments, "--json"], catch_exceptions=False).stdout)
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["score"].mean() == pytest.approx(printed["models"][printed["best_tree"]]["score"])
    assert table["text"].str.startswith("'=the").any()
    assert "fewer phrases" in printed["warnings"][0]


def test_pasted_trees_are_trained_on_and_every_tab_shows_each_run(monkeypatch):
    for module in ("results", "training"):
        monkeypatch.setattr(f"composcope.ui.views.syntax.{module}.EncoderTeacher", lambda _: WeightedTeacher())

    def on(tab):
        app.session_state["syntax_tab"] = tab
        return checked(app.run())

    app = open_page("Syntax", syntax_tab="Train", syntax_trees=OWN, pasted_trees=TREES)
    before = answer(app)
    app.button(key="train_syntax").click()
    on("Train")
    wait_for_runs("syntax")
    trained = answer(on("Models"))
    assert trained != before
    for tab in ("Worst phrases", "Rules", "Learning curves", "Teachers", "Transfer"):
        assert not on(tab).error
    on("Your sentence").text_area(key="own_tree").set_value("(NP (NN dog) (DT the))")
    app.button(key="score_tree").click()
    wait_for_form(on("Your sentence"), "scored_tree")
    assert "NP → NN DT" in on("Your sentence").warning[0].value
    assert app.get("plotly_chart")
    app.text_area(key="own_tree").set_value("(NP (NN dog)")
    assert "line 1" in on("Your sentence").error[0].value
    app.selectbox(key="syntax_shown_picker").set_value("built-in")
    assert answer(on("Learning curves")) == before
    reloaded = open_page("Syntax", syntax_tab="Worst phrases")
    assert answer(reloaded) == trained

    app = open_page("Syntax", syntax_tab="Train", syntax_trees=OWN, pasted_trees="(NP")
    app.button(key="train_syntax").click()
    on("Train")
    wait_for_runs("syntax")
    assert "never closes" in on("Train").error[0].value
    assert answer(app) == trained
    app.text_area(key="pasted_trees").set_value(TREES)
    assert not on("Train").error


def test_a_classroom_sees_only_the_stored_result(monkeypatch):
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    app = open_page("Syntax", syntax_tab="Train")
    assert not {"Train", "Your sentence"} & {tab.label for tab in app.tabs}
    assert not (app.main.button or app.main.text_input or app.main.text_area)


def test_clicking_a_worst_phrase_draws_its_tree(browser, address):
    page = visit(browser, f"{address}/Syntax")
    page.get_by_role("tab", name="Worst phrases").click()
    settle(page)
    phrases = residuals(built_in_result())["text"]
    words = keyed(page, "syntax_tree").locator(".xtick")
    expect(words).to_have_text(phrases.iloc[0].split())
    click_row(page, "phrases", 2)
    expect(words).to_have_text(phrases.iloc[2].split())
    fills = keyed(page, "syntax_tree").locator(".point").evaluate_all("all => all.map(node => node.style.fill)")
    assert len(set(fills)) > 1


def test_every_tab_can_be_clicked_and_the_forms_keep_their_values(browser, address, tmp_path):
    page = visit(browser, f"{address}/Syntax")

    def on(name):
        page.get_by_role("tab", name=name).click()
        settle(page)

    for name in ("Worst phrases", "Teachers"):
        on(name)
        tabs = page.get_by_role("tablist").bounding_box()
        page.get_by_test_id("stDataFrame").first.hover()
        toolbar = page.get_by_test_id("stDataFrame").get_by_test_id("stElementToolbar").first.bounding_box()
        assert toolbar["y"] >= tabs["y"] + tabs["height"]
    on("Your sentence")
    keyed(page, "own_tree").locator("textarea").fill("(NP (DT a) (NN cat))")
    page.keyboard.press("Control+Enter")
    on("Train")
    pick(page, "syntax_trees", OWN)
    (tmp_path / "mine.mrg").write_text(TREES)
    upload(page, "trees", tmp_path / "mine.mrg")
    enter(page, "syntax_form_teacher", "my-model")
    page.get_by_text(AS_PUBLISHED).click()
    settle(page)
    page.get_by_text("More settings").click()
    enter(page, "syntax_form_epochs", "3")
    on("Models")
    go_to(page, "Paper")
    go_to(page, "Syntax")
    on("Your sentence")
    expect(keyed(page, "own_tree").locator("textarea")).to_have_value("(NP (DT a) (NN cat))")
    on("Train")
    expect(page.get_by_text("mine.mrg")).to_be_visible()
    expect(keyed(page, "syntax_form_teacher").locator("input")).to_have_value("my-model")
    page.get_by_text("More settings").click()
    expect(keyed(page, "syntax_form_epochs").locator("input")).to_have_value("3")
    expect(keyed(page, "train_syntax").get_by_role("button")).to_be_enabled()
