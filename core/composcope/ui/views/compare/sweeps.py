"""Choose the sweep that the Compare page shows, start new ones, and say which study the shown one is of."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import streamlit as st

from composcope.cache import Cache
from composcope.errors import InputError
from composcope.serving import sweep_runs
from composcope.serving.jobs import Job
from composcope.serving.policy import policy
from composcope.serving.sweep_runs import KIND, SweepRun, SweepWork
from composcope.settings import Settings
from composcope.study import Entities
from composcope.sweeps import summary
from composcope.sweeps.plan import Plan, preset_jobs, requests_by_layer, without_vectors
from composcope.sweeps.presets import PRESETS
from composcope.sweeps.sweep import Sweep
from composcope.ui import page
from composcope.ui.page import View
from composcope.ui.views.runs import BUILT_IN, Runs, choose
from composcope.ui.widgets import text

FROM_GRAPHS = "snapshots"  # the key of a visitor's sweep of the built-in graph run
BUILT_IN_TITLE = "Built in: MiniLM's layers on Requests"
DEFAULT_PRESET = "minilm-layers"
MAX_SHUFFLES = 199  # for the built-in curve, which must appear at once
FIRST_WAIT = 6.0  # seconds

built_in_plan = cache(requests_by_layer)

_shared_sweeps = Cache(8)
_identities = Cache(64)


@dataclass(eq=False)
class SharedSweep(SweepRun):
    """A sweep that all viewers share, so that none of them may cancel it."""

    job: Job[Sweep] = field(kw_only=True)


def show(plan: Plan) -> None:
    """Have the Compare page sweep this plan when it is next drawn."""
    st.session_state["plan"] = plan
    if not policy().trusts_visitors:
        choose(KIND, FROM_GRAPHS)


def settings_for(view: View, entities: Entities) -> Settings:
    """Return the sidebar's settings, without those that a sweep ignores or that need a column these entities lack."""
    blocks = view.settings.blocks if view.settings.blocks in entities.columns else None
    return replace(view.settings, blocks=blocks, residuals_of=None)


def current(view: View) -> tuple[str, SweepRun, Job[Any] | None]:
    """Start any plan that waits, and draw the picker. Return the chosen key, its sweep and its running job."""
    state, is_owner = st.session_state, policy().trusts_visitors
    built_in: dict[str, tuple[str, Callable[[], SweepRun]]] = {
        BUILT_IN: (BUILT_IN_TITLE, partial(_shared_sweep, built_in_plan(), view))
    }
    if not is_owner and (plan := state.get("plan")) is not None:  # a visitor starts no sweep of their own
        built_in[FROM_GRAPHS] = f"Snapshots of {plan.title}", partial(_shared_sweep, plan, view)
    runs = Runs(KIND, sweep_runs.load, built_in, label="Sweep", allows_several=True)
    if is_owner and (plan := state.pop("plan", None)) is not None:
        work = SweepWork(Sweep(plan, settings_for(view, plan.entities), view.permutations))
        runs.start(work.digest, work)
    key, run, job = runs.pick()
    runs.show_errors()
    return key, run, job


def _shared_sweep(plan: Plan, view: View) -> SharedSweep:
    """Return the sweep of a plan that needs no encoding, computed once for all who ask with the same settings."""
    entities, settings, permutations = plan.entities, Settings(), MAX_SHUFFLES
    if policy().trusts_visitors:  # a class gets one sweep of each plan, whatever their settings
        entities = view.named_study if plan.entities.digest == view.whole.digest else plan.entities
        settings, permutations = settings_for(view, entities), min(view.permutations, MAX_SHUFFLES)

    def start() -> SharedSweep:
        sweep = Sweep(plan.for_entities(entities), settings, permutations)
        return SharedSweep(sweep, is_finished=True, job=Job(sweep.run))  # nobody can stop it before its end

    run = _shared_sweeps.get(key := (plan.digest, entities.digest, settings, permutations), start)
    run.job.wait(FIRST_WAIT)
    if not run.job.is_running and (run.job.error or run.sweep.failures):  # show the failure once, then try again
        _shared_sweeps.discard(key)
    return run


def sweep_header(view: View, key: str, run: SweepRun, *, is_running: bool) -> None:
    """Show which study a sweep used, and offer to rerun it on the current study."""
    sweep, study, is_built_in = run.sweep, view.named_study, key == BUILT_IN
    description, is_current = summary.inputs(sweep), _identity(sweep.plan.entities) == _identity(study)
    if not (run.is_finished or is_running):
        description += " It was stopped before its end."
    with st.container(horizontal=True, vertical_alignment="center", border=not is_current, key="sweep_header"):
        if is_current:
            st.caption(text.literal(description))
        else:
            description += f" The sidebar has {summary.sized(study)}."
            st.markdown(f":material/info: **Not the sidebar's study.** {text.literal(description)}", width="stretch")
        if not policy().trusts_visitors:
            if not is_built_in:
                st.button("Back to the built-in sweep", on_click=choose, args=(KIND, BUILT_IN))
                page.link("Graphs", "Back to Graphs", "arrow_back")
        elif not is_running:
            if not is_current:
                _offer_current(view, sweep.plan)
            if not is_built_in:
                _offer_again(view, run)


def _identity(entities: Entities) -> str:
    """Return a digest of the entities without their name or vectors, since a sweep has vectors of its own."""
    return _identities.get(entities.digest, lambda: without_vectors(entities).replace(name="").digest)


def _offer_current(view: View, shown: Plan) -> None:
    """Offer to sweep the sidebar's study, with the shown sweep's models if it has any."""
    name = text.literal(view.whole.name)
    if shown.is_of_models:
        plan, label = replace(shown, entities=view.named_study), f"Sweep {name} with these models"
    else:
        plan, label = (
            Plan(PRESETS[DEFAULT_PRESET][0], view.named_study, tuple(preset_jobs(DEFAULT_PRESET))),
            f"Sweep MiniLM's layers on {name}",
        )
    if not shown.is_of_models and view.whole.digest == built_in_plan().entities.digest:
        st.button(label, key="sweep_current", on_click=choose, args=(KIND, BUILT_IN))
    elif view.study.texts is not None and policy().can_encode():
        st.button(label, key="sweep_current", on_click=show, args=(plan,))
    else:
        models = "image models, or " * view.study.is_of_images
        st.caption(f"To sweep {name}, give **New sweep** {models}its files of embeddings.", width="content")


def _offer_again(view: View, run: SweepRun) -> None:
    """Offer to rerun a sweep that is incomplete, or whose settings differ from the sidebar's."""
    sweep = run.sweep
    is_same = (sweep.settings, sweep.permutations) == (settings_for(view, sweep.plan.entities), view.permutations)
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
