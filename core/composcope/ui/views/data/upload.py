"""Opening users' files: what was understood, and the means to change it."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from composcope.encoders.studies import add_parts
from composcope.errors import InputError, counted
from composcope.readers.assemble import Reading, assemble, open_files, understand
from composcope.readers.columns.choices import ATTRIBUTE_ROLES, ROLES, Choices, Role
from composcope.readers.columns.join import JoinNote
from composcope.readers.columns.sides import Side, attribute_side
from composcope.readers.files.saved import is_saved, read_workspace
from composcope.readers.files.source import Source
from composcope.readers.files.word_vectors import WordVectors
from composcope.readers.templates import templates
from composcope.serving.recipes import Origin
from composcope.study.workspace import Workspace
from composcope.ui.shell import studies
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import file_input, remembered

MOST_LISTED_COLUMNS = 300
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
AUTOMATIC = {"Automatic": None, "Yes": True, "No": False}


def upload_embeddings() -> None:
    left, right = st.columns(2)
    outcome = st.container()  # above the details, so that it shows without scrolling
    try:
        with left:
            hint = ".npy, .npz, safetensors, .pt, CSV, TSV, Parquet, JSON Lines, xlsx, word2vec, GloVe or fastText."
            first, first_token = file_input(
                "Embeddings, one table with everything, or a saved study", hint, key="embeddings"
            )
        with right:
            second, second_token = file_input("Attributes", "CSV, TSV, xlsx, Parquet or JSON Lines.", key="attributes")
        if first is None:
            _offer_templates()
            return
        if is_saved(first):
            _offer_saved(remembered("saved", first_token, lambda: read_workspace(first)))
            return
        reading = _read(first, second, f"{first_token}:{second_token}")
    except InputError as problem:
        with outcome:
            text.error(problem)
            _offer_templates()
        return
    with outcome:
        if reading is None:
            st.info("These are vectors alone. Add the attributes on the right.")
        else:
            offer(*reading, key="use_upload")


def offer(reading: Reading, origin: Origin | None, *, key: str) -> None:
    study = reading.study
    size = (
        f"{counted(len(study), 'entity', 'entities')}, {counted(study.embeddings.shape[1], 'dimension')} and "
        f"{counted(len(study.attribute_names), 'attribute')}"
    )
    parts = (
        "" if study.parts is None else f" {counted(len(study.parts.vocabulary), 'part has', 'parts have')} a vector."
    )
    st.success(text.literal(f"Read {size}. {reading.method}{parts}"))
    if notes := [text.literal(note) for note in study.notes if not isinstance(note, JoinNote)]:
        st.caption("  \n".join(notes))
    if reading.left_out:
        with st.expander("Rows left out"):
            rows = [(each, reason) for reason, ids in reading.left_out.items() for each in ids[:50_000]]
            display.table(pd.DataFrame(rows, columns=["Id", "Why"]))
    st.button("Use this study", key=key, type="primary", on_click=studies.adopt, args=(study, origin))


def _offer_saved(workspace: Workspace) -> None:
    held = f"{counted(len(workspace.study), 'entity', 'entities')}, {counted(len(workspace.flags), 'flag')}"
    st.success(text.literal(f"This is the saved study {workspace.study.name}, with {held} and its settings."))
    st.button("Use this study", key="use_saved", type="primary", on_click=studies.reopen, args=(workspace,))


def reading_options(token: str) -> Choices:
    with st.expander("Reading options"), st.container(horizontal=True):
        header = st.selectbox("First row is a header", list(AUTOMATIC), key=f"header:{token}")
        long_form = st.selectbox("One row for each label", list(AUTOMATIC), key=f"long:{token}")
        pairing = st.selectbox("Pair rows", ["By id, if both have one", "By position"], key=f"pairing:{token}")
        bins = st.number_input("Bins", 2, 100, 4, key=f"bins:{token}")
    return Choices(
        header=AUTOMATIC[header], long_form=AUTOMATIC[long_form], by_position=pairing == "By position", bins=bins
    )


def choose_parts(source: Source, token: str) -> str:
    """One of PART_KINDS. A text file most likely holds plain sentences."""
    default = PART_KINDS.index(THE_WORDS) if source.name.lower().endswith(".txt") else 0
    return st.radio("Parts", PART_KINDS, default, horizontal=True, help=PARTS_HELP, key=f"parts:{token}")


def choose_part_columns(side: Side, token: str) -> list[str] | None:
    columns = side.having("category", "labels", "ignore")[:MOST_LISTED_COLUMNS]
    return (
        st.multiselect("Columns that hold the parts", columns, help=PART_COLUMNS_HELP, key=f"part_columns:{token}")
        or None
    )


def edit_roles(sides: list[Side], choices: Choices, token: str) -> Choices:
    """List each column with its role. The last side holds the attributes."""
    listed = pd.DataFrame(
        [
            (side.table.name, heading, role, " · ".join(side.table.columns[heading].sample(3))[:150])
            for side in reversed(sides)
            for heading, role in _listed(side).items()
        ],
        columns=["File", "Column", "Role", "First values"],
    )
    changed: dict[str, Any] = {}
    if len(listed):
        config = {"Role": st.column_config.SelectboxColumn("Role", options=ROLES, required=True, help=ROLE_HELP)}
        st.caption("How each column is read. Double-click a role to change it.")
        fixed = ["File", "Column", "First values"]
        edited = st.data_editor(listed, key=f"roles:{token}", hide_index=True, disabled=fixed, column_config=config)
        changed = dict(edited.loc[edited["Role"] != listed["Role"], ["Column", "Role"]].to_numpy())
    roles = sides[-1].roles | {name: role for name, role in changed.items() if name in sides[-1].roles}
    candidates = [heading for heading, role in roles.items() if role in ATTRIBUTE_ROLES]
    if 1 < len(candidates) <= 60:
        used = st.multiselect("Attribute columns", candidates, candidates, key=f"use:{token}:{candidates}")
        changed |= {heading: "ignore" for heading in candidates if heading not in used}
    named_id = next((heading for heading, role in changed.items() if role == "id"), None)
    return replace(choices, roles=changed, id=named_id)


def _listed(side: Side) -> dict[str, Role]:
    """Hundreds of dimensions would bury the other columns, so only the first and last few are listed."""
    dimensions = side.having("dimension")
    hidden = set(dimensions[3:-3]) if len(dimensions) > 12 else set()
    if hidden:
        st.caption(text.literal(f"{side.table.name} has {len(dimensions):,} dimensions; six are listed."))
    shown = [heading for heading in side.table.columns if heading not in hidden][:MOST_LISTED_COLUMNS]
    return {heading: side.roles[heading] for heading in shown}


def _read(first: Source, second: Source | None, token: str) -> tuple[Reading, Origin] | None:
    # The controls for layers and sheets come after the files are open, so their values are read from state.
    layer, sheet = (st.session_state.get(f"{name}:{token}") for name in ("layer", "sheet"))
    choices = replace(reading_options(token), layer=layer, sheet=sheet)
    opened = remembered("opened", (token, layer, sheet, choices.header), lambda: open_files(first, second, choices))
    if second is None and isinstance(opened[0], WordVectors):
        return None
    word_vectors = opened[0] if isinstance(opened[0], WordVectors) else None
    if word_vectors is not None and opened[1] is not None:
        labels = opened[1]
        side = remembered("labels", (token, repr(choices)), lambda: attribute_side(labels, choices))
        choices = replace(choices, parts=choose_part_columns(side, token))
    guessed = remembered("guessed", (token, repr(choices)), lambda: understand(*opened, choices))
    sides = [side for side in guessed if side is not None]
    with st.container(horizontal=True):
        if len(layers := sides[0].layers if len(sides[0].layers) > 1 else sides[0].table.parts) > 1:
            now = sides[0].layer if sides[0].layer in layers else "Automatic"
            st.selectbox("Layer, array or sheet", layers, None, key=f"layer:{token}", placeholder=now)
        if second is not None and len(sheets := sides[-1].table.parts) > 1:
            st.selectbox("Sheet of attributes", sheets, None, key=f"sheet:{token}", placeholder="Automatic")
    edited = edit_roles(sides, choices, f"{token}:{layer}:{sheet}:{choices.header}:{choices.parts}")
    if second is None and not sides[0].having(*ATTRIBUTE_ROLES) and not edited.roles:
        return None

    def read() -> Reading:
        reading = assemble(*(understand(*opened, edited) if edited.roles else guessed), edited)
        return add_parts(reading, edited.parts, word_vectors) if edited.parts and word_vectors else reading

    return remembered("reading", (token, repr(edited)), read), Origin.of(edited, first, second)


def _offer_templates() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Templates that open as they are:", width="content")
        for name, content in templates().items():
            st.download_button(
                name, content, name, "text/csv", type="tertiary", icon=":material/download:", on_click="ignore"
            )
