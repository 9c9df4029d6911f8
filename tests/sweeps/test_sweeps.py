"""Sweeps over matrices, models and checkpoints, here and on a cluster."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import composcope
from composcope import InputError, Study, analyze
from composcope.analysis.shuffles import step_down
from composcope.datasets.built_in import built_in, request_layers
from composcope.datasets.known_answer import known_answer
from composcope.encoders.encode import encode
from composcope.settings import Settings
from composcope.sweeps.plan import Job, Plan, model_jobs, preset_jobs, untrained_jobs
from composcope.sweeps.summary import opening
from composcope.sweeps.sweep import Sweep
from tests.sweeps.helpers import NOISES, noisier
from tests.ui.helpers import answer, charts, checked, click, open_page, wait_for_runs


def test_each_point_is_what_analyze_gives_with_the_same_shuffles():
    sweep = Sweep(noisier(), Settings(seed=3), 39).run()
    for noise, point in zip(NOISES, sweep.points, strict=True):
        alone = analyze(known_answer(noise=noise), permutations=39, seed=3)
        np.testing.assert_allclose(point.scores["cosine"].null, alone.additivity["cosine"].null)
        np.testing.assert_array_equal(sweep.study_of(point).embeddings, alone.study.embeddings)
    scores = sweep.scores("r2")
    assert scores["value"].is_monotonic_decreasing
    assert (scores["low"] < scores["value"]).all()
    assert (scores["p_corrected"] >= scores["p_matched"]).all()
    assert (sweep.difference(*sweep.points[:2]).loc["tuned_r2"] > 0).all()
    assert (sweep.difference(sweep.points[0], sweep.points[0]) == 0).all(axis=None)


def test_each_point_has_the_variance_table_that_analyze_gives():
    studies = {"sum": known_answer(), "pairs": known_answer(interaction=1)}
    result = composcope.sweep("known", {label: each.embeddings for label, each in studies.items()}, permutations=0)
    lines = {trace.name: list(trace.y) for trace in result.figures()["variance"].data}
    for position, (study, point) in enumerate(zip(studies.values(), result.to_dict()["points"], strict=True)):
        alone = analyze(study, permutations=0).to_dict()["variance"]
        assert point["variance"] == alone
        assert lines["colour"][position] == next(row["share"] for row in alone if row["columns"] == ["colour"])
    assert lines["Pairs of attributes"][0] < 0.01 < 0.2 < lines["Pairs of attributes"][1]
    assert np.sum(list(lines.values()), axis=0) == pytest.approx(1, abs=0.01)


def test_of_many_columns_the_chart_draws_the_largest():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["a", "b", "c"], size=(200, 7)), columns=list("tuvwxyz"))
    vectors = pd.get_dummies(table).to_numpy(float) * np.repeat(np.arange(1, 8), 3) + rng.normal(0, 0.1, (200, 21))
    result = composcope.sweep(table, {"only": vectors}, permutations=0)
    assert [trace.name for trace in result.figures()["variance"].data][:5] == list("zyxwv")
    assert "Only the 5 largest columns" in " ".join(repr(result.details()).split())


def test_each_architecture_gets_one_untrained_control():
    def controls(*models):
        return [job.label for job in untrained_jobs(model_jobs(list(models)))]

    assert controls("a/L6", "a/L12", "static:glove.txt") == ["L6 (untrained)", "L12 (untrained)"]
    assert controls("a/L6", "a/L6,untrained") == []
    assert len(set(controls("a/same", "b/same"))) == 2
    assert [len(untrained_jobs(preset_jobs(key))) for key in ("pythia", "multiberts", "families")] == [1, 1, 3]
    assert untrained_jobs(preset_jobs("minilm-layers"))[0].all_layers
    with pytest.raises(InputError, match="Only a transformer has an untrained control"):
        composcope.sweep("known", {"mine": known_answer().embeddings}, untrained=True)


def test_the_form_adds_the_untrained_model(minilm):
    app = open_page("Compare", study="phrases", sweep_choice="Models or checkpoints that I name")
    app.toggle(key="sweep_untrained").set_value(True)
    click(app, "Start")
    wait_for_runs("sweeps")
    assert "all-MiniLM-L6-v2 (untrained) is the most additive" in answer(checked(app.run()))


def test_a_lead_within_the_noise_is_not_claimed():
    clear = Sweep(noisier(), Settings(), 0).run()
    assert "noise 0.2 is the most additive" in opening(clear)
    twins = tuple(Job(f"twin {seed}", vectors=known_answer(seed=seed).embeddings) for seed in (1, 2))
    close = Sweep(Plan("Twins", known_answer(), (noisier().jobs[-1], *twins)), Settings(), 0).run()
    assert re.search(r"cannot be told from 'twin \d'.* least additive is noise 6", opening(close))


def raw_p(values):
    return (values >= values[:, :1]).mean(axis=1)


def test_the_correction_equals_its_definition():
    values = np.random.default_rng(0).normal(size=(6, 100))
    values[:, 0] = [4, 2.2, 0, 1.5, 3, -1]
    scores = (values - values.mean(1, keepdims=True)) / values.std(1, keepdims=True)
    expected, running, remaining = {}, 0, list(np.argsort(-scores[:, 0]))
    while remaining:
        test = remaining[0]
        running = max(running, np.mean([max(scores[remaining, b]) >= scores[test, 0] for b in range(100)]))
        expected[remaining.pop(0)] = running
    assert step_down(values, raw_p(values)) == pytest.approx([expected[i] for i in range(6)])


def test_the_correction_holds_the_family_to_five_percent():
    families = np.random.default_rng(0).normal(size=(1000, 20, 40))
    assert np.mean([raw_p(values).min() <= 0.05 for values in families]) > 0.5
    assert np.mean([step_down(values, raw_p(values)).min() <= 0.05 for values in families]) < 0.07


def test_a_failing_model_loses_no_other_and_twins_are_named(tmp_path):
    plan = noisier((1,))
    jobs = (*model_jobs([str(tmp_path)]), *plan.jobs, Job("twin", vectors=plan.jobs[0].vectors))
    sweep = Sweep(Plan("Mixed", plan.entities, jobs), Settings(), 19).run()
    assert [point.label for point in sweep.points] == ["noise 1", "twin"]
    assert len(sweep.failures) == 1
    assert any("identical vectors" in warning for warning in sweep.warnings)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results():
    from distributed import LocalCluster

    plan = noisier(np.linspace(0.5, 3, 8))
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        killed = []

        def kill_midway(task, done, total):
            if done == 2:
                process = next(iter(cluster.workers.values())).process.process
                killed.append(process.pid)
                cluster.sync(process.kill)

        remote = Sweep(plan, Settings(), 99).run(kill_midway, scheduler=cluster.scheduler_address)
    assert len(killed) == 1
    assert not remote.failures
    for key in ("cosine", "rho1"):
        pd.testing.assert_frame_equal(remote.scores(key), Sweep(plan, Settings(), 99).run().scores(key))


def test_checkpoints_of_a_short_training_run_gain_the_attributes(tmp_path, minilm):
    import torch
    from transformers import AutoTokenizer, BertConfig, BertModel

    study = built_in("requests").select(rows=np.arange(0, 1571, 3))
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(minilm)
    model = BertModel(BertConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32))
    head = torch.nn.Linear(32, study.attributes.shape[1])
    optimiser = torch.optim.Adam([*model.parameters(), *head.parameters()], 0.01)
    batch = tokenizer(list(study.texts), padding=True, return_tensors="pt")
    for step in range(31):
        if step in (0, 30):
            model.save_pretrained(tmp_path / f"step{step}")
            tokenizer.save_pretrained(tmp_path / f"step{step}")
        pooled = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1) / 15
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(head(pooled), torch.tensor(study.attributes, dtype=torch.float32)).backward()
        optimiser.step()
    jobs = model_jobs([str(tmp_path / "step0"), str(tmp_path / "step30")])
    sweep = Sweep(Plan("Training", study, tuple(jobs)), Settings(), 19).run()
    assert sweep.difference(*sweep.points[::-1]).loc["tuned_r2", "low"] > 0
    assert sweep.points[0].series == sweep.points[1].series


def test_a_4096_dimension_embedding_gets_a_meaningful_cca():
    rng = np.random.default_rng(0)
    labels, noise = rng.integers(2, size=(400, 8)), rng.normal(size=(400, 4096))
    signal = noise + 0.2 * labels[:, :1] * rng.normal(size=4096)
    real, null = (analyze(Study(vectors, labels), permutations=99).linearity for vectors in (signal, noise))
    assert real.p_values[0] == 0.01
    assert real.held_out[0] > 0.8
    assert real.null_mean[0] < 0.7
    assert null.p_values[0] > 0.05
    assert abs(null.held_out[0]) < 0.2


def test_the_stored_layers_are_minilms(minilm):
    fresh = encode(minilm, list(built_in("requests").texts[:30]), all_layers=True).layers
    np.testing.assert_allclose(np.stack(request_layers())[:, :30], np.stack(fresh), atol=3e-3)


def test_the_command_joins_files_by_id_and_takes_each_layer(tmp_path):
    study = known_answer()
    pd.DataFrame({"id": study.ids, **study.columns}).drop(columns="planted").to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame(study.embeddings, pd.Index(study.ids, name="id"))[::-1].to_csv(tmp_path / "reversed.csv")
    np.save(tmp_path / "layers.npy", np.stack([known_answer(noise=4).embeddings, study.embeddings]))
    arguments = ["sweep", "a.csv", "reversed.csv", "layers.npy", "--permutations", "19", "--compare", "1,2", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "composcope", *arguments], cwd=tmp_path, capture_output=True, check=True
    )
    printed = json.loads(done.stdout)
    first, noisy, last = (point["cosine"]["value"] for point in printed["points"])
    assert first == pytest.approx(last)
    assert noisy < first
    assert printed["comparison"]["ridge_r2"]["low"] > 0


def test_a_point_of_the_built_in_curve_opens_as_the_current_study():
    app = open_page("Compare")
    while "Stands out in" not in str([list(table.value) for table in app.dataframe]) or app.get("progress"):
        checked(app.run())
    assert len(app.dataframe[0].value) == 8  # seven layers and the control
    assert [trace["name"] for trace in charts(app)["variance"]["data"]] == [
        "concepts",
        "Pairs of attributes",
        "The rest",
    ]
    checked(next(button for button in app.button if button.label.startswith("Open as")).click().run())
    assert "Requests, layer 0" in answer(app)
