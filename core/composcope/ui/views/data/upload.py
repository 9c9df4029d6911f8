"""The form that reads a study from files of embeddings and attributes, or from a saved study."""

from dataclasses import replace

import streamlit as st

from composcope.api.loading import ParsedFiles, load_study, open_workspace
from composcope.errors import InputError, pluralise
from composcope.readers.assemble import LoadResult, infer_column_roles, open_files
from composcope.readers.columns.annotated import attribute_table
from composcope.readers.columns.options import ATTRIBUTE_ROLES
from composcope.readers.files.saved import is_saved
from composcope.readers.files.source import Source
from composcope.readers.files.word_vectors import WordVectors
from composcope.readers.templates import templates
from composcope.serving.recipes import Origin
from composcope.study.workspace import Workspace
from composcope.ui.shell import studies
from composcope.ui.views.data import file_form
from composcope.ui.widgets import text
from composcope.ui.widgets.forms import file_input, session_cached


def upload_embeddings() -> None:
    left, right = st.columns(2)
    outcome = st.container()  # above the details, so that it shows without scrolling
    try:
        with left:
            hint = (
                ".npy, .npz, safetensors, .pt, CSV, TSV, Parquet, Arrow, JSON, xlsx, .mat, word2vec, GloVe or fastText."
            )
            first, first_token = file_input(
                "Embeddings, one table with everything, or a saved study", hint, key="embeddings"
            )
        with right:
            second, second_token = file_input(
                "Attributes",
                "CSV, TSV, xlsx, Parquet, Arrow or JSON; or a zip of a table and the images that it names.",
                key="attributes",
            )
        if first is None or (second is None and second_token):  # `file_input` has reported a mistyped path
            _offer_templates()
            return
        if is_saved(first):
            _offer_saved(session_cached("saved", first_token, lambda: open_workspace(first)))
            return
        loaded = _read(first, second, first_token, second_token)
    except InputError as problem:
        with outcome:
            text.error(problem)
            _offer_templates()
        return
    with outcome:
        if loaded is None:
            st.info("These are vectors alone. Add a file under Attributes.")
        else:
            file_form.offer_study(*loaded, key="use_upload")


def _read(
    first: Source, second: Source | None, first_token: str, second_token: str
) -> tuple[LoadResult, Origin] | None:
    """Draw the controls for reading the files, and load the study. Returns None if there are only vectors so far."""
    token, options_token = f"{first_token}:{second_token}", f"upload:{second_token or first_token}"
    layer = file_form.Picker("Layer, array or sheet", f"layer:{first_token}")
    sheet = file_form.Picker("Sheet of attributes", f"sheet:{second_token}")
    options = replace(file_form.reading_options(options_token), layer=layer.choice, sheet=sheet.choice)
    with file_form.drawn_afterwards(st.container(horizontal=True), layer, sheet):
        parse_key = token, options.layer, options.sheet, options.header, options.encoding
        embeddings, attributes = session_cached("opened", parse_key, lambda: open_files(first, second, options))
        table, column, uploaded = file_form.choose_images(
            embeddings if attributes is None else attributes, options_token, key="shown_images"
        )
        embeddings, attributes = (table, None) if attributes is None else (embeddings, table)
        options, token = replace(options, images=column), token + uploaded
        if isinstance(embeddings, WordVectors):
            if second is None:
                return None
            if attributes is not None:
                labels = session_cached("labels", (token, repr(options)), lambda: attribute_table(attributes, options))
                options = replace(options, parts=file_form.choose_part_columns(labels, token))
        guessed = session_cached(
            "guessed", (token, repr(options)), lambda: infer_column_roles(embeddings, attributes, options)
        )
        tables = [each for each in guessed if each is not None]
        vectors, attribute_file = tables[0], tables[-1].table
        if len(vectors.layers) > 1:
            layer.set_names(vectors.layers, vectors.layer)
        else:
            layer.set_names(vectors.table.sheets, vectors.table.sheet)
        if second is not None:
            sheet.set_names(attribute_file.sheets, attribute_file.sheet)
    edited = file_form.edit_roles(tables, options, f"{options_token}:{attribute_file.sheet}")
    if second is None and vectors.has_vectors and not vectors.having(*ATTRIBUTE_ROLES) and not edited.roles:
        return None
    files = ParsedFiles(embeddings, attributes, None if edited.roles else guessed)
    loaded = session_cached("uploaded_study", (token, repr(edited)), lambda: load_study(files, None, edited))
    return loaded, Origin.of(edited, first, second)


def _offer_saved(workspace: Workspace) -> None:
    contents = f"{pluralise(len(workspace.study), 'entity', 'entities')}, {pluralise(len(workspace.flags), 'flag')}"
    st.success(text.literal(f"This is the saved study {workspace.study.name}, with {contents} and its settings."))
    st.button("Use this study", key="use_saved", type="primary", on_click=studies.reopen, args=(workspace,))


def _offer_templates() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Templates that open as they are:", width="content")
        for name, content in templates().items():
            st.download_button(
                name, content, name, "text/csv", type="tertiary", icon=":material/download:", on_click="ignore"
            )
