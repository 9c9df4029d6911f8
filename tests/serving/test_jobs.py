"""The registry of background jobs, and pages that find their jobs again after a reload."""

import re
import threading

import pytest
from playwright.sync_api import expect

from composcope.readers.templates import templates
from composcope.reproduce import Experiment
from composcope.serving.autosave import items
from composcope.serving.jobs import Slot
from composcope.serving.policy import CLASSROOM_VARIABLE
from composcope.serving.sweep_runs import SweepWork
from composcope.ui.shell import browser as browser_state
from tests.browsing import keyed, visit
from tests.sweeps.helpers import noisier
from tests.training.forms import enter
from tests.ui.helpers import click, open_page, said


@pytest.fixture
def endless():
    """Work that reports progress until it is cancelled, whichever arguments it is called with."""
    test_ended, stopped = threading.Event(), threading.Event()

    def work(*arguments, **options):
        progress = next(each for each in (*arguments, *options.values()) if callable(each))
        try:
            while not test_ended.wait(0.01):
                progress("Counting", 3, 7)
        finally:
            stopped.set()

    work.stopped = stopped
    yield work
    test_ended.set()


def use_browser(monkeypatch, token):
    monkeypatch.setattr(browser_state, "cookie_token", lambda: token)


def progress_of(app):
    return " ".join(each.proto.text for each in app.get("progress")).replace("\\", "")


def test_a_double_click_starts_one_job_and_other_inputs_replace_it(endless, home):
    slot = Slot(home, "form")
    first = slot.start("a", endless)
    assert slot.start("a", endless, replacing=[first]) is first
    second = slot.start("b", lambda _: endless.stopped.is_set(), replacing=[first], wait=True)
    second.wait(60)
    assert (first.is_cancelled, second.value, slot.jobs()) == (True, True, [second])
    assert Slot("someone else", "form").jobs() == []


def test_a_job_expires_only_after_it_has_ended(endless, home):
    slot = Slot(home, "form", lifetime=0)
    job = slot.start(None, endless)
    assert slot.jobs() == [job]
    job.cancel()
    job.wait(60)
    assert slot.jobs() == []


def start_sweep(monkeypatch, work):
    monkeypatch.setattr(SweepWork, "__call__", lambda _, progress: work(progress))
    open_page("Compare", plan=noisier())
    return "Compare"


def start_syntax(monkeypatch, work):
    monkeypatch.setattr("composcope.ui.views.syntax.training.named_trees", work)
    open_page("Syntax", syntax_tab="Train").button(key="train_syntax").click().run()
    return "Syntax"


def start_experiment(monkeypatch, work):
    monkeypatch.setattr(Experiment, "run", work)
    open_page("Paper").button(key="run_graph").click().run()
    return "Paper"


def start_encoding(monkeypatch, work):
    monkeypatch.setattr(Slot, "start", with_work(work))
    app = open_page("Data")
    app.file_uploader(key="texts_file").set_value(("texts.csv", templates()["attributes.csv"], "text/csv")).run()
    click(app, "Encode")
    return "Data"


def with_work(work, start=Slot.start):
    """A `Slot.start` that runs `work` in place of what the page asks for."""
    return lambda slot, inputs, _, **options: start(slot, inputs, work, **options)


@pytest.mark.slow
@pytest.mark.parametrize("start", [start_sweep, start_syntax, start_experiment, start_encoding])
def test_a_job_is_back_after_a_reload_and_can_be_cancelled(start, endless, monkeypatch, home):
    use_browser(monkeypatch, str(home))
    app = open_page(start(monkeypatch, endless))
    assert "Counting: 3 of 7" in progress_of(app)
    assert "earlier inputs" not in said(app.caption)
    click(app, "Cancel")
    assert endless.stopped.wait(60)


@pytest.mark.slow
def test_a_visitor_finds_their_own_job_and_nobody_elses(endless, monkeypatch, home):
    design = {"design_template": "{a} {b}", "design_list:a": "red hot old", "design_list:b": "cup dog car"}
    start_experiment(monkeypatch, endless)
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    monkeypatch.setattr("composcope.serving.policy.Policy.can_encode", lambda _: True)
    monkeypatch.setattr(Slot, "start", with_work(endless))
    use_browser(monkeypatch, f"first at {home}")
    click(open_page("Data", **design), "Run the experiment")
    assert "Counting" in progress_of(open_page("Data"))
    assert not progress_of(open_page("Paper"))
    use_browser(monkeypatch, f"second at {home}")
    assert not progress_of(open_page("Data", **design))


def test_a_training_is_watched_and_cancelled_after_a_real_reload(browser, address, served_home, monkeypatch):
    page = visit(browser, f"{address}/Graphs")
    enter(page, "graph_form_epochs", "1000")
    keyed(page, "train_graph").get_by_role("button").click()
    progress = page.get_by_text(re.compile(r"Epochs: [1-9]\d* of 1,000"))
    progress.wait_for()
    page.reload()
    expect(progress).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".answer")).to_contain_text("Stopped after epoch")
    page.get_by_role("button", name="Discard").click()
    expect(page.locator(".answer")).to_contain_text("Yes: in DistMult on Simulated ratings")
    monkeypatch.setenv("COMPOSCOPE_HOME", str(served_home))
    assert items("graphs") == []
