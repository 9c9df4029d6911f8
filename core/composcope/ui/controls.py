"""The sidebar's settings. Every page draws them, so they stay put from page to page."""

from typing import Any

import streamlit as st

from composcope.filters import Filter
from composcope.settings import DEFAULT_PERMUTATIONS, Settings
from composcope.study import Study
from composcope.ui.marks import marks_of

SHUFFLE_COUNTS = (19, 99, 199, 499, 999, 1999, 4999, 9999)
REDUCTIONS = {"pca": "PCA", "random": "Random projection", "none": "No reduction"}
DEFAULTS: dict[str, Any] = {
    "group": True,
    "centre": False,
    "unit_length": False,
    "k": 5,
    "permutations": DEFAULT_PERMUTATIONS,
    "seed": 0,
    "reduction": "pca",
}


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget whose value outlives its page."""
    if key in st.session_state:
        # A restored value is sent only once, and a widget that mounts later would report its default instead.
        st.session_state[key] = st.session_state[key]
    return {"key": key, "persist_state": "session"}


def filter_controls(study: Study, scope: str) -> Filter:
    """`scope` keeps each study's filter apart, since another study has other attributes."""
    with st.expander("Attributes and rows", icon=":material/filter_list:", key="filter_panel"):
        mode = st.radio(
            "Attributes in use", ["All but these", "Only these"], horizontal=True, **kept(f"attribute_mode:{scope}")
        )
        names = st.multiselect(
            "Attributes",
            study.attribute_names,
            placeholder=f"All {len(study.attribute_names):,} in use",
            label_visibility="collapsed",
            **kept(f"attributes:{scope}"),
        )
        column, values = None, []
        if study.columns:
            column = st.selectbox("Keep rows by", list(study.columns), **kept(f"column:{scope}"))
            values = st.multiselect(
                "Values to keep",
                sorted(set(study.columns[column])),
                placeholder="Any value",
                label_visibility="collapsed",
                **kept(f"values:{scope}:{column}"),
            )
        containing = st.text_input("Keep rows that contain", placeholder="Any text", **kept(f"containing:{scope}"))
    return Filter(
        attributes=tuple(names),
        keep_attributes=mode == "Only these",
        column=column if values else None,
        values=tuple(values),
        containing=containing.strip(),
        found=tuple(marks_of(scope).found),
    )


def setting_controls(study: Study, scope: str) -> tuple[Settings, int]:
    for key, value in DEFAULTS.items():
        st.session_state.setdefault(key, value)
    with st.expander("Settings", icon=":material/tune:", key="settings_panel"):
        st.toggle(
            "Group by combination",
            help="Average the entities that share all attributes, so that each prediction is of an unseen combination.",
            **kept("group"),
        )
        st.toggle("Centre", help="Subtract the mean embedding.", **kept("centre"))
        st.toggle("Unit length", help="Scale each embedding to length 1, after any centring.", **kept("unit_length"))
        blocks = st.selectbox(
            "Shuffle within",
            list(study.columns),
            None,
            placeholder="No blocks",
            help="A harder test. Shuffling within topics shows what is left once the topic is known.",
            **kept(f"blocks:{scope}"),
        )
        st.select_slider("Shuffles", SHUFFLE_COUNTS, **kept("permutations"))
        left, right = st.columns(2)
        left.number_input("k", 1, 1000, help="A hit has the true vector among the k nearest.", **kept("k"))
        right.number_input("Seed", 0, 2**31 - 1, **kept("seed"))
        st.selectbox(
            "Wide embeddings",
            list(REDUCTIONS),
            format_func=REDUCTIONS.__getitem__,
            help="How the CCA narrows embeddings that have more than a quarter as many dimensions as entities.",
            **kept("reduction"),
        )
    chosen = {key: st.session_state[key] for key in DEFAULTS}
    permutations = chosen.pop("permutations")
    return Settings(**chosen, blocks=blocks), permutations
