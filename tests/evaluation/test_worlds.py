"""A quick part of `python -m benchmarks.verdicts`."""

from dataclasses import replace

import pytest

from tests.worlds import NOTHING, WORLDS, Trials

SEEDS, SHUFFLES = 8, 39
SLACK = 0.15  # a 5% test may fire twice in eight trials; the benchmark has the seeds for the exact targets
LARGE = ("150×12", "600×12", "12×12×12")


@pytest.mark.parametrize("name", [name for name in WORLDS if not any(shape in name for shape in LARGE)])
@pytest.mark.slow
def test_the_verdict_is_right_in_a_small_world(name):
    assert Trials.of(WORLDS[name], SEEDS, SHUFFLES).misses(SLACK) == []


@pytest.mark.parametrize("name", ["Sums, 600×12, noise 2.5", "12×12×12, noise 0.7, pairs 0.35"])
@pytest.mark.slow
def test_the_verdict_is_right_in_a_large_world(name):
    assert Trials.of(WORLDS[name], 1, 19).misses() == []


def test_a_wrong_verdict_would_be_noticed():
    mislabelled = replace(WORLDS["6×6×6, noise 0.7, pairs 0.35"], truths=NOTHING)
    assert len(Trials.of(mislabelled, 1, SHUFFLES).misses(SLACK)) == 5
