"""The form that starts a new sweep."""

import streamlit as st

from composcope.encoders.spec import DEFAULT_MODEL, IMAGE_MODEL
from composcope.errors import InputError, format_names
from composcope.readers.columns.texts import has_words
from composcope.study import Study
from composcope.sweeps.plan import Plan, file_jobs, model_jobs, preset_jobs, untrained_jobs
from composcope.sweeps.presets import PRESETS
from composcope.ui.page import View
from composcope.ui.views.compare import sweeps
from composcope.ui.widgets import text
from composcope.ui.widgets.forms import draft, draft_with_default, uploads

OWN_MODELS, OWN_FILES = "Models or checkpoints that I name", "Files of embeddings"


def form(view: View) -> None:
    if text.closed_in_class("Sweeping other models"):
        return
    titles = {title: key for key, (title, _) in PRESETS.items()}
    started = st.session_state.get("sweeps_started", 0)  # a new key closes the popover, which covers Cancel
    popover = st.popover("New sweep", icon=":material/add:", type="primary", key=f"new_sweep:{started}")
    with popover, st.container(width=460):
        if is_of_images := view.whole.is_of_images:  # the presets are models of text
            choices = [OWN_MODELS, OWN_FILES]
        else:
            choices = [*titles, OWN_MODELS, OWN_FILES] if _may_encode(view.whole) else [OWN_FILES]
        choice = st.selectbox(f"On {text.literal(view.whole.name)}, compare", choices, **draft("sweep_choice"))
        if choice == OWN_MODELS:
            hint = "NAME, NAME@REVISION or a folder, then options such as ,pooling=cls. Or static:NAME, openai:NAME."
            key, default = ("sweep_image_models", IMAGE_MODEL) if is_of_images else ("sweep_models", DEFAULT_MODEL)
            names = st.text_area("One model a line", help=hint, **draft_with_default(key, default))
            all_layers = st.toggle("Every layer", **draft("sweep_layers"))
        elif choice == OWN_FILES:
            hint = "Rows are joined by id, or else taken in the study's order. Each layer of a file is a point."
            files = uploads("Embeddings of these entities", hint, key="sweep_files", many=True)
        else:
            st.caption(text.literal(f"Downloads, unless they are cached: {', '.join(PRESETS[titles[choice]][1])}"))
        untrained = choice != OWN_FILES and st.toggle(
            "Add the untrained model as a control",
            help="The same architecture with random weights shows how additive a model is before it learns anything.",
            **draft("sweep_untrained"),
        )
        if not st.button("Start", type="primary", icon=":material/play_arrow:", key=f"start_sweep:{started}"):
            return
        try:
            if choice == OWN_MODELS:
                jobs = model_jobs([name.strip() for name in names.splitlines() if name.strip()], all_layers=all_layers)
            elif choice == OWN_FILES:
                jobs = list(file_jobs(view.whole, [source for source, _ in files]))
            else:
                jobs = preset_jobs(titles[choice])
            if not jobs:
                raise InputError("There is nothing to compare yet. Add a model or a file.")
            controls = untrained_jobs(jobs) if untrained else []
        except InputError as problem:
            text.error(problem)
            return
    title = choice if choice in titles else jobs[0].label + (f" and {len(jobs) - 1} more" if len(jobs) > 1 else "")
    title += ", trained and untrained" if controls else ""
    sweeps.show(Plan(title, view.whole, (*jobs, *controls)).for_entities(view.named_study))
    st.session_state["sweeps_started"] = started + 1
    st.rerun()


def _may_encode(study: Study) -> bool:
    """Return whether the study has anything to encode. Ids count only if the user confirms that they are words."""
    if study.texts is not None:
        return True
    st.caption("This study has no texts for a model to encode.")
    label = f"Its ids, such as {text.literal(format_names(study.ids[:2]))}, are words. Encode those."
    return has_words(study) and st.checkbox(label, **draft(f"sweep_ids:{study.digest[:12]}"))
