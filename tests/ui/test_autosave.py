"""Work survives. Each AppTest is a new tab, or the same one reloaded."""

import shutil
from html import unescape

import pytest
from playwright.sync_api import expect
from starlette.formparsers import MultiPartParser

from composcope.datasets.known_answer import known_answer
from composcope.paths import cache_folder
from composcope.serving import autosave, store
from composcope.serving.autosave import MARKS, VIEW
from composcope.serving.policy import CLASSROOM, CLASSROOM_VARIABLE
from composcope.serving.store import STUDY, STUDY_VARIABLE, StudyStore, item_of
from composcope.settings import Settings
from composcope.study.filters import DerivedAttribute, Filter
from composcope.study.workspace import Workspace
from tests.browsing import go_to, keyed, serving, settle, visit
from tests.conftest import ROOT
from tests.serving.helpers import added, contents, fill_the_disk, small
from tests.ui.helpers import (
    answer,
    at_link,
    checked,
    click,
    open_page,
    said,
    save_flag,
    saved,
    table_file,
    use,
    use_upload,
)

pytestmark = pytest.mark.slow


def marks(app):
    return app.session_state[f"marks:{app.session_state['study']}"]


def test_an_upload_and_a_flag_survive_a_reload_and_a_killed_server(browser, home, tmp_path):
    def check(page):
        expect(page.get_by_text("In force: a row filter, centring")).to_be_visible()
        page.get_by_test_id("stPopoverButton").filter(has_text="Flagged").click()
        expect(page.get_by_role("textbox", name="Note")).to_have_value("look again")
        page.keyboard.press("Escape")
        go_to(page, "Data")
        expect(page.locator(".answer")).to_contain_text("mine.csv: 6 entities")

    with serving(COMPOSCOPE_HOME=str(home)) as (address, _):
        page = visit(browser, f"{address}/Data?centre=1&permutations=19")
        use_upload(page, table_file(tmp_path, "mine.csv"))
        page.get_by_text("Attributes and rows").click()
        page.get_by_role("textbox", name="Keep rows that contain").fill("red")
        page.keyboard.press("Enter")
        expect(page.locator(".answer")).to_contain_text("mine.csv: 6 entities")
        go_to(page, "Failures")
        save_flag(page, "look again")
        link = page.url.removeprefix(address)
        assert "red" not in link
        assert "mine" not in link
        page.reload()
        settle(page)
        check(page)
    with serving(COMPOSCOPE_HOME=str(home)) as (address, _):
        check(page := visit(browser, address + link))
        page.get_by_role("tab", name="Your work").click()
        expect(keyed(page, "saved_items")).to_contain_text("1 flag")
        page.get_by_role("button", name="Rename").click()
        page.get_by_role("textbox", name="Name", exact=True).fill("Trial")
        page.get_by_role("button", name="Save the name").click()
        expect(page.locator(".answer")).to_contain_text("Trial: 6 entities")
        page.get_by_test_id("stPopoverButton").filter(has_text="Delete").click()
        page.get_by_role("button", name="Delete for good").click()
        expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
    assert contents(home) == {}


def test_a_study_that_is_picked_later_is_as_it_was_left():
    first = use(open_page("Data"))
    key = first.session_state["study"]
    first.selectbox(key=f"column:{key}").select("thing").run()
    first.multiselect(key=f"values:{key}:thing").select("cup").select("hat")
    first.selectbox(key=f"blocks:{key}").select("thing")
    checked(first.number_input(key="seed").set_value(7).run())
    later = checked(at_link().selectbox(key="study_picker").select(key).run())
    assert answer(later) == answer(first)
    assert "Without the filter, it has 24 entities" in answer(later)
    assert [later.session_state[name] for name in ("seed", "permutations", f"blocks:{key}")] == [7, 19, "thing"]
    assert later.session_state[f"origin:{key}"] == first.session_state[f"origin:{key}"]
    assert at_link(study=key, seed="2").session_state["seed"] == 2


def test_two_tabs_keep_each_others_work():
    first = use(open_page("Data"))
    key = first.session_state["study"]
    second = at_link(study=key)
    marks(first).flags["x"], marks(second).flags["y"] = "one", "two"
    marks(first).add_found("odd", ["a", "b"])
    marks(second).add_found("odd", ["b", "c"])
    marks(second).add_found("again", ["c", "b"])
    first.text_input(key=f"containing:{key}").set_value("red").run()
    second.number_input(key="k").set_value(2).run()
    third = at_link(study=key)
    assert marks(third).flags == {"x": "one", "y": "two"}
    assert marks(third).found == [DerivedAttribute("odd", ("a", "b")), DerivedAttribute("odd 2", ("b", "c"))]
    assert third.text_input(key=f"containing:{key}").value == "red"
    click(second, "Delete for good")
    assert not second.warning
    assert "has been deleted" in said(checked(first.run()).warning)


def test_a_saved_study_adds_its_marks_to_those_that_are_here():
    file = saved(Workspace(known_answer(), flags={"a": "from the file", "b": "same"}))
    app = use(open_page("Data"), "s.composcope", file)
    assert not app.warning
    marks(app).flags.update(a="newer", c="")
    click(app, "Use this study")
    assert marks(app).flags == {"a": "newer\nfrom the file", "b": "same", "c": ""}
    assert "already here" in said(app.warning)


def test_the_file_that_the_server_opens_on_does_not_undo_later_work(tmp_path, monkeypatch):
    workspace = Workspace(known_answer(), Filter(containing="red"), Settings(seed=3), flags={"a": "old"})
    (path := tmp_path / "s.composcope").write_bytes(saved(workspace))
    monkeypatch.setenv(STUDY_VARIABLE, str(path))
    app = at_link()
    assert (app.session_state["seed"], marks(app).flags) == (3, {"a": "old"})
    marks(app).unflag("a")
    app.text_input(key=f"containing:{app.session_state['study']}").set_value("blue").run()
    assert (answer(later := at_link()), later.session_state["seed"], marks(later).flags) == (answer(app), 3, {})


def test_a_seed_that_no_field_holds_is_not_changed_in_silence(tmp_path, monkeypatch):
    (path := tmp_path / "s.composcope").write_bytes(saved(Workspace(known_answer(), settings=Settings(seed=2**100))))
    monkeypatch.setenv(STUDY_VARIABLE, str(path))
    app = at_link()
    assert app.session_state["seed"] == 0
    assert any("seed is too large" in each.value for each in app.warning)


def test_the_first_stored_layout_comes_back_on_the_page(home):
    shutil.copytree(ROOT / "tests" / "saved" / "home-1", home, dirs_exist_ok=True)
    (key,) = StudyStore().titles()
    app = checked(at_link().selectbox(key="study_picker").select(key).run())
    assert "Renamed – é: 6 entities" in unescape(answer(app))
    assert "Without the filter and the found attributes" in answer(app)
    assert (app.session_state["seed"], app.session_state[f"origin:{key}"].sources) == (4, ("mine.csv",))


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        (STUDY, b"PK", "Requests"),
        (MARKS, b"{", "small 0"),
        (VIEW, b'{"format": 1, "settings": {"permutations": 9}, "filter": {"only": ["no such"]}}', "small 0"),
    ],
)
def test_a_damaged_file_gets_a_message(name, content, shown):
    key = added(StudyStore(), small())
    (item_of(key).folder / name).write_bytes(content)
    app = at_link(study=key)
    assert shown in answer(app)
    assert "damaged" in said([*app.warning, *app.error])


def test_a_full_disk_gets_a_message_and_another_try(monkeypatch):
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        app = use(open_page("Data"))
    assert "mine.csv" in answer(app)
    assert "No space left" in said(app.error)
    assert not click(app, "Try again").error
    assert list(StudyStore().titles().values()) == ["mine.csv"]


def test_every_kind_of_work_is_listed_and_can_be_renamed_and_deleted(home):
    runs = [autosave.SavedItem(kind, "abc") for kind in autosave.KINDS if kind not in ("studies", "marks")]
    for item in runs:
        item.save(f"*{item.kind}*", "result", lambda stream: stream.write(b"."))
    marks(open_page("Data", study="words")).flags["x"] = ""
    app = open_page("Data")
    assert str(home) in said(app.caption)
    assert all(f"{autosave.KINDS[kind]} · " in said(app.markdown) for kind in autosave.KINDS if kind != "studies")
    app.text_input(key="title:sweeps:abc:*sweeps*").set_value(" By  layer ")
    checked(app.button(key="rename:sweeps:abc").click().run())
    assert autosave.SavedItem("sweeps", "abc").title == "By layer"
    for key in ("marks:words", *(f"{item.kind}:abc" for item in runs)):
        checked(app.button(key=f"delete:{key}").click().run())
    assert contents(home) == {}


def test_an_empty_filter_leaves_the_data_page_its_tabs():
    app = open_page("Data", **{"containing:requests": "no such text"})
    assert "No entity passes" in said(app.error)
    assert "Word building" in answer(checked(app.button(key="data_words").click().run()))


def test_a_classroom_refuses_one_study_too_many_and_writes_nothing(home, tmp_path, monkeypatch):
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    monkeypatch.setenv("COMPOSCOPE_CACHE", str(tmp_path))
    app = use(open_page("Data"))
    upload = app.session_state["study"]
    assert MultiPartParser.spool_max_size > CLASSROOM.limits.upload_bytes
    for name, picker in (("Graphs", "Snapshot"), ("Compare", "Look closer at")):
        for position in range(3):
            checked(app.switch_page(f"pages/{name}.py").run())
            box = next(box for box in app.selectbox if box.label == picker)
            box.set_value(box.options[position] if name == "Compare" else int(box.options[position].split()[-1]))
            click(app, "Open as the current study")
    study_store = app.session_state["own_studies"]
    assert (upload in study_store, len(study_store.titles())) == (True, CLASSROOM.max_studies)
    assert "was not opened" in said(app.error)
    waiting, snapshot = (
        app.session_state["waiting_study"][0],
        next(key for key in study_store.titles() if key != upload),
    )
    checked(app.switch_page("pages/Data.py").run().button(key=f"make_room:{snapshot}").click().run())
    assert waiting in unescape(answer(app))
    assert (upload in study_store, snapshot in study_store) == (True, False)
    checked(app.switch_page("pages/Syntax.py").run())
    assert (list(home.iterdir()), list(cache_folder().iterdir())) == ([], [])


def test_a_classroom_that_cannot_keep_work_says_so_beforehand(monkeypatch):
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    monkeypatch.setattr(store, "MAX_VISITORS", 0)
    assert "a reload would lose it" in said(open_page("Data").warning)
