"""Run a form's work in the background, and show its result or error only beside the inputs that produced it.

The jobs belong to the browser, as the form's values do, so both are back after a reload.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from composcope.progress import Progress
from composcope.serving.jobs import Job, Slot
from composcope.serving.policy import policy
from composcope.ui.shell import browser
from composcope.ui.widgets import display

T = TypeVar("T")


def start(slot: str, inputs: object, work: Callable[[Progress], T]) -> Job[T]:
    """Start `work` in place of the slot's current job. `inputs` is everything that decides the result."""
    # The last result stays, so that a rerun which fails or is cancelled loses nothing.
    jobs, last_success = _slot(slot).jobs(), _last_success(slot)
    return _slot(slot).start(inputs, work, replacing=[job for job in jobs if job is not last_success])


def outcome(slot: str, inputs: object) -> Any:
    """Show the job's progress or error. Return the newest result for these inputs, or None."""
    if (job := latest(slot)) is None:
        return None
    is_current = job.inputs == inputs
    if is_current and (value := display.watch(job, key=slot)) is not None:
        return value
    if not is_current and job.is_running:
        with (placeholder := st.empty()).container():
            st.caption("Still working on the earlier inputs.")
            display.watch(job, key=slot)
        if not job.is_running:
            placeholder.empty()
    earlier = _slot(slot).jobs()[:-1]
    if earlier and earlier[0].inputs == inputs:
        if is_current:
            st.caption("The last finished run with these inputs:")
        return earlier[0].value
    return None


def latest(slot: str) -> Job[Any] | None:
    return _slot(slot).latest()


def forget(slot: str) -> None:
    _slot(slot).remove(*_slot(slot).jobs())


def _slot(name: str) -> Slot:
    return Slot(browser.cookie_token(), name, policy().form_result_seconds)


def _last_success(slot: str) -> Job[Any] | None:
    return next((job for job in reversed(_slot(slot).jobs()) if job.value is not None), None)
