"""From a design to results: the command, what a design can test, and what is saved."""

import shlex
import sys

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, analyze, cli, design, load, read_study
from composcope.designs.grid import Grid
from composcope.designs.presets import PRESETS
from composcope.designs.studies import design_of, encode_design
from composcope.designs.testability import what_can_be_tested
from composcope.evaluation.order import swappable
from tests.conftest import ROOT

SAVED = ROOT / "tests" / "saved" / "format-2-design.composcope"
NOUNS = "dog,cat,cow,hen,fox"


@pytest.fixture
def model(tmp_path):
    words = [*NOUNS.split(","), "red", "old", "big", "wet", "not", "is"]
    vectors = np.random.default_rng(0).normal(size=(len(words), 8))
    lines = (" ".join([word, *map(str, vector)]) for word, vector in zip(words, vectors, strict=True))
    (tmp_path / "words.txt").write_text("\n".join(lines))
    return f"static:{tmp_path / 'words.txt'}"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_the_command_python_and_the_page_make_one_study(command, model):
    templates, lists = ["{noun} is {not} {adj}", "{not} {adj} {noun}"], {"noun": NOUNS, "not": "not,", "adj": "red,old"}
    flags = " ".join(f"--list {name}={words}" for name, words in lists.items())
    code, out, err = command(f"composcope design {shlex.join(templates)} {flags} --out t.csv")
    assert (code, err) == (0, "")
    assert "40 texts: 20 combinations, in 2 wordings each" in out
    assert "Cannot test word order" in out
    table = design(templates, **lists)
    assert pd.read_csv("t.csv", keep_default_na=False).to_dict("list") == table.to_dict("list")
    own = encode_design(Grid.of(templates, lists), model)
    assert analyze(own, permutations=0).to_dict()["data"]["combinations"] == 20
    for other in (
        read_study("t.csv", parts="noun,not,adj", encoder=model),
        analyze(table, parts="noun,not,adj", encoder=model, permutations=0).study,
    ):
        assert (own.attribute_names, own.parts.slots) == (other.attribute_names, other.parts.slots)
        np.testing.assert_array_equal(own.attributes, other.attributes)
        np.testing.assert_array_equal(own.embeddings, other.embeddings)
        np.testing.assert_array_equal(own.parts.slot_vectors(), other.parts.slot_vectors())
    assert command(f"{out.partition('Next: ')[2]} --encoder {shlex.quote(model)} --permutations 0")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'{a} {b' --list a=x --out t.csv", "character 5"),
        ("{a} --list x,y --out t.csv", "NAME=A,B,C"),
        ("{a} --list a=x --list a=y --out t.csv", "twice"),
        ("{a} --list a=x --sample 0 --out t.csv", "1 or more"),
        ("{a} --list a=x --out t.npz", "cannot be written as .npz"),
    ],
)
def test_bad_input_writes_nothing(command, tmp_path, arguments, message):
    code, out, err = command(f"composcope design {arguments}")
    assert (code, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in err


def test_a_cell_that_a_spreadsheet_would_run_is_reported(command):
    assert "'-ing'" in command("composcope design 'walk{x}' --list x=-ing,s --out t.csv")[2]
    assert command("composcope design 'walk{x}' --list x=-ing,s --out t.parquet")[2] == ""
    assert pd.read_parquet("t.parquet")["x"].tolist() == ["-ing", "s"]


@pytest.mark.parametrize(
    ("template", "answers"),
    [
        ("{any}", "no no no"),
        ("{adj} {noun}", "yes no no"),
        ("{not} {adj} {noun}", "yes yes no"),
        ("{a:noun} {b:noun}", "yes no yes"),
        ("{a:noun} {adj} {b:noun}", "yes yes yes"),
    ],
)
def test_the_outlook_foretells_what_the_analysis_can_do(model, template, answers):
    lists = {"noun": NOUNS, "adj": "red,old,big,wet", "not": "not,", "any": f"{NOUNS},red,old"}
    grid = Grid.of(template, {name: words for name, words in lists.items() if f"{name}}}" in template})
    study = encode_design(grid, model)
    result = analyze(study, permutations=0)
    has_order = bool(pairs := swappable(study)) and result.swap(*pairs[0]).has_enough_pairs
    able = result.is_testable, np.isfinite(result.interactions.p_value), has_order
    assert (
        [each.answer for each in what_can_be_tested(grid)]
        == ["yes" if each else "no" for each in able]
        == answers.split()
    )


def test_a_thin_sample_is_in_doubt():
    words = [f"w{i}" for i in range(50)]
    grid = Grid.of("{a:word} {b:word} {c:word}", {"word": words}, sample=40)
    assert [each.answer for each in what_can_be_tested(grid)] == ["unclear"] * 3


def test_the_design_is_saved_with_the_study(model, tmp_path):
    grid = Grid.of("{a:noun} {not} {b:noun}", {"noun": NOUNS, "not": "not,"}, repeats=True, sample=30, seed=3)
    analyze(encode_design(grid, model), permutations=0, contains="dog").save(tmp_path / "s.composcope")
    assert design_of(read_study(tmp_path / "s.composcope")) == grid


def test_a_design_of_format_1_makes_its_texts_again():
    study = load(SAVED, permutations=0).study
    grid = design_of(study)
    assert grid.sources == ["{a:noun} {not} {b:noun}", "{b:noun} is {not} {a:noun}"]
    assert (grid.lists["not"], grid.repeats, grid.sample, grid.seed) == (("not", ""), True, 40, 3)
    assert grid.table()["text"].tolist() == study.texts.tolist()


@pytest.mark.parametrize("stored", ['{"format": 2}', '{"format": 1}', "[]", "by hand"])
def test_a_design_that_cannot_be_read_leaves_the_study_whole(stored):
    study = read_study(SAVED).replace(provenance={"design": stored})
    with pytest.raises(InputError, match="design cannot be read"):
        design_of(study)
    assert analyze(study, permutations=0).is_testable


def test_every_starting_point_can_test_its_question():
    answers = {key: [each.answer for each in what_can_be_tested(start.grid)] for key, start in PRESETS.items()}
    assert all(each[0] == "yes" for each in answers.values())
    assert answers["negation"][1] == answers["number"][1] == answers["who"][2] == "yes"
