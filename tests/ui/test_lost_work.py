"""What a person has set, typed or started is not lost to a switch of study, a reload, or a passing fault."""

import re
import threading

import pytest
from playwright.sync_api import expect

from composcope.datasets.known_answer import known_answer
from composcope.errors import OUT_OF_MEMORY
from composcope.readers.templates import templates
from composcope.serving import processes
from composcope.serving.policy import CLASSROOM_VARIABLE
from composcope.serving.store import StudyStore, numbered
from composcope.study.workspace import Workspace
from composcope.sweeps.plan import Plan, model_jobs
from composcope.sweeps.sweep import Sweep
from composcope.training.graphs.run import GraphTraining
from composcope.ui.shell import browser as browser_state
from composcope.ui.views import runs
from tests.browsing import go_to, keyed, pick, serving, settle, visit
from tests.serving.helpers import added
from tests.ui.helpers import (
    answer,
    at_link,
    checked,
    click,
    open_page,
    open_tab,
    said,
    saved,
    table_file,
    use,
    use_upload,
    write,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def one_browser(monkeypatch, home):
    """Every AppTest is then a tab of the same browser."""
    monkeypatch.setattr(browser_state, "cookie_token", lambda: str(home))


def reloaded(app, name="Data"):
    return at_link(name, **app.query_params)


def test_each_own_study_keeps_its_settings_through_a_switch(browser, address, tmp_path):
    page = visit(browser, f"{address}/Data?permutations=19")
    use_upload(page, table_file(tmp_path, "first.csv"))
    use_upload(page, table_file(tmp_path, "second.csv", "another text"))
    page.get_by_text("Settings").click()
    page.get_by_text("Centre", exact=True).click()
    expect(centring := page.get_by_text("In force: centring")).to_be_visible()
    for name, count in (("first.csv", 0), ("second.csv", 1), ("first.csv", 0)):
        pick(page, "study_picker", name)
        expect(page.locator(".answer")).to_contain_text(name)
        expect(centring).to_have_count(count)
    page.reload()
    expect(page.locator(".answer")).to_contain_text("first.csv")
    expect(centring).to_have_count(0)


def test_a_reload_keeps_its_own_tabs_filter_or_says_that_it_cannot(one_browser, monkeypatch):
    key = added(StudyStore(), known_answer())
    first, second = at_link(study=key), at_link(study=key)
    checked(first.text_input(key=f"containing:{key}").set_value("red").run())
    checked(second.text_input(key=f"containing:{key}").set_value("blue").run())
    assert (answer(again := reloaded(first)), len(again.warning)) == (answer(first), 0)
    assert at_link(study=key).text_input(key=f"containing:{key}").value == "blue"
    monkeypatch.setattr(browser_state, "cookie_token", lambda: "another browser")
    assert "last saved" in said(reloaded(first).warning)


@pytest.mark.parametrize("is_class", [False, True])
def test_forms_come_back_after_a_reload_in_their_own_browser_alone(is_class, one_browser, monkeypatch):
    monkeypatch.setenv(CLASSROOM_VARIABLE, str(int(is_class)))
    idle, typing = at_link(), at_link()
    typing.text_area(key="design_template").set_value("{a} {b}").run()
    checked(typing.text_area(key="design_list:a").set_value("red, blue").run())
    checked(idle.run())
    assert at_link().text_area(key="design_list:a").value == "red, blue"
    checked(at_link("Classroom", lesson="5").radio(key="lesson5_choice").set_value("lower").run())
    assert at_link("Classroom", lesson="5").radio(key="lesson5_choice").value == "lower"
    checked(at_link("Failures").text_input(key="search:requests").set_value("thai").run())
    assert at_link("Failures").text_input(key="search:requests").value == "thai"
    monkeypatch.setattr(browser_state, "cookie_token", lambda: "another browser")
    assert at_link().text_area(key="design_template").value == ""


def test_a_typed_design_and_a_chosen_column_survive_a_real_reload(browser, address):
    page = visit(browser, f"{address}/Failures?study=phrases")
    page.get_by_role("tab", name="Against my column").click()
    pick(page, page.get_by_role("combobox", name="Test the surprise against"), "noun")
    go_to(page, "Data")
    form = open_tab(page, "Design an experiment")
    write(page, form, "Template", "{size} {animal}")
    write(page, form, "Words for size", "big, small")
    page.reload()
    expect(open_tab(page, "Design an experiment").get_by_role("textbox", name="Words for size")).to_have_value(
        "big, small"
    )
    go_to(page, "Failures")
    page.get_by_role("tab", name="Against my column").click()
    expect(page.get_by_role("combobox", name="Test the surprise against")).to_have_value("noun")


def test_a_visitor_is_warned_where_the_cookie_does_not_come_back(browser):
    with serving(**{CLASSROOM_VARIABLE: "1"}) as (address, _):
        page = visit(browser, f"{address}/Paper")
        expect(warning := page.get_by_text("a reload loses your work")).to_be_hidden()
        page.add_init_script("Object.defineProperty(document, 'cookie', {get: () => '', set() {}})")
        page.context.clear_cookies()
        page.reload()
        settle(page)
        expect(warning).to_be_visible()


def test_train_after_cancel_and_a_reload_goes_on_from_its_last_epoch():
    app = click(checked(open_page("Graphs").number_input(key="graph_form_epochs").set_value(1000).run()), "Train")
    work = (job := runs.slot_of("graphs").latest()).work
    while not (work.training and len(work.training.history) > 2):
        job.wait(0.05)
    click(app, "Cancel")
    job.wait(60)
    epochs = len(work.training.history)
    app = checked(open_page("Graphs").number_input(key="graph_form_epochs").set_value(1000).run())
    assert re.search(rf"Stopped after epoch {epochs - 1}\b", answer(app))
    click(app, "Train")
    (resumed := runs.slot_of("graphs").latest()).cancel()
    resumed.wait(60)
    assert isinstance(resumed.work.training, GraphTraining)
    assert resumed.work.training is work.training


def test_a_second_press_starts_no_second_sweep(monkeypatch):
    may_end = threading.Event()
    monkeypatch.setattr(Sweep, "run", lambda *_, **__: may_end.wait(60))
    plan = Plan("Twice", known_answer(), tuple(model_jobs(["some/model"])))
    for _ in range(2):
        open_page("Compare", plan=plan)
    jobs = runs.slot_of("sweeps").jobs()
    may_end.set()
    assert [job.is_cancelled for job in jobs] == [False]


def test_the_form_of_a_sweep_closes_once_it_starts(browser, address, minilm):
    page = visit(browser, f"{address}/Compare?study=phrases&permutations=19")
    page.get_by_role("button", name="New sweep").click()
    page.get_by_role("button", name="Start").dblclick()
    expect(page.get_by_role("button", name="Start")).to_be_hidden()
    expect(page.locator(".answer")).to_contain_text("On Phrases", timeout=120_000)
    settle(page)
    keyed(page, "sweeps_shown").get_by_role("combobox").click()
    expect(page.get_by_role("option")).to_have_count(2)


def test_ids_are_encoded_only_if_their_owner_says_that_they_are_words():
    app = open_page("Compare", study="known")
    assert app.selectbox(key="sweep_choice").options == ["Files of embeddings"]
    assert len(checked(app.checkbox[0].check().run()).selectbox(key="sweep_choice").options) > 1


def test_running_out_of_memory_once_is_not_a_studys_result(monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(processes, "fit", fail)
        app = open_page("Overview", own=known_answer(seed=314))
    assert OUT_OF_MEMORY[:20] in said(app.error)
    assert "sums of attributes" in answer(checked(app.run()))


def test_versions_of_a_study_are_numbered_in_order_and_have_that_name_everywhere():
    store = StudyStore()
    keys = [added(store, known_answer(seed=seed).replace(name="size × animal")) for seed in range(11)]
    names = ["size × animal", *(f"size × animal ({number})" for number in range(2, 12))]
    assert list(StudyStore().titles().items()) == list(zip(keys, names, strict=True))
    assert "size × animal (3)" in answer(
        at_link("Linearity", study=keys[2], permutations="19").switch_page("app.py").run()
    )
    store.delete(keys[1])
    assert "was deleted, or is someone else's" in said(at_link(study=keys[1]).warning)
    assert store[added(store, known_answer(seed=11).replace(name="size × animal"))].name == "size × animal (12)"


def test_a_saved_study_brings_its_own_filter_and_all_its_tests(one_browser):
    study = known_answer()
    study = study.replace(columns={"batch": ["a", "b"] * (len(study) // 2), "score": list(map(str, range(len(study))))})
    file = saved(Workspace(study, permutations=19, against=("score", "batch")))
    app = use(at_link(), "s.composcope", file)
    key = app.session_state["study"]
    checked(app.multiselect(key=f"values:{key}:batch").set_value(["a"]).run())
    app = click(app, "Use this study")
    assert app.multiselect(key=f"values:{key}:batch").value == []
    assert "--against score,batch" in said(click(reloaded(app), "Share and export").code)


def test_a_renamed_study_is_known_again_and_a_year_is_no_version():
    key = added(store := StudyStore(), known_answer())
    store.rename(key, "Survey (2024)")
    assert store.key_for(store[key]) == key
    assert numbered("Survey (2024)", {"Survey (2024)"}) == "Survey (2024) (2)"


def test_the_choice_of_attribute_columns_outlives_a_reload(one_browser, tmp_path):
    def chooser(app):
        return next(each for each in app.multiselect if each.label == "Attribute columns")

    (path := tmp_path / "a.csv").write_bytes(templates()["all-in-one.csv"])
    app = at_link().text_input(key="embeddings_path").set_value(str(path)).run()
    wanted = chooser(app).value[1:]
    assert chooser(reloaded(checked(chooser(app).set_value(wanted).run()))).value == wanted
