"""`composcope analyze`: results on standard output, everything else on standard error."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from composcope import analyze, cli, read_study
from tests.reference import planted

U, A = planted()
FILES = ["vectors.npy", "labels.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("vectors.npy", U)
    np.save("short.npy", U[:-1])
    np.save("constant.npy", np.ones_like(U))
    np.save("gap.npy", np.where(np.arange(120)[:, None] == 6, np.nan, U))
    labels = pd.DataFrame(A, columns=["red", "round", "small", "sweet", "wild"])
    labels.assign(id=[f"item{i}" for i in range(120)]).to_csv("labels.csv", index=False)


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["composcope", "analyze", "--permutations", "19", *arguments])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return run


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_the_summary_is_a_table_and_warnings_go_to_stderr(command):
    code, out, err = command(*FILES, "--k", "20", "--details")
    brief = command(*FILES)[1]
    assert all(words in brief for words in ("Verdict", "Tuned sum", "Shares of the variance", "Most surprising"))
    assert not any(words in brief for words in ("Linearity", "Hits@", "Normalised"))
    cosine = analyze(U, A, permutations=0).additivity["cosine"].value
    assert code == 0
    assert all(words in out for words in ("120 entities", "Linearity", "The plain sum", "Hits@20"))
    assert ["Cosine", f"{cosine:.3f}"] in [line.split()[:2] for line in out.splitlines()]
    assert "k = 20 is near" in err
    assert "k = 20 is near" not in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {}),
        ("--no-group --k 2 --seed 7", {"group": False, "k": 2, "seed": 7}),
        ("--centre --unit-length", {"centre": True, "unit_length": True}),
        ("--reduction none --components 2", {"reduction": "none", "components": 2}),
        ("--blocks red", {"blocks": "red"}),
        ("--permutations 0", {"permutations": 0}),
    ],
)
def test_json_is_what_the_library_gives(command, options, settings):
    code, out, _ = command(*FILES, "--json", *options.split())
    assert code == 0
    assert strict(out) == analyze(read_study(*FILES), **{"permutations": 19} | settings).to_dict()


def test_use_chooses_the_attributes(command):
    assert strict(command(*FILES, "--json", "--use", "red,small,wild")[1])["data"]["attributes"] == 3


def test_residuals_are_written_for_every_entity(command):
    code, out, _ = command(*FILES, "--json", "--residuals", "errors.csv")
    written, expected = pd.read_csv("errors.csv"), analyze(read_study(*FILES), permutations=19).residuals
    columns = ["cosine", "l2", "rank", "leverage", "size"]
    assert code == 0
    assert len(written) == strict(out)["data"]["entities"] == 120
    assert written["id"].tolist() == expected["id"].tolist()
    assert_allclose(written[columns], expected[columns], rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.npy labels.csv", ["absent.npy"]),
        ("short.npy labels.csv", ["short.npy", "119", "120"]),
        ("gap.npy labels.csv", ["gap.npy", "NaN", "row 7"]),
        ("constant.npy labels.csv", ["constant"]),
        ("vectors.npy", ["attributes"]),
        ("vectors.npy labels.csv --use colour", ["colour", "red"]),
        ("vectors.npy labels.csv --use red", ["2 combinations"]),
        ("vectors.npy labels.csv --blocks topic", ["topic"]),
        ("vectors.npy labels.csv --k 0", ["0"]),
        ("vectors.npy labels.csv --residuals absent/errors.csv", ["existing folder"]),
        ("vectors.npy labels.csv --residuals labels.csv", ["overwritten"]),
    ],
)
def test_bad_input_exits_2_with_a_message(command, arguments, words):
    before = Path("labels.csv").read_bytes()
    code, out, err = command(*arguments.split(), "--json")
    assert (code, out) == (2, "")
    assert all(word in err for word in words), err
    assert Path("labels.csv").read_bytes() == before


def test_the_real_process_shows_no_traceback():
    arguments = [sys.executable, "-m", "composcope", "analyze", "gap.npy", "labels.csv"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: ")
    assert "Traceback" not in done.stderr
