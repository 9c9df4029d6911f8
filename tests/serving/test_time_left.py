"""The time that long work has left, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from composcope.serving import jobs
from composcope.ui.widgets.display import with_time_left


def seconds_left_after(monkeypatch, reports):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(jobs, "time", clock)

    def work(progress):
        for now, done, total in reports:
            clock.monotonic = lambda now=now: now
            progress("Working", done, total)

    job = jobs.Job(work)
    job.wait(60)
    return job.seconds_left


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([(100, 0, 10)], None),
        ([(100, 0, 10), (104, 2, 10)], 16),
        ([(100, 5, 10), (103, 6, 10)], 12),
        ([(0, 0, 10), (90, 9, 10), (100, 0, 4)], None),
        ([(0, 0, 10), (90, 9, 10), (100, 0, 10), (101, 1, 10)], 9),
    ],
)
def test_each_stage_is_timed_from_its_own_start(monkeypatch, reports, expected):
    assert seconds_left_after(monkeypatch, reports) == expected


@pytest.mark.parametrize(
    ("seconds", "ending"),
    [
        (None, ""),
        (4, ""),
        (23, ", about 25 seconds left"),
        (200, ", about 3 minutes left"),
        (1e4, ", about 3 hours left"),
    ],
)
def test_only_a_real_wait_is_named(seconds, ending):
    assert with_time_left("Working", seconds) == f"Working{ending}"
