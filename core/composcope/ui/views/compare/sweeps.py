"""Which sweep the page shows: the built-in one, one that is running, or one from the shelf."""

from dataclasses import replace
from functools import cache

import streamlit as st

from composcope.errors import InputError
from composcope.serving import sweep_runs
from composcope.serving.cache import Recent
from composcope.serving.policy import policy
from composcope.serving.sweep_runs import Autosaved, SweepRun
from composcope.serving.tasks import Task
from composcope.study import Entities
from composcope.study.settings import Settings
from composcope.sweeps.jobs import Plan, requests_by_layer
from composcope.sweeps.sweep import Sweep
from composcope.ui.page import View
from composcope.ui.widgets import forms, picker, text

BUILT_IN, FROM_GRAPHS = "built-in", "snapshots"
BUILT_IN_TITLE = "Built in: MiniLM's layers on Requests"
MOST_SHUFFLES = 199  # for the built-in curve, which must appear at once
FIRST_WAIT = 6.0

built_in_plan = cache(requests_by_layer)

_shared: Recent[SweepRun] = Recent(8)


def show(plan: Plan | None) -> None:
    """Make a plan the Compare page's sweep. None goes back to the built-in one."""
    st.session_state["plan"] = plan
    if plan is None or not policy().trusts_visitors:
        choose(BUILT_IN if plan is None else FROM_GRAPHS)


def choose(key: str) -> None:
    st.session_state.update(sweep_shown=key, sweep_errors=[])


def settings_for(view: View, entities: Entities) -> Settings:
    """The sidebar's, less what a sweep ignores and what its entities lack."""
    blocks = view.settings.blocks if view.settings.blocks in entities.columns else None
    return replace(view.settings, blocks=blocks, residuals_of=None)


def current(view: View) -> tuple[str, SweepRun]:
    """Draw the picker, and return the chosen sweep with its key."""
    if not policy().trusts_visitors:  # one sweep of a plan for everyone, whatever their settings
        plan = st.session_state.get("plan")
        key = _pick({BUILT_IN: BUILT_IN_TITLE} | ({FROM_GRAPHS: f"Snapshots of {plan.title}"} if plan else {}))
        plan = plan if plan and key == FROM_GRAPHS else built_in_plan()
        return key, _for_all(plan, plan.entities, Settings(), MOST_SHUFFLES)

    held = _held(view)
    shelved = sweep_runs.titles()
    titles = {BUILT_IN: BUILT_IN_TITLE} | shelved | {key: shelved.get(key, run.title) for key, run in held.items()}
    key = _pick(titles)
    for message in st.session_state.get("sweep_errors", ()):
        text.error(InputError(message))
    if key in held:
        if (problem := held[key].unsaved) is not None:
            text.error(problem)
        return key, held[key]
    if key in shelved:
        try:
            return key, forms.remembered("sweep_loaded", (key, sweep_runs.changed(key)), lambda: sweep_runs.load(key))
        except InputError as damage:
            text.error(InputError(f"{damage} The built-in sweep is shown instead."))
    plan = built_in_plan()
    entities = view.study if plan.entities.digest == view.whole.digest else plan.entities
    return BUILT_IN, _for_all(plan, entities, settings_for(view, entities), min(view.permutations, MOST_SHUFFLES))


def _for_all(plan: Plan, entities: Entities, settings: Settings, permutations: int) -> SweepRun:
    def start() -> SweepRun:
        sweep = Sweep(plan.for_entities(entities), settings, permutations)
        return SweepRun(sweep, Task(sweep.run), is_finished=True)  # nobody can cancel it

    run = _shared.get(key := (plan.digest, entities.digest, settings, permutations), start)
    if run.task is not None:
        run.task.wait(FIRST_WAIT)
        if not run.is_running and (run.task.error or run.sweep.failures):  # shown once, and then tried again
            _shared.discard(key)
    return run


def _held(view: View) -> dict[str, Autosaved]:
    """Start the plan that waits, and return the sweeps that the shelf does not hold whole."""
    state = st.session_state
    held: dict[str, Autosaved] = state.setdefault("sweeps_held", {})
    held |= {run.item.key: run for run in sweep_runs.under_way()}
    if (plan := state.pop("plan", None)) is not None:
        run = sweep_runs.start(Sweep(plan, settings_for(view, plan.entities), view.permutations))
        held[run.item.key], state["sweep_before"] = run, state.get("sweep_shown")
        choose(run.item.key)
    for key, run in list(held.items()):
        if run.is_running or (run.unsaved is not None and run.sweep.points):
            continue
        del held[key]
        errors = [str(run.task.error)] if run.task is not None and run.task.error else []
        if not run.sweep.points:
            errors += [f"{failure.label} failed. {failure.message}" for failure in run.sweep.failures]
            if state.get("sweep_shown") == key:
                state["sweep_shown"] = state.get("sweep_before")
            errors = (
                [" ".join(["The new sweep gave no result, so the earlier one is shown.", *errors])] if errors else []
            )
        state["sweep_errors"] = errors
    return held


def _pick(titles: dict[str, str]) -> str:
    """The newest, until the viewer chooses."""
    state, newest = st.session_state, list(titles)[-1]
    state["sweep_shown"] = key = picker.pick(
        "Sweep",
        titles,
        newest,
        key="sweep_shown",
        on_pick=lambda: state.pop("sweep_errors", None),
        width=560,
    )
    return key
