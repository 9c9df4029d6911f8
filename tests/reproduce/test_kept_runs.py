"""Runs of the Paper page are autosaved, and come back."""

import json
import shutil

import pytest

from composcope.errors import InputError
from composcope.reproduce import Experiment, Row
from composcope.serving.autosave import items
from composcope.serving.policy import CLASSROOM_VARIABLE
from tests.conftest import ROOT
from tests.reproduce.helpers import outcome, shown
from tests.ui.helpers import checked, open_page, wait_for_runs


@pytest.fixture(autouse=True)
def quick_runs(monkeypatch):
    def run(self, progress, *, download, epochs="1"):
        if epochs == "0":
            raise InputError("Too few epochs.")
        return [Row("transe.rmse", 0.88, int(epochs) / 10)]

    monkeypatch.setattr(Experiment, "run", run)


def run_for(app, epochs):
    app.text_input(key="graph_epochs").set_value(epochs)
    app.button(key="run_graph").click().run()
    wait_for_runs("graph-paper")
    return checked(app.run())


def test_each_run_is_kept_and_a_failed_one_loses_nothing():
    app = run_for(run_for(run_for(open_page("Paper"), "2"), "3"), "0")
    assert "Too few epochs" in app.error[0].value
    for page in (app, open_page("Paper")):
        assert "0.3000" in shown(page) and "epochs \\= 3" in shown(page)
    first, second = items("paper")
    first.rename("Short run")
    assert "0.2000" in shown(page.run().selectbox(key="graph-paper_shown_picker").set_value(first.key).run())
    assert "Short run" in shown(page)
    (first.folder / "run.json").write_text("{")
    assert "damaged" in checked(page.run()).error[0].value
    first.delete()
    assert "0.3000" in shown(checked(page.run()))
    assert items("paper") == [second]
    page.selectbox(key="graph-paper_shown_picker").set_value("recorded").run()
    assert outcome(page, "Graphs")[0] == "Recorded"


def test_a_run_that_cannot_be_saved_is_still_shown(home):
    (home / "paper").write_text("in the way")
    app = run_for(open_page("Paper"), "2")
    assert "could not be autosaved" in app.warning[0].value
    assert "0.2000" in shown(app)


def test_format_2_opens_with_its_verdicts_and_figures(home):
    shutil.copytree(ROOT / "tests" / "saved" / "paper-2", home / "paper" / "models-0")
    app = open_page("Paper", paper_tab="Models")
    assert outcome(app, "Models") == [
        "Yours",
        "1",
        "1",
        "1",
        "1",
        "≠ Table 2, Figures 5 and 6: Hits@5 (SBERT). No reason is known.<br>○ <b>Toy</b> stands in.",
    ]
    assert all(cell in shown(app) for cell in ("✓ 0.7761", "≈ 0.4900", "≠ 0.3000", "○ 0.7753"))
    assert "<b>Toy" not in shown(app)
    bars, line = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert (bars["name"], line["x"]) == ("Shuffled", [0.7753, 0.7753])


def test_a_classroom_sees_no_autosaved_run(home, monkeypatch):
    shutil.copytree(ROOT / "tests" / "saved" / "paper-2", home / "paper" / "models-0")
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    app = open_page("Paper")
    assert ">Measured<" not in shown(app) and outcome(app, "Models")[0] == "Recorded"
    labels = [link.proto.label for link in app.main.get("page_link")]
    assert "Not the paper's data: try it on Requests" in labels
