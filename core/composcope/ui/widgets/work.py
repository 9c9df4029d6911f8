"""A form's background work. Its result or error is shown only beside the inputs that gave it."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from composcope.progress import Progress
from composcope.serving.tasks import Task
from composcope.ui.widgets import display


def start(slot: str, inputs: object, work: Callable[[Progress], object]) -> None:
    """`inputs` is everything that decides the result."""
    state = st.session_state
    if (earlier := state.get(slot)) is not None:
        if earlier.is_running and not earlier.is_cancelled and state[f"{slot}_inputs"] == inputs:
            return  # a double click
        earlier.cancel()
        if earlier.value is not None:
            state[f"{slot}_last_good"] = state[f"{slot}_inputs"], earlier.value
    state[slot], state[f"{slot}_inputs"] = Task(work), inputs


def outcome(slot: str, inputs: object) -> Any:
    """Show the progress or the error. Returns the newest result for these inputs, or None."""
    state = st.session_state
    task: Task[Any] | None = state.get(slot)
    if task is None:
        return None
    is_current = state[f"{slot}_inputs"] == inputs
    if is_current and (value := display.watch(task, key=slot)) is not None:
        return value
    if not is_current and task.is_running:
        with (place := st.empty()).container():
            st.caption("Still working on the earlier inputs.")
            display.watch(task, key=slot)
        if not task.is_running:
            place.empty()
    earlier_inputs, value = state.get(f"{slot}_last_good", (None, None))
    if value is not None and earlier_inputs == inputs:
        if is_current:
            st.caption("The last finished run with these inputs:")
        return value
    return None


def forget(slot: str) -> None:
    for key in (slot, f"{slot}_inputs", f"{slot}_last_good"):
        st.session_state.pop(key, None)
