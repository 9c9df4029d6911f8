"""The example files in inputs/, through the command."""

import json
import sys
from pathlib import Path

import pytest

from composcope.cli import main

INPUTS = Path(__file__).parent / "inputs"
LISTING = json.loads((INPUTS / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", LISTING["cases"])
def test_each_case_gives_the_clean_result_or_names_its_fault(name, monkeypatch, capsys):
    case = LISTING["cases"][name]
    monkeypatch.setattr(sys, "argv", ["composcope", "analyze", *(str(INPUTS / f) for f in case["files"]), "--json"])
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
        assert result["additivity"]["cosine"]["value"] == pytest.approx(LISTING["cosine"], abs=1e-6)
