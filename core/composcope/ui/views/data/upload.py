"""Opening users' files: what was understood, and the means to change it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import streamlit as st

from composcope.encoders.studies import add_parts
from composcope.errors import InputError, pluralise
from composcope.readers.assemble import LoadResult, assemble, infer_column_roles, open_files
from composcope.readers.columns.annotated import AnnotatedTable, attribute_table
from composcope.readers.columns.join import JoinNote
from composcope.readers.columns.options import ATTRIBUTE_ROLES, ROLES, ReadOptions, Role
from composcope.readers.files.saved import is_saved, read_workspace
from composcope.readers.files.source import Source
from composcope.readers.files.word_vectors import WordVectors
from composcope.readers.templates import templates
from composcope.serving.recipes import Origin
from composcope.study.workspace import Workspace
from composcope.ui.shell import drafts, studies
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft, file_input, session_cached

MAX_LISTED_COLUMNS = 300
ROLE_HELP = (
    "flag: yes or no. category: one label a cell. labels: several a cell. number: used as it is. bins: a number cut "
    "into ranges. dimension: one coordinate of the embedding. vector: a whole vector a cell. "
    "features: a list of numbers that stand as attributes. index: a saved row number."
)
NO_PARTS, THE_WORDS, COLUMNS = PART_KINDS = ("None", "The words", "Columns")
PARTS_HELP = (
    "Each part gets a vector of its own, so that ways of combining them can be compared. With the words, the file "
    "may be plain sentences, one to a line."
)
PART_COLUMNS_HELP = "Such as the two halves of a compound. Each part is given its own vector, and is an attribute."
ENCODINGS = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1256", "shift_jis", "gb18030", "big5", "euc_kr", "utf-16")
AUTOMATIC = {"Automatic": None, "Yes": True, "No": False}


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
            second, second_token = file_input("Attributes", "CSV, TSV, xlsx, Parquet, Arrow or JSON.", key="attributes")
        if first is None or (second is None and second_token):  # a mistyped path has its error already
            _offer_templates()
            return
        if is_saved(first):
            _offer_saved(session_cached("saved", first_token, lambda: read_workspace(first)))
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
            offer(*loaded, key="use_upload")


def offer(loaded: LoadResult, origin: Origin | None, *, key: str) -> None:
    study = loaded.study
    size = (
        f"{pluralise(len(study), 'entity', 'entities')}, {pluralise(study.embeddings.shape[1], 'dimension')} and "
        f"{pluralise(len(study.attribute_names), 'attribute')}"
    )
    parts = (
        "" if study.parts is None else f" {pluralise(len(study.parts.vocabulary), 'part has', 'parts have')} a vector."
    )
    st.success(text.literal(f"Read {size}. {loaded.method}{parts}"))
    if notes := [text.message(note) for note in study.notes if not isinstance(note, JoinNote)]:
        st.caption("  \n".join(notes))
    if loaded.left_out:
        with st.expander("Rows left out"):
            rows = [(each, reason) for reason, ids in loaded.left_out.items() for each in ids[:50_000]]
            display.table(pd.DataFrame(rows, columns=["Id", "Why"]))
    st.button("Use this study", key=key, type="primary", on_click=studies.adopt, args=(study, origin))


def _offer_saved(workspace: Workspace) -> None:
    held = f"{pluralise(len(workspace.study), 'entity', 'entities')}, {pluralise(len(workspace.flags), 'flag')}"
    st.success(text.literal(f"This is the saved study {workspace.study.name}, with {held} and its settings."))
    st.button("Use this study", key="use_saved", type="primary", on_click=studies.reopen, args=(workspace,))


def reading_options(token: str) -> ReadOptions:
    with st.expander("Reading options"), st.container(horizontal=True):
        header = st.selectbox("First row is a header", list(AUTOMATIC), **draft(f"header:{token}"))
        long_form = st.selectbox("One row for each label", list(AUTOMATIC), **draft(f"long:{token}"))
        pairing = st.selectbox("Pair rows", ["By id, if both have one", "By position"], **draft(f"pairing:{token}"))
        bins = st.number_input("Bins", 2, 100, 4, **draft(f"bins:{token}"))
        encoding = st.selectbox(
            "Encoding, if not UTF-8",
            ENCODINGS,
            None,
            placeholder="Automatic",
            accept_new_options=True,
            **draft(f"encoding:{token}"),
        )
    return ReadOptions(
        header=AUTOMATIC[header],
        long_form=AUTOMATIC[long_form],
        by_position=pairing == "By position",
        bins=bins,
        encoding=encoding,
    )


def choose_parts(source: Source, token: str) -> str:
    """One of PART_KINDS. A text file most likely holds plain sentences."""
    default = PART_KINDS.index(THE_WORDS) if source.name.lower().endswith(".txt") else 0
    return st.radio("Parts", PART_KINDS, default, horizontal=True, help=PARTS_HELP, **draft(f"parts:{token}"))


def choose_part_columns(annotated: AnnotatedTable, token: str) -> list[str] | None:
    columns = annotated.having("category", "labels", "ignore")[:MAX_LISTED_COLUMNS]
    return (
        st.multiselect("Columns that hold the parts", columns, help=PART_COLUMNS_HELP, **draft(f"part_columns:{token}"))
        or None
    )


def choose_among(label: str, names: Sequence[str], now: str | None, *, key: str) -> None:
    """A layer or a sheet. The file is read before its names are known, so the choice is taken from state."""
    if len(names) > 1:
        st.selectbox(label, names, None, placeholder=now if now in names else "Automatic", **draft(key))


def edit_roles(tables: list[AnnotatedTable], options: ReadOptions, token: str) -> ReadOptions:
    """List each column with its role. The last annotated holds the attributes. A chosen text column is not listed."""
    changed = _changed_roles(tables, options.text, token)
    roles = tables[-1].roles | {name: role for name, role in changed.items() if name in tables[-1].roles}
    candidates = [heading for heading, role in roles.items() if role in ATTRIBUTE_ROLES]
    if 1 < len(candidates) <= 60:
        unused: set[str] = st.session_state.get(f"unused:{token}", set())
        default = [heading for heading in candidates if heading not in unused]
        used = st.multiselect("Attribute columns", candidates, default, key=f"use:{token}:{candidates}")
        drafts.put(f"unused:{token}", (unused | set(candidates)) - set(used))
        changed |= {heading: "ignore" for heading in candidates if heading not in used}
    named_id = next((heading for heading, role in changed.items() if role == "id"), options.id)
    return replace(options, roles=changed, id=named_id)


def _changed_roles(tables: list[AnnotatedTable], chosen_text: str | None, token: str) -> dict[str, Role]:
    """An editor forgets its edits with its page, so they are held here, by file and column."""
    held: dict[tuple[str, str], Role] = dict(st.session_state.get(f"role_edits:{token}", {}))
    rows = [
        (annotated.table.name, heading, role, " · ".join(annotated.table.columns[heading].sample(3))[:150])
        for annotated in reversed(tables)
        for heading, role in _listed(annotated).items()
        if heading != chosen_text
    ]
    if not rows:
        return {}
    listed = pd.DataFrame(
        [(file, heading, held.get((file, heading), role), first) for file, heading, role, first in rows],
        columns=["File", "Column", "Role", "First values"],
    )
    role_names = [role for role in ROLES if role != "text" or chosen_text is None]
    st.caption("How each column is read. Double-click a role to change it.")
    edited = st.data_editor(
        listed,
        key=f"roles:{token}:{hash(tuple(rows))}",  # its edits go by position
        hide_index=True,
        disabled=["File", "Column", "First values"],
        column_config={
            "Role": st.column_config.SelectboxColumn("Role", options=role_names, required=True, help=ROLE_HELP)
        },
    )
    changed = {}
    for (file, heading, guessed, _), role in zip(rows, edited["Role"], strict=True):
        held.pop((file, heading), None)
        if role != guessed:
            held[file, heading] = changed[heading] = role
    drafts.put(f"role_edits:{token}", held)
    return changed


def _listed(annotated: AnnotatedTable) -> dict[str, Role]:
    """Hundreds of dimensions would bury the other columns, so only the first and last few are listed."""
    dimensions = annotated.having("dimension")
    hidden = set(dimensions[3:-3]) if len(dimensions) > 12 else set()
    if hidden:
        st.caption(text.literal(f"{annotated.table.name} has {len(dimensions):,} dimensions; six are listed."))
    shown = [heading for heading in annotated.table.columns if heading not in hidden][:MAX_LISTED_COLUMNS]
    return {heading: annotated.roles[heading] for heading in shown}


def _read(
    first: Source, second: Source | None, first_token: str, second_token: str
) -> tuple[LoadResult, Origin] | None:
    state, token = st.session_state, f"{first_token}:{second_token}"
    layer, sheet = state.get(f"layer:{first_token}"), state.get(f"sheet:{second_token}")
    options = replace(reading_options("upload:" + (second_token or first_token)), layer=layer, sheet=sheet)
    pickers = st.container(horizontal=True)
    try:
        opening = token, layer, sheet, options.header, options.encoding
        opened = session_cached("opened", opening, lambda: open_files(first, second, options))
        if second is None and isinstance(opened[0], WordVectors):
            return None
        word_vectors = opened[0] if isinstance(opened[0], WordVectors) else None
        if word_vectors is not None and opened[1] is not None:
            labels = opened[1]
            annotated = session_cached("labels", (token, repr(options)), lambda: attribute_table(labels, options))
            options = replace(options, parts=choose_part_columns(annotated, token))
        guessed = session_cached("guessed", (token, repr(options)), lambda: infer_column_roles(*opened, options))
        tables = [annotated for annotated in guessed if annotated is not None]
        vectors, attributes = tables[0], tables[-1].table
        has_layers = len(vectors.layers) > 1
        state[f"layers:{first_token}"] = (
            (vectors.layers, vectors.layer) if has_layers else (vectors.table.sheets, vectors.table.sheet)
        )
        if second is not None:
            state[f"sheets:{second_token}"] = attributes.sheets, attributes.sheet
    finally:  # a choice that fails must leave the means to undo it
        with pickers:
            choose_among(
                "Layer, array or sheet", *state.get(f"layers:{first_token}", ((), None)), key=f"layer:{first_token}"
            )
            choose_among(
                "Sheet of attributes", *state.get(f"sheets:{second_token}", ((), None)), key=f"sheet:{second_token}"
            )
    edited = edit_roles(tables, options, f"upload:{second_token or first_token}:{attributes.sheet}")
    if second is None and vectors.has_vectors and not vectors.having(*ATTRIBUTE_ROLES) and not edited.roles:
        return None

    def read() -> LoadResult:
        loaded = assemble(*(infer_column_roles(*opened, edited) if edited.roles else guessed), edited)
        return add_parts(loaded, edited.parts, word_vectors) if edited.parts and word_vectors else loaded

    return session_cached("reading", (token, repr(edited)), read), Origin.of(edited, first, second)


def _offer_templates() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Templates that open as they are:", width="content")
        for name, content in templates().items():
            st.download_button(
                name, content, name, "text/csv", type="tertiary", icon=":material/download:", on_click="ignore"
            )
