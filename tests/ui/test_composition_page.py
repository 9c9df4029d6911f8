"""The Composition page, and what its sentence may claim."""

import pytest

from composcope import analyze
from composcope.datasets.built_in import built_in
from composcope.encoders import cache
from composcope.sections import composition
from tests.analysis.helpers import of_words, world
from tests.ui.helpers import answer, charts, checked, form_job, open_page, wait_for_form

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("rule", "claim"),
    [
        ("product", "the product of the parts comes closest"),
        ("sum", "no clear lead"),
        ("noise", "no way of combining the parts is clearly better than guessing the mean"),
    ],
)
def test_a_lead_is_claimed_only_where_there_is_one(rule, claim):
    assert claim in composition.answer(analyze(world(rule), permutations=0))


def test_a_lead_that_rounds_to_nothing_is_not_claimed():
    assert "not clearly ahead of or behind" in composition.answer(analyze(built_in("phrases"), permutations=0))


@pytest.mark.parametrize(
    ("study", "more"), [("phrases", set()), ("words", set()), ("who", {"word_order"}), ("requests", {"explained"})]
)
def test_each_study_gets_the_charts_that_suit_it(study, more):
    app = open_page("Composition", study=study)
    assert f"In {built_in(study).name} (all-MiniLM-L6-v2)" in answer(app)
    assert set(charts(app)) == {"functions", "leads", "weights"} | more
    drawn = [trace["x"][0] for trace in charts(app)["functions"]["data"]]
    assert drawn == pytest.approx(list(analyze(built_in(study), permutations=0).composition["r2"]))


def test_a_study_with_no_parts_keeps_its_word_order_and_is_shown_phrases():
    app = open_page("Composition", own=built_in("who").replace(parts=None))
    assert "word_order" in charts(app)
    assert "In Phrases" in answer(app)
    assert "Meanwhile, the built-in Phrases" in [each.value.replace("\\", "") for each in app.subheader]


def use_columns(study):
    app, key = open_page("Composition", own=study), f"parts:{study.digest[:12]}"
    app.radio(key=f"kind_of_{key}").set_value("Columns").run()
    app.multiselect(key=f"columns_of_{key}").set_value(["adjective", "noun"]).run()
    app.button(key="use_parts").click().run()
    wait_for_form(app, key)
    return checked(app.run())


def test_columns_become_parts(minilm):
    app = use_columns(built_in("phrases").replace(parts=None, name="Mine"))
    assert "In Mine, with parts" in answer(app)
    drawn = [trace["x"][0] for trace in charts(app)["functions"]["data"]]
    assert drawn == pytest.approx(list(analyze(built_in("phrases"), permutations=0).composition["r2"]), abs=0.002)


def test_an_error_goes_with_the_parts_that_gave_it():
    study = built_in("phrases").replace(parts=None, name="Mine", provenance={"encoder": "static:absent/vectors.txt"})
    app = use_columns(study)
    assert app.error
    assert not checked(app.multiselect(key=f"columns_of_parts:{study.digest[:12]}").unselect("noun").run()).error


def test_a_model_that_a_file_names_waits_for_a_click_and_is_refused_in_a_class(monkeypatch):
    study = built_in("phrases").replace(parts=None, provenance={"encoder": "someone/else"})
    app = open_page("Composition", own=study)
    assert "someone" in app.button(key="use_parts").label
    assert form_job(app, f"parts:{study.digest[:12]}") is None
    monkeypatch.setenv("COMPOSCOPE_CLASSROOM", "1")
    assert "use_parts" not in [each.key for each in open_page("Composition", own=study).button]


def test_a_class_encodes_short_parts_and_stores_none(minilm, monkeypatch, tmp_path):
    monkeypatch.setenv("COMPOSCOPE_CLASSROOM", "1")
    monkeypatch.setenv("COMPOSCOPE_CACHE", str(tmp_path))
    study = built_in("phrases").replace(parts=None, name="Mine")
    assert "In Mine, with parts" in answer(use_columns(study))
    assert not list(cache.folder().rglob("*.*"))
    long = study.replace(columns={**study.columns, "noun": [word * 100 for word in study.columns["noun"]]})
    assert "This classroom encodes up to" in use_columns(long).error[0].value


def test_what_words_add_to_labels_is_fitted_for_a_class_only_when_asked_for(monkeypatch):
    def shares(app):
        return [each.value for each in app.markdown if each.value.startswith("**Labels and words.**")]

    (owners,) = shares(open_page("Failures", study="requests"))
    monkeypatch.setenv("COMPOSCOPE_CLASSROOM", "1")
    app = open_page("Failures", study="requests")
    assert not shares(app)
    assert shares(checked(app.toggle(key="unnamed").set_value(True).run())) == [owners]


def test_the_page_says_when_the_labels_are_scored_on_other_rows_than_under_baselines():
    for study, is_said in (("requests", True), ("phrases", False)):
        captions = " ".join(each.value for each in open_page("Composition", study=study).caption)
        assert ("while the test of additivity scores" in captions) == is_said


def test_texts_of_one_word_get_a_reason_and_no_chart():
    study = world("sum")
    known = {f"w{i}": vector for i, vector in enumerate(study.embeddings)}
    app = open_page("Composition", own=of_words([[word] for word in known], study.embeddings, study.matrix, known))
    assert "no text has two words" in answer(app)
    assert not charts(app)


def test_order_without_twins_gets_one_line():
    who = built_in("who")
    app = open_page("Composition", own=who.select(rows=who.columns["subject"] < who.columns["object"]))
    assert "word_order" not in charts(app)
    assert any("cannot be tested without swapped twins" in each.value for each in app.markdown)
    assert any(
        "Word order cannot be tested" in each.value for each in open_page("Composition", study="phrases").markdown
    )
