"""The Classroom page: each lesson in a browser, and own text without one."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from composcope.cache import Cache
from composcope.encoders.encode import encode
from composcope.serving import policy
from composcope.ui.views.classroom import own_text
from tests.browsing import keyed, settle, traces, visit
from tests.conftest import ROOT
from tests.ui.helpers import answer, checked, open_page


def press(*names):
    def move(page, number):
        for position, name in enumerate(names):
            if position:
                settle(page)
            page.get_by_test_id("stMain").locator("button, label").get_by_text(name, exact=True).click()

    return move


def slide_to_the_end(page, number):
    keyed(page, f"lesson{number}_control").get_by_role("slider").press("End")


# The prediction, the move, what the sentence then says, and whether the prediction was right.
WALKS = {
    1: ("The nearest phrase of all", press("tiny", "red"), "is “tiny red car”", True),
    2: ("A few", press("Shuffle once", "10 times", "10 times"), "Of 21 shuffles, none", False),
    3: ("About 0.5", slide_to_the_end, "correlation of 1.00", False),
    4: ("Over 0.9", slide_to_the_end, "An untrained model", True),
    5: ("Lower than literal phrases", press("What the phrase means"), "Against what the phrase means", True),
    6: ("The same event in other words", press("Swap the two roles"), "In 10 of 10 cases", False),
    7: ("Never", slide_to_the_end, "The verdict is “yes”", False),
}


@pytest.fixture(scope="module")
def page(browser, address):
    return visit(browser, f"{address}/Classroom")


def open_lesson(page, number):
    page.locator(".st-key-lesson button").nth(number - 1).click()
    settle(page)


@pytest.mark.parametrize("number", WALKS)
def test_a_lesson_asks_then_moves_then_marks_on_one_screen(page, number):
    prediction, move, sentence, is_right = WALKS[number]
    open_lesson(page, number)
    control = keyed(page, "lesson2_add" if number == 2 else f"lesson{number}_control")
    expect(control.locator("button, input").first).to_be_disabled()
    before = traces(page, f"lesson{number}_chart")

    press(prediction)(page, number)
    expect(control.locator("button, input").first).to_be_enabled()
    expect(page.get_by_test_id("stAlert")).to_have_count(0)
    move(page, number)
    expect(page.locator(".answer")).to_contain_text(sentence)
    expect(page.get_by_test_id("stAlert")).to_contain_text("You were right" if is_right else "Not this time")
    settle(page)
    assert traces(page, f"lesson{number}_chart") != before
    for part in (control, keyed(page, f"lesson{number}_chart"), page.get_by_test_id("stAlert")):
        expect(part).to_be_in_viewport(ratio=0.99)

    press("Start again")(page, number)
    expect(keyed(page, f"lesson{number}_choice").locator("input:checked")).to_have_count(0)
    expect(page.locator(".answer")).not_to_contain_text(sentence)


def test_the_playground_adds_parts_and_attributes_never_seen_together(page):
    open_lesson(page, 9)
    expect(page.locator(".answer")).to_contain_text("sun + flower is “sunflower”")
    page.get_by_label("Your sum").fill("king - man + woman")
    page.get_by_label("Your sum").press("Enter")
    expect(page.locator(".answer")).to_contain_text("is “queen”")
    page.get_by_role("tab", name="A whole and its parts").click()
    expect(page.locator(".answer", has_text="with hot + dog")).to_be_visible()
    page.get_by_role("tab", name="Never seen together").click()
    settle(page)
    expect(page.locator(".answer", has_text="has both")).to_be_visible()
    assert sum(len(trace["x"]) for trace in traces(page, "pair_chart")) == 8


def predicted(number, **state):
    options = {1: "first", 2: "none", 4: "high", 5: "same", 6: "same"}
    return open_page("Classroom", lesson=number, **{f"lesson{number}_prediction": options.get(number)}, **state)


def fill(app, key, *texts):
    for position, typed in enumerate(texts):
        app.text_input(key=f"{key}_own_{position}").set_value(typed)
    return checked(app.run())


@pytest.mark.parametrize(
    ("number", "key", "texts", "expected"),
    [
        (1, "lesson1", ["<b>a</b> little crimson automobile"], "Yours is in place"),
        (2, "lesson2", ["apple, wine, panda"], "scores"),
        (4, "lesson4", ["I love pizza.", "I love pizza."], "Yours have 1.00"),
        (5, "lesson5", ["cake", "easy task"], "Yours scores 1.00"),
        (6, "lesson6", ["Cats fear cucumbers.", "Cucumbers fear cats."], "Yours have 0.9"),
        (9, "whole", ["<b>queen</b>", "king - man + woman"], "“&lt;b&gt;queen&lt;/b&gt;” has a cosine"),
        (9, "pair", ["Does Delta serve Thai food?"], "Yours has a cosine"),
    ],
)
def test_own_text_joins_the_lesson(minilm, number, key, texts, expected):
    tab = {"pair": "Never seen together", "whole": "A whole and its parts"}.get(key)
    app = predicted(number, **({"playground_tab": tab} if tab else {}))
    before = answer(app)
    if tab:  # AppTest does not send back the open tab
        app.session_state["playground_tab"] = tab
    assert expected in answer(fill(app, key, *texts)) != before
    assert not app.error


def test_unusable_text_is_explained_and_the_lesson_goes_on():
    app = fill(predicted(2), "lesson2", "apple")
    assert "3 to 6 different things" in app.error[0].value
    assert "true labels" in answer(app)
    assert "no part added" in answer(predicted(1, lesson1_control=[]))
    assert open_page("Classroom", lesson=99).session_state["lesson"] == 1


def test_in_a_classroom_own_text_is_short_shared_and_kept_off_the_disk(minilm, monkeypatch):
    calls = []

    def recorded(model, texts, **options):
        calls.append((model, [len(text) for text in texts], options))
        return encode(model, texts, **options)

    monkeypatch.setenv(policy.CLASSROOM_VARIABLE, "1")
    monkeypatch.setattr(policy.Policy, "can_encode", lambda _: True)
    monkeypatch.setattr(own_text, "encode", recorded)
    monkeypatch.setattr(own_text, "_encoded", Cache(4))
    for _ in range(2):
        predicted(1, lesson1_own_0="x" * 5000)
    assert calls == [(minilm, [200], {"cache": False})]

    monkeypatch.setattr(policy.Policy, "can_encode", lambda _: False)
    app = predicted(1, lesson1_own_0="a red bus")
    assert not app.main.text_input
    assert len(calls) == 1


def test_every_lesson_opens_without_torch():
    program = (
        "import sys; from tests.ui.helpers import checked, open_page\n"
        "app = open_page('Classroom', lesson=9, lesson4_prediction='high', lesson4_control=5.0)\n"
        "app.session_state['playground_tab'] = 'Never seen together'\n"
        "for app.session_state['lesson'] in range(9, 0, -1): checked(app.run())\n"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False).returncode == 0
