"""The entity view's pointer to a pair of words, and its field for another wording."""

import math

import streamlit as st

from composcope.display import number
from composcope.encoders.matching import like_study
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.rewording import score_wording
from composcope.naming import encoder_of, span_of_pair, weakest_pairs
from composcope.sections.explanations import POINTER_NOTE
from composcope.serving.policy import policy
from composcope.ui.widgets import text
from composcope.ui.widgets.forms import draft, draft_with_default


def explore(result: Evaluation, entity: int, key: str) -> None:
    model = result.study.provenance.get("encoder")
    if not (policy().trusts_visitors or policy().can_encode(model)):
        return
    # A saved study can name any model, so each one is shown and needs its own consent.
    label = f"Look inside the text, and reword it (uses {text.literal(model or 'an encoder')})"
    if not st.toggle(label, **draft("try_wording" if model in (None, DEFAULT_MODEL) else f"try_wording:{model}")):
        return
    model = model or st.text_input("The model that made these vectors", DEFAULT_MODEL)
    original = result.study.labels[entity]
    edited = st.text_input("Edit the text to score it again", **draft_with_default(f"wording:{key}:{entity}", original))
    try:
        if len(edited) > (limit := policy().max_characters):
            raise InputError(f"The text has {len(edited):,} characters. Use {limit:,} at most.")
        with st.spinner("Encoding…"):
            encoder = like_study(result.study, Encoder.parse(model), cache=False)
            encode = encoder_of(result.study, encoder, cache=False)
            wording, pairs = score_wording(result, entity, edited, encode), weakest_pairs(edited, encode)
    except InputError as problem:
        text.error(problem)
        return
    if pairs is not None:
        with st.container(key="pointer"):
            text.quote(edited, POINTER_NOTE, is_failure=False, marks=[span_of_pair(edited, pairs["position"].iloc[0])])
    was = f" The original has {' and '.join(map(number, wording.original))}."
    was = "" if edited == original or math.isnan(wording.original[1]) else was
    scores = f"Cosine {number(wording.cosine)} and squared error {number(wording.squared_error)}"
    st.markdown(text.literal(f"{scores}, against {wording.prediction}.{was}"))
