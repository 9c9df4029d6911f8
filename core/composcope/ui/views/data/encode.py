"""Making a study from texts and a model."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from composcope.analysis.arrays import Array
from composcope.encoders.encode import Encoded, encode
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.errors import InputError
from composcope.progress import Progress
from composcope.readers.assemble import Reading, assemble_texts, open_attributes
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.sides import Side, attribute_side
from composcope.serving.tasks import Task
from composcope.ui.views.data import upload
from composcope.ui.widgets import display, text

POOLING_NAMES = {"auto": "The model's own, or mean", "mean": "Mean", "cls": "First token (CLS)", "last": "Last token"}
MODEL_HELP = (
    "Any sentence-transformers or Hugging Face model, by name or folder. For word vectors, write `static:` and a "
    "file or one of gensim's names. `openai:MODEL` sends the texts to a hosted service, with the key in "
    "`OPENAI_API_KEY`."
)


def encode_texts() -> None:
    if text.closed_in_class("Encoding a table of texts"):
        return
    inputs, outcome = st.container(), st.container()
    try:
        _start_on_request(inputs)
    except InputError as problem:
        with outcome:
            text.error(problem)
    task: Task[Reading] | None = st.session_state.get("encoding")
    with outcome:
        if task is not None and (reading := display.watch(task, key="encoding")) is not None:
            upload.offer(reading, key="use_encoded")


def _start_on_request(inputs: DeltaGenerator) -> None:
    left, right = inputs.columns(2)
    with left:
        source, token = upload.file_input("Texts with attributes", "A table with a column of texts.", key="texts")
    with right:
        encoder = _choose_encoder()
    if source is None:
        return
    is_started = left.button("Encode", icon=":material/play_arrow:", type="primary")
    choices = upload.reading_options(token)
    contents = upload.remembered("texts_opened", (token, choices.header), lambda: open_attributes(source, choices))
    choices = upload.edit_roles([attribute_side(contents, choices)], choices, f"{token}:{choices.header}")
    if is_started:
        if (earlier := st.session_state.get("encoding")) is not None:
            earlier.cancel()
        side = attribute_side(contents, choices)
        st.session_state["encoding"] = Task(lambda progress: _encoded_study(side, choices, encoder, progress))


def _choose_encoder() -> Encoder:
    name = st.text_input("Model", DEFAULT_MODEL, help=MODEL_HELP, key="encoder_model")
    is_fixed = name.strip().startswith(("static:", "openai:"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        revision = st.text_input("Revision", placeholder="main", disabled=is_fixed, key="encoder_revision").strip()
        pooling = st.selectbox(
            "Pooling", list(POOLING_NAMES), format_func=POOLING_NAMES.__getitem__, disabled=is_fixed, key="pooling"
        )
    untrained = st.checkbox(
        "Untrained", help="The same architecture with random weights, as a control.", disabled=is_fixed, key="untrained"
    )
    typed = Encoder.parse(name)
    if is_fixed:
        return typed
    return replace(
        typed,
        revision=revision or typed.revision,
        pooling=typed.pooling if pooling == "auto" else pooling,
        untrained=untrained or typed.untrained,
    )


def _encoded_study(side: Side, choices: Choices, encoder: Encoder, progress: Progress) -> Reading:
    made: list[Encoded] = []

    def vectors(texts: Sequence[str]) -> Array:
        made.append(encode(encoder, texts, progress=progress))
        return made[0].vectors

    reading = assemble_texts(side, choices, vectors, encoder=str(encoder))
    study, joined, missing = reading.study, reading.joined, made[0].missing
    notes = [*study.notes, *made[0].notes]
    if missing.any():
        joined = replace(joined, left_out={f"with no vector in {encoder.label}": list(study.ids[missing])})
        study = study.select(rows=~missing)
        notes.append("Entities with no vector are left out.")
    return Reading(study.replace(notes=notes), joined)
