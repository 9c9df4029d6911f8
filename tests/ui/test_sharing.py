"""Saved studies, reports, exports, recipes and links, without a browser."""

import io
import json
import shlex
import subprocess
import sys
import zipfile
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from composcope import InputError, analyze, load, read_study
from composcope.datasets.known_answer import known_answer
from composcope.export.names import file_name, saved_name
from composcope.export.outputs import methods_paragraph, tables
from composcope.export.writers import WRITERS
from composcope.files import atomic_write
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.saved import read_workspace
from composcope.readers.files.source import Source
from composcope.readers.templates import templates
from composcope.serving import recipes
from composcope.settings import Settings
from composcope.study.filters import DerivedAttribute, Filter
from composcope.study.workspace import Workspace
from tests.conftest import ROOT
from tests.ui.helpers import answer, checked, open_page

FORMAT_1 = ROOT / "tests" / "saved" / "format-1.composcope"


def run(*arguments, cwd=None):
    command = [sys.executable, "-m", "composcope", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def test_a_format_1_file_opens_whole():
    saved = read_workspace(Source.at(FORMAT_1))
    ids = saved.study.ids
    assert (saved.study.name, len(ids), saved.study.notes) == ("Format 1", 75, ("A note.",))
    assert saved.study.texts[0] == "a tiny red cup 1 – é"
    assert "generated" in saved.study.provenance
    assert saved.filter == Filter(
        ("lamp",), False, "size", ("tiny", "small", "large"), "a ", (DerivedAttribute("odd", tuple(ids[:9:2])),)
    )
    assert saved.settings == Settings(seed=4, k=3, centre=True, blocks="size", components=4)
    assert (saved.permutations, saved.flags, saved.entity) == (39, {ids[1]: "=check"}, ids[2])
    assert load(FORMAT_1).additivity["cosine"].value == pytest.approx(0.925107, abs=1e-6)


def test_a_saved_result_loads_with_the_same_numbers(tmp_path):
    result = analyze(known_answer(), permutations=29, seed=5, k=2, unit_length=True, blocks="size")
    result.save(tmp_path / "s.composcope")
    assert load(tmp_path / "s.composcope").to_dict() == result.to_dict()
    assert read_study(tmp_path / "s.composcope").digest == result.study.digest
    assert load(tmp_path / "s.composcope", k=7).settings.k == 7


@pytest.mark.slow
def test_the_command_keeps_saved_settings_unless_told_otherwise(tmp_path):
    outputs = [
        "--save",
        "t.composcope",
        "--report",
        "r.html",
        "--residuals",
        "e.parquet",
        "--attribute-vectors",
        "v.npz",
    ]
    done = run("analyze", FORMAT_1, "--k", 5, "--json", *outputs, cwd=tmp_path)
    assert json.loads(done.stdout) == load(FORMAT_1, k=5).to_dict() == load(tmp_path / "t.composcope").to_dict()
    assert read_workspace(Source.at(tmp_path / "t.composcope")).flags
    assert "=check" in (tmp_path / "r.html").read_text()
    assert len(pd.read_parquet(tmp_path / "e.parquet")) == len(load(FORMAT_1).study)
    assert "found: odd" in np.load(tmp_path / "v.npz")["id"]


def rewritten(**changes):
    stream = io.BytesIO()
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, json.dumps(json.loads(content) | changes) if name.endswith(".json") else content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FORMAT_1.read_bytes()[:-200], "damaged"),
        (rewritten(format=4), "Upgrade"),
        (rewritten(settings={"k": -1}), "damaged"),
        (rewritten(filter=None), "damaged"),
        (rewritten(study={}), "damaged"),
    ],
    ids=range(5),
)
def test_a_damaged_or_newer_file_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_workspace(Source("s.composcope", content))


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (path := tmp_path / "s.composcope").write_bytes(b"old")

    def fail():
        with atomic_write(path) as stream:
            stream.write(b"half")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="No space"):
        fail()
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("s.composcope", b"old")]


def repeated(origin, workspace, folder=None):
    """What the command and the Python each give."""
    printed = run(*shlex.split(recipes.command(origin, workspace))[1:], "--json", cwd=folder)
    with chdir(folder or "."):
        exec(recipes.python(origin, workspace), names := {})
    return json.loads(printed.stdout), names["result"].to_dict()


@pytest.mark.slow
def test_the_recipes_repeat_the_result():
    settings = Settings(seed=2, k=3, group=False, standardise=True, centre=True, blocks="size", reduction="none")
    chosen = Filter(("lamp", "red"), False, "size", ("tiny", "huge"), "a")
    narrowing = {"where": "size=tiny,huge", "without": "lamp,red", "contains": "a"}
    expected = analyze(known_answer(), permutations=19, **vars(settings), **narrowing)
    workspace = Workspace(known_answer(), chosen, settings, 19)
    assert repeated(recipes.Origin(("known",)), workspace) == (expected.to_dict(),) * 2
    paragraph = methods_paragraph(analyze(known_answer(), permutations=19, **vars(settings)))
    assert all(fact in paragraph for fact in ("centred", "Hits@3", "19 shuffles", "'size'", "seed 2", "600 entities"))


@pytest.mark.slow
def test_the_recipe_of_an_upload_names_its_files_and_how_they_were_read(tmp_path):
    for name, content in templates().items():
        (tmp_path / name).write_bytes(content.replace(b",red,", b',"red, dark",'))
    choices = ReadOptions(roles={"text": "ignore"}, header=True)
    origin = recipes.Origin.of(choices, Source("vectors.csv", b""), Source("attributes.csv", b""))
    study = read_study(tmp_path / "vectors.csv", tmp_path / "attributes.csv", roles=choices.roles)
    command, python = repeated(origin, Workspace(study, Filter(column="thing", values=("cup", "hat", "car"))), tmp_path)
    assert command == python
    assert command["data"]["entities"] == 12
    assert "random_words" not in command["controls"]


@pytest.mark.slow
def test_a_recipe_overrules_whatever_settings_the_saved_file_holds(tmp_path):
    other = {"seed": 3, "group": False, "k": 2, "standardise": True, "centre": True, "unit_length": True}
    other |= {"reduction": "none", "components": 4, "blocks": "size", "residuals_of": "tuned"}
    assert all(other[key] != usual for key, usual in vars(Settings()).items())
    earlier = analyze(known_answer(), permutations=9, without="red", **other)
    earlier.save(tmp_path / saved_name(earlier.workspace))
    on_the_page = analyze(known_answer(), permutations=19, without="red")
    assert repeated(None, on_the_page.workspace, tmp_path) == (on_the_page.to_dict(),) * 2


def test_a_recipe_never_names_a_file_with_other_data_or_another_filter():
    study, found = known_answer(), Filter(found=(DerivedAttribute("odd", ("tiny red cup 1",)),))
    views = (
        Workspace(study),
        Workspace(known_answer(noise=1.0)),
        Workspace(study, Filter(("red",))),
        Workspace(study, found),
    )
    assert len(set(map(saved_name, views))) == len(views)


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("sentences.csv", "sentences"),
        ("Pasted texts (all-MiniLM-L6-v2)", "pasted-texts-all-minilm-l6-v2"),
        ('-../a\\b:"c"\n', "a-b-c"),
        ("Größe 词", "größe-词"),
        ("?!", "study"),
        ("a" * 300, "a" * 50),
    ],
    ids=range(6),
)
def test_downloads_are_named_after_the_study(name, stem):
    assert file_name(known_answer().replace(name=name), "report.html") == f"{stem}-report.html"


def test_users_text_stays_text_in_csv_and_latex():
    table = pd.DataFrame({"=name": ["=1+1", " @SUM(A1)", r"[\input{x}] 5% & $_"], "value": [-1.0, 2.0, np.nan]})
    read = pd.read_csv(io.BytesIO(WRITERS[".csv"](table)))
    assert list(read["'=name"][:2]) == ["'=1+1", "' @SUM(A1)"]
    assert read["value"][0] == -1
    assert r"{[}\textbackslash{}input\{x\}] 5\% \& \$\_ & " in WRITERS[".tex"](table).decode()


def test_latex_wraps_sentences_and_prints_ranks_plainly():
    table = pd.DataFrame({"id": ["a", "b"], "rank": [1.0, 2.5], "evidence": ["word " * 20, ""]})
    lines = WRITERS[".tex"](table).decode().splitlines()
    assert lines[0] == r"\begin{tabular}{lrp{0.70\linewidth}}"
    assert [line.split(" & ")[1] for line in lines[4:6]] == ["1", "2.5"]


@pytest.mark.parametrize("name", list(tables(load(FORMAT_1))))
def test_every_table_is_written_in_every_format(name):
    table = tables(load(FORMAT_1))[name]()
    assert len(pd.read_csv(io.BytesIO(WRITERS[".csv"](table)))) == len(table)
    assert pd.read_parquet(io.BytesIO(WRITERS[".parquet"](table))).shape == table.shape
    assert WRITERS[".tex"](table).count(b"\\\\\n") == len(table) + 1


def follow(**link):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=240)
    app.query_params.update({"permutations": "19"} | link)
    return checked(app.run())


def test_a_link_carries_standardising():
    app = follow(study="known", standardise="1")
    assert app.toggle(key="standardise").value
    assert app.session_state["analysis"].settings.standardise
    assert "standardise" not in checked(app.toggle(key="standardise").set_value(False).run()).query_params


def test_a_link_that_the_app_writes_is_read_back():
    state = {"seed": 20261225153, "k": 1500, "components": 120, "permutations": 20_000, "noise": 1e-05}
    app = open_page("Failures", study="known", entity="r0007", **state)
    again = AppTest.from_file(str(ROOT / "app.py"), default_timeout=240).switch_page("pages/Failures.py")
    again.query_params.update(app.query_params)
    assert not checked(again.run()).warning
    assert {key: again.session_state[key] for key in state} == state


def test_a_link_between_pages_opens_in_a_new_tab():
    app = follow(open="words")
    assert "Word building" in answer(app)
    assert not any("damaged" in warning.value for warning in app.warning)


def test_a_damaged_link_keeps_what_it_can_and_says_so():
    app = follow(study="words", k="many", seed="7", only="nothing", noise="1e999", blocks="meaning")
    assert "Word building" in answer(app)
    assert (app.number_input(key="seed").value, app.number_input(key="k").value) == (7, 5)
    assert app.selectbox(key="blocks:words").value == "meaning"
    assert all(word in app.warning[0].value for word in ("damaged", "only", "noise"))


@pytest.mark.parametrize("link", [{"study": "/etc/passwd"}, {"study": "sgd", "encoder": "openai:x"}])
def test_a_link_cannot_name_a_path_or_spend_a_key(link):
    app = follow(**link)
    assert "Requests" in answer(app)
    assert "Another study is shown" in app.warning[0].value


def test_a_link_builds_its_public_study(shared, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_DATA", str(shared / "data"))
    app = follow(study="morpholex-roots", encoder="word2vec", k="2")
    app.session_state["link_task"].wait(200)
    assert "MorphoLex roots" in answer(checked(app.run()))
    assert app.session_state["k"] == 2
    assert "word2vec" in app.query_params["encoder"]


def test_nothing_of_an_upload_goes_into_the_link():
    state = {"containing:own:0000": "red", "blocks:own:0000": "size", "entity": "tiny red cup 1", "k": 3}
    app = open_page("Failures", own=known_answer(), **state)
    assert set(app.query_params) == {"study", "view", "k", "permutations"}
    assert "own:0000" in app.query_params["study"]
