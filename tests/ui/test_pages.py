"""Every page on every kind of study, without a browser."""

import json
import subprocess
import sys

import numpy as np
import plotly.graph_objects as go
import pytest
from streamlit.testing.v1 import AppTest

from composcope import Study
from composcope.datasets.titles import TITLES
from composcope.readers.templates import templates
from composcope.ui.page import PAGES
from tests.conftest import ROOT


def open_page(name, own=None, **state):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    if own is not None:
        state |= {"own_studies": {"own:0000": own}, "study": "own:0000"}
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


def answer(app):
    return next(found.proto.body for found in app.get("html") if 'class="answer"' in found.proto.body)


def awkward_studies():
    rng = np.random.default_rng(0)
    flags = rng.integers(2, size=(40, 4))
    return {
        "one category": Study(rng.normal(size=(40, 5)), np.eye(4)[np.arange(40) % 4]),
        "continuous": Study(rng.normal(size=(40, 5)), rng.normal(size=(40, 3))),
        "one dimension": Study(rng.normal(size=(40, 1)), flags),
        "exact": Study(flags @ rng.normal(size=(4, 6)), flags),
        "tiny": Study(rng.normal(size=(6, 50)), [[1, 0, 1], [1, 1, 0], [0, 1, 1]] * 2),
    }


@pytest.mark.parametrize("study", TITLES)
@pytest.mark.parametrize("name", PAGES)
def test_each_page_opens_with_an_answer(name, study):
    app = open_page(name, study=study)
    assert not app.error
    assert any(character.isdigit() for character in answer(app))


@pytest.mark.parametrize("kind", awkward_studies())
@pytest.mark.parametrize("name", PAGES)
def test_each_page_copes_with_an_awkward_study(name, kind):
    app = open_page(name, own=awkward_studies()[kind])
    assert "nan" not in answer(app).split()


def test_the_known_answer_follows_its_sliders():
    app = open_page("Additivity", study="known")
    assert "Better than chance" in answer(app)
    assert "No better than chance" in answer(checked(app.slider(key="holistic").set_value(1.0).run()))


def test_filters_narrow_the_study_and_an_empty_one_is_explained():
    app = open_page("Overview")
    app.multiselect(key="attributes:requests").select("date").run()
    assert "29 attributes" in answer(app)
    app.multiselect(key="values:requests:domain").select("music").run()
    assert "1,571 entities" not in answer(app)
    checked(app.text_input(key="containing:requests").set_value("no such text").run())
    assert "No entity passes" in app.error[0].value


def test_texts_are_encoded_into_a_study(minilm):
    app = open_page("Data")
    app.file_uploader(key="texts_file").set_value(("texts.csv", templates()["attributes.csv"], "text/csv")).run()
    next(button for button in app.button if button.label == "Encode").click().run()
    app.session_state["encoding"].wait(120)
    checked(app.run().button(key="use_encoded").click().run())
    assert "24 entities, each with a vector of 384 dimensions" in answer(app)


def test_the_built_in_studies_open_without_torch():
    program = (
        "import sys; from tests.ui.test_pages import *;"
        "[open_page(name, study=study) for name in PAGES for study in ('requests', 'words')];"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False).returncode == 0
