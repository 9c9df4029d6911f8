"""Making a study from texts and a model."""

import streamlit as st

from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError
from composcope.progress import Progress
from composcope.readers.assemble import Reading, assemble_texts, open_attributes
from composcope.readers.sides import attribute_side
from composcope.ui import text, upload, widgets
from composcope.ui.jobs import Task


def encode_texts() -> None:
    try:
        _start_on_request()
    except InputError as problem:
        text.error(problem)
    task: Task[Reading] | None = st.session_state.get("encoding")
    if task is not None and (reading := widgets.watch(task, key="encoding")) is not None:
        upload.offer(reading, key="use_encoded")


def _start_on_request() -> None:
    left, right = st.columns(2)
    with left:
        source, token = upload.file_input("Texts with attributes", "A table with a column of texts.", key="texts")
    model = right.text_input("Sentence-transformers model", DEFAULT_MODEL).strip()
    if source is None:
        return
    choices = upload.reading_options(token)
    contents = upload.remembered("texts_opened", (token, choices.header), lambda: open_attributes(source, choices))
    choices = upload.edit_roles([attribute_side(contents, choices)], choices, f"{token}:{choices.header}")

    def work(progress: Progress) -> Reading:
        side = attribute_side(contents, choices)
        return assemble_texts(
            side, choices, lambda texts: encode(model, texts, progress=progress).vectors, encoder=model
        )

    if st.button("Encode", icon=":material/play_arrow:"):
        if (earlier := st.session_state.get("encoding")) is not None:
            earlier.cancel()
        st.session_state["encoding"] = Task(work)
