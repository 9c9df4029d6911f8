"""The first paper's numbers, through the real command and on the Paper page."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from composcope.errors import InputError
from composcope.reproduce import EXPERIMENTS
from composcope.reproduce.published import FIRST, PAPERS
from composcope.reproduce.recorded import Measured, recorded
from composcope.reproduce.rows import agrees
from composcope.reproduce.words import APPENDIX_G
from composcope.serving.autosave import items
from tests.datasets.helpers import write_vectors
from tests.reproduce.helpers import outcome
from tests.ui.helpers import answer, checked, form_job, open_page, wait_for_runs


def command(data, *arguments):
    environment = os.environ | {"COMPOSCOPE_DATA": str(data), "GENSIM_DATA_DIR": str(data / "gensim")}
    program = [sys.executable, "-m", "composcope", "reproduce", *arguments]
    return subprocess.run(program, env=environment, capture_output=True, text=True, check=False)


def reproduced(shared, key):
    done = command(shared / "data", key, "--json")
    assert done.returncode == 0, done.stderr
    rows = json.loads(done.stdout)
    assert all(list(row) == ["name", "paper", "measured", "note"] and row["measured"] is not None for row in rows)
    return {row["name"]: row for row in rows}


def test_all_21_real_values_of_table_4(shared, minilm):
    rows = reproduced(shared, "sentences")
    expected = json.loads((shared / "data" / "sgd-minilm" / "expected.json").read_text())
    for layer in expected["layers"]:
        name, exact = f"layer{layer['layer']}", layer["exact"]
        for key, value in (layer["paper_draws"] | {"fit_residual": exact["fit_residual"]}).items():
            row = rows[f"{name}.{key}"]
            assert row["measured"] == pytest.approx(value, abs=5e-4), row
            assert agrees(str(row["paper"]), row["measured"]), row
        for key in ("cosine", "hits"):
            assert rows[f"{name}.exact_{key}"]["measured"] == pytest.approx(exact[key], abs=5e-4)
            shuffled = rows[f"{name}.shuffled_{key}"]
            assert shuffled["measured"] == pytest.approx(shuffled["paper"], abs=0.01)
    for row in recorded("sentences").rows:
        assert rows[row.name]["measured"] == pytest.approx(row.measured, rel=2e-3, abs=5e-4), row.name
    assert [rows[name]["measured"] for name in ("sentences", "concepts", "combinations")] == [2458, 47, 90]
    assert rows["correlation1"]["measured"] == pytest.approx(expected["correlations"][0], abs=5e-4)


def test_words_with_a_subset_of_the_vectors(shared):
    rows = reproduced(shared, "words")
    assert [rows[name]["measured"] for name in ("suffixes", "words", "additive.words")] == [81, 5293, 63]
    correlations = [rows[f"correlation{number}"]["measured"] for number in (1, 2, 3)]
    assert correlations == pytest.approx([0.8651, 0.8334, 0.7995], abs=1e-4)
    assert "not the full vectors" in rows["correlation1"]["note"]
    assert all(row["measured"] == row["paper"] for name, row in rows.items() if name.startswith("weight"))


def test_the_paper_page_sets_measured_values_beside_published_ones(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_DATA", str(shared / "data"))
    write_vectors(tmp_path / "vectors.txt", APPENDIX_G)
    app = open_page("Paper")
    tables = "".join(each.proto.body for each in app.get("html"))
    assert ">Measured<" not in tables and ">Recorded<" in tables
    assert answer(app).count("In the project&#x27;s recorded runs, ") == 1
    assert all(
        f">{value.printed}<" in tables for held in PAPERS.values() for e in held for value in e.values if value.printed
    )
    app.text_input(key="words_vectors").set_value(str(tmp_path / "vectors.txt")).run()
    app.button(key="run_words").click().run()
    wait_for_runs("words-paper")
    assert "your runs" in answer(checked(app.run()))
    whose, _, _, differing, _, why = outcome(app, "Words")
    assert (whose, differing) == ("Yours", "0") and "not the full vectors: vectors.txt" in why
    assert "Root plus suffixes: Hits@10, exact pass" in [what for each in app.dataframe for what in each.value["What"]]
    assert "○ 278" in "".join(each.proto.body for each in app.get("html"))
    rows = {row.name: row.measured for row in items("paper")[0].read("run.json", Measured.read).rows}
    assert (rows["additive.suffixes"], rows["additive.attributes"]) == (17, 17 + 26)

    app = open_page("Paper")  # as after a reload
    app.button(key="explore_morpholex-roots_Additivity").click().run()
    while form_job(app, "exploring"):
        assert not checked(app.run()).error
    assert app.title[0].value == open_page("Additivity").title[0].value
    assert app.session_state["study"].startswith("pub:")
    assert "MorphoLex roots and suffixes" in app.selectbox(key="study_picker").options


def test_every_table_and_figure_of_the_first_paper_is_listed():
    labels = " ".join(each.label for each in PAPERS[FIRST])
    assert set(re.findall(r"Table (\d)", labels)) == set("1234567")
    assert set(re.findall(r"Figure (\d)", labels)) == set("12347")
    assert "5 and 6" in labels


def test_missing_data_is_explained_and_not_fetched(tmp_path):
    done = command(tmp_path, "sentences")
    assert (done.returncode, done.stdout) == (2, "")
    assert "CC BY-SA 4.0" in done.stderr and "--download" in done.stderr and "Traceback" not in done.stderr


def test_missing_vectors_and_unknown_options_are_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_DATA", str(tmp_path))
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match="No word vectors are on this computer"):
        EXPERIMENTS["words"].run()
    with pytest.raises(InputError, match="no option 'vectors'"):
        EXPERIMENTS["sentences"].run(vectors="vectors.txt")


def test_agreement_is_to_the_last_printed_digit():
    assert agrees("1.80", 1.805) and agrees("0.7761", 0.7762) and agrees("81", 81)
    assert not any([agrees("0.7761", 0.7764), agrees("81", 80), agrees("0.5", np.nan)])
