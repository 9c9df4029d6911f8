"""Autosaved sweeps, and how the Compare page names their study."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from composcope import analyze
from composcope.datasets.known_answer import known_answer
from composcope.progress import Cancelled, silent
from composcope.serving import sweep_runs
from composcope.serving.autosave import SavedItem, items
from composcope.serving.policy import CLASSROOM_VARIABLE
from composcope.settings import Settings
from composcope.sweeps import plan as jobs
from composcope.sweeps.plan import Plan, model_jobs
from composcope.sweeps.sweep import Sweep
from tests.browsing import go_to, keyed, pick, settle, upload, visit
from tests.conftest import ROOT
from tests.sweeps.helpers import noisier
from tests.ui.helpers import answer, checked, open_page

pytestmark = pytest.mark.slow


def saved(plan, progress=silent):
    (work := sweep_runs.SweepWork(Sweep(plan, Settings(), 19)))(progress)
    return work


def ended(app):
    while app.get("progress"):
        checked(app.run())
    return app


def words(app):
    return " ".join(each.value for each in [*app.main.markdown, *app.main.caption]).replace("\\", "")


def test_a_sweep_comes_back_whole_without_its_model(minilm, monkeypatch):
    study = known_answer().select(rows=np.arange(0, len(known_answer()), 5))
    work = saved(Plan("Layers", study, tuple(model_jobs([minilm], all_layers=True))))
    before, opened = work.run.sweep, work.run.sweep.study_of(work.run.sweep.points[2])
    monkeypatch.delattr(jobs, "vectors_of")
    back = sweep_runs.load(work.item)
    after = back.sweep
    assert (after.plan.entities.digest, back.is_finished) == (jobs.without_vectors(study).digest, True)
    assert after.to_dict() == before.to_dict()
    for table in (Sweep.difference, Sweep.disagreements):
        pd.testing.assert_frame_equal(table(after, *after.points[:2]), table(before, *before.points[:2]))
    assert after.study_of(after.points[2]).digest == opened.digest


def test_a_cancelled_sweep_keeps_its_points():
    def cancelling(task, done, total):
        if (task, done) == ("Jobs", 2):
            raise Cancelled

    with pytest.raises(Cancelled):
        saved(noisier(), cancelling)
    app = open_page("Compare", study="known")
    assert len(app.dataframe[0].value) == 2
    assert "stopped before its end" in words(app)


def test_format_1_opens_and_damage_loses_nothing_else(home):
    folder = shutil.copytree(ROOT / "tests" / "saved" / "sweep-1", home / "sweeps" / "0")
    app = open_page("Compare")
    assert "On Tiny, exact is the most additive (tuned R² 1.000)" in answer(app)
    assert "Not the sidebar's study.** This sweep is of Tiny (12 entities" in words(app)
    sweep = sweep_runs.load(SavedItem("sweeps", "0")).sweep
    assert sweep.study_of(sweep.point("noisy")).embeddings.shape == (12, 3)
    (folder / "point-0-0.npz").write_bytes(b"PK")
    assert [point.label for point in sweep_runs.load(SavedItem("sweeps", "0")).sweep.points] == ["noisy"]
    assert "damaged" in open_page("Compare").warning[0].value
    (folder / "sweep.json").write_text('{"format": 3}')
    app = ended(open_page("Compare"))
    assert "later version" in app.error[0].value
    assert "On Requests" in answer(app)


def test_a_failed_sweep_keeps_the_last_and_a_deleted_one_goes(tmp_path):
    app = ended(open_page("Compare", study="known", plan=noisier((1, 3))))
    assert "Not the sidebar's" not in words(app)
    app.session_state["plan"] = Plan("Broken", known_answer(), tuple(model_jobs([str(tmp_path)])))
    assert "gave no result" in ended(checked(app.run())).error[0].value
    assert "noise 1 is the most additive" in answer(app)

    app = open_page("Compare", study="known", seed=4)
    assert "seed 0" in words(app) and "Not the sidebar's" not in words(app)
    assert "seed 4" in words(ended(app.button(key="sweep_again").click().run()))
    assert len(items("sweeps")) == 2
    for item in items("sweeps"):
        item.delete()
    assert "On Requests" in answer(ended(checked(app.run())))


def test_a_sweep_that_cannot_be_saved_is_still_shown(home):
    (home / "sweeps").write_text("in the way")
    app = ended(open_page("Compare", plan=noisier((1, 3))))
    assert "could not be autosaved" in checked(app.run()).warning[0].value
    assert "noise 1 is the most additive" in answer(app)


def test_the_current_study_is_offered(minilm):
    app = ended(open_page("Compare", study="phrases"))
    assert "This sweep is of Requests" in words(app) and "The sidebar has Phrases" in words(app)
    ended(checked(app.button(key="sweep_current").click().run()))
    assert "On Phrases" in answer(app)
    assert "Not the sidebar's" not in words(app)
    checked(app.text_input(key="containing:phrases").set_value("o").run())
    ended(checked(app.button(key="sweep_current").click().run()))
    assert "On Phrases [containing" in answer(app)
    assert "Not the sidebar's" not in words(app)


def test_a_point_of_a_sweep_of_pairs_is_a_study_of_pairs(minilm):
    pairs = pd.DataFrame({"one": list("abcdef"), "many": [f"{each}s" for each in "abcdef"]})
    study = analyze(pairs, pairs="one,many", permutations=0).study
    point = jobs.Job("copy").study(study, "copy", [study.embeddings], 0, [])
    assert analyze(point, permutations=0).to_dict()["contrast"]["values"] == ["one", "many"]


def test_in_a_classroom_each_viewer_has_their_own_plan_and_a_way_back(home, monkeypatch):
    saved(noisier((5,)))
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    for noise in (1, 2):  # the same entities, with other vectors
        app = ended(open_page("Compare", plan=noisier((noise,))))
        assert f"noise {noise} has tuned R²" in answer(app)
    assert "On Requests" in answer(ended(open_page("Compare")))
    back = next(button for button in app.button if button.label.startswith("Back to"))
    assert "On Requests" in answer(ended(back.click().run()))
    assert len(list(home.glob("sweeps/*"))) == 1


def test_the_forms_keep_their_values_and_the_sweep_outlives_a_reload(browser, address, tmp_path):
    def choose(key, option):
        pick(page, key, option, exact=False)

    files = [tmp_path / f"noise{noise}.npy" for noise in (1, 2, 3)]
    for noise, path in enumerate(files, 1):
        np.save(path, known_answer(noise=noise).embeddings)
    page = visit(browser, f"{address}/Compare?study=known&permutations=19")
    page.get_by_role("button", name="New sweep").click()
    choose("sweep_choice", "Files of embeddings")
    upload(page, "sweep_files", files)
    page.keyboard.press("Escape")
    go_to(page, "Paper")
    page.get_by_role("tab", name="Graphs").click()
    settle(page)
    keyed(page, "graph_epochs").locator("input").fill("7")
    page.keyboard.press("Enter")
    settle(page)
    go_to(page, "Compare")
    page.get_by_role("button", name="New sweep").click()
    expect(page.get_by_text("noise3.npy")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".answer")).to_contain_text("noise1.npy is the most additive")
    expect(page.get_by_text("noise3.npy is less additive than noise1.npy")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_text("Details of every score").click()
    keyed(page, "sweep_score").get_by_text("Ridge R²").click()
    settle(page)
    choose("other", "noise2.npy")

    go_to(page, "Paper")
    expect(keyed(page, "graph_epochs").locator("input")).to_be_visible()
    expect(keyed(page, "graph_epochs").locator("input")).to_have_value("7")
    go_to(page, "Compare")
    expect(page.get_by_text("noise3.npy is less additive than noise2.npy")).to_be_visible()
    page.get_by_text("Details of every score").click()
    expect(keyed(page, "curve").locator(".ytitle")).to_have_text("Ridge R²")
    page.reload()
    expect(page.locator(".answer")).to_contain_text("noise1.npy is the most additive")
    page.get_by_role("button", name="Open as the current study").click()
    expect(page.locator(".answer").first).to_contain_text("noise1.npy")
    expect(page).to_have_title("Overview · Composcope")
