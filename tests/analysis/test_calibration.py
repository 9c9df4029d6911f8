"""On noise, a test at the 5% level fires about 5% of the time.

Each rate comes from 300 seeded trials of 19 shuffles, where p <= 0.05 has a chance of exactly 1 in 20.
The accepted range is three standard errors each way. `pytest -s` prints the rates.
"""

import numpy as np
import pytest

from composcope import analyze
from composcope.analysis.linearity.cca import HeldOutCca
from composcope.evaluation.run import Run
from tests.reference import SCORES, all_combinations, unrelated

TRIALS = 300
LOW, HIGH = 0.012, 0.088

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def without_folds(monkeypatch):
    """No p-value depends on the held-out correlations, and they take much of each trial."""
    monkeypatch.setattr(Run, "held_out", HeldOutCca(np.empty(0), 0.0))


def firing_rates(trial):
    p_values = []
    for seed in range(TRIALS):
        u, a, settings = trial(seed)
        result = analyze(u, a, permutations=19, seed=seed, **settings)
        found = dict(zip(("first", "second"), result.linearity.p_values, strict=False))
        for key, score in result.additivity.items():
            found |= {key: score.p_value, f"{key} matched": score.p_matched}
        p_values.append(found)
    rates = {key: sum(bool(found[key] <= 0.05) for found in p_values) / TRIALS for key in p_values[0]}
    print(trial.__name__, {key: f"{rate:.1%}" for key, rate in rates.items()})
    return rates


def assert_calibrated(rates, suffix):
    for key in SCORES:
        # Hits takes few values, and ties count against it.
        assert (0 if key == "hits" else LOW) < rates[key + suffix] < HIGH, key


def even_groups(seed):
    return *unrelated(seed, rows=62), {}


def wide_and_ungrouped(seed):
    return *unrelated(seed, rows=40, attributes=4, dimensions=60), {"group": False}


def topics_as_blocks(seed):
    u, a = unrelated(seed, rows=62)
    return u + 2 * a[:, :1], a, {"blocks": a[:, 0]}


def uneven_groups(seed):
    """The combinations of high leverage are the large ones, whose means are the least noisy."""
    combinations = all_combinations(5)
    counts = combinations.sum(axis=1)
    sizes = np.array([0, 1, 1, 2, 40, 40])[counts] + np.arange(31) % 2 * (counts > 2)
    rare = np.eye(31, dtype=int)[:, sizes >= 40]
    a = np.repeat(np.hstack([combinations, rare[:, :3] + rare[:, 3:]]), sizes, axis=0)
    return np.random.default_rng(seed).normal(size=(len(a), 12)), a, {}


def one_real_component(seed):
    u, a = unrelated(seed, rows=124)
    u[:, 0] += 4 * a[:, 0]
    return u, a, {}


@pytest.mark.parametrize("trial", [even_groups, wide_and_ungrouped, topics_as_blocks])
def test_noise_fires_one_time_in_twenty(trial):
    rates = firing_rates(trial)
    assert LOW < rates["first"] < HIGH
    assert_calibrated(rates, "")
    assert_calibrated(rates, " matched")


def test_matching_sizes_mends_the_test_for_uneven_groups():
    rates = firing_rates(uneven_groups)
    assert rates["l2"] > 0.12
    assert LOW < rates["first"] < HIGH
    assert_calibrated(rates, " matched")


def test_one_real_component_does_not_make_the_second_significant():
    rates = firing_rates(one_real_component)
    assert rates["first"] == 1
    assert LOW < rates["second"] < HIGH
