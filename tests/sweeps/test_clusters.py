"""Clusters that cannot do the work."""

import os
import subprocess
import sys
import threading

import pytest
from distributed import LocalCluster

from composcope.encoders import devices
from composcope.errors import InputError
from composcope.settings import Settings
from composcope.sweeps import running
from composcope.sweeps.sweep import Sweep
from tests.browsing import free_port
from tests.sweeps.helpers import noisier


@pytest.fixture
def cluster():
    """It starts with no worker."""
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **options) as started:
        yield started


def sweep_on(address, progress=lambda *_: None):
    return Sweep(noisier((1, 2, 3)), Settings(), 0).run(progress, scheduler=address)


def test_the_wait_for_a_worker_is_shown_and_ends(cluster, monkeypatch):
    monkeypatch.setattr(running, "WORKERLESS_SECONDS", 1)
    tasks = set()
    with pytest.raises(InputError, match=r"has had no worker.*dask worker tcp://127"):
        sweep_on(cluster.scheduler_address, lambda task, *_: tasks.add(task))
    assert "Waiting for a worker (seconds)" in tasks


def test_a_worker_that_comes_late_does_the_work_on_the_device_asked_for(cluster, monkeypatch):
    asked = []
    run_job = running.run_job
    monkeypatch.setattr(running, "run_job", lambda *job: asked.append(devices.asked()) or run_job(*job))
    with devices.running_on("cpu"):
        sweep = sweep_on(cluster.scheduler_address, lambda task, *_: task.startswith("Waiting") and cluster.scale(1))
    assert len(sweep.points) == 3 and asked == ["cpu"] * 3


def test_finished_points_are_kept_when_the_last_worker_leaves(cluster, monkeypatch):
    left, run_job, started = threading.Event(), running.run_job, []

    def only_the_first(*job):
        started.append(job)
        if len(started) > 1:
            left.wait(60)
        return run_job(*job)

    def leave(task, done, total):
        if (task, done) == ("Jobs", 1):
            cluster.sync(next(iter(cluster.workers.values())).close, executor_wait=False)
            monkeypatch.setattr(running, "WORKERLESS_SECONDS", 0)
            left.set()

    monkeypatch.setattr(running, "run_job", only_the_first)
    cluster.scale(1)
    sweep = sweep_on(cluster.scheduler_address, leave)
    assert len(sweep.points) == 1
    assert ["has had no worker" in failure.message for failure in sweep.failures] == [True, True]


def test_a_scheduler_without_the_package_is_named(tmp_path, monkeypatch):
    (tmp_path / "composcope.py").write_text("raise ModuleNotFoundError(\"No module named 'composcope'\")")
    monkeypatch.setattr(running, "CONNECT_SECONDS", 90)
    port = free_port()
    command = f"-m dask scheduler --host 127.0.0.1 --port {port} --no-dashboard --dashboard-address 127.0.0.1:0"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen([sys.executable, *command.split()], env=environment, cwd=tmp_path) as scheduler:
        try:
            with pytest.raises(
                InputError, match=r"The Dask scheduler at .* cannot load .*Install it for the scheduler"
            ):
                sweep_on(f"tcp://127.0.0.1:{port}")
        finally:
            scheduler.kill()
