"""The real command reproduces independently computed figures for 2,458 MiniLM sentences."""

import json
import subprocess
import sys

import pytest


def run_command(files, *options):
    arguments = [sys.executable, "-m", "composcope", "analyze", *files, "--use", "concepts", "--json", *options]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def expected(sgd_files):
    return json.loads(sgd_files[0].with_name("expected.json").read_text())


@pytest.fixture(scope="module")
def found(sgd_files):
    return run_command(sgd_files)


def test_sizes_and_ranks(found, expected):
    for key in expected["data"].keys() - {"singletons"}:
        assert found["data"][key] == expected["data"][key], key


def test_additive_scores(found, expected):
    for key, value in expected["layers"][-1]["exact"].items():
        score = found["additivity"][key]
        assert score["value"] == pytest.approx(value, abs=2e-4), key
        assert score["p_value"] == score["p_matched"] == 0.001, key


def test_correlations(found, expected):
    linearity = found["linearity"]
    assert linearity["correlations"] == pytest.approx(expected["correlations"], abs=2e-4)
    assert linearity["p_values"] == [0.001] * 15
    assert 0.9 < linearity["held_out"][0] < linearity["correlations"][0]


def test_shuffled_values(found, expected):
    means = {key: score["null_mean"] for key, score in found["additivity"].items()}
    means["first_correlation"] = found["linearity"]["null_mean"][0]
    for key, value in expected["shuffled"].items():
        assert means[key] == pytest.approx(value, rel=0.02, abs=0.004), key


def test_shuffled_values_within_domains(sgd_files, expected):
    scores = run_command(sgd_files, "--blocks", "domain", "--permutations", "199")["additivity"]
    for key, value in expected["shuffled_within_domain"].items():
        assert scores[key]["null_mean"] == pytest.approx(value, abs=0.015), key
