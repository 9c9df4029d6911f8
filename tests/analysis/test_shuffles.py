"""Shuffles are seeded, independent of batches, and stay within their blocks."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

from composcope import Study, analyze
from composcope.analysis.shuffles import Shuffler, Stream, p_value
from composcope.evaluation import run
from tests.reference import SCORES, all_combinations, planted


def nulls(result):
    """Every shuffled statistic, one row for each shuffle."""
    scores = [getattr(result.additivity[key], null) for key in SCORES for null in ("null", "matched_null")]
    return np.column_stack([result.linearity.null, *scores, result.hits_curve[1]])


def assert_same(found, expected):
    assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


@pytest.fixture(scope="module")
def data():
    return planted(noise=4)


@pytest.fixture(scope="module")
def whole(data):
    return nulls(analyze(*data, permutations=150))


def test_the_seed_decides_the_shuffles(data, whole):
    assert_array_equal(nulls(analyze(*data, permutations=150)), whole)
    assert not np.allclose(nulls(analyze(*data, permutations=150, seed=1)), whole)
    assert len(np.unique(whole, axis=0)) == 150


@pytest.mark.parametrize("size", [1, 7])
def test_batches_change_nothing(data, whole, size, monkeypatch):
    monkeypatch.setattr(run, "LARGEST_BATCH", size)
    assert_same(nulls(analyze(*data, permutations=150)), whole)


def test_extending_gives_the_longer_run_and_leaves_the_shorter_alone(data, whole):
    short = analyze(*data, permutations=23)
    long = short.extend(150)
    assert_same(nulls(long), whole)
    assert_same(nulls(short), whole[:23])
    assert_same(nulls(long.extend(40)), whole[:40])
    assert (short.permutations, long.permutations) == (23, 150)


def test_threads_can_extend_one_run(data, whole):
    start, totals = analyze(*data, permutations=0), [150, 30, 99, 150]
    with ThreadPoolExecutor(4) as pool:
        for total, result in zip(totals, pool.map(start.extend, totals), strict=True):
            assert_same(nulls(result), whole[:total])


def test_each_batch_reports_the_result_so_far(data, whole):
    seen = []
    analyze(*data, permutations=150, on_batch=seen.append)
    counts = [result.permutations for result in seen]
    assert counts == sorted(set(counts))
    assert counts[0] < counts[-1] == 150
    for result in seen:
        assert_same(nulls(result), whole[: result.permutations])


@pytest.mark.parametrize("truth", [bool, np.bool_])
def test_returning_false_stops_early_and_the_run_can_resume(data, whole, truth):
    stopped = analyze(*data, permutations=150, on_batch=lambda so_far: truth(so_far.permutations < 30))
    assert 30 <= stopped.permutations < 150
    assert_same(nulls(stopped.extend(150)), whole)


def test_shuffles_are_uniform_within_strata():
    strata = np.array([7, 2, 7, 2, 7, 9])
    orders = Shuffler(strata, 0, Stream.ENTITIES).draw(0, 2400)
    counts = Counter(map(tuple, orders))
    assert (np.sort(orders) == np.arange(6)).all()
    assert (strata[orders] == strata).all()
    assert len(counts) == 12
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_matched_shuffles_swap_only_combinations_of_like_size():
    sizes = np.array([1, 1, 2, 3, 3, 4, 7, 8, 15, 16, 31, 32, 1, 2, 5])
    a = np.repeat(all_combinations(4), sizes, axis=0)
    result = analyze(np.random.default_rng(0).normal(size=(len(a), 4)), a, permutations=0)
    orders = result.run.matched.draw(0, 100)
    for row, size in enumerate(sizes):
        assert set(orders[:, row]) == set(np.flatnonzero(np.floor(np.log2(sizes)) == np.floor(np.log2(size))))


def test_blocks_remove_what_the_topic_alone_explains():
    rng = np.random.default_rng(0)
    topic, details = np.repeat(np.arange(3), 45), np.tile(all_combinations(4), (9, 1))
    a = np.hstack([np.eye(3)[topic], details])
    u = 3 * rng.normal(size=(3, 10))[topic] + rng.normal(size=(135, 10))
    free, blocked = (analyze(u, a, permutations=99, blocks=blocks) for blocks in (None, topic))
    named = analyze(Study(u, a, columns={"topic": topic}), permutations=99, blocks="topic")

    assert free.linearity.p_values[0] == free.additivity["r2"].p_value == 0.01
    assert min(blocked.linearity.p_values[0], blocked.additivity["r2"].p_value) > 0.05
    assert blocked.additivity["r2"].value == free.additivity["r2"].value
    assert_array_equal(nulls(named), nulls(blocked))


def test_a_combination_takes_its_commonest_block_and_the_first_on_a_tie():
    members = ["bba", "cb", "acc", "ca", "a", "b", "c"]
    a = np.repeat(all_combinations(3), [len(blocks) for blocks in members], axis=0)
    u = np.random.default_rng(0).normal(size=(len(a), 3))
    design = analyze(u, a, permutations=0, blocks=list("".join(members))).run.design
    assert "".join("abc"[block] for block in design.blocks) == "bbcaabc"


@pytest.mark.parametrize(
    ("real", "higher", "expected"), [(9, True, 0.2), (0, True, 1), (3 + 1e-12, True, 0.6), (2 - 1e-12, False, 0.6)]
)
def test_p_counts_the_real_pairing_and_ties(real, higher, expected):
    assert p_value(real, np.array([1.0, 2, 3, 4]), higher_is_better=higher, tolerance=1e-9) == expected


@pytest.mark.parametrize(("real", "null"), [(np.nan, [0, 1]), (np.inf, [0, 1]), (2, [0, np.nan]), (2, [])])
def test_an_undefined_statistic_has_no_p(real, null):
    assert np.isnan(p_value(real, np.array(null, dtype=float), higher_is_better=True, tolerance=0))
