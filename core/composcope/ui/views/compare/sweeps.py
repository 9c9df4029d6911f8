"""Which sweep the page shows: the built-in one, one that is running, or one from the shelf."""

from dataclasses import replace
from functools import cache

import streamlit as st

from composcope.cache import Cache
from composcope.errors import InputError
from composcope.serving import sweep_runs
from composcope.serving.policy import policy
from composcope.serving.sweep_runs import Autosaved, SweepRun
from composcope.serving.tasks import Task
from composcope.study import Entities
from composcope.study.settings import Settings
from composcope.sweeps import summary
from composcope.sweeps.plan import Plan, preset_jobs, requests_by_layer, without_vectors
from composcope.sweeps.presets import PRESETS
from composcope.sweeps.sweep import Sweep
from composcope.ui import page
from composcope.ui.page import View
from composcope.ui.widgets import display, forms, text

BUILT_IN, FROM_GRAPHS = "built-in", "snapshots"
BUILT_IN_TITLE = "Built in: MiniLM's layers on Requests"
MAX_SHUFFLES = 199  # for the built-in curve, which must appear at once
FIRST_WAIT = 6.0

built_in_plan = cache(requests_by_layer)

_shared = Cache(8)
USUAL = "minilm-layers"

_identities = Cache(64)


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
        return key, _for_all(plan, plan.entities, Settings(), MAX_SHUFFLES)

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
            return key, forms.session_cached(
                "sweep_loaded", (key, sweep_runs.changed(key)), lambda: sweep_runs.load(key)
            )
        except InputError as damage:
            text.error(InputError(f"{damage} The built-in sweep is shown instead."))
    plan = built_in_plan()
    entities = view.study if plan.entities.digest == view.whole.digest else plan.entities
    return BUILT_IN, _for_all(plan, entities, settings_for(view, entities), min(view.permutations, MAX_SHUFFLES))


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
    state["sweep_shown"] = key = display.pick(
        "Sweep",
        titles,
        newest,
        key="sweep_shown",
        on_pick=lambda: state.pop("sweep_errors", None),
        width=560,
    )
    return key


def sweep_header(view: page.View, key: str, run: SweepRun) -> None:
    sweep, study, is_own = run.sweep, view.study, key != BUILT_IN
    said, is_current = summary.inputs(sweep), _identity(sweep.plan.entities) == _identity(study)
    if not (run.is_finished or run.is_running):
        said += " It was stopped before its end."
    with st.container(horizontal=True, vertical_alignment="center", border=not is_current, key="belonging"):
        if is_current:
            st.caption(text.literal(said))
        else:
            other = f"The sidebar has {summary.sized(study)}."
            st.markdown(
                f":material/info: **Not the sidebar's study.** {text.literal(f'{said} {other}')}", width="stretch"
            )
        if not policy().trusts_visitors:
            if is_own:
                st.button("Back to the built-in sweep", on_click=choose, args=(BUILT_IN,))
                page.link("Graphs", "Back to Graphs", "arrow_back")
        elif not run.is_running or not is_own:
            if not is_current:
                _offer_current(view, sweep.plan)
            if is_own:
                _offer_again(view, run)


def _identity(entities: Entities) -> str:
    """A sweep brings its own vectors, so the study's do not count."""
    return _identities.get(entities.digest, lambda: without_vectors(entities).digest)


def _offer_current(view: page.View, shown: Plan) -> None:
    name = text.literal(view.whole.name)
    if shown.is_of_models:
        plan, label = replace(shown, entities=view.study), f"Sweep {name} with these models"
    else:
        plan, label = Plan(PRESETS[USUAL][0], view.study, tuple(preset_jobs(USUAL))), f"Sweep MiniLM's layers on {name}"
    if not shown.is_of_models and view.whole.digest == built_in_plan().entities.digest:
        st.button(label, key="sweep_current", on_click=choose, args=(BUILT_IN,))
    elif view.study.texts is not None and policy().can_encode():
        st.button(label, key="sweep_current", on_click=show, args=(plan,))
    else:
        st.caption(f"To sweep {name}, give **New sweep** its files of embeddings.", width="content")


def _offer_again(view: page.View, run: SweepRun) -> None:
    sweep = run.sweep
    is_same = (sweep.settings, sweep.permutations) == (
        settings_for(view, sweep.plan.entities),
        view.permutations,
    )
    if is_same and run.is_finished and not sweep.untuned:
        return
    if st.button("Run again" if is_same else "Run again with the sidebar's settings", key="sweep_again"):
        try:
            plan = sweep.plan_again()
        except InputError as problem:
            text.error(problem)
            return
        show(plan)
        st.rerun()
