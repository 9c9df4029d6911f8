"""Making a study from texts and a model."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from composcope.analysis.parts import WORDS
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.encoders.studies import encode_table
from composcope.errors import InputError
from composcope.readers.assemble import Reading, open_attributes
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.parts import with_places
from composcope.readers.columns.sides import attribute_side
from composcope.readers.files.detect import Contents
from composcope.readers.files.lines import TEXT, lines_table
from composcope.readers.files.source import Source
from composcope.serving.recipes import Origin
from composcope.serving.tasks import Task
from composcope.ui.views.data import upload
from composcope.ui.widgets import display, forms, text

POOLING_NAMES = {"auto": "The model's own, or mean", "mean": "Mean", "cls": "First token (CLS)", "last": "Last token"}
PASTE_HELP = "The parts are the words. If every line has two words, or every line three, each place is a slot."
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
    task: Task[tuple[Reading, Origin | None]] | None = st.session_state.get("encoding")
    with outcome:
        if task is not None and (reading := display.watch(task, key="encoding")) is not None:
            upload.offer(*reading, key="use_encoded")


def _start_on_request(inputs: DeltaGenerator) -> None:
    left, right = inputs.columns(2)
    with left:
        hint = "A table with a column of texts, or plain sentences, one to a line."
        source, token = forms.file_input("Texts", hint, key="texts")
        pasted = st.text_area(
            "Or paste phrases or sentences, one to a line",
            placeholder="red car\nred tape\nblack car\nblack sheep",
            help=PASTE_HELP,
            disabled=source is not None,
            key="pasted_texts",
        )
    with right:
        encoder = _choose_encoder()
        kind = upload.NO_PARTS if source is None else upload.choose_parts(source, token)
        below_parts = st.container()
        is_started = st.button("Encode", icon=":material/play_arrow:", type="primary", key="encode")
    if source is not None:
        contents, choices = _read_file(source, token, kind, below_parts)
    elif is_started:
        contents, choices = _read_pasted(pasted)
    if not is_started:
        return
    if kind == upload.COLUMNS and choices.parts is None:
        raise InputError("No column of parts is chosen. Choose one or more, or set Parts to None.")
    if (earlier := st.session_state.get("encoding")) is not None:
        earlier.cancel()
    choices = replace(choices, encoder=str(encoder))
    side, origin = attribute_side(contents, choices), None if source is None else Origin.of(choices, source)
    st.session_state["encoding"] = Task(lambda progress: (encode_table(side, choices, progress), origin))


def _read_file(source: Source, token: str, kind: str, below_parts: DeltaGenerator) -> tuple[Contents, Choices]:
    choices = replace(upload.reading_options(token), parts=WORDS if kind == upload.THE_WORDS else None)
    key = token, choices.header, choices.parts
    contents = forms.remembered("texts_opened", key, lambda: open_attributes(source, choices))
    if kind == upload.COLUMNS:
        with below_parts:
            choices = replace(choices, parts=upload.choose_part_columns(attribute_side(contents, choices), token))
    sides = [attribute_side(contents, choices)]
    return contents, upload.edit_roles(sides, choices, f"{token}:{choices.header}:{choices.parts}")


def _read_pasted(pasted: str) -> tuple[Contents, Choices]:
    if not pasted.strip():
        raise InputError("There is nothing to encode yet. Give a file, or paste some phrases.")
    table, parts = with_places(lines_table("Pasted texts", pasted))
    return table, Choices(text=TEXT, parts=parts)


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
