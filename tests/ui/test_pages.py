"""Every page on every kind of study, without a browser."""

import subprocess
import sys
from itertools import product

import numpy as np
import plotly.graph_objects as go
import pytest

from composcope import Study
from composcope.datasets.titles import TITLES
from composcope.readers.templates import templates
from composcope.ui.page import PAGES, WITHOUT_STUDY
from tests.conftest import ROOT
from tests.ui.helpers import answer, charts, checked, open_page, wait_for_form
from tests.worlds import LOUD, grid, unrepeated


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


OF_THE_STUDY = [name for name in PAGES if name not in WITHOUT_STUDY]


@pytest.mark.parametrize(("name", "study"), [*product(OF_THE_STUDY, TITLES), *product(WITHOUT_STUDY, ["requests"])])
def test_each_page_opens_with_an_answer(name, study):
    app = open_page(name, study=study)
    assert not app.error
    assert any(character.isdigit() for character in answer(app))


@pytest.mark.parametrize("kind", awkward_studies())
@pytest.mark.parametrize("name", OF_THE_STUDY)
@pytest.mark.slow
def test_each_page_copes_with_an_awkward_study(name, kind):
    app = open_page(name, own=awkward_studies()[kind])
    assert "nan" not in answer(app).split()


def test_the_known_answer_follows_its_sliders():
    app = open_page("Additivity", study="known")
    assert "Better than chance" in answer(app)
    assert "No better than chance" in answer(checked(app.slider(key="holistic").set_value(1.0).run()))


def test_the_page_says_which_column_counts():
    rng = np.random.default_rng(0)
    study = grid(rng, (6, 8), noise=0.1, signal=0)
    only_b = study.replace(embeddings=study.embeddings + rng.normal(size=(8, 32))[np.arange(48) % 8])
    app = open_page("Additivity", own=only_b)
    assert go.Figure(charts(app)["variance"]).layout.yaxis.ticktext[:2] == ("a", "b")
    assert any("“b” explains 99" in each.value.replace("\\", "") for each in app.markdown)


@pytest.mark.parametrize("name", ["Overview", "Additivity"])
def test_loud_dimensions_come_with_their_remedy(name):
    app = open_page(name, own=LOUD(np.random.default_rng(0)))
    assert len(app.warning) == 1
    checked(next(button for button in app.button if button.label == "Turn on Standardise").click().run())
    assert not app.warning
    assert "In force: standardising." in [caption.value for caption in app.caption]
    assert "Better than chance:" in answer(app) or "sums of attributes explain" in answer(app)


def test_the_opening_sentence_is_as_unsure_as_the_verdict():
    study = unrepeated(np.random.default_rng(0))
    assert ">Unclear:" in answer(open_page("Additivity", own=study))
    assert "no row can be composed" in answer(open_page("Overview", own=study))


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
    wait_for_form(app, "encoding")
    checked(app.run().button(key="use_encoded").click().run())
    assert "24 entities, each with a vector of 384 dimensions" in answer(app)


@pytest.mark.slow
def test_the_built_in_studies_open_without_torch():
    program = (
        "import sys; from itertools import product; from composcope.ui.page import PAGES;"
        "from tests.ui.helpers import open_page;"
        "[open_page(name, study=study) for name, study in [*product(PAGES, ['requests']), ('Failures', 'words')]];"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False).returncode == 0


def test_additivity_refits_for_the_columns_and_for_a_pair_only_when_asked():
    def headings(**state):
        return {
            heading for table in open_page("Additivity", study="known", **state).dataframe for heading in table.value
        }

    plain = headings()
    assert headings(by_column=True) > plain
    app = open_page("Additivity", study="known", question_tab="Hold out a pair")
    assert any("none with both attributes" in each.value for each in app.caption)
