"""The experiments on models, checkpoints and WordNet, from end to end on small data and small models."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from typer.testing import CliRunner

from composcope.cli import commands
from composcope.errors import InputError
from composcope.reproduce import EXPERIMENTS, stages
from composcope.training.graphs.datasets import simulated_ratings
from tests.encoders.helpers import serving
from tests.encoders.tiny import save_tiny
from tests.reproduce.helpers import outcome, shown
from tests.ui.helpers import checked, open_page, wait_for_runs

pytestmark = pytest.mark.slow

CONCEPTS = sorted(["red", "blue", "cat", "dog", "runs", "sleeps", "night"])
SLOTS = [slots for slots in combinations(CONCEPTS, 3) for _ in range(3)]
TEXTS = [" ".join(["the"] * (at % 3) + list(np.roll(slots, at))) for at, slots in enumerate(SLOTS)]
MATRIX = np.array([[concept in slots for concept in CONCEPTS] for slots in SLOTS], dtype=float)


@pytest.fixture(autouse=True)
def dialogues(tmp_path, monkeypatch):
    turns = [
        {"speaker": "USER", "utterance": text, "frames": [{"service": "Pets_1", "slots": [{"slot": s} for s in slots]}]}
        for text, slots in zip(TEXTS, SLOTS, strict=True)
    ]
    (tmp_path / "sgd" / "train").mkdir(parents=True)
    for number in range(1, 128):
        content = [{"dialogue_id": "1", "turns": turns}] if number == 1 else []
        (tmp_path / "sgd" / "train" / f"dialogues_{number:03}.json").write_text(json.dumps(content))
    monkeypatch.setenv("COMPOSCOPE_DATA", str(tmp_path))


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return save_tiny("llama", tmp_path_factory.mktemp("models") / "llama")


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    """A short real run, in which the first token learns to tell the concepts."""
    import torch
    import transformers as hf

    root = tmp_path_factory.mktemp("run")
    tokenizer = hf.AutoTokenizer.from_pretrained(save_tiny("bert", root / "start"))
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model, head = hf.AutoModel.from_pretrained(root / "start"), torch.nn.Linear(16, len(CONCEPTS))
        optimiser = torch.optim.Adam([*model.parameters(), *head.parameters()], 0.01)
        for step in range(101):
            if step % 50 == 0:
                model.save_pretrained(root / f"step{step}")
                tokenizer.save_pretrained(root / f"step{step}")
            optimiser.zero_grad()
            (head(model(**batch).last_hidden_state[:, 0]) - torch.tensor(MATRIX)).square().mean().backward()
            optimiser.step()
    return [str(root / f"step{step}") for step in (0, 50, 100)]


def by_refitting(folder, pool):
    """The paper's procedure, literally, with each sentence encoded alone."""
    import torch
    import transformers as hf

    tokenizer, model = hf.AutoTokenizer.from_pretrained(folder), hf.AutoModel.from_pretrained(folder).float()
    with torch.no_grad():
        states = [model(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state[0] for text in TEXTS]
    vectors = np.array([pool(state).numpy() for state in states], dtype=float)
    a, group = np.unique(MATRIX, axis=0, return_inverse=True)
    u = np.array([vectors[group == each].mean(axis=0) for each in range(len(a))])
    cosines, hits = [], []
    for row in np.random.RandomState(2).randint(len(a), size=100):
        guess = a[row] @ np.linalg.pinv(np.delete(a, row, 0)) @ np.delete(u, row, 0)
        similarity = u @ guess / np.linalg.norm(u, axis=1) / np.linalg.norm(guess)
        cosines.append(similarity[row])
        hits.append(row in np.argsort(-similarity)[:5])
    residual = np.linalg.norm(a @ np.linalg.pinv(a) @ u - u)
    return pytest.approx([np.mean(cosines), np.mean(hits), residual], abs=1e-4)


def command(*arguments):
    done = CliRunner().invoke(commands, ["reproduce", *arguments])
    assert done.exit_code == 0, (done.output, done.exception)
    return done.stdout


def rows_of(*arguments):
    return {row["name"]: row for row in json.loads(command(*arguments, "--json"))}


def scores(rows, prefix):
    return [rows[f"{prefix}.{key}"]["measured"] for key in ("cosine", "hits", "fit_residual")]


def run_on_page(key, **options):
    app = open_page("Paper", paper_tab=EXPERIMENTS[key].title)
    for name, value in options.items():
        app.text_input(key=f"{key}_{name}").set_value(value)
    app.button(key=f"run_{key}").click().run()
    wait_for_runs(f"{key}-paper")
    assert not checked(app.run()).error
    return app, [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def test_models_from_the_command_and_the_page(minilm, llama, monkeypatch):
    with serving(monkeypatch) as service:
        rows = rows_of("models", "--set", "gpt=openai:small", "--set", f"llama={llama}")
        app, charts = run_on_page("models", gpt="openai:small", llama=llama)
    assert sorted(service.paid) == sorted(TEXTS)
    assert scores(rows, "llama") == by_refitting(llama, lambda state: state.mean(0))
    assert (rows["llama.cosine"]["paper"], rows["gpt.hits"]["paper"]) == (0.9355, 0.57)
    for name, row in rows.items():
        stand_in = {"gpt": "small stands in", "llama": "llama stands in"}.get(name.partition(".")[0])
        assert row["measured"] is not None
        assert row["note"].startswith(stand_in) if stand_in else "stands in" not in row["note"]

    whose, *_, unlike, why = outcome(app, "Models")
    assert (whose, unlike) == ("Yours", "8") and "small stands in for the paper's GPT" in why
    *histograms, correlations, distances = charts
    lines = [chart["data"][1]["x"][0] for chart in histograms]
    assert lines == [
        rows[f"{m}.{key}"]["measured"] for m in ("gpt", "llama") for key in ("fit_residual", "cosine", "hits")
    ]
    assert correlations["data"][0]["y"][0] == pytest.approx(rows["gpt.correlation1"]["measured"], abs=1e-5)
    assert distances["data"][1]["y"] == [1 - rows[f"{model}.hits"]["measured"] for model in ("sbert", "gpt", "llama")]


def test_stages_from_the_command_and_the_page(checkpoints):
    names = ",".join(checkpoints)
    rows = rows_of("stages", "--set", f"checkpoints={names}")
    assert scores(rows, "checkpoint2") == by_refitting(checkpoints[1], lambda state: state[0])
    assert scores(rows, "step2000k") == by_refitting(checkpoints[2], lambda state: state[0])
    first, last = (rows[f"{step}.relative_cosine"]["measured"] for step in ("step0k", "step2000k"))
    assert first < 1 and last > 10
    assert last == pytest.approx(
        100 * (rows["step2000k.cosine"]["measured"] / rows["step2000k.shuffled_cosine"]["measured"] - 1)
    )
    assert rows["step0k.cosine"]["note"].startswith("step0 (cls) stands in for MultiBERTs at 0k steps.")
    assert rows["step20k.cosine"]["measured"] is None
    table = command("stages", "--set", f"checkpoints={names}")
    assert table.count("not comparable") == 16 and "differs" not in table

    app, (chart,) = run_on_page("stages", checkpoints=names)
    assert outcome(app, "Training stages")[:5] == ["Yours", "0", "0", "0", "16"]
    assert f"○ {rows['step2000k.cosine']['measured']:.4f}" in shown(app)
    assert chart["layout"]["xaxis"]["ticktext"] == ["step0 (cls)", "step50 (cls)", "step100 (cls)"]


def test_only_multiberts_at_the_papers_steps_is_comparable():
    default = stages.parse_checkpoints(stages.MULTIBERTS)
    assert {each.pooling for each in default} == {"cls"}
    assert stages.paper_rows(default) == [(f"step{step}k", "") for step in (0, 20, 40, 100, 1000, 2000)]
    seed = "google/multiberts-seed_3-step_"
    mixed = stages.parse_checkpoints(
        f"a/b,untrained,bos=yes, {seed}60k,{seed}20k,pooling=mean,{seed}2000k, untrained-model,"
    )
    assert [(place, bool(why)) for place, why in stages.paper_rows(mixed)] == [
        ("step0k", True),
        ("checkpoint2", True),
        ("checkpoint3", True),
        ("step2000k", False),
        ("checkpoint5", True),
    ]


def test_bad_checkpoints_are_explained_before_any_encoding(llama, tmp_path):
    told = []
    with pytest.raises(InputError, match=r"no folder .*absent.*'checkpoints'"):
        EXPERIMENTS["stages"].run(lambda *step: told.append(step), checkpoints=f"{llama},{tmp_path / 'absent'}")
    assert not told
    with pytest.raises(InputError, match="No checkpoint is named"):
        EXPERIMENTS["stages"].run(checkpoints=" , ")
    with pytest.raises(InputError, match=r"same vector.*pooling=mean"):
        EXPERIMENTS["stages"].run(checkpoints=llama)


def test_wordnet_trains_with_both_losses(tmp_path, monkeypatch):
    monkeypatch.setattr("composcope.reproduce.wordnet.named_graph", lambda *_, **__: small_wordnet())
    (tmp_path / "few.txt").touch()
    rows = {row.name: row for row in EXPERIMENTS["wordnet"].run(vectors=str(tmp_path / "few.txt"), epochs=2)}
    margin, softmax = rows["margin.mrr"], rows["mrr"]
    assert margin.paper == softmax.paper == 0.4 and margin.measured != softmax.measured
    assert "margin loss" in margin.note and "epoch 2" in margin.unlike and "softmax" in softmax.unlike
    assert "few.txt stands in" in rows["words"].unlike
    assert rows["margin.rho1"].series["Real"][0] == pytest.approx(rows["margin.rho1"].measured, abs=1e-5)


def small_wordnet():
    """Any small graph will do, without its ratings."""
    graph, described = simulated_ratings()
    return replace(graph, ratings=None, triples=graph.triples[::4]), described
