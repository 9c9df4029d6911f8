"""Helpers that several files of tests share."""

import io
import json

import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from composcope.paths import home_folder
from composcope.readers.files.saved import write_workspace
from composcope.readers.templates import templates
from composcope.serving.jobs import Slot
from composcope.serving.policy import policy
from composcope.serving.store import StudyStore
from tests.browsing import go_to, keyed, settle, upload
from tests.conftest import ROOT


def open_page(name, own=None, **state):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    if own is not None:
        (store := StudyStore()).add("own:0000", own)
        state |= {"own_studies": store, "study": "own:0000"}
    for key, value in ({"permutations": 19} | state).items():
        app.session_state[key] = value
    if name != "Overview":
        app.switch_page(f"pages/{name}.py")
    return checked(app.run())


def checked(app):
    assert not app.exception, app.exception[0].stack_trace
    for chart in app.get("plotly_chart"):  # pages send charts unchecked, so Plotly must find nothing to refuse or mend
        sent = json.loads(chart.proto.spec)
        assert go.Figure(sent).to_dict() == sent
    return app


def form_job(app, slot):
    """The latest job of one of this page's forms, or None."""
    return Slot(app.session_state["visitor"], slot, policy().form_result_seconds).latest()


def wait_for_form(app, slot):
    """Wait for a form's job, unless the page has already taken its result. Returns that result."""
    if job := form_job(app, slot):
        job.wait(120)
    return job and job.value


def wait_for_runs(name):
    """Wait for the owner's jobs of one kind, such as "graphs"."""
    for job in Slot(home_folder(), name).jobs():
        job.wait(120)


def answer(app):
    return next(found.proto.body for found in app.get("html") if 'class="answer"' in found.proto.body)


def charts(app):
    return {chart.proto.id.rpartition("-")[2]: json.loads(chart.proto.spec) for chart in app.get("plotly_chart")}


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)
    return page.get_by_role("tabpanel").filter(visible=True)


def at_link(name="Data", **link):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120).switch_page(f"pages/{name}.py")
    app.query_params.update(link)
    return checked(app.run())


def click(app, label):
    return checked(next(button for button in app.button if button.label == label).click().run())


def use(app, name="mine.csv", content=None):
    app.file_uploader(key="embeddings_file").set_value((name, content or templates()["all-in-one.csv"], "text/csv"))
    return click(app.run(), "Use this study")


def saved(workspace):
    write_workspace(workspace, stream := io.BytesIO())
    return stream.getvalue()


def said(alerts):
    return " ".join(each.value for each in alerts).replace("\\", "")


def write(page, form, label, words):
    form.get_by_role("textbox", name=label).fill(words)
    page.keyboard.press("Control+Enter")
    settle(page)


def table_file(folder, name, text=None):
    path = folder / name
    path.write_bytes(templates()["all-in-one.csv"])
    if text is not None:
        table = pd.read_csv(path).replace({"colour": {"red": "<s>red</s>"}})
        table.assign(text=[f"{text} {i}" for i in range(len(table))]).to_csv(path, index=False)
    return path


def use_upload(page, path):
    go_to(page, "Data")
    page.get_by_role("tab", name="Upload embeddings").click()
    upload(page, "embeddings", path)
    page.get_by_role("button", name="Use this study").click()
    settle(page)


def save_flag(page, note):
    page.get_by_test_id("stPopoverButton").filter(has_text="Flag").click()
    page.get_by_role("textbox", name="Note").fill(note)
    page.get_by_role("button", name="Save flag").click()
    expect(page.get_by_test_id("stPopoverButton").filter(has_text="Flagged")).to_be_visible()
    page.keyboard.press("Escape")


def click_point(page, trace, point, *, exactly=False):
    """With the mouse. Returns the id of the point that Plotly finds there."""
    keyed(page, "map").scroll_into_view_if_needed()
    box = keyed(page, "map").locator(".scatterlayer .trace").nth(trace).locator(".point").nth(point).bounding_box()
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*centre, steps=3)
    hovered = "document.querySelector('.st-key-map .js-plotly-plot')._hoverdata?.[0].customdata[0]"
    if exactly:  # Plotly may still be at a point on the way
        page.wait_for_function(
            f"document.querySelector('.st-key-map .js-plotly-plot')._hoverdata?.[0].pointNumber === {point}"
        )
    found = page.wait_for_function(hovered).json_value()
    page.mouse.click(*centre, delay=40)
    return found
