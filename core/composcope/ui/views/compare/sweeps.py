"""Choosing a sweep, and keeping it running while the viewer looks elsewhere."""

from dataclasses import dataclass, replace
from functools import cache

import streamlit as st

from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError
from composcope.readers.files.source import Source
from composcope.serving.cache import Recent
from composcope.serving.policy import policy
from composcope.serving.tasks import Task
from composcope.study.settings import Settings
from composcope.sweeps.jobs import Plan, file_jobs, model_jobs, preset_jobs, requests_by_layer
from composcope.sweeps.presets import PRESETS
from composcope.sweeps.sweep import Sweep
from composcope.ui.page import View
from composcope.ui.widgets import text

OWN_MODELS, OWN_FILES = "Models or checkpoints that I name", "Files of embeddings"
MOST_SHUFFLES = 199  # for the built-in curve, which must appear at once

_built_in_plan = cache(requests_by_layer)


@dataclass(frozen=True)
class Running:
    sweep: Sweep
    task: Task[Sweep]
    is_shared: bool = False


_shared: Recent[Running] = Recent(8)


def show(plan: Plan | None) -> None:
    """Make a plan the Compare page's sweep. None goes back to the built-in one."""
    st.session_state["plan"] = plan
    if (earlier := st.session_state.pop("sweep", None)) is not None:
        earlier[1].task.cancel()


def current(view: View) -> Running:
    """The sweep under the sidebar's settings. The filter applies when the sweep is of the current study."""
    own: Plan | None = st.session_state.get("plan")
    plan = own or _built_in_plan()
    is_current = plan.entities.digest == view.whole.digest
    study = view.study if is_current else plan.entities
    settings = view.settings if is_current else replace(view.settings, blocks=None)
    permutations = view.permutations if own else min(view.permutations, MOST_SHUFFLES)

    if not policy().trusts_visitors:  # one sweep for everyone, whatever their settings
        study, settings, permutations = plan.entities, Settings(), MOST_SHUFFLES
    is_shared = own is None or not policy().trusts_visitors

    def start() -> Running:
        sweep = Sweep(plan.for_entities(study), settings, permutations)
        return Running(sweep, Task(sweep.run), is_shared)

    key = study.digest, settings, permutations
    if is_shared:
        return _shared.get(key, start)
    if st.session_state.get("sweep", (None,))[0] != key:
        show(own)
        st.session_state["sweep"] = key, start()
    return st.session_state["sweep"][1]


def chooser(view: View) -> None:
    if text.closed_in_class("Sweeping other models"):
        return
    titles = {title: key for key, (title, _) in PRESETS.items()}
    with st.popover("New sweep", icon=":material/add:", type="primary"), st.container(width=460):
        choice = st.selectbox(
            f"On {text.literal(view.whole.name)}, compare", [*titles, OWN_MODELS, OWN_FILES], key="sweep_choice"
        )
        if choice == OWN_MODELS:
            hint = (
                "NAME, NAME@REVISION or a folder, then any of ,pooling=cls and ,untrained. Or static:NAME, openai:NAME."
            )
            names = st.text_area("One model a line", f"{DEFAULT_MODEL}\n{DEFAULT_MODEL},untrained", help=hint)
            all_layers = st.toggle("Every layer")
        elif choice == OWN_FILES:
            hint = "Rows are joined by id, or else taken in the study's order. Each layer of a file is a point."
            uploads = st.file_uploader(
                "Embeddings of these entities", accept_multiple_files=True, help=hint, key="sweep_files"
            )
        else:
            st.caption(text.literal(f"Downloads, unless they are cached: {', '.join(PRESETS[titles[choice]][1])}"))
        with st.container(horizontal=True):
            is_started = st.button("Start", type="primary", icon=":material/play_arrow:", key="start_sweep")
            if st.session_state.get("plan") is not None:
                st.button("Back to the built-in sweep", on_click=show, args=(None,))
        if not is_started:
            return
        try:
            if choice == OWN_MODELS:
                jobs = model_jobs([name.strip() for name in names.splitlines() if name.strip()], all_layers=all_layers)
            elif choice == OWN_FILES:
                jobs = list(file_jobs(view.whole, [Source(each.name, each.getvalue()) for each in uploads]))
            else:
                jobs = preset_jobs(titles[choice])
            if not jobs:
                raise InputError("There is nothing to compare yet. Add a model or a file.")
        except InputError as problem:
            text.error(problem)
            return
        show(Plan(choice, view.whole, tuple(jobs)))
        st.rerun()
