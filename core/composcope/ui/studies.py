"""The studies that one viewer can choose from, and which of them is current."""

from functools import lru_cache

import streamlit as st

from composcope.datasets.built_in import DESCRIPTIONS, TITLES, built_in
from composcope.datasets.known_answer import known_answer
from composcope.readers.assemble import read_study
from composcope.study import Study
from composcope.ui.launch import opening_study

MOST_OWN = 6
KNOBS = {
    "noise": ("Noise", 3.0, 0.5, "How far each entity strays from its combination. An attribute has length 1."),
    "interaction": ("Interaction", 3.0, 0.0, "The length of an extra vector for each pair of attributes."),
    "holistic": ("Holistic items", 1.0, 0.02, "The share of entities that ignore their attributes, as idioms do."),
}

_generated = lru_cache(maxsize=16)(known_answer)
_from_file = lru_cache(maxsize=1)(read_study)


def _own() -> dict[str, Study]:
    return st.session_state.setdefault("own_studies", {})


def titles() -> dict[str, str]:
    found = dict(TITLES)
    for key, study in _own().items():
        is_taken = study.name in found.values()
        found[key] = f"{study.name} ({key[4:8]})" if is_taken else study.name
    return found


def current_key() -> str:
    if st.session_state.get("study") not in titles():
        opening = opening_study() or "requests"
        choose(opening) if opening in TITLES else adopt(_from_file(opening))
    return st.session_state["study"]


def current() -> Study:
    key = current_key()
    if key == "known":
        return _generated(**{name: st.session_state.get(name, knob[2]) for name, knob in KNOBS.items()})
    return built_in(key) if key in TITLES else _own()[key]


def choose(key: str) -> None:
    st.session_state["study"] = key


def adopt(study: Study) -> None:
    """Make a study current. It lives in this viewer's state, where nobody else can see it."""
    own, key = _own(), f"own:{study.digest[:12]}"
    own.pop(key, None)
    own[key] = study
    while len(own) > MOST_OWN:
        del own[next(iter(own))]
    choose(key)


def picker() -> None:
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
            st.slider(label, 0.0, highest, step=0.01, key=name, help=meaning, persist_state="session")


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
