"""Read the view from the URL, and write it back. The URL never holds uploaded data or a path."""

import math
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st

from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.datasets.public import is_at_hand
from composcope.datasets.public_studies import PAPERS_MODEL, PUBLIC_STUDIES, STATIC, public_study
from composcope.datasets.titles import TITLES
from composcope.datasets.word_vectors import vectors_at_hand
from composcope.errors import format_names
from composcope.paths import app_root
from composcope.serving.policy import policy
from composcope.settings import LARGEST, SETTINGS, Settings
from composcope.study import Study
from composcope.study.filters import Filter
from composcope.ui.shell import browser, controls, saved_view, studies
from composcope.ui.widgets import display, forms, text, work

VIEW = "view"  # the parameter that names an own study's filter and settings
LOCAL_VECTORS = "word2vec"  # stands for whichever copy of the paper's word vectors a computer has
HUB_MODEL = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?(,[\w=]+)*")
FLAGS = [name for name, row in SETTINGS.items() if isinstance(row.default, bool)]
CHOICES = {name: row.choices for name, row in SETTINGS.items() if row.choices}
NUMBERS = {name: (row.minimum, LARGEST) for name, row in SETTINGS.items() if type(row.default) is int}
NUMBERS |= {"permutations": (0, LARGEST), "lesson": (1, 9)}

Link = dict[str, list[str]]


def follow() -> None:
    """Restore the view from the link that this visit began with. Invalid parameters are left out, with a note."""
    state = st.session_state
    link: Link | None = state.setdefault("link", {key: st.query_params.get_all(key) for key in st.query_params})
    if not link:
        return
    key, faults = _last(link, "study"), []
    if key in TITLES:
        studies.choose(key)
    elif key is not None and key in browser.study_store():
        studies.pick(key, _last(link, VIEW))
    elif key in PUBLIC_STUDIES and (study := _public(key, _last(link, "encoder"))) is not None:
        studies.adopt(study, is_public=True)
    elif key is not None:
        why = (
            "is to a study that is not here: it was deleted, or is someone else's. A link never holds a study's data"
            if studies.is_own(key)
            else f"names a study that is not at hand, '{key[:40]}'"
        )
        faults.append(f"This link {why}. Another study is shown.")
        link = {name: cells for name, cells in link.items() if name in (*NUMBERS, *FLAGS, *CHOICES)}
    if damaged := _restore(link):
        faults.append(f"Part of this link is damaged, and was left out: {format_names(damaged)}.")
    state["link"], state["link_notes"] = None, faults


def show_notes() -> None:
    for note in st.session_state.get("link_notes", ()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(text.message(note), icon=":material/link_off:")
            st.button("Dismiss", key=f"dismiss:{note}", on_click=lambda: st.session_state.update(link_notes=[]))


def write(study: Study, chosen: Filter, settings: Settings, permutations: int, page: str) -> None:
    usual = asdict(Settings()) | {"permutations": policy().default_shuffles}
    values = asdict(settings) | {"permutations": permutations}
    link: dict[str, Any] = {key: value for key, value in values.items() if value != usual[key] and key != "blocks"}
    named = _named(study)
    st.session_state["is_linkable"] = named is not None
    if named is not None:
        entity = st.session_state.get("entity")  # it may be of another study
        link |= {"blocks": settings.blocks, "entity": entity if page == "Failures" and entity in study.ids else None}
        link |= {"only" if chosen.keep_attributes else "without": chosen.attributes, "column": chosen.column}
        link |= {"value": chosen.values, "contains": chosen.containing or None}
    link |= {"lesson": st.session_state.get("lesson")} if page == "Classroom" else {}
    key = studies.current_key()
    link = (named or {"study": key, VIEW: saved_view.name_for_link(key)}) | link
    cells = {
        key: list(value) if isinstance(value, tuple) else [str(int(value) if isinstance(value, bool) else value)]
        for key, value in link.items()
        if value is not None and value != ()
    }
    st.html(app_root() / "assets" / "history.html", unsafe_allow_javascript=True)
    # Leave the URL alone on arrival: it already names this view, and the history script may not have run yet.
    is_addressed = st.context.url is not None and studies.OPEN not in st.query_params
    if st.session_state.setdefault("first_view", (page, cells) if is_addressed else None) == (page, cells):
        return
    st.session_state["first_view"] = None
    if cells != {key: st.query_params.get_all(key) for key in st.query_params}:
        st.query_params.from_dict(cells)


def write_entity(entity_id: str | None) -> None:
    """Put the open entity in the URL. A fragment needs this, since its rerun does not call `write`."""
    if not st.session_state.get("is_linkable") or st.query_params.get("entity") == entity_id:
        return
    st.session_state["first_view"] = None
    if entity_id is None:
        del st.query_params["entity"]
    else:
        st.query_params.update(_named(studies.current()) or {}, entity=entity_id)


def _named(study: Study) -> dict[str, Any] | None:
    """Return the parameters that name the current study in a link, or None if it is private."""
    key = studies.current_key()
    if key in TITLES:
        return {"study": key} | (studies.knob_values() if key == "known" else {})
    encoder = study.provenance.get("encoder", "")
    if not (studies.is_public(key) and "public" in study.provenance):
        return None
    if encoder == f"{STATIC}{vectors_at_hand()}":
        return {"study": study.provenance["public"], "encoder": LOCAL_VECTORS}
    return {"study": study.provenance["public"], "encoder": encoder} if _is_hub_model(encoder) else None


def _is_hub_model(name: str) -> bool:
    return len(name) < 200 and bool(HUB_MODEL.fullmatch(name)) and not Path(re.split("[@,]", name)[0]).exists()


def _public(key: str, encoder: str | None) -> Study | None:
    """Build the link's public study. Any download, and any model but the usual one, waits for a click."""
    encoder, vectors = encoder or PUBLIC_STUDIES[key].model or PAPERS_MODEL, vectors_at_hand()
    can_build = vectors is not None if encoder == LOCAL_VECTORS else _is_hub_model(encoder)
    if not policy().trusts_visitors or not can_build or st.session_state.get("skip_link"):
        return None
    about, model = PUBLIC_STUDIES[key], f"{STATIC}{vectors}" if encoder == LOCAL_VECTORS else encoder
    with (holder := st.empty()).container():
        st.title(text.literal(f"This link is to {about.title}, with {encoder}"), anchor=False)
        is_routine = is_at_hand(about.data) and encoder in (PAPERS_MODEL, LOCAL_VECTORS)
        if "link_task" not in st.session_state and (
            is_routine or forms.consent_button([about.data], "Build it", key="link_build")
        ):
            st.session_state["link_task"] = work.start(
                f"link:{key}:{model}", None, lambda progress: public_study(key, model, download=True, progress=progress)
            )
        task = st.session_state.get("link_task")
        study = None if task is None else display.watch(task, key="link")
        st.button("Show a built-in study instead", on_click=lambda: st.session_state.update(skip_link=True))
    if study is None:
        st.stop()
    work.forget(f"link:{key}:{model}")
    holder.empty()
    return study


def _last(link: Link, key: str) -> str | None:
    return link[key][-1] if link.get(key) else None


def _restore(link: Link) -> list[str]:
    """Apply a link's parameters, and return the names of those that were invalid."""
    state, damaged = st.session_state, []
    ranges = NUMBERS | {name: (0.0, knob[1]) for name, knob in studies.KNOBS.items()} | dict.fromkeys(FLAGS, (0, 1))
    for key, (low, high) in ranges.items():
        if (cell := _last(link, key)) is not None:
            value = float(cell) if re.fullmatch(r"\d{1,16}(\.\d{1,20})?(e-\d+)?", cell, re.ASCII) else math.nan
            if low <= value <= high and (isinstance(low, float) or value.is_integer()):
                state[key] = bool(value) if key in FLAGS else type(low)(value)
            else:
                damaged.append(key)

    study = studies.current()
    column = _last(link, "column")
    allowed = {
        **CHOICES,
        "residuals_of": [*MODELS, *FUNCTIONS],
        "blocks": study.columns,
        "column": study.columns,
        "value": study.columns.get(column or "", ()),
        "only": study.attribute_names,
        "without": study.attribute_names,
        "entity": study.ids,
    }
    damaged += [key for key, options in allowed.items() if not set(link.get(key, ())) <= set(options)]
    others = ("study", "encoder", "contains", VIEW, studies.OPEN)
    damaged += [key for key in link if key not in (*ranges, *allowed, *others)]
    good = {key: cells for key, cells in link.items() if key not in damaged}
    state.update({key: good[key][-1] for key in (*CHOICES, "entity") if good.get(key)})
    if (scope := studies.current_key()) not in TITLES and _last(link, "study") not in PUBLIC_STUDIES:
        if good.get("residuals_of"):
            controls.choose_residuals(scope, _last(good, "residuals_of"))
        return damaged  # an own study has its filter already, and no link holds one
    chosen = Filter(
        attributes=tuple(dict.fromkeys(good.get("only", good.get("without", ())))),
        keep_attributes="only" in good,
        column=_last(good, "column"),
        values=tuple(dict.fromkeys(good.get("value", ()))),
        containing=_last(good, "contains") or "",
    )
    controls.restore_filter(scope, chosen, _last(good, "blocks"))
    controls.choose_residuals(scope, _last(good, "residuals_of"))
    return damaged
