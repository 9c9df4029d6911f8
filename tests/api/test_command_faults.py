"""Commands refuse what they can before the work, and lose nothing when the system or the user stops them."""

import errno
import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import composcope
from composcope import cli
from composcope.evaluation.run import Run
from composcope.export.writers import write_table
from composcope.sweeps import running
from tests.reference import planted

U, A = planted()
ANALYZE = "analyze vectors.npy labels.csv --permutations 19"
GRAPH = "train-graph simulated --epochs 1"
LONG, HUGE = "x" * 300, 10**30
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("vectors.npy", U)
    labels = pd.DataFrame(A, columns=["red", "round", "small", "sweet", "wild"])
    labels.assign(tame=1 - labels["wild"], text=[f"thing {i}" for i in range(120)]).to_csv("labels.csv", index=False)
    return tmp_path


@pytest.fixture
def command(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["composcope", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def no_work(monkeypatch):
    def began(*_, **__):
        pytest.fail("the long work began")

    monkeypatch.setattr(Run, "_batch", began)
    monkeypatch.setattr("composcope.encoders.studies.encode", began)
    for name in ("encode", "train_graph", "train_syntax"):
        monkeypatch.setattr(composcope, name, began)


@pytest.mark.usefixtures("no_work")
@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{ANALYZE} --hold-out red,rond", "No attribute is called 'rond'"),
        (f"{ANALYZE} --hold-out red,red", "Name two attributes"),
        (f"{ANALYZE} --hold-out wild,tame", "have both 'wild' and 'tame'"),
        (f"{ANALYZE} --hold-out red,round --without red", "No attribute is called 'red'"),
        ("analyze labels.csv --encoder some/model --hold-out red,rond", "No attribute is called 'rond'"),
        (f"{ANALYZE} --residuals r.json", "End the name in .csv or .tsv or .xlsx"),
        (f"{ANALYZE} --residuals r.csv.gz", "cannot be written as .gz"),
        (f"{ANALYZE} --report r.PDF", "End the name in .html"),
        (f"{ANALYZE} --save s.npz", "End the name in .composcope"),
        (f"{ANALYZE} --attribute-vectors v.csv", "End the name in .npz"),
        (f"{GRAPH} --out v.csv", "End the name in .npz"),
        ("syntax --residuals r.json", "End the name in .csv"),
        (f"{ANALYZE} --save fine --report {LONG}", "name too long"),
        (f"{ANALYZE} --report {LONG}/r.html", LONG),
        (f"{GRAPH} --out {LONG}.npz", "name too long"),
        (f"syntax --residuals {LONG}.csv", "name too long"),
        (f"encode labels.csv --out {LONG}.npz", "name too long"),
        ("analyze labels.csv --encoder static:vectors.npy --save vectors.npy", "overwritten"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_fault_is_reported_before_the_work(command, folder, line, words):
    code, out, err = command(line)
    assert (code, out) == (2, "")
    assert words in err
    assert sorted(path.name for path in folder.iterdir()) == ["labels.csv", "vectors.npy"]


@pytest.mark.usefixtures("no_work")
def test_a_link_into_a_missing_folder_is_reported_before_the_work(command):
    Path("r.html").symlink_to("absent/r.html")
    code, _, err = command(f"{ANALYZE} --report r.html")
    assert code == 2
    assert "r.html cannot be written" in err


@pytest.mark.usefixtures("no_work")
def test_a_folder_that_takes_no_file_is_reported_before_the_work(command, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    Path("r.html").write_text("earlier")
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # permissions do not stop root
    code, _, err = command(f"{ANALYZE} --report r.html")
    assert (code, Path("r.html").read_text()) == (2, "earlier")
    assert "r.html cannot be written (Read-only file system)" in err


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("r.XLSX", pd.read_excel),
        ("r.tsv", pd.read_table),
        ("r.parquet", pd.read_parquet),
        ("r.txt", pd.read_csv),
        ("tmp.Ab3xQ", pd.read_csv),
    ],
)
def test_residuals_have_the_format_that_their_name_promises(command, name, read):
    assert command(f"{ANALYZE} --json --residuals {name}")[0] == 0
    written, expected = read(name), composcope.analyze("vectors.npy", "labels.csv", permutations=0).residuals
    assert list(written) == list(expected)
    assert written["text"].tolist() == expected["text"].tolist()
    assert_allclose(written["cosine"], expected["cosine"], rtol=1e-5)


def test_a_workbook_keeps_text_as_text():
    texts = ["=1+1", "#N/A", "007", "a\x07b", None]
    write_table(pd.DataFrame({"=text": texts, "score": [1, 2.5, np.nan, 4, 5]}), Path("r.xlsx"))
    first, second = openpyxl.load_workbook("r.xlsx").active.columns
    assert [cell.value for cell in first] == ["=text", "=1+1", "#N/A", "007", "a b", None]
    assert {cell.data_type for cell in first[:-1]} == {"s"}
    assert [cell.value for cell in second] == ["score", 1, 2.5, None, 4, 5]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_overwritten_file_keeps_its_mode(command, mode):
    Path("r.csv").touch()
    Path("r.csv").chmod(mode)
    assert command(f"{ANALYZE} --json --residuals r.csv")[0] == 0
    assert len(pd.read_csv("r.csv")) == 120
    assert Path("r.csv").stat().st_mode & 0o777 == mode


@needs_full_device
@pytest.mark.parametrize("flag", ["--save", "--report", "--residuals", "--attribute-vectors"])
def test_a_full_disk_does_not_cost_the_results(command, flag):
    code, out, err = command(f"{ANALYZE} --json {flag} /dev/full")
    assert (code, json.loads(out)["data"]["entities"]) == (2, 120)
    assert "No space left" in err


@needs_full_device
def test_a_full_disk_under_standard_output_is_one_line():
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    with Path("/dev/full").open("w") as full:
        arguments = [sys.executable, "-m", "composcope", "--version"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True, env=environment, check=False)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert "No space left" in line


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{ANALYZE} --k {HUGE}", f"k is {HUGE}, and the limit"),
        (f"{ANALYZE} --bins {HUGE}", f"bins is {HUGE}, and the limit"),
        (f"sweep labels.csv vectors.npy --k {HUGE}", f"k is {HUGE}, and the limit"),
        (f"{GRAPH} --dimensions 1000000000", "the limit is 16,384"),
        (f"{GRAPH} --negatives 1000000000", "negatives is 1000000000, and the limit"),
        (f"{GRAPH} --seed {2**64}", f"seed is {2**64}, and the limit"),
        (f"{GRAPH} --batch {HUGE}", f"batch is {HUGE}, and the limit"),
        (f"{GRAPH} --margin inf", "finite"),
        (f"reproduce words --vectors {LONG}", "Check the path"),
    ],
    ids=lambda value: value[:50],
)
def test_a_huge_value_is_refused_by_name(command, line, words):
    code, out, err = command(line)
    assert (code, out) == (2, "")
    assert words in err


def test_an_analysis_takes_a_seed_of_any_size(command):
    assert json.loads(command(f"{ANALYZE} --json --seed {HUGE}")[1])["settings"]["seed"] == HUGE


def test_pytorch_running_out_of_memory_is_an_input_error(command, monkeypatch):
    import torch

    monkeypatch.setattr(torch, "randn", lambda *_, **__: torch.empty(2**60))
    code, _, err = command(f"{GRAPH} --fresh")
    assert code == 2
    assert "not enough memory" in err


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("blocks", ["red"]),
        ("blocks", {"a": 1}),
        ("residuals_of", 7),
        ("group", "no"),
        ("k", HUGE),
        ("seed", "1"),
        ("keep_attributes", "no"),
        ("values", "ab"),
    ],
)
def test_a_saved_setting_of_the_wrong_type_is_refused(command, setting, value):
    composcope.analyze(U, A, permutations=0).save("good.composcope")
    with zipfile.ZipFile("good.composcope") as good, zipfile.ZipFile("bad.composcope", "w") as bad:
        members = {name: good.read(name) for name in good.namelist()}
        manifest = json.loads(members["composcope.json"])
        manifest["settings" if setting in manifest["settings"] else "filter"][setting] = value
        for name, content in (members | {"composcope.json": json.dumps(manifest)}).items():
            bad.writestr(name, content)
    code, out, err = command("analyze bad.composcope")
    assert (code, out) == (2, "")
    assert all(words in err for words in ("bad.composcope", f"{setting} is "))


@pytest.fixture
def ctrl_c_in_job(monkeypatch):
    def arrange(number):
        def run_job(position, *rest):
            if position + 1 == number:
                signal.raise_signal(signal.SIGINT)
            return real(position, *rest)

        monkeypatch.setattr(running, "run_job", run_job)

    real, before = running.run_job, signal.signal(signal.SIGINT, signal.default_int_handler)
    yield arrange
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_in_a_sweep_prints_the_finished_points(command, ctrl_c_in_job):
    np.save("squares.npy", U**2)
    np.save("cubes.npy", U**3)
    line = "sweep labels.csv vectors.npy squares.npy --permutations 19"
    whole = json.loads(command(f"{line} --json")[1])
    ctrl_c_in_job(3)
    code, out, err = command(f"{line} cubes.npy --json --out scores.csv")
    assert code == 130 and len(pd.read_csv("scores.csv")) == 2
    assert json.loads(out)["points"] == whole["points"]
    assert "interrupted after 2 points" in err
    assert "squares.npy" in command(f"{line} cubes.npy")[1]
    ctrl_c_in_job(1)
    assert command(line)[:2] == (130, "")


def test_a_sweep_writes_its_scores_and_checks_the_file_first(command, monkeypatch):
    np.save("squares.npy", U**2)
    line = "sweep labels.csv squares.npy vectors.npy --permutations 0"
    code, out, _ = command(f"{line} --details --out scores.parquet")
    written, points = pd.read_parquet("scores.parquet"), json.loads(command(f"{line} --details --json")[1])["points"]
    assert code == 0 and "First correlation" in out
    assert list(written["label"]) == ["squares.npy", "vectors.npy"]
    for column, key, field in [
        ("tuned_r2", "tuned_r2", "value"),
        ("tuned_r2_low", "tuned_r2", "low"),
        ("l2", "l2", "value"),
    ]:
        assert list(written[column]) == [point[key][field] for point in points]
    monkeypatch.delattr(running, "run_job")
    for path, fault in {
        "no/s.csv": "not a folder",
        "labels.csv": "also an input",
        "s.pdf": "cannot be written",
    }.items():
        code, out, err = command(f"{line} --out {path}")
        assert (code, out) == (2, "") and fault in err


def test_ctrl_c_in_python_still_interrupts_and_carries_the_points(ctrl_c_in_job):
    ctrl_c_in_job(2)
    with pytest.raises(KeyboardInterrupt) as stopped:
        composcope.sweep("labels.csv", {"first": U, "second": U**2}, permutations=0)
    assert stopped.value.result.scores()["label"].tolist() == ["first"]
