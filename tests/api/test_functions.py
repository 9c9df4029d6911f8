"""Python does what the commands do."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import composcope
from composcope import InputError
from composcope.cli import commands
from composcope.datasets.known_answer import known_answer
from composcope.readers.templates import templates
from tests.released.surface import printed, write_inputs

MODEL = "static:glove.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()


def shows(result, *words):
    return all(word in repr(result) and word in result._repr_html_() for word in words)


def test_encode_takes_texts_or_a_table_and_writes_what_analyze_joins():
    encoded = composcope.encode("table.csv", MODEL)
    table = pd.read_csv("table.csv")
    assert np.array_equal(composcope.encode(table["text"], MODEL).vectors, encoded.vectors)
    composcope.encode(table[::-1], MODEL).save("reversed.npz")
    study = composcope.read_study("reversed.npz", "table.csv")
    assert np.array_equal(study.embeddings[::-1], encoded.vectors)
    assert shows(encoded, "72 texts", "6 dimensions")


def test_an_encoder_gives_what_encoding_first_gives():
    composcope.encode("table.csv", MODEL).save("vectors.npz")
    expected = composcope.analyze("vectors.npz", "table.csv", permutations=19).to_dict()
    assert printed("analyze", "table.csv", "--encoder", MODEL, "--permutations", "19") == expected
    assert composcope.analyze(composcope.read_study("table.csv", encoder=MODEL), permutations=19).to_dict() == expected
    assert composcope.analyze(pd.read_csv("table.csv"), encoder=MODEL, permutations=19).to_dict() == expected
    with pytest.raises(InputError, match="one table"):
        composcope.read_study("vectors.npz", "table.csv", encoder=MODEL)


def test_a_sweep_takes_files_or_arrays():
    swept = composcope.sweep("table.csv", ["early.npy", "late.npy"], permutations=19, k=2)
    assert swept.to_dict() == printed("sweep", "table.csv", "early.npy", "late.npy", "--permutations", "19", "--k", "2")
    arrays = {name: np.load(f"{name}.npy") for name in ("early", "late")}
    in_memory = composcope.sweep(pd.read_csv("table.csv"), arrays, permutations=19, k=2)
    assert list(in_memory.scores("cosine")["value"]) == list(swept.scores("cosine")["value"])
    assert in_memory.compare("late", "early").loc["ridge_r2", "low"] > 0
    assert np.array_equal(in_memory.study("late").embeddings, arrays["late"])
    assert shows(swept, "late.npy is the most additive")
    assert swept.figures()["r2"].data[0].y[0] == swept.scores("r2")["value"][0]
    with pytest.raises(InputError, match="no setting 'sed'"):
        composcope.sweep("table.csv", "early.npy", sed=1)


def test_ids_that_look_like_stand_ins_are_still_ids():
    study = known_answer()
    named = study.replace(ids=[f"entity {i + 1}" for i in range(len(study))])
    np.savez("reversed.npz", id=named.ids[::-1].astype(str), vectors=study.embeddings[::-1])
    assert np.array_equal(composcope.sweep(named, "reversed.npz", permutations=0).study(1).embeddings, study.embeddings)
    unnamed = composcope.Study(study.embeddings, study.attributes).select(rows=np.arange(1, 600))
    with pytest.raises(InputError, match="no texts"):
        composcope.sweep(unnamed, models=MODEL)


def test_a_graph_is_trained_from_frames():
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame({"user": rng.integers(40, size=900), "item": rng.integers(30, size=900)})
    ratings["rating"] = 1 + 3 * (ratings["user"] % 2 == ratings["item"] % 2)
    users = pd.DataFrame({"id": range(40), "kind": ["even", "odd"] * 20, "home": ["a", "a", "b", "b"] * 10})
    ratings.to_csv("ratings.csv", index=False)
    users.to_csv("users.csv", index=False)
    trained = composcope.train_graph(ratings, users, epochs=5, dimensions=4, fresh=True)
    from_files = printed("train-graph", "ratings.csv", "users.csv", "--epochs", "5", "--dimensions", "4", "--fresh")
    assert trained.to_dict()["snapshots"] == from_files["snapshots"]
    assert (list(trained.snapshots), len(trained.history)) == ([0, 1, 2, 3, 5], 6)
    assert trained.study().embeddings.shape == (40, 4)
    assert shows(trained, "TransE", "RMSE")


def test_syntax_is_trained_and_printed_like_the_other_results():
    arguments = ["syntax", "trees.mrg", "--teacher", "static:tree-words.txt", "--networks", "none"]
    trained = composcope.train_syntax("trees.mrg", teacher="static:tree-words.txt", networks="none")
    assert json.loads(json.dumps(trained.to_dict())) == printed(*arguments)
    assert len(trained.residuals) == trained.to_dict()["sizes"]["test"]
    for text in (CliRunner().invoke(commands, arguments).stdout, repr(trained), trained._repr_html_()):
        assert f"{trained.models['Score'][0]:.3f}" in text
        assert f"{trained.models['Score'][0]:.6f}"[:-1] not in text
        assert "NA" not in text


def test_the_filter_is_in_the_command_in_python_and_in_the_json():
    flags = ["--where", "colour=red,green,blue", "--without", "thing=cup,thing=hat", "--permutations", "19"]
    found = printed("analyze", "late.npy", "table.csv", *flags)
    keywords = {"where": {"colour": ["red", "green", "blue"]}, "without": ["thing=cup", "thing=hat"]}
    assert found == composcope.analyze("late.npy", "table.csv", permutations=19, **keywords).to_dict()
    assert (found["data"]["entities"], found["data"]["attributes"]) == (54, 7)
    assert {key: found["settings"][key] for key in keywords} == keywords
    assert composcope.load("known", only="red,blue,cup", permutations=0).study.attribute_names == ("red", "blue", "cup")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"where": "colour"}, "COLUMN=VALUE"),
        ({"where": "color=red"}, "no column 'color'"),
        ({"where": "colour=pink"}, "no value 'pink'"),
        ({"where": ["colour=red", "size=tiny"]}, "Choose one"),
        ({"only": "red", "without": "cup"}, "Both"),
        ({"without": "pink"}, "No attribute is called 'pink'"),
    ],
)
def test_a_wrong_filter_is_explained(keywords, message):
    with pytest.raises(InputError, match=message):
        composcope.analyze(known_answer(), **keywords)


def test_use_takes_commas_unless_a_heading_has_them():
    table = pd.read_csv(io.BytesIO(templates()["all-in-one.csv"]))
    table.assign(size=["a", "b"] * 12).to_csv("plain.csv", index=False)
    assert len(composcope.read_study("plain.csv", use="colour, thing").attribute_names) == 10
    table.rename(columns={"thing": "a,b"}).to_csv("commas.csv", index=False)
    assert len(composcope.read_study("commas.csv", use="a,b").attribute_names) == 6


def in_new_process(program):
    return subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["analyze", "--help"], ["reproduce", "--help"]])
def test_help_loads_none_of_the_numerical_stack(arguments):
    program = (
        f"import sys; from composcope.cli import commands; commands({arguments}, standalone_mode=False);"
        "print({'numpy', 'scipy', 'pandas', 'pyarrow', 'plotly', 'streamlit'} & set(sys.modules))"
    )
    assert in_new_process(program).endswith("set()\n")


@pytest.mark.slow
def test_importing_starts_no_thread_and_changes_no_global():
    program = """
import csv, importlib, os, pkgutil, threading, composcope, scipy.linalg, streamlit, threadpoolctl
def state():
    pools = {each["filepath"]: each["num_threads"] for each in threadpoolctl.threadpool_info()}
    return threading.active_count(), csv.field_size_limit(), dict(os.environ), pools
before = state()
for module in pkgutil.walk_packages(composcope.__path__, "composcope."):
    if module.name.rpartition(".")[2] not in ("networks", "loop", "model", "metrics"):  # these load PyTorch
        importlib.import_module(module.name)
after = state()
print(before[:3] == after[:3] and before[3].items() <= after[3].items())
"""
    assert in_new_process(program) == "True\n"
