"""The studies that one viewer can choose from, and which of them is current."""

from functools import lru_cache
from typing import Any

import streamlit as st

from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from composcope.datasets.titles import DESCRIPTIONS, TITLES
from composcope.serving.launch import opening_file, opening_study
from composcope.serving.policy import policy
from composcope.serving.recipes import Origin
from composcope.study import Study
from composcope.study.workspace import Workspace
from composcope.ui.shell import controls
from composcope.ui.widgets import forms

KNOBS = {
    "noise": ("Noise", 3.0, 0.5, "How far each entity strays from its combination. An attribute has length 1."),
    "interaction": ("Interaction", 3.0, 0.0, "The length of an extra vector for each pair of attributes."),
    "holistic": ("Holistic items", 1.0, 0.02, "The share of entities that ignore their attributes, as idioms do."),
}
OPEN = "open"  # the parameter by which a link between pages changes the study

_generated = lru_cache(maxsize=64)(known_answer)


def _own() -> dict[str, Study]:
    return st.session_state.setdefault("own_studies", {})


def titles() -> dict[str, str]:
    found = dict(TITLES)
    for key, study in _own().items():
        source = study.provenance.get("encoder") or study.provenance.get("embeddings") or key[4:8]
        choices = study.name, f"{study.name} ({source.rpartition('/')[2]})", f"{study.name} ({key[4:8]})"
        found[key] = next((title for title in choices if title not in found.values()), key)
    return found


def current_key() -> str:
    if st.session_state.get("study") not in titles():
        opening = opening_study() or "requests"
        if opening in TITLES:
            choose(opening)
        else:
            reopen(opening_file(opening))
    return st.session_state["study"]


def current() -> Study:
    key = current_key()
    if key == "known":
        return _generated(**knob_values())
    return built_in(key) if key in TITLES else _own()[key]


def knob_values() -> dict[str, Any]:
    return {name: st.session_state.get(name, knob[2]) for name, knob in KNOBS.items()}


def is_public(key: str) -> bool:
    return key.startswith("pub:")


def choose(key: str) -> None:
    st.session_state["study"] = key


def adopt(study: Study, origin: Origin | None = None, *, is_public: bool = False) -> None:
    """Make a study current. It lives in this viewer's state, where nobody else can see it."""
    own, key = _own(), f"{'pub' if is_public else 'own'}:{study.digest[:12]}"
    own.pop(key, None)
    own[key], st.session_state[f"origin:{key}"] = study, origin
    while len(own) > policy().most_studies:
        del own[next(iter(own))]
    choose(key)


def reopen(workspace: Workspace) -> None:
    """Make a saved study current, with its settings, flags and found attributes."""
    adopt(workspace.study)
    controls.restore(st.session_state["study"], workspace)


def picker() -> None:
    if (asked := st.query_params.get(OPEN)) in TITLES:  # it is gone once the page has written its own link
        choose(asked)
    # The widget has its own key, so that any page may change the study after the sidebar is drawn.
    st.session_state["study_picker"] = current_key()
    names = titles()
    st.selectbox(
        "Study",
        list(names),
        format_func=names.__getitem__,
        key="study_picker",
        on_change=lambda: choose(st.session_state["study_picker"]),
    )
    if current_key() == "known":
        for name, (label, highest, default, meaning) in KNOBS.items():
            st.session_state.setdefault(name, default)
            st.slider(label, 0.0, highest, step=0.01, help=meaning, **forms.kept(name))


def buttons(place: str) -> None:
    """The built-in studies as cards."""
    for column, (key, title) in zip(st.columns(len(TITLES)), TITLES.items(), strict=True):
        with column.container(border=True, height="stretch"):
            is_current = key == current_key()
            st.button(
                title,
                key=f"{place}_{key}",
                type="primary" if is_current else "secondary",
                icon=":material/check:" if is_current else None,
                width="stretch",
                on_click=choose,
                args=(key,),
            )
            st.caption(DESCRIPTIONS[key])
