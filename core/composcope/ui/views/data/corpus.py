"""What to take from a corpus, and which word to encode inside a sentence."""

from dataclasses import replace

import streamlit as st

from composcope.errors import counted
from composcope.readers.columns.choices import ATTRIBUTE_ROLES, Choices
from composcope.readers.columns.narrowing import wanted_rows
from composcope.readers.columns.sides import Side
from composcope.readers.columns.texts import contexts_of, possible_texts
from composcope.study.entities import are_labels
from composcope.study.marked import MARKED_COLUMNS
from composcope.ui.widgets import forms, text

TARGET_HELP = "Encode this column's word inside each text, as the mean of its tokens there."


def choose(side: Side, choices: Choices, token: str) -> Choices:
    table, summary = side.table, st.empty()
    columns = [each for each in side.having(*ATTRIBUTE_ROLES, "ignore") if each not in MARKED_COLUMNS]
    use = st.multiselect("Attributes", columns, side.having(*ATTRIBUTE_ROLES), **forms.kept(f"corpus_use:{token}"))
    if "lemma" in columns and "lemma" not in use:
        st.caption("Without `lemma`, most of a word's vector stays unexplained. Keep fewer rows, and add it.")
    labels = [
        each
        for each in columns
        if side.roles[each] != "labels" and are_labels(len(table.columns[each].distinct[0]), len(table))
    ]
    where = None
    with st.container(horizontal=True):
        column = st.selectbox("Keep rows by", labels, None, placeholder="Keep all", **forms.kept(f"corpus_by:{token}"))
        if column is not None:
            known = sorted(filter(None, table.columns[column].distinct[0]))
            values = st.multiselect("With the values", known, **forms.kept(f"corpus_values:{token}:{column}"))
            where = {column: values} if values else None
    choices = replace(choices, use=use, where=where)
    rows = len(wanted_rows(table, choices)[0])
    what = counted(rows, "text") if contexts_of(side) is None else f"{counted(rows, 'word')}, each inside its sentence,"
    summary.caption(text.literal(f"Read as {table.corpus}. {what} will be encoded."))
    return choices


def choose_target(side: Side, texts: str, token: str) -> str | None:
    columns = [each for each in possible_texts(side) if each != texts]
    if not columns:
        return None
    key = f"target:{token}:{texts}"
    return st.selectbox("Target word", columns, None, placeholder="None", help=TARGET_HELP, **forms.kept(key))
