"""A new question is one class and one line, and a new setting is one row."""

import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from composcope import analyze, load, sections
from composcope.cli import commands
from composcope.export import outputs
from composcope.export.report import report_html
from composcope.sections.base import Section
from composcope.settings import SETTINGS
from tests.conftest import ROOT


class Longest(Section):
    """The example of docs/contributing.md."""

    def table(self):
        return pd.DataFrame({"Longest text": [max(self.result.study.labels, key=len)]})

    def to_dict(self):
        return {"longest": self.table().iloc[0, 0]}

    def summary(self, *, full):
        return {"Which text is longest?": self.table()}

    def tables(self):
        return {"longest": self.table}


def test_a_new_section_reaches_every_output(monkeypatch):
    monkeypatch.setattr(sections, "SECTIONS", [*sections.SECTIONS, Longest])
    result = load("known", permutations=0)
    longest = max(result.study.labels, key=len)
    assert result.to_dict()["longest"] == outputs.tables(result)["longest"]().iloc[0, 0] == longest
    for text in (repr(result), report_html(result)):
        assert longest in text.partition("Which text is longest?")[2]


def test_to_dict_holds_all_that_the_command_prints(tmp_path):
    pair = "adjective=red,noun=house"
    result = load("phrases", permutations=19, hold_out=pair, against="meaning")
    arguments = ["analyze", "phrases", "--permutations=19", f"--hold-out={pair}", "--against=meaning", "--json"]
    assert json.loads(CliRunner().invoke(commands, arguments).stdout) == result.to_dict()
    result.save(tmp_path / "s.composcope")
    assert load(tmp_path / "s.composcope").to_dict()["hold_out"] == result.to_dict()["hold_out"]


USE_THE_NEW_SETTING = """
import json
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner
import composcope
from composcope.cli import commands

arguments = ["analyze", "known", "--permutations=0", "--toy=7", "--json", "--save=s.composcope"]
assert json.loads(CliRunner().invoke(commands, arguments).stdout)["settings"]["toy"] == 7
assert composcope.load("s.composcope").settings.toy == 7

app = AppTest.from_file("app.py", default_timeout=120).switch_page("pages/Data.py")
app.query_params.update(study="known", toy="4")
assert app.run().number_input(key="toy").value == 4
assert app.number_input(key="toy").set_value(9).run().query_params["toy"] in ("9", ["9"])
"""


@pytest.mark.slow
def test_a_new_setting_reaches_the_command_the_link_and_the_saved_study(tmp_path):
    for folder in ("core", "pages", "assets", "data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "app.py", tmp_path)
    table = tmp_path / "core" / "composcope" / "settings.py"
    row = '    toy: int = setting(3, "A toy.", label="Toy")\n'
    table.write_text(table.read_text().replace("    seed: int", f"{row}    seed: int"))
    (tmp_path / "use.py").write_text(USE_THE_NEW_SETTING)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "core")}
    subprocess.run([sys.executable, "use.py"], cwd=tmp_path, env=environment, check=True)


def test_every_setting_is_a_keyword_of_analyze_that_reaches_the_result():
    others = {
        bool: lambda row: not row.default,
        int: lambda row: row.default + 1,
        str: lambda row: list(row.choices)[1],
    }
    changed = {name: others[type(row.default)](row) for name, row in SETTINGS.items() if row.default is not None}
    settings = analyze(load("known", permutations=0).study, permutations=0, **changed).settings
    assert {name: getattr(settings, name) for name in changed} == changed
