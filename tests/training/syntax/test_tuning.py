"""Choosing a network's rate and length, its seeds, and its device."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from composcope.cli import commands
from composcope.encoders import devices
from composcope.errors import InputError
from composcope.progress import silent
from composcope.training.syntax import loop, summary
from composcope.training.syntax.networks import Learner, TreeNetwork
from composcope.training.syntax.result import Fit
from composcope.training.syntax.selection import rules_of
from composcope.training.syntax.settings import TUNED, Schedule, rates_listed
from composcope.training.syntax.teachers import Lexicon
from composcope.training.syntax.tuning import tune, tuning_warnings
from composcope.ui.views.syntax.training import SEARCH
from tests.training.syntax.planting import LinearTeacher, RandomTeacher, planted_run, sentences
from tests.ui.helpers import open_page


def small_run(teacher, **schedule):
    return replace(planted_run(teacher, train=80, rules=22), schedule=Schedule(("linear",), batch=40, **schedule))


def test_validation_chooses_the_rate_even_where_the_test_part_would_choose_another():
    def train(rate, repeat):
        return Fit({"validation": np.array([abs(rate - 2)]), "test": np.array([rate + repeat])}, [(None, 1.0)])

    schedule = Schedule(rates=(3, 1, 2), seeds=3)
    fit = tune(train, schedule)
    assert (fit.rate, fit.trials) == (2, [(1, 1), (2, 0), (3, 1)])
    assert ([error for _, error in fit.seeds], fit.errors["test"]) == ([2, 3, 4], 3)
    assert tuning_warnings("linear", fit, schedule) == []
    assert "highest rate tried" in tuning_warnings("linear", fit, Schedule(rates=(1, 2)))[0]


def test_a_search_equals_its_runs_made_singly_and_passes_over_a_rate_that_diverges():
    result = small_run(LinearTeacher(), epochs=4, rates=(1e-4, 0.04, 1e30), seeds=3, patience=2).run(resume=False)
    single = small_run(LinearTeacher(), epochs=4, learning_rate=0.04).run(resume=False)
    printed, scores = summary.as_dict(result)["models"]["linear"], result.seed_scores("linear")
    assert printed["learning_rate"] == 0.04
    assert list(printed["validation_by_rate"].values())[1:] == [single.score("linear", "validation"), None]
    assert scores[0] == single.score("linear")
    assert len(set(scores)) == 3
    assert printed["score"] == pytest.approx(np.mean(scores))
    assert summary.seed_table(result).loc[0, ["Lowest", "Highest"]].tolist() == [min(scores), max(scores)]
    assert summary.seed_table(single).empty
    assert "still improving" in result.notes[-1]


def test_patience_ends_training_that_many_epochs_after_the_best():
    fit = small_run(RandomTeacher(), epochs=200, learning_rate=0.04, patience=3).run().fits["linear"]
    assert len(fit.curve) - 1 == fit.epoch + 3 < 200


def test_the_command_and_the_page_ask_for_a_search(tmp_path, monkeypatch):
    monkeypatch.setattr("composcope.api.syntax.EncoderTeacher", lambda _: LinearTeacher())
    (tmp_path / "a.mrg").write_text("\n".join(map(str, sentences()[:60])))
    flags = "--networks linear --epochs 1 --rates 0.001,1e-2 --seeds 2 --test 8 --train 30 --validation 8 --json"
    printed = json.loads(CliRunner().invoke(commands, ["syntax", str(tmp_path / "a.mrg"), *flags.split()]).stdout)
    linear = printed["models"]["linear"]
    assert (list(linear["validation_by_rate"]), len(linear["by_seed"])) == (["0.001", "0.01"], 2)
    assert "Caution" in printed["answer"]
    with pytest.raises(InputError, match="List numbers"):
        rates_listed("fast")

    started = []
    monkeypatch.setattr("composcope.ui.views.runs.Runs.start", lambda _, inputs, work: started.append(inputs))
    open_page("Syntax", syntax_tab="Train", syntax_effort=SEARCH).button(key="train_syntax").click().run()
    assert TUNED in started[0]


@pytest.mark.parametrize(("asked", "expected"), [("auto", "cuda"), ("cpu", "cpu")])
def test_networks_are_sent_to_a_gpu_if_there_is_one(monkeypatch, asked, expected):
    """PyTorch is told that it has one, and the network is built on the processor."""
    meant = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(loop, "TreeNetwork", lambda *given: meant.append(given[-1]) or TreeNetwork(*given[:-1]))
    with devices.running_on(asked):
        small_run(RandomTeacher(), epochs=1).run(resume=False)
    assert meant == [expected]


def test_every_tensor_is_on_the_device_of_its_network():
    """The meta device holds no numbers, but is as foreign to the processor's tensors as a GPU is."""
    trees = sentences()[:2]
    network = TreeNetwork("double", rules_of(trees), Lexicon.of(trees, RandomTeacher(), silent), device="meta")
    tensors = [network.forward(trees), *Learner(network, 0.1).tensors().values()]
    assert {tensor.device.type for tensor in tensors} == {"meta"}
