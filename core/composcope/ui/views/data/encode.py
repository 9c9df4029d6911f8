"""Making a study from texts and a model."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.encoders.studies import encode_table
from composcope.errors import InputError
from composcope.readers.assemble import Reading, open_attributes
from composcope.readers.columns.sides import attribute_side
from composcope.serving.recipes import Origin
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
    task: Task[tuple[Reading, Origin]] | None = st.session_state.get("encoding")
    with outcome:
        if task is not None and (reading := display.watch(task, key="encoding")) is not None:
            upload.offer(*reading, key="use_encoded")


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
        choices = replace(choices, encoder=str(encoder))
        side, origin = attribute_side(contents, choices), Origin.of(choices, source)
        st.session_state["encoding"] = Task(lambda progress: (encode_table(side, choices, progress), origin))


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
