"""The work that viewers share: its queue, and the processes that fit for a class."""

import gc
import multiprocessing
import subprocess
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from queue import PriorityQueue

import numpy as np
import pandas as pd
import psutil
import pytest

from composcope import InputError, Study, analyze
from composcope.cache import MAX_GARBAGE, Cache
from composcope.datasets.known_answer import known_answer
from composcope.evaluation.run import Run
from composcope.export.outputs import to_dict
from composcope.result import Result
from composcope.serving import analyses, processes
from composcope.serving.policy import CLASSROOM, policy
from composcope.settings import Settings

pytestmark = pytest.mark.slow


@pytest.fixture
def made(monkeypatch):
    runs = []
    monkeypatch.setattr(processes, "Run", lambda *arguments: runs.append(Run(*arguments)) or runs[-1])
    return runs


def test_thirty_viewers_of_one_result_cause_one_computation(made):
    def view(_):
        return analyses.analysis_of(known_answer(seed=30), Settings()).result(99, at_least=99, wait=60)

    with ThreadPoolExecutor(30) as pool:
        assert {result.permutations for result in pool.map(view, range(30))} == {99}
    assert [run.shuffles for run in made] == [99]


@pytest.mark.parametrize(("reduction", "fits"), [("pca", 1), ("random", 2)])
def test_another_seed_needs_a_new_fit_only_if_it_picks_the_projection(made, reduction, fits):
    study = known_answer(seed=34).select(rows=np.arange(60))
    for seed in (1, 2):
        found = analyses.analysis_of(study, Settings(seed=seed, reduction=reduction)).result(19, at_least=19, wait=60)
        expected = analyze(study, permutations=19, seed=seed, reduction=reduction)
        assert to_dict(found) == expected.to_dict()
    assert len(made) == fits


def test_endless_analyses_do_not_keep_a_short_one_waiting(monkeypatch):
    monkeypatch.setattr(analyses, "TURN_SECONDS", 0.01)
    monkeypatch.setattr(analyses, "IDLE_SECONDS", 600)
    endless = [analyses.Analysis(known_answer(), Settings(seed=100 + seed)) for seed in range(policy().threads + 1)]
    try:
        for analysis in endless:
            analysis.result(10**9)
        short = analyses.Analysis(known_answer(seed=31), Settings())
        assert short.result(99, at_least=99, wait=60).permutations == 99
    finally:
        for analysis in endless:
            analysis.withdraw(10**9)


def test_work_that_nobody_waits_for_is_dropped_until_someone_asks_again(made, monkeypatch):
    analysis, queued = analyses.Analysis(known_answer(seed=32), Settings()), threading.Event()
    monkeypatch.setattr(analysis, "take_turn", queued.set)
    analysis.result(19)
    assert queued.wait(60)
    monkeypatch.delattr(analysis, "take_turn")
    analysis.withdraw(19)
    analysis.take_turn()
    assert not made
    assert analysis.result(19, at_least=19, wait=60).permutations == 19


def test_a_viewer_who_missed_their_turn_does_not_queue_again_behind_later_ones(monkeypatch):
    monkeypatch.setattr(analyses, "_start_threads", lambda: None)
    monkeypatch.setattr(analyses, "_waiting", waiting := PriorityQueue())
    early, late = (analyses.Analysis(known_answer(), Settings(seed=seed)) for seed in (1, 2))
    early.result(19)
    late.result(19)
    early.withdraw(19)
    waiting.get()[1].take_turn()
    assert early.result(19) is None
    assert [waiting.get()[1], waiting.get()[1]] == [early, late]


@pytest.mark.parametrize(("kinds", "group", "shuffles"), [(500, True, 199), (501, True, 19), (500, False, 19)])
def test_a_class_gets_few_shuffles_of_many_rows_counted_after_grouping(kinds, group, shuffles):
    bits = (np.arange(600)[:, None] % kinds >> np.arange(9)) & 1
    study = Study(np.random.default_rng(0).normal(size=(600, 4)), bits)
    assert CLASSROOM.shuffles_for(study, group, 199) == shuffles


def test_a_viewer_keeps_an_analysis_however_many_others_are_asked_for():
    study = known_answer(seed=33)
    mine = analyses.analysis_of(study, Settings())
    for seed in range(1, 2 * analyses.MAX_ANALYSES):
        analyses.analysis_of(study, Settings(seed=seed))
    assert analyses.analysis_of(study, Settings()) is mine


def test_large_runs_are_freed_when_they_leave_the_cache():
    def analysed():
        result = analyze(known_answer(), permutations=0)
        assert result.verdict
        return result.run

    cache = Cache(1)
    gc.disable()
    try:
        first = weakref.ref(cache.get("first", analysed, 2 * MAX_GARBAGE))
        assert first() is not None
        cache.get("second", analysed)
        assert first() is None
    finally:
        gc.enable()


def test_fitting_processes_give_the_same_results_and_errors_and_may_die(made, monkeypatch):
    monkeypatch.setattr(processes, "COUNT", 1)
    monkeypatch.setattr(processes, "_pool", None)
    monkeypatch.setitem(sys.modules, "__main__", types.ModuleType("__main__"))  # an AppTest leaves its page there
    others = set(multiprocessing.active_children())
    processes.start()
    (process,) = set(multiprocessing.active_children()) - others
    study = known_answer(interaction=0.5)
    expected = analyze(study, permutations=39, k=2)
    try:
        for shuffles in (0, 19):
            run = processes.fit(study, Settings(), shuffles)
            assert (run.study, run.shuffles) == (study, shuffles)
            found = Result(run.with_settings(Settings(k=2)), 0).extend(39)
            assert to_dict(found) == expected.to_dict()
            pd.testing.assert_frame_equal(found.residuals, expected.residuals)
        for seed, k in ((5, 2), (6, 2), (5, 3)):
            twin = processes.with_another_seed(run, Settings(seed=seed, k=k), 19)
            assert (twin.cca, twin.shuffles) == (run.cca, 19)
            assert Result(twin, 0).extend(39).to_dict() == analyze(study, permutations=39, seed=seed, k=k).to_dict()
        with pytest.raises(InputError, match="constant"):
            processes.fit(Study(np.ones((600, 2)), study.attributes), Settings(), 19)
        assert not made
    finally:
        process.kill()
    assert processes.fit(study, Settings(), 19) is made[0]


def test_fitting_processes_end_with_a_server_that_is_killed():
    program = "from composcope.serving import processes as f; f.start(); f._pool.submit(int).result(); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        children = psutil.Process(server.pid).children()
        server.kill()
    assert len(children) >= processes.COUNT
    alive = psutil.wait_procs(children, 5)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
