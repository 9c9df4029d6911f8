"""Choosing a device. PyTorch is told that it has a GPU, and nothing runs on one."""

import os
import runpy
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import composcope
from composcope.encoders import devices, networks, transformer
from composcope.encoders.encode import input_embeddings
from composcope.errors import InputError
from composcope.readers.templates import templates
from tests.encoders.helpers import run
from tests.encoders.tiny import TEXTS


@pytest.fixture(autouse=True)
def apple(monkeypatch):
    monkeypatch.setenv(devices.VARIABLE, "")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)


@pytest.fixture
def loaded_on(monkeypatch):
    """The devices that models were meant for. They are loaded on the processor."""
    found, load = set(), transformer._load

    def recording(location, untrained, device):
        found.add(device)
        return load(location, untrained, "cpu")

    monkeypatch.setattr(transformer, "_load", recording)
    return found


def test_the_keyword_outranks_the_variable_which_outranks_the_gpu(tiny, loaded_on, monkeypatch):
    for variable, device, expected in [
        ("", "cpu", "cpu"),
        ("", None, "mps"),
        ("CPU", None, "cpu"),
        ("cpu", "auto", "mps"),
    ]:
        monkeypatch.setenv(devices.VARIABLE, variable)
        composcope.encode(TEXTS, tiny["bert"], cache=False, device=device)
        assert loaded_on.pop() == expected


@pytest.mark.parametrize(
    "command",
    [
        "encode table.csv --model MODEL --out v.npz",
        "analyze table.csv --encoder MODEL --permutations 0",
        "sweep table.csv --model MODEL --permutations 0",
        "syntax --teacher MODEL --networks none --train 40 --validation 10 --test 10",
    ],
)
def test_the_flag_reaches_the_model(tiny, loaded_on, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_bytes(templates()["attributes.csv"])
    run(*(tiny["bert"] if word == "MODEL" else word for word in command.split()), "--device", "cpu")
    assert loaded_on == {"cpu"}


def test_the_dashboards_threads_get_its_flag(monkeypatch):
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(runpy, "run_module", lambda *_, **__: None)
    run("app", "--device", "cpu")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(devices.chosen).result() == os.environ[devices.VARIABLE] == "cpu"


def test_a_wrong_or_absent_device_is_named(tiny, monkeypatch):
    with pytest.raises(InputError, match=r"no device 'gpu'. Choose auto"):
        composcope.encode(TEXTS, tiny["bert"], device="gpu")
    with pytest.raises(InputError, match=r"no device 'cuda:1' on this computer. Choose from 'mps', 'cpu'"):
        composcope.encode(TEXTS, tiny["bert"], device=torch.device("cuda:1"))
    with pytest.raises(InputError, match="no device 'cuda' on this computer"):
        run("train-graph", "simulated", "--epochs", 1, "--device", "cuda")
    monkeypatch.setenv(devices.VARIABLE, "metal")
    with pytest.raises(InputError, match=f"'metal', which {devices.VARIABLE} names"):
        composcope.encode(TEXTS, tiny["bert"])


def test_no_two_threads_use_models_at_once(tiny, loaded_on, monkeypatch):
    inside, company = [], []

    def watched(work):
        def watching(*arguments):
            inside.append(work)
            time.sleep(0.02)
            company.append(len(inside))
            try:
                return work(*arguments)
            finally:
                inside.pop()

        return watching

    for owner, name in ((transformer, "_load"), (networks.Network, "run"), (networks.Network, "input_embeddings")):
        monkeypatch.setattr(owner, name, watched(getattr(owner, name)))
    with ThreadPoolExecutor(6) as pool:
        jobs = [pool.submit(composcope.encode, TEXTS, tiny[kind]) for kind in ("bert", "llama", "pipeline")]
        jobs += [pool.submit(input_embeddings, tiny[kind], ["cat"]) for kind in ("bert", "roberta", "t5")]
    assert all(job.exception() is None for job in jobs) and company == [1] * 12
