"""Read a user's own triples and attributes, and let them correct how the columns are read."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from composcope.errors import InputError, pluralise
from composcope.readers.assemble import open_attributes
from composcope.readers.columns.annotated import attribute_table
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.detect import Contents
from composcope.readers.files.table import Table
from composcope.training.graphs.graph import Graph, GraphAttributes
from composcope.training.graphs.sources import Loaded, describe, guess_id, keys_of
from composcope.training.graphs.triples import Layout, graph_of, guess_layout, open_triples
from composcope.ui.internals import DeltaGenerator
from composcope.ui.shell import drafts
from composcope.ui.views.data.file_form import AUTOMATIC, MAX_LISTED_COLUMNS, edit_roles
from composcope.ui.widgets import display, forms, text

COLUMN_LABELS = ("User or head", "Rating or relation", "Item or tail")
KINDS = {"Ratings": (True, True), "Links between two kinds": (False, True), "Links within one kind": (False, False)}
KINDS_HELP = "Ratings are numbers. With ratings or two kinds, user 7 is not item 7; within one kind, they are the same."


def own_files() -> Loaded | None:
    """Draw the inputs for the files. Return the graph and its attributes, or None until they can be read."""
    left, right = st.columns(2)
    with left:
        hint = "Head, relation, tail; or user, item, rating."
        triples, token = forms.file_input("Triples or ratings", hint, key="triples")
    with right:
        hint = "With an id column. They never enter training."
        labels, labels_token = forms.file_input("Attributes", hint, key="graph_labels")
    if triples is None:
        return None
    with left:
        header = st.selectbox("First row is a header", list(AUTOMATIC), **forms.draft(f"graph_header:{token}"))
    token = f"{token}:{header}"
    table = forms.session_cached("graph_table", token, lambda: open_triples(triples, has_header=AUTOMATIC[header]))
    contents = None
    if labels is not None:
        contents = forms.session_cached("graph_contents", labels_token, lambda: open_attributes(labels, ReadOptions()))
    with left:
        layout = _choose_layout(table, keys_of(contents), token)
    graph = forms.session_cached("graph_read", (token, layout), lambda: graph_of(table, layout))
    described = None
    if contents is not None:
        with right:
            described = _choose_attributes(graph, layout, contents, labels_token)
    elif st.session_state.get("graph_labels_path", "").strip():  # a mistyped path must not train without attributes
        return None
    _report(graph, described)
    return graph, described


def _choose_layout(table: Table, described: list[str], token: str) -> Layout:
    headings = list(table.columns)[:MAX_LISTED_COLUMNS]
    samples = [" · ".join(table.columns[heading].sample(3))[:150] for heading in headings]
    display.table(pd.DataFrame({"Column": headings, "First values": samples}))
    problem = ""
    try:
        guess = forms.session_cached(
            "graph_guess", (token, *described), lambda: guess_layout(table, described=described)
        )
        defaults = list(guess.columns)
    except InputError as error:
        if len(headings) < 3:
            raise
        defaults, problem = [""] * 3, str(error)
    chosen = [
        _picker(column, label, headings, default, f"graph_end{position}:{token}")
        for position, (column, label, default) in enumerate(zip(st.columns(3), COLUMN_LABELS, defaults, strict=True))
    ]
    if not all(chosen):
        raise InputError(f"{problem} Or choose the three columns to read.")
    layout = forms.session_cached("graph_kind_guess", (token, *chosen), lambda: guess_layout(table, chosen))
    guessed_kind = next(name for name, kind in KINDS.items() if kind == (layout.is_ratings, layout.is_separate))
    kind = st.selectbox(
        "Rows are",
        list(KINDS),
        help=KINDS_HELP,
        **forms.draft_with_default(f"graph_kind:{token}:{chosen}", guessed_kind),
    )
    return Layout(*layout.columns, *KINDS[kind])


def _picker(container: DeltaGenerator, label: str, headings: list[str], guess: str | None, key: str) -> str:
    """Draw a select box that follows the guess, which may change with the file, until the user picks a column."""
    state, picked = st.session_state, f"{key}:picked"
    state[key] = state.get(picked, guess) or None
    options = list(dict.fromkeys([*headings, *filter(None, [guess])]))
    return container.selectbox(label, options, key=key, on_change=lambda: drafts.put(picked, state[key])) or ""


def _choose_attributes(graph: Graph, layout: Layout, contents: Contents, token: str) -> GraphAttributes:
    state, key = st.session_state, f"graph_id:{token}"
    guessed = forms.session_cached("graph_attribute_table", token, lambda: attribute_table(contents, ReadOptions()))
    guess = forms.session_cached("graph_id_guess", (token, graph), lambda: guess_id(guessed, graph, layout))
    chosen = _picker(st.container(), "Id column", list(guessed.table.columns)[:MAX_LISTED_COLUMNS], guess, key)
    if not chosen:
        raise InputError(f"No column of {guessed.table.name} looks like the ids of '{layout.head}'. Choose or add one.")
    token = f"graph:{token}:{chosen}:{state.get('graph_id_edits', 0)}"
    annotated = forms.session_cached("graph_roles", token, lambda: attribute_table(contents, ReadOptions(id=chosen)))
    edited = edit_roles([annotated], ReadOptions(id=chosen), token)
    if edited.id not in (None, chosen):  # move the choice to the picker, and reset the editor
        drafts.put(f"{key}:picked", edited.id)
        drafts.put("graph_id_edits", state.get("graph_id_edits", 0) + 1)
        st.rerun()
    options = replace(edited, id=chosen)
    return forms.session_cached(
        "graph_described", (token, graph, repr(options)), lambda: describe(graph, layout, contents, options)
    )


def _report(graph: Graph, described: GraphAttributes | None) -> None:
    """Say what was read."""
    entity_count = pluralise(len(graph.entities), "entity", "entities")
    if graph.users:
        entity_count = f"{pluralise(graph.users, 'user')} and {pluralise(len(graph.entities) - graph.users, 'item')}"
    size = f"Read {pluralise(len(graph.triples), 'triple' if graph.ratings is None else 'rating')} of {entity_count}."
    notes = list(graph.notes)
    if described is None:
        size += " Add attributes to test whether they emerge."
    else:
        entities = described.entities
        size += f" Found {pluralise(len(entities.attribute_names), 'attribute')} for {len(entities):,} of them."
        notes += entities.notes
    st.success(text.literal(size))
    st.caption("  \n".join(map(text.literal, notes)))
