"""Designing an experiment on the Data page."""

from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from composcope import encode
from composcope.designs.presets import PRESETS
from composcope.serving.policy import CLASSROOM_VARIABLE
from tests.browsing import go_to, keyed, settle, visit
from tests.conftest import ROOT
from tests.ui.helpers import click_point, open_tab, wait_for_form, write

ADJECTIVES = "hot cold red white black green blue big small old sweet wet"
NOUNS = "dog tape lie sheep house cup car market shirt wall soup box"
IS_FRAMED = """point => {
    const plot = document.querySelector(".st-key-map .js-plotly-plot"), frame = plot?._fullLayout?.shapes[0];
    return frame && frame.x0 + 0.5 === plot._fullData[1].x[point] && frame.y0 + 0.5 === plot._fullData[1].y[point];
}"""


def test_from_an_empty_template_to_the_worst_phrase(browser, address, minilm):
    page = visit(browser, f"{address}/Data")
    form = open_tab(page, "Design an experiment")
    expect(form.get_by_role("textbox", name="Template")).to_have_value("")
    write(page, form, "Template", "{adj} {noun")
    expect(form.get_by_role("alert")).to_contain_text("character 7")
    write(page, form, "Template", "{adj} {noun}")
    write(page, form, "Words for adj", ADJECTIVES)
    write(page, form, "Words for noun", NOUNS)
    expect(form).to_contain_text("144 texts")
    expect(form).to_contain_text("Can test whether unseen combinations add up")
    expect(form).to_contain_text("Cannot test word order")
    form.get_by_role("button", name="Run the experiment").click()
    form.get_by_role("link", name="The worst misses").click(timeout=120_000)
    expect(page.locator(".entity p")).to_have_text("white house")
    expect(page.locator(".answer").first).to_contain_text("Tuned sum")
    settle(page)
    for point, phrase, name in ((1, "red tape", "the model adds"), (0, "white house", "“presiden")):
        click_point(page, 0, point, exactly=True)  # the grid's cells come worst first
        expect(page.locator(".entity p")).to_have_text(phrase)
        expect(keyed(page, "miss_name")).to_contain_text(name)
        settle(page)
        page.wait_for_function(IS_FRAMED, arg=point)  # a click is lost while Plotly draws the grid again

    page.reload()
    expect(page.locator(".entity p")).to_have_text("white house")
    expect(page.locator(".answer").first).to_contain_text("Tuned sum")
    go_to(page, "Data")
    form = open_tab(page, "Design an experiment")
    form.get_by_role("button", name="This study's design").click()
    expect(form.get_by_role("textbox", name="Words for noun")).to_have_value(NOUNS.replace(" ", ", "))
    expect(form).to_contain_text("This experiment is the current study")


def data_page():
    return AppTest.from_file(ROOT / "pages" / "Data.py", default_timeout=120).run()


def test_each_starting_point_fills_the_form():
    app = data_page()
    for key, start in PRESETS.items():
        app.button(key=f"start_{key}").click().run()
        assert not app.exception
        assert app.session_state["design_grid"][1] == start.grid
        assert app.text_input(key="design_model").value == start.model


def test_a_class_has_the_default_model_and_its_caps(minilm, monkeypatch, tmp_path):
    encode(["a"], cache=False)  # a classroom downloads nothing
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    monkeypatch.setenv("COMPOSCOPE_CACHE", str(tmp_path))
    app = data_page()
    assert "start_spanish" not in [button.key for button in app.button]
    app.button(key="start_who").click().run()
    assert "design_model" not in [field.key for field in app.text_input]

    def errors_with(nouns):
        app.text_area(key="design_list:noun").set_value(",".join(nouns)).run()
        return " ".join(error.value for error in app.error).replace("\\", "")

    app.text_area(key="design_list:verb").set_value("saw")
    assert errors_with(["dog", "cat"]) == ""
    assert "design_run" not in [button.key for button in app.button]
    app.text_area(key="design_list:verb").set_value("saw, met, fed, hit")
    assert "characters" in errors_with(["dog", "x" * 200])
    assert "limit is 200" in errors_with(f"w{i}" for i in range(100))
    assert "3,480 texts, and the limit is 3,000" in errors_with(f"w{i}" for i in range(30))
    app.number_input(key="design_sample").set_value(40).run()
    app.button(key="design_run").click().run()
    if wait_for_form(app, "designing") is not None:
        app.run()
    assert not app.exception
    assert app.session_state["study"].startswith("own:")
    assert list(tmp_path.iterdir()) == []
