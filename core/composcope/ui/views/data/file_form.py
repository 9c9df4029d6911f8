"""The controls that the file forms share: how a file is read, and the offer to use the study that results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from composcope.errors import pluralise
from composcope.readers.assemble import LoadResult
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.images import has_files, likely_images
from composcope.readers.columns.join import JoinNote
from composcope.readers.columns.options import ATTRIBUTE_ROLES, ROLES, ReadOptions, Role
from composcope.readers.files.detect import Contents
from composcope.readers.files.images import ZipFolder
from composcope.readers.files.table import Table
from composcope.serving.policy import policy
from composcope.serving.recipes import Origin
from composcope.ui.internals import DeltaGenerator
from composcope.ui.shell import drafts, studies
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft, draft_with_default, uploads

MAX_LISTED_COLUMNS = 300
ROLE_HELP = (
    "flag: yes or no. category: one label a cell. labels: several a cell. number: used as it is. bins: a number cut "
    "into ranges. dimension: one coordinate of the embedding. vector: a whole vector a cell. "
    "features: a list of numbers that stand as attributes. index: a saved row number."
)
PART_COLUMNS_HELP = "Such as the two halves of a compound. Each part is given its own vector, and is an attribute."
ENCODINGS = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1256", "shift_jis", "gb18030", "big5", "euc_kr", "utf-16")
AUTOMATIC = {"Automatic": None, "Yes": True, "No": False}


@dataclass(frozen=True)
class Picker:
    """A select box for a file's layer or sheet.

    The file must be read, with the current choice, before its layers or sheets are known. So the choice and the names
    are both held in the session's state, and the box is drawn after the file is read.
    """

    label: str
    key: str

    @property
    def choice(self) -> str | None:
        return st.session_state.get(self.key)

    def set_names(self, names: Sequence[str], in_use: str | None) -> None:
        st.session_state[f"names:{self.key}"] = names, in_use

    def draw(self) -> None:
        names, in_use = st.session_state.get(f"names:{self.key}", ((), None))
        if len(names) > 1:
            st.selectbox(
                self.label, names, None, placeholder=in_use if in_use in names else "Automatic", **draft(self.key)
            )


@contextmanager
def drawn_afterwards(place: DeltaGenerator, *pickers: Picker) -> Iterator[None]:
    """Draw the pickers after the block even if it fails, so that a choice that caused the error can be undone."""
    try:
        yield
    finally:
        with place:
            for picker in pickers:
                picker.draw()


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


def choose_part_columns(annotated: AnnotatedTable, token: str) -> list[str] | None:
    columns = annotated.having("category", "labels", "ignore")[:MAX_LISTED_COLUMNS]
    return (
        st.multiselect("Columns that hold the parts", columns, help=PART_COLUMNS_HELP, **draft(f"part_columns:{token}"))
        or None
    )


def choose_images(
    contents: Contents, token: str, *, key: str, is_likely: bool = False
) -> tuple[Contents, str | None, str]:
    """If a table names image files, let the user choose their column, and upload them if they did not come with it.

    Returns the table with its images, the chosen column, and a token that changes with the uploaded images.
    """
    if not isinstance(contents, Table) or not (columns := likely_images(contents)):
        return contents, None, ""
    default = columns[0] if is_likely or has_files(contents, columns[0]) else None
    column = st.selectbox(
        "Column of images", columns, None, placeholder="None", **draft_with_default(f"images:{token}", default)
    )
    if column is None or has_files(contents, column):
        return contents, column, ""
    is_owner = policy().trusts_visitors
    given = uploads("Images", "The image files, or a zip of them.", key=key, many=is_owner, as_one=is_owner)
    folder = ZipFolder(tuple(source for source, _ in given)) if given else contents.folder
    return replace(contents, folder=folder), column, "".join(uploaded for _, uploaded in given)


def edit_roles(tables: list[AnnotatedTable], options: ReadOptions, token: str) -> ReadOptions:
    """List each column with its role, and return the options with the user's edits.

    The last table holds the attributes. A column that is chosen as the texts or images is not listed.
    """
    changed = _changed_roles(tables, options.text or options.images, token)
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
    """Draw the editor of roles, and return the roles that differ from the guess.

    Streamlit drops an editor's edits when its page is left, so they are also saved by file and column.
    """
    edits: dict[tuple[str, str], Role] = dict(st.session_state.get(f"role_edits:{token}", {}))
    rows = [
        (annotated.table.name, heading, role, " · ".join(annotated.table.columns[heading].sample(3))[:150])
        for annotated in reversed(tables)
        for heading, role in _listed(annotated).items()
        if heading != chosen_text
    ]
    if not rows:
        return {}
    listed = pd.DataFrame(
        [(file, heading, edits.get((file, heading), role), first) for file, heading, role, first in rows],
        columns=["File", "Column", "Role", "First values"],
    )
    role_names = [role for role in ROLES if role != "text" or chosen_text is None]
    st.caption("How each column is read. Double-click a role to change it.")
    edited = st.data_editor(
        listed,
        key=f"roles:{token}:{hash(tuple(rows))}",  # the editor stores edits by row position
        hide_index=True,
        disabled=["File", "Column", "First values"],
        column_config={
            "Role": st.column_config.SelectboxColumn("Role", options=role_names, required=True, help=ROLE_HELP)
        },
    )
    changed = {}
    for (file, heading, guessed, _), role in zip(rows, edited["Role"], strict=True):
        edits.pop((file, heading), None)
        if role != guessed:
            edits[file, heading] = changed[heading] = role
    drafts.put(f"role_edits:{token}", edits)
    return changed


def _listed(annotated: AnnotatedTable) -> dict[str, Role]:
    """Return the columns to list. Only the first and last few dimensions are included, so as not to bury the rest."""
    dimensions = annotated.having("dimension")
    hidden = set(dimensions[3:-3]) if len(dimensions) > 12 else set()
    if hidden:
        st.caption(text.literal(f"{annotated.table.name} has {len(dimensions):,} dimensions; six are listed."))
    shown = [heading for heading in annotated.table.columns if heading not in hidden][:MAX_LISTED_COLUMNS]
    return {heading: annotated.roles[heading] for heading in shown}


def offer_study(loaded: LoadResult, origin: Origin | None, *, key: str) -> None:
    """Say what was read and what was left out, and offer a button that makes it the current study."""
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
