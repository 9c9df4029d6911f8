"""The form that builds a study from public data."""

import streamlit as st

from composcope.datasets.public_studies import PAPERS_MODEL, PUBLIC_STUDIES, STATIC, public_study
from composcope.datasets.word_vectors import GOOGLE_NEWS, vectors_at_hand
from composcope.errors import pluralise
from composcope.study import Study
from composcope.ui.shell import studies
from composcope.ui.widgets import forms, text, work


def choose_public_study() -> None:
    if text.closed_in_class("Building a public study"):
        return
    left, right = st.columns([2, 3])
    key = left.radio(
        "Public study",
        list(PUBLIC_STUDIES),
        format_func=lambda each: PUBLIC_STUDIES[each].title,
        captions=[each.description for each in PUBLIC_STUDIES.values()],
        label_visibility="collapsed",
        **forms.draft("public_study"),
    )
    data = PUBLIC_STUDIES[key].data
    with right:
        encoder = _encoder_input(PUBLIC_STUDIES[key].model)
        if forms.consent_button([data], "Build the study", key="build_public", disabled=not encoder):
            work.start(
                "building",
                (key, encoder),
                lambda progress: public_study(key, encoder, download=True, progress=progress),
            )
        if (study := work.outcome("building", (key, encoder))) is not None:
            _offer(study)


def _encoder_input(model: str | None) -> str:
    if model is not None:
        key = "public_model" if model == PAPERS_MODEL else f"public_model:{model}"
        return st.text_input("Model", model, help="Any sentence-transformers model.", **forms.draft(key)).strip()
    vectors = vectors_at_hand()
    default = PAPERS_MODEL if vectors is None else f"{STATIC}{vectors}"
    encoder = st.text_input("Word vectors, or a model", default, **forms.draft("public_vectors"))
    st.caption(f"A word2vec, GloVe or fastText file, or a model. `{STATIC}{GOOGLE_NEWS}` fetches the paper's (1.7 GB).")
    return encoder.strip()


def _offer(study: Study) -> None:
    size = f"{pluralise(len(study), 'entity', 'entities')} and {pluralise(len(study.attribute_names), 'attribute')}"
    st.success(text.literal(f"Built {study.name}: {size}, encoded with {study.provenance['encoder']}."))
    if study.notes:
        st.caption("  \n".join(map(text.message, study.notes)))
    st.button("Use this study", key="use_public", type="primary", on_click=lambda: studies.adopt(study, is_public=True))
