"""The names of misses on the Failures page: the offer to make them, and one entity's sentence, bars and picture."""

from functools import partial

import streamlit as st

from composcope.encoders.spec import DEFAULT_MODEL, without_owner
from composcope.encoders.vocabulary import MAX_WORDS
from composcope.evaluation.evaluation import Evaluation
from composcope.naming import Namer, is_own_part, namer_for, obstacle, own_parts, stored_namer
from composcope.progress import Progress
from composcope.sections import explanations
from composcope.serving.cache import cached_on_fit
from composcope.serving.policy import policy
from composcope.ui.shell import controls, studies
from composcope.ui.widgets import display, text, work
from composcope.ui.widgets.forms import draft


def current_namer(result: Evaluation) -> Namer | None:
    """Return the namer that needs no model, or the one that this browser has had made."""
    if (namer := stored_namer(result.study)) is not None:
        return namer
    job = work.latest(_slot())
    if job is None or job.value is None:
        return None
    model, made = job.value
    controls.name_misses_with(studies.current_key(), model)
    return type(made)(result.study, made.vocabulary, made.encode)


def _slot() -> str:
    return f"names:{studies.current().digest[:12]}"


def _make(result: Evaluation, model: str, progress: Progress) -> tuple[str, Namer]:
    return model, namer_for(result.study, model, progress)


def offer(result: Evaluation) -> None:
    """Say what is needed to name this study's misses, with a button if this computer can do it."""
    model = result.study.provenance.get("encoder")
    if reason := obstacle(result.study):
        st.caption(text.message(reason))
        return
    if not policy().trusts_visitors:
        st.caption("In a classroom, misses are named only for studies with parts from the default model.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "The model that made these vectors, or static: and a file of word vectors"
        model = (
            model or st.text_input(label, placeholder=DEFAULT_MODEL, **draft(f"model_of_{_slot()}")) or DEFAULT_MODEL
        )
        # A saved study can name any model, so the button shows it, and a click is consent.
        cost = f"sends up to {MAX_WORDS:,} words, which may cost money, to" if model.startswith("openai:") else "uses"
        if st.button(
            f"Name the misses ({cost} {text.literal(without_owner(model))})", key="name_misses", type="primary"
        ):
            work.start(_slot(), model, partial(_make, result, model))
    if work.outcome(_slot(), model) is not None:
        st.rerun()


def show(result: Evaluation, entity: int, namer: Namer | None) -> bool:
    """Show what the model adds to an entity's parts. Return whether the parts were drawn."""
    explanation = None if namer is None else cached_on_fit(result, "explanation", lambda _, i: namer.explain(i), entity)
    if explanation is None:
        offer(result)
    else:
        with st.container(key="miss_name"):
            st.markdown(text.literal(explanation.sentence))
    parts, vectors = ([], None) if result.study.parts is None else own_parts(result.study, entity)
    if result.study.parts is None and namer is not None:
        parts, vectors = cached_on_fit(result, "parts", lambda _, i: namer.parts_of([i])[0], entity)
    if is_own_part(result.study.labels[entity], parts):
        return False
    left, right = st.columns(2)
    if parts and vectors is not None:
        with left:
            whole, name = result.study.embeddings[entity], explanation.name if explanation else ""
            picture = explanations.parts_picture(result.study.labels[entity], whole, parts, vectors, name)
            display.chart(picture, explanations.PICTURE_READING, key="parts_picture")
    if explanation is not None and len(explanation.words):
        with right if parts else left:
            display.chart(explanations.word_bars(explanation), explanations.WORDS_READING, key="word_bars")
    return bool(parts)
