"""Finished runs on disk, and on the Graphs page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from composcope import InputError
from composcope.container import open_npz, write_npz
from composcope.serving import autosave
from composcope.serving.policy import CLASSROOM_VARIABLE
from composcope.training.graphs import summary
from composcope.training.graphs.run import built_in_training, read_run, write_run
from composcope.training.syntax import summary as syntax_summary
from composcope.training.syntax.result import built_in_result, read_result, write_result
from tests.browsing import go_to, keyed, pick, serving, settle, traces, upload, visit
from tests.conftest import ROOT
from tests.training.forms import enter, survey
from tests.ui.helpers import answer, checked, open_page, wait_for_runs

GRAPH, SYNTAX = (ROOT / "tests" / "saved" / name for name in ("graph-run-1.npz", "syntax-run-2.npz"))


def test_runs_come_back_whole(tmp_path):
    graph, syntax = built_in_training().run(), built_in_result()
    with (tmp_path / "g").open("wb") as first, (tmp_path / "s").open("wb") as second:
        write_run(graph, first)
        write_result(syntax, second)
    opened = read_run(tmp_path / "g")
    assert summary.as_dict(opened) == summary.as_dict(graph)
    assert opened.study(5, additive=True).digest == graph.study(5, additive=True).digest
    opened = read_result(tmp_path / "s")
    assert syntax_summary.as_dict(opened) == syntax_summary.as_dict(syntax)
    assert opened.test == syntax.test
    np.testing.assert_array_equal(opened.node_scores(3), syntax.node_scores(3))


def test_stored_runs_open_and_a_later_format_is_refused(tmp_path):
    graph, syntax = read_run(GRAPH), read_result(SYNTAX)
    assert graph.study(2).embeddings.shape == (12, 2)
    assert graph.history[-1]["rmse"] == pytest.approx(0.8085, abs=1e-4)
    assert syntax.score("tree_ridge") == pytest.approx(0.1574, abs=1e-4)
    for path, read, later in ((GRAPH, read_run, 2), (SYNTAX, read_result, 3)):
        with open_npz(path, None) as (header, arrays), (tmp_path / "later").open("wb") as stream:
            write_npz(stream, header | {"format": later}, arrays)
        with pytest.raises(InputError, match=f"format {later}"):
            read(tmp_path / "later")


@pytest.mark.parametrize(("name", "path"), [("Graphs", GRAPH), ("Syntax", SYNTAX)])
def test_a_damaged_or_deleted_run_costs_no_other_and_a_class_sees_none(name, path, monkeypatch):
    kind, built_in = name.lower(), answer(open_page(name))
    for number in range(10):
        autosave.SavedItem(kind, str(number)).save("Mine", "run.npz", lambda stream: stream.write(path.read_bytes()))
    (autosave.SavedItem(kind, "3").folder / "run.npz").write_bytes(path.read_bytes()[:500])
    app = open_page(name)
    assert not app.error
    own = answer(app)
    assert own != built_in
    stored = {"graphs": 1, "syntax": 2}[kind]
    assert len(set(app.selectbox(key=f"{kind}_shown_picker").options)) == 10 + stored
    assert "damaged" in checked(app.selectbox(key=f"{kind}_shown_picker").set_value("3").run()).error[0].value
    autosave.SavedItem(kind, "3").delete()
    assert answer(checked(app.run())) == own
    assert len(app.selectbox(key=f"{kind}_shown_picker").options) == 9 + stored
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    assert answer(open_page(name)) == built_in


def test_a_full_disk_or_a_failed_rerun_loses_no_result(home, monkeypatch):
    def train():
        app.button(key="train_graph").click().run()
        wait_for_runs("graphs")
        return checked(app.run())

    (home / "graphs").write_text("no folder can be made here")
    app = open_page("Graphs", graph_form_epochs=2)
    assert "could not be autosaved" in train().warning[0].value
    assert "at epoch 2," in answer(app)
    app.number_input(key="graph_form_rate").set_value(1e4)
    assert "diverged" in train().error[0].value
    assert "at epoch 2," in answer(app)
    assert not app.number_input(key="graph_form_rate").set_value(0.1).run().error


def test_own_files_are_previewed_kept_resumed_and_back_after_a_restart(browser, tmp_path, home):
    ratings, people = survey(tmp_path)
    read = "of 600 users and 150 items. Found 9 attributes for 600"
    with serving(COMPOSCOPE_HOME=str(home)) as (address, _):
        page = visit(browser, f"{address}/Graphs")
        expect(page.locator(".answer")).to_contain_text("Yes: in DistMult on Simulated ratings")
        pick(page, "graph ", "My own triples or ratings")
        upload(page, "triples", ratings)
        enter(page, "graph_labels_path", str(tmp_path / "peeple.csv"))
        expect(page.get_by_text("There is no file")).to_be_visible()
        expect(keyed(page, "train_graph").get_by_role("button")).to_be_disabled()
        enter(page, "graph_labels_path", str(people))
        expect(page.get_by_text(read)).to_be_visible()
        pick(page, "graph_end2", "participant")
        expect(page.get_by_text("Choose three different ones")).to_be_visible()
        pick(page, "graph_end2", "film")
        enter(page, "graph_form_epochs", "120")
        go_to(page, "Paper")
        go_to(page, "Graphs")
        expect(page.get_by_text(read)).to_be_visible()
        expect(keyed(page, "graph_form_epochs").locator("input")).to_have_value("120")

        keyed(page, "train_graph").get_by_role("button").click()
        page.get_by_text(re.compile(r"Epochs: [1-9]")).wait_for()
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator(".answer")).to_contain_text("Stopped after epoch")
        page.get_by_role("button", name="Resume").click()
        page.get_by_role("button", name="Cancel").wait_for()
        go_to(page, "Paper")
        go_to(page, "Graphs")
        keyed(page, "graphs_shown").wait_for()
        settle(page)
        assert traces(page, "loss")[0]["x"] == list(range(121))
        said = page.locator(".answer").inner_text()
        assert said.startswith("Yes: in DistMult on ratings.csv")
        page.close()
    with serving(COMPOSCOPE_HOME=str(home)) as (address, _):
        page = visit(browser, f"{address}/Graphs")
        expect(page.locator(".answer")).to_have_text(said)
        page.get_by_role("button", name="Compare all snapshots").click()
        expect(page.get_by_text("On DistMult on ratings.csv, epoch")).to_be_visible()
