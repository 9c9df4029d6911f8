"""Which study and settings a sweep is of, and the way to one of the sidebar's."""

from dataclasses import replace

import streamlit as st

from composcope.errors import InputError
from composcope.serving.cache import Recent
from composcope.serving.policy import policy
from composcope.serving.sweep_runs import SweepRun
from composcope.study import Entities
from composcope.sweeps import summary
from composcope.sweeps.jobs import Plan, preset_jobs, without_vectors
from composcope.sweeps.presets import PRESETS
from composcope.ui import page
from composcope.ui.views.compare import sweeps
from composcope.ui.widgets import text

USUAL = "minilm-layers"

_identities: Recent[str] = Recent(64)


def draw(view: page.View, key: str, run: SweepRun) -> None:
    sweep, study, is_own = run.sweep, view.study, key != sweeps.BUILT_IN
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
                st.button("Back to the built-in sweep", on_click=sweeps.choose, args=(sweeps.BUILT_IN,))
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
    if not shown.is_of_models and view.whole.digest == sweeps.built_in_plan().entities.digest:
        st.button(label, key="sweep_current", on_click=sweeps.choose, args=(sweeps.BUILT_IN,))
    elif view.study.texts is not None and policy().can_encode():
        st.button(label, key="sweep_current", on_click=sweeps.show, args=(plan,))
    else:
        st.caption(f"To sweep {name}, give **New sweep** its files of embeddings.", width="content")


def _offer_again(view: page.View, run: SweepRun) -> None:
    sweep = run.sweep
    is_same = (sweep.settings, sweep.permutations) == (
        sweeps.settings_for(view, sweep.plan.entities),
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
        sweeps.show(plan)
        st.rerun()
