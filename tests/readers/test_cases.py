"""The example files in inputs/, through the command."""

import json
import sys
from pathlib import Path

import pytest

from composcope import read_study
from composcope.cli import main

INPUTS = Path(__file__).parent / "inputs"
LISTINGS = {
    folder: json.loads((folder / "cases.json").read_text(encoding="utf-8")) for folder in (INPUTS, INPUTS / "tools")
}
CASES = [pytest.param(folder, name, id=name) for folder, listing in LISTINGS.items() for name in listing["cases"]]


@pytest.mark.parametrize(("folder", "name"), CASES)
def test_each_case_gives_the_clean_result_or_names_its_fault(folder, name, monkeypatch, capsys):
    case = LISTINGS[folder]["cases"][name]
    monkeypatch.setattr(sys, "argv", ["composcope", "analyze", *(str(folder / f) for f in case["files"]), "--json"])
    with pytest.raises(SystemExit) as stop:
        main()
    output = capsys.readouterr()
    if case["expect"] == "refuse":
        assert stop.value.code == 2
        assert all(word in output.err.lower() for word in case["mentions"])
    else:
        result = json.loads(output.out)
        assert stop.value.code == 0
        assert [result["data"][key] for key in ("entities", "dimensions", "attributes")] == [24, 4, 10]
        assert result["additivity"]["cosine"]["value"] == pytest.approx(LISTINGS[folder]["cosine"], abs=1e-6)


WORDS = json.loads((INPUTS / "words" / "cases.json").read_text(encoding="utf-8"))["cases"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.model] * (name == "unknown-script")) for name in WORDS]
)
def test_each_case_of_words_and_corpora(name, monkeypatch, capsys, tmp_path, request):
    arguments, expected, saved = WORDS[name]["args"], dict(WORDS[name]["expect"]), tmp_path / "s.composcope"
    if name == "unknown-script":
        request.getfixturevalue("minilm")
    monkeypatch.chdir(INPUTS / "words" / name)
    options = ["--json", "--permutations", "0", "--save", str(saved)]
    monkeypatch.setattr(sys, "argv", ["composcope", "analyze", *arguments, *options])
    with pytest.raises(SystemExit) as stop:
        main()
    output = capsys.readouterr()
    if "refuse" in expected:
        assert stop.value.code == 2
        assert [word for word in expected["refuse"] if word.lower() not in output.err.lower()] == []
        return
    assert stop.value.code == 0, output.err
    result = json.loads(output.out)
    found = result["data"] | {"cosine": result["additivity"]["cosine"]["value"]}
    assert list(read_study(saved).labels[: len(texts := expected.pop("texts", []))]) == texts
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=2e-6)
